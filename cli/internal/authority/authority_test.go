package authority

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func issued(t *testing.T, who wire.Identity) (a *Folder, out string) {
	dir, out := t.TempDir(), t.TempDir()
	check(t, Init(dir, nil))
	_, err := Issue(dir, who, out, nil)
	check(t, err)
	a, err = Open(dir)
	check(t, err)
	return a, out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReaderNeverSeesAMismatchedPairDuringRenewals(t *testing.T) {
	a, out := issued(t, wire.Identity{Name: "dn1", Role: wire.RoleDataNode})
	renewed := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 40 && err == nil; i++ {
			_, err = renew(a, "dn1", out)
		}
		renewed <- err
	}()
	for len(renewed) == 0 && !t.Failed() {
		if _, err := wire.LoadCredentials(out); err != nil {
			t.Error(err)
		}
	}
	check(t, <-renewed)
}

func TestACertificateFromElsewhereIsNotSignedAgain(t *testing.T) {
	a, out := issued(t, wire.Identity{Name: "ann", Role: wire.RoleUser})
	_, elsewhere := issued(t, wire.Identity{Name: "ann", Role: wire.RoleAdmin})
	check(t, os.Rename(filepath.Join(elsewhere, wire.CertificateFile), filepath.Join(out, wire.CertificateFile)))
	if renewed, err := renew(a, "ann", out); err == nil {
		t.Errorf("ann is now %+v", renewed)
	}
}

func TestAKeyIsPrivateWhateverLayInItsFolder(t *testing.T) {
	dir := t.TempDir()
	key := filepath.Join(dir, authorityKeyFile)
	check(t, os.WriteFile(key+disk.AsideSuffix, nil, 0o600))
	check(t, os.Chmod(key+disk.AsideSuffix, 0o644))
	check(t, Init(dir, nil))
	info, err := os.Stat(key)
	if check(t, err); info.Mode() != 0o600 {
		t.Errorf("the key has the mode %v", info.Mode())
	}
}

func TestANodeCanReadWhatRootHasRenewed(t *testing.T) {
	const node = 1234
	a, out := issued(t, wire.Identity{Name: "dn1", Role: wire.RoleDataNode})
	files := []string{filepath.Join(out, wire.KeyFile), filepath.Join(out, wire.CertificateFile)}
	for _, file := range files {
		if err := os.Chown(file, node, node); err != nil {
			t.Skipf("it takes root: %v", err)
		}
	}
	_, err := renew(a, "dn1", out)
	check(t, err)
	for _, file := range files {
		var stat unix.Stat_t
		if check(t, unix.Stat(file, &stat)); stat.Uid != node || stat.Gid != node {
			t.Errorf("%s now belongs to %d:%d", file, stat.Uid, stat.Gid)
		}
	}
}

// renew keeps the rights as they are.
func renew(a *Folder, name, dir string) (wire.Holder, error) {
	return a.Renew(name, dir, func(*wire.Identity) {}, func(_, _ wire.Holder) error { return nil })
}
