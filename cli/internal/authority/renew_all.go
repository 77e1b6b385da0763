package authority

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	// RenewedDir, in the authority's folder, has the new credentials of each name whose own folder is not at hand.
	RenewedDir = "renewed"
	// nodeGrace is how long after its expiry a node is still renewed. A revocation is remembered for a month after that expiry.
	nodeGrace = 27 * 24 * time.Hour
)

// Current returns the newest certificate of each name that is not shut out, and those of the names that have only expired.
// A node stays current for a while longer, because all of a cluster's expire together.
func (a *Folder) Current(revoked wire.Revocations, now time.Time) (current, expired []wire.Holder, _ error) {
	all, err := a.Issued()
	for i, holder := range all {
		switch {
		case i+1 < len(all) && all[i+1].Name == holder.Name, holder.Authority == "", revoked.EndsHolder(holder.Identity):
		case now.Before(holder.Expires), holder.Role.IsNode() && now.Before(holder.Expires.Add(nodeGrace)):
			current = append(current, holder)
		default:
			expired = append(expired, holder)
		}
	}
	return current, expired, err
}

// heldFolder has a certificate that the authority has issued, and its key.
type heldFolder struct {
	wire.Holder
	dir   string
	files wire.PEM
}

// foldersAtHand looks where a local cluster, `dfsctl init` and RenewAll put credentials.
func (a *Folder) foldersAtHand(out string) (found []heldFolder) {
	parent := filepath.Join(a.Dir, "..")
	dirs := slices.Concat(children(parent), children(children(filepath.Join(parent, "hosts"))...), children(a.outDir(out)))
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		files, err := wire.ReadPEM(dir)
		if err != nil || !a.hasRecorded(files.Certificate) {
			continue
		}
		// A certificate is public, so only its key shows that the folder is the holder's.
		if credentials, err := files.Parse(); err == nil {
			found = append(found, heldFolder{credentials.Current(), dir, files})
		}
	}
	return found
}

func (a *Folder) outDir(out string) string { return cmp.Or(out, filepath.Join(a.Dir, RenewedDir)) }

func children(dirs ...string) (paths []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // a name whose folder is not found gets another
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Renewal says how to renew every name.
type Renewal struct {
	// Revoked is what the cluster said after the time Asked. The new certificates are dated then, so that a revocation that comes meanwhile covers them.
	Revoked wire.Revocations
	Asked   time.Time
	// Out takes the place of RenewedDir.
	Out string
	// OnlyOld leaves as they are the folders that have the newest authority's certificate.
	OnlyOld bool
	// Done is told of each folder that is up to date. It is not the one in use if the holder's own was not at hand.
	Done func(holder wire.Holder, dir string, inUse bool)
	// Outdated is told of each folder of a current name that is left alone, because it is revoked or has other rights than the name's newest.
	Outdated func(holder wire.Holder, dir string)
}

// RenewAll gives each of the current holders a new key and certificate, in each of its folders at hand or else in a new one.
func (a *Folder) RenewAll(ctx context.Context, current []wire.Holder, r Renewal) error {
	byName := map[string][]heldFolder{}
	for _, found := range a.foldersAtHand(r.Out) {
		byName[found.Name] = append(byName[found.Name], found)
	}
	for _, newest := range current {
		spare := filepath.Join(a.outDir(r.Out), newest.Name)
		var folders []heldFolder
		for _, found := range byName[newest.Name] {
			if !r.Revoked.Ends(found.Name, found.Serial) && sameRights(found.Identity, newest.Identity) {
				folders = append(folders, found)
			} else if found.dir != spare {
				r.Outdated(found.Holder, found.dir)
			}
		}
		if len(folders) == 0 {
			folders = []heldFolder{{dir: spare}}
		}
		for _, folder := range folders {
			if err := ctx.Err(); err != nil {
				return err
			}
			if !r.OnlyOld || !a.Signed(folder.files.Certificate) {
				var err error
				if newest, err = a.reissue(newest, folder.dir, r.Asked); err != nil {
					return err
				}
				folder.Holder = newest
			}
			r.Done(folder.Holder, folder.dir, folder.dir != spare)
		}
	}
	return nil
}

func sameRights(a, b wire.Identity) bool {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return a.Role == b.Role && same(a.Groups, b.Groups) && same(a.Hosts, b.Hosts)
}

// reissue puts the successor of a name's newest certificate into dir, which has no credentials but that name's.
func (a *Folder) reissue(newest wire.Holder, dir string, now time.Time) (renewed wire.Holder, _ error) {
	if err := checkIdentity(newest.Identity); err != nil { // the name may become a folder's
		return renewed, err
	}
	if err := disk.MkdirAll(disk.OS{}, dir); err != nil {
		return renewed, err
	}
	err := WithFolder(dir, func() error {
		var old wire.PEM
		old.Key, _ = os.ReadFile(filepath.Join(dir, wire.KeyFile)) // a new folder has none
		if _, err := os.Lstat(filepath.Join(dir, wire.CertificateFile)); err == nil {
			if old, _, err = a.holderOf(newest.Name, dir); err != nil {
				return err
			}
		}
		fresh, err := a.signAfter(newest, newest.Identity, now)
		if err != nil {
			return err
		}
		if _, renewed, err = parseCertificate(fresh.Certificate); err != nil {
			return err
		}
		if err := a.record(fresh.Certificate); err != nil {
			return err
		}
		return replaceCredentials(dir, old, fresh)
	})
	return renewed, err
}
