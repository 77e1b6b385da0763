package authority

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// WithFolder runs work unless another process is writing in dir, and keeps others out meanwhile.
func WithFolder(dir string, work func() error) error {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if taken, err := lock.TryLock(); !taken {
		return cmp.Or[error](err, wire.Busy.Errorf("another process is writing there; try again, or choose another folder").At(dir))
	}
	defer lock.Close()
	return work()
}

// file is written so that only its owner can read it.
type file struct {
	name    string
	content []byte
}

// write keeps the owner of a file that it replaces, so that a node can read what root has renewed.
func (f file) write(dir string) error {
	path := filepath.Join(dir, f.name)
	aside := path + disk.AsideSuffix
	// One that lies there already could be a link, or open to others.
	if err := os.Remove(aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.Replace(disk.OS{}, path, func(out disk.File) error {
		var old unix.Stat_t
		if os.Geteuid() == 0 && unix.Stat(path, &old) == nil {
			if err := os.Lchown(aside, int(old.Uid), int(old.Gid)); err != nil {
				return err
			}
		}
		_, err := out.WriteAt(f.content, 0)
		return err
	})
}

func writeFiles(dir string, files ...file) error {
	for _, f := range files {
		if err := f.write(dir); err != nil {
			return err
		}
	}
	return nil
}

// fillFolder calls first and then writes the files, unless dir has any of them already.
func fillFolder(dir string, first func() error, files ...file) error {
	if err := disk.MkdirAll(disk.OS{}, dir); err != nil {
		return err
	}
	return WithFolder(dir, func() error {
		for _, f := range files {
			if _, err := os.Lstat(filepath.Join(dir, f.name)); err == nil {
				return wire.Exists.Errorf("it already holds credentials or settings, which are never overwritten; " +
					"choose another folder, or see `dfsctl cert renew`").At(dir)
			}
		}
		if err := first(); err != nil {
			return err
		}
		return writeFiles(dir, files...)
	})
}

// replaceCredentials keeps the certificate's key in the folder at every moment, for readers and for a crash.
func replaceCredentials(dir string, old, fresh wire.PEM) error {
	return writeFiles(dir,
		file{wire.KeyFile, slices.Concat(old.Key, []byte("\n"), fresh.Key)},
		file{wire.AuthorityFile, fresh.Authority},
		file{wire.CertificateFile, fresh.Certificate},
		file{wire.KeyFile, fresh.Key})
}
