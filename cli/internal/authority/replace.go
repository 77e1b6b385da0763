package authority

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dfsctl/node/disk"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// retiredDir, in the authority's folder, holds each retired authority with its key. No such key is ever used.
const retiredDir = "retired"

// Change opens the authority in dir for work that no other such work may overlap.
func Change(dir string, work func(*Folder) error) error {
	if _, err := Open(dir); err != nil {
		return err
	}
	return WithFolder(dir, func() error {
		a, err := Open(dir)
		if err != nil {
			return err
		}
		if _, err := a.Signers(); err != nil {
			return wire.Invalid.Errorf("%s and %s cannot be used: %v", wire.AuthorityFile, authorityKeyFile, err).At(dir)
		}
		return work(a)
	})
}

// Trust names the authority, and the one that it is replacing.
func (a *Folder) Trust() (trust wire.Trust) {
	listed := wire.ParseCertificates(a.Certificate)
	if len(listed) > 0 {
		trust.Authority, trust.Expires = wire.AuthorityIDOf(listed[0]), wire.TimeOf(listed[0].NotAfter)
	}
	if len(listed) > 1 {
		trust.Replaced = wire.AuthorityIDOf(listed[1])
	}
	return trust
}

// Has reports whether id is the authority, or the one that it is replacing.
func (a *Folder) Has(id wire.AuthorityID) bool {
	trust := a.Trust()
	return id == trust.Authority || id == trust.Replaced
}

// CheckNotExpired fails if nothing that the authority signs would work.
func (a *Folder) CheckNotExpired() error {
	if trust := a.Trust(); trust.Authority != "" && time.Now().After(trust.Expires.Std()) {
		return wire.Stale.Errorf("the authority expired on %s, so nothing that it signs works; if this host's clock is right, run `dfsctl cert replace-authority --ca %s`",
			trust.Expires.Std().Format(time.DateOnly), text.Quote(a.Dir))
	}
	return nil
}

// ReplacesExpired reports whether the authority that is being replaced has expired.
func (a *Folder) ReplacesExpired() bool {
	listed := wire.ParseCertificates(a.Certificate)
	return len(listed) > 1 && time.Now().After(listed[1].NotAfter)
}

// Replace puts a new authority before the present one. Its key is stored before anything names it.
func (a *Folder) Replace() error {
	made, err := wire.NewAuthority(time.Now())
	if err != nil {
		return err
	}
	a.Authority = made.Replacing(a.Authority)
	return writeFiles(a.Dir, file{authorityKeyFile, a.Key}, file{wire.AuthorityFile, a.Certificate})
}

// Retire takes the old authority out of the folders at hand, which it returns, and then out of its own.
// It returns also where the old key is kept. out is as in Renewal.
func (a *Folder) Retire(out string) (dirs []string, kept string, _ error) {
	alone, err := a.Alone()
	if err != nil {
		return nil, "", err
	}
	for _, found := range a.foldersAtHand(out) {
		if !a.Signed(found.files.Certificate) {
			continue
		}
		err := WithFolder(found.dir, func() error {
			files, err := wire.ReadPEM(found.dir)
			if err != nil {
				return err
			}
			return writeFiles(found.dir, file{wire.CertificateFile, wire.FirstCertificate(files.Certificate)}, file{wire.AuthorityFile, alone.Certificate})
		})
		if err != nil {
			return nil, "", err
		}
		dirs = append(dirs, found.dir)
	}
	old, err := a.Replaced()
	if err != nil {
		return nil, "", err
	}
	dir, name := filepath.Join(a.Dir, retiredDir), string(a.Trust().Replaced)+".pem"
	if err := disk.MkdirAll(disk.OS{}, dir); err != nil {
		return nil, "", err
	}
	if err := writeFiles(dir, file{name, slices.Concat(old.Certificate, old.Key)}); err != nil {
		return nil, "", err
	}
	a.Authority = alone
	return dirs, filepath.Join(dir, name), writeFiles(a.Dir, file{wire.AuthorityFile, a.Certificate}, file{authorityKeyFile, a.Key})
}

// Retired lists the authorities that the one in dir has replaced.
func Retired(dir string) (ids []wire.AuthorityID) {
	entries, _ := os.ReadDir(filepath.Join(dir, retiredDir)) // most authorities have replaced none
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, retiredDir, entry.Name()))
		if found := wire.ParseCertificates(content); len(found) > 0 && strings.HasSuffix(entry.Name(), ".pem") {
			ids = append(ids, wire.AuthorityIDOf(found[0]))
		}
	}
	return ids
}
