package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// ErrLocked means that another process holds a lock file.
var ErrLocked = errors.New("locked by another process")

const (
	fileMode = 0o600
	dirMode  = 0o700
)

// OS is the operating system's file system.
type OS struct{}

// OpenFile implements FS.
func (OS) OpenFile(name string, flag int) (File, error) {
	file, err := os.OpenFile(name, flag, fileMode)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

// Mkdir implements FS.
func (OS) Mkdir(name string) error { return os.Mkdir(name, dirMode) }

// Remove implements FS.
func (OS) Remove(name string) error { return os.Remove(name) }

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// ReadDir implements FS.
func (OS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// Stat implements FS.
func (OS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// SyncDir implements FS.
func (OS) SyncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Lock implements FS.
func (OS) Lock(name string) (io.Closer, error) {
	lock := flock.New(name, flock.SetPermissions(fileMode))
	taken, err := lock.TryLock()
	if err == nil && !taken {
		err = pathError("lock", name, ErrLocked)
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}

// Usage implements FS.
func (OS) Usage(name string) (Usage, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(name, &stat); err != nil {
		return Usage{}, pathError("statfs", name, err)
	}
	unit := blockSize(&stat)
	usage := Usage{Total: int64(stat.Blocks) * unit, Free: int64(stat.Bavail) * unit}
	// Some file systems without a limit state no inodes, and others a number that is out of range.
	if total, free := int64(stat.Files), int64(stat.Ffree); total > 0 && free >= 0 && free <= total {
		usage.Inodes, usage.InodesUsed = total, total-free
	}
	return usage, nil
}

type osFile struct{ *os.File }

// OSFile returns the operating system's file under f, for passing its descriptor or for
// sendfile. It returns false if f was not opened by OS. Closing either closes both.
func OSFile(f File) (*os.File, bool) {
	file, ok := f.(osFile)
	return file.File, ok
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// pathError says where err happened, and is nil if err is.
func pathError(op Op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: string(op), Path: path, Err: err}
}
