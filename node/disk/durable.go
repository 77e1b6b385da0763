package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// AsideSuffix ends the name of a file that Replace has not finished. A crash can leave one behind.
const AsideSuffix = ".tmp"

// MkdirAll makes dir and its missing parents, durably.
func MkdirAll(fsys FS, dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	err := fsys.Mkdir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := MkdirAll(fsys, parent); err != nil {
			return err
		}
		err = fsys.Mkdir(dir)
	}
	if err == nil {
		return fsys.SyncDir(parent)
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := fsys.Stat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return pathError(OpMkdir, dir, syscall.ENOTDIR)
	}
	// Whoever made it may not have synced it yet, unless the parent is not ours to open.
	if err := fsys.SyncDir(parent); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// ReadFile returns all of a file.
func ReadFile(fsys FS, name string) ([]byte, error) {
	file, err := fsys.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, size), data); err != nil {
		return nil, pathError(OpRead, name, err)
	}
	return data, nil
}

// WriteFile gives name the content data, as Replace does.
func WriteFile(fsys FS, name string, data []byte) error {
	return Replace(fsys, name, func(file File) error {
		_, err := file.WriteAt(data, 0)
		return err
	})
}

// Replace gives name the content that fill writes, durably. After a crash or an error, name has
// its old content or all of the new.
func Replace(fsys FS, name string, fill func(File) error) error {
	aside := name + AsideSuffix
	file, err := fsys.OpenFile(aside, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = fsys.Rename(aside, name)
	}
	if err != nil {
		_ = fsys.Remove(aside) // only to free its space
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}
