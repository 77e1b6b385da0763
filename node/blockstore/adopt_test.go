package blockstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// mounted has a disk at /mounted, and all else on the root file system.
type mounted struct{ disk.FS }

type onDevice struct {
	fs.FileInfo
	stat syscall.Stat_t
}

func (i *onDevice) Sys() any { return &i.stat }

func (m mounted) Stat(name string) (fs.FileInfo, error) {
	info, err := m.FS.Stat(name)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(name, "/mounted") {
		return &onDevice{info, syscall.Stat_t{Dev: 2}}, nil
	}
	return &onDevice{info, syscall.Stat_t{Dev: 1}}, nil
}

func TestADiskThatIsNotMountedIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fsys := mounted{disk.NewFake()}
		r := rigOn(t, Config{FS: fsys, Dirs: []string{"/mounted/a"}})
		must(t, errors.Join(disk.MkdirAll(fsys, "/disk2"), Format(fsys, "/old", owner)))
		for _, dir := range []string{"/disk2", "/disk2/dfs", "/disk3/dfs"} {
			wantKind(t, r.RefuseUnmounted(dir), wire.Invalid)
		}
		must(t, errors.Join(r.RefuseUnmounted("/mounted/new/b"), r.RefuseUnmounted("/old")))
		must(t, r.add("/old"))
		must(t, r.RefuseUnmounted("/disk2")) // the node keeps blocks on that disk anyway
	})
}

func TestALinkIntoAVolumeIsRefused(t *testing.T) {
	top := t.TempDir()
	volume, link := filepath.Join(top, "a"), filepath.Join(top, "link")
	r := rigOn(t, Config{FS: disk.OS{}, Dirs: []string{volume}})
	must(t, os.Symlink(filepath.Join(volume, copyingDir), link))
	wantKind(t, r.add(link), wire.Incompatible)
	wantKind(t, r.add(filepath.Join(link, "new")), wire.Incompatible)
}
