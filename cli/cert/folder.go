package cert

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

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

func writeFiles(dir string, files ...file) error {
	for _, f := range files {
		if err := disk.WriteFile(disk.OS{}, filepath.Join(dir, f.name), f.content); err != nil {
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
		file{wire.CertificateFile, fresh.Certificate},
		file{wire.KeyFile, fresh.Key})
}
