package authority

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// recordDir, in the authority's folder, holds a copy of each certificate that it has issued.
const recordDir = "issued"

func parseCertificate(content []byte) (*x509.Certificate, wire.Holder, error) {
	block, _ := pem.Decode(content)
	if block == nil {
		return nil, wire.Holder{}, errors.New("it holds no certificate")
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, wire.Holder{}, err
	}
	who, err := wire.IdentityOf(certificate)
	return certificate, wire.Holder{Identity: who, Expires: certificate.NotAfter}, err
}

func (a *Folder) record(content []byte) error {
	certificate, _, err := parseCertificate(content)
	if err != nil {
		return err
	}
	if err := disk.MkdirAll(disk.OS{}, filepath.Join(a.Dir, recordDir)); err != nil {
		return err
	}
	return disk.WriteFile(disk.OS{}, a.recordOf(certificate), content)
}

func (a *Folder) recordOf(certificate *x509.Certificate) string {
	return filepath.Join(a.Dir, recordDir, certificate.SerialNumber.Text(16)+".pem")
}

// hasRecorded reports whether the record has the file's first certificate.
func (a *Folder) hasRecorded(content []byte) bool {
	certificate, _, err := parseCertificate(content)
	if err != nil {
		return false
	}
	recorded, _ := os.ReadFile(a.recordOf(certificate)) // a missing file has no certificate
	return slices.ContainsFunc(wire.ParseCertificates(recorded), certificate.Equal)
}

// Issued lists the holders of all certificates, by name, and then oldest first. Those of a retired authority have no Authority.
func (a *Folder) Issued() (all []wire.Holder, err error) {
	authorities := wire.ParseCertificates(a.Certificate)
	entries, err := os.ReadDir(filepath.Join(a.Dir, recordDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		file := filepath.Join(a.Dir, recordDir, entry.Name())
		if filepath.Ext(file) != ".pem" {
			continue
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		certificate, holder, err := parseCertificate(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; move it away", file, err)
		}
		holder.Authority = wire.StatedIssuer(certificate, authorities)
		all = append(all, holder)
	}
	slices.SortFunc(all, func(a, b wire.Holder) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Serial, b.Serial))
	})
	return all, nil
}

// Newest returns the last certificate issued to name. Its Name is empty if there was none.
func (a *Folder) Newest(name string) (newest wire.Holder, err error) {
	all, err := a.Issued()
	for _, holder := range all {
		if holder.Name == name {
			newest = holder
		}
	}
	return newest, err
}

// Issued lists the holders of all certificates that the authority in dir has issued.
func Issued(dir string) ([]wire.Holder, error) {
	a, err := Open(dir)
	if err != nil {
		return nil, err
	}
	return a.Issued()
}

// Beside returns the authority that issued the credentials in dir, if it lies next to them, where `dfsctl init`
// and a local cluster put it. Its key is not read.
func Beside(dir string) (*Folder, bool) {
	a := &Folder{Dir: filepath.Join(dir, "..", "ca")}
	own, err := os.ReadFile(filepath.Join(dir, wire.AuthorityFile))
	if err == nil {
		a.Certificate, err = os.ReadFile(filepath.Join(a.Dir, wire.AuthorityFile))
	}
	return a, err == nil && wire.ShareAuthority(own, a.Certificate)
}
