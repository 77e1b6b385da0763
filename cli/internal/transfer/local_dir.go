package transfer

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var (
	errLinkInTheWay = errors.New("a symbolic link is in the way, and is not followed")
	errOutside      = errors.New("it lies outside the target")
)

// ErrMounted refuses to delete from another file system.
var ErrMounted = errors.New("another file system is mounted in it, and is left alone")

// IsMountPoint reports whether dir is on another file system than its parent, or may be.
func IsMountPoint(dir string) bool {
	var inner, outer unix.Stat_t
	return unix.Stat(dir, &inner) != nil || unix.Stat(JoinLocal(dir, ".."), &outer) != nil || inner.Dev != outer.Dev
}

// IsMounted reports whether a file system is known to be mounted at dir.
func IsMounted(dir string) bool {
	if mounted, known := isMountRoot(dir); known {
		return mounted
	}
	_, err := os.Stat(JoinLocal(dir, ".."))
	return err == nil && IsMountPoint(dir)
}

// localDir is an open directory. Whatever is done through it stays in it, whatever becomes of its path.
type localDir struct {
	*os.File
	fd    int
	users int
	// naming is held from seeing that a name is free until taking it, where that is not one step.
	naming sync.Mutex
}

// openDirs opens the directories below a root without following a symbolic link. Those who work in
// one directory at the same time share its descriptor.
type openDirs struct {
	mu   sync.Mutex
	open map[string]*localDir
}

func trimSlashes(path string) string { return strings.TrimRight(path, "/") }

// acquire returns the directory at path, which is root or is spelled as below it. The caller releases it.
func (o *openDirs) acquire(root, path string) (*localDir, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.acquireLocked(root, path)
}

func (o *openDirs) acquireLocked(root, path string) (*localDir, error) {
	key := trimSlashes(path)
	dir := o.open[key]
	if dir == nil {
		fd, err := o.descend(root, path)
		if err != nil {
			return nil, err
		}
		if o.open == nil {
			o.open = map[string]*localDir{}
		}
		dir = &localDir{File: os.NewFile(uintptr(fd), key), fd: fd}
		if o.open[key] = dir; key == trimSlashes(root) {
			dir.users++ // it stays open, since a link that is made below it could change where its path leads
		}
	}
	dir.users++
	return dir, nil
}

func (o *openDirs) descend(root, path string) (fd int, err error) {
	name := filepath.Base(path)
	switch {
	case trimSlashes(path) == trimSlashes(root):
		return openAt(unix.AT_FDCWD, root, unix.O_DIRECTORY, 0)
	case name == "." || name == ".." || name == "/":
		return 0, errOutside
	}
	parent, err := o.acquireLocked(root, ParentOf(path))
	if err != nil {
		return 0, err
	}
	defer o.releaseLocked(parent)
	if fd, err = openAt(parent.fd, name, unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err != nil {
		if found, statErr := parent.stat(name); statErr == nil && found.Mode&unix.S_IFMT == unix.S_IFLNK {
			err = errLinkInTheWay
		}
	}
	return fd, err
}

func (o *openDirs) release(dir *localDir) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.releaseLocked(dir)
}

func (o *openDirs) releaseLocked(dir *localDir) {
	if dir.users--; dir.users == 0 {
		delete(o.open, dir.Name())
		dir.Close()
	}
}

// uninterrupted repeats a system call that a signal broke off, as happens on network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func openAt(dir int, name string, flags int, mode uint32) (fd int, err error) {
	err = uninterrupted(func() (err error) {
		fd, err = unix.Openat(dir, name, flags|unix.O_CLOEXEC, mode)
		return err
	})
	return fd, err
}

// openListed opens entry for reading. It follows no link that has taken the place of a name that was listed.
func openListed(entry *Entry, flags int) (*os.File, error) {
	fd, err := openBelow(entry.Path, entry.Depth, flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), entry.Path), nil
}

func openBelow(path string, depth, flags int) (fd int, err error) {
	if depth == 0 {
		return openAt(unix.AT_FDCWD, path, flags, 0)
	}
	parent, err := openBelow(ParentOf(path), depth-1, unix.O_DIRECTORY)
	if err != nil {
		return 0, err
	}
	defer unix.Close(parent)
	fd, err = openAt(parent, filepath.Base(path), flags|unix.O_NOFOLLOW, 0)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		err = errChanged
	}
	return fd, err
}

// openFile follows no link, and waits for no pipe.
func (d *localDir) openFile(name string, flags int, mode uint32) (*os.File, error) {
	if flags&unix.O_EXCL == 0 {
		flags |= unix.O_NOFOLLOW | unix.O_NONBLOCK
	}
	fd, err := openAt(d.fd, name, flags, mode)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (d *localDir) stat(name string) (found unix.Stat_t, err error) {
	err = uninterrupted(func() error { return unix.Fstatat(d.fd, name, &found, unix.AT_SYMLINK_NOFOLLOW) })
	return found, err
}

func (d *localDir) unlink(name string, flags int) error {
	return uninterrupted(func() error { return unix.Unlinkat(d.fd, name, flags) })
}

// rename fails if to exists, unless it may overwrite.
func (d *localDir) rename(from, to string, overwrite bool) error {
	return d.take(d, from, to, overwrite)
}

// take is rename for a name in the directory source.
func (d *localDir) take(source *localDir, from, to string, overwrite bool) error {
	if overwrite {
		return uninterrupted(func() error { return unix.Renameat(source.fd, from, d.fd, to) })
	}
	err := uninterrupted(func() error { return renameExclusive(source.fd, from, d.fd, to) })
	if !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if uninterrupted(func() error { return unix.Linkat(source.fd, from, d.fd, to, 0) }) == nil { // NFS, for one
		return source.unlink(from, 0)
	}
	d.naming.Lock() // a directory, or a file system without links
	defer d.naming.Unlock()
	if _, err := d.stat(to); !errors.Is(err, unix.ENOENT) {
		return cmp.Or[error](err, unix.EEXIST)
	}
	return d.take(source, from, to, true)
}

// removeAll deletes name and all below it, read-only directories too. It stops at another file system.
func (d *localDir) removeAll(name string) error {
	found, err := d.stat(name)
	if err != nil {
		return err
	}
	if found.Mode&unix.S_IFMT != unix.S_IFDIR {
		return d.unlink(name, 0)
	}
	if here, err := d.stat("."); err != nil {
		return err
	} else if here.Dev != found.Dev {
		return ErrMounted
	}
	for {
		if err := d.removeSomeIn(name); errors.Is(err, io.EOF) {
			return d.unlink(name, unix.AT_REMOVEDIR)
		} else if err != nil {
			return err
		}
	}
}

// removeSomeIn opens the directory anew, because deleting may reorder it. It returns io.EOF if it is empty.
func (d *localDir) removeSomeIn(name string) error {
	fd, err := openAt(d.fd, name, unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	inner := localDir{File: os.NewFile(uintptr(fd), name), fd: fd}
	defer inner.Close()
	if unix.Faccessat(fd, ".", unix.W_OK, 0) != nil {
		_ = inner.Chmod(0o700) // if it is someone else's, the deleting says so
	}
	names, err := inner.Readdirnames(1024)
	for _, name := range names {
		if err := inner.removeAll(name); err != nil {
			return err
		}
	}
	return err
}
