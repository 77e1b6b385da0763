package mount

import (
	"cmp"
	"errors"
	"strings"
	"syscall"

	"dfsctl/wire"
)

var errnos = map[wire.Kind]syscall.Errno{
	wire.Invalid:         syscall.EINVAL,
	wire.NotFound:        syscall.ENOENT,
	wire.Exists:          syscall.EEXIST,
	wire.IsDirectory:     syscall.EISDIR,
	wire.NotDirectory:    syscall.ENOTDIR,
	wire.NotEmpty:        syscall.ENOTEMPTY,
	wire.NoAttribute:     syscall.ENODATA,
	wire.Busy:            syscall.EBUSY,
	wire.OverQuota:       syscall.EDQUOT,
	wire.NoSpace:         syscall.ENOSPC,
	wire.Guarded:         syscall.EPERM,
	wire.Denied:          syscall.EACCES,
	wire.Unauthenticated: syscall.EACCES,
	wire.SafeMode:        syscall.EROFS,
	// On ESTALE the kernel looks a path up again, and repeats the call.
	wire.Changed: syscall.ESTALE,
	wire.IsLink:  syscall.ESTALE,
}

// Errno returns what a program is told of an error. It logs the errors of which that says too little.
func (fs *FS) Errno(err error) syscall.Errno {
	if err == nil {
		return 0
	}
	errno, plain := err.(syscall.Errno) //nolint:errorlint // one that is wrapped has more to tell
	if plain {
		return errno
	}
	refusal, fromCluster := errors.AsType[*wire.Error](err)
	if fromCluster {
		errno = errnos[refusal.Kind]
	} else {
		errno, _ = errors.AsType[syscall.Errno](err) // the spool's
	}
	switch errno {
	case syscall.EINVAL, syscall.ENOENT, syscall.EEXIST, syscall.EISDIR, syscall.ENOTDIR, syscall.ENOTEMPTY, syscall.ENODATA, syscall.EACCES, syscall.ESTALE:
		if wire.KindOf(err) != wire.Unauthenticated {
			return errno
		}
	case 0:
		errno = syscall.EIO
	}
	if fromCluster {
		err = refusal.At(fs.spell(refusal.Path))
	}
	fs.config.Log.Warn("a call failed", "answer", errno, "error", err)
	return errno
}

// spell turns a path that starts at a directory's ID into one that people can read, as far as the mount knows it.
func (fs *FS) spell(path string) string {
	id, rest, fromID := wire.CutDirectory(path)
	if !fromID {
		return path
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	dir := fs.byInode[inodeKey{file: id}]
	for range wire.MaxPathDepth { // moves by other hosts can make what is known a circle
		if dir == nil {
			break
		} else if dir.id == RootID {
			return cmp.Or(strings.TrimSuffix(fs.config.Root, "/")+rest, "/")
		}
		dir, rest = fs.nodes[dir.parent], "/"+dir.name+rest
	}
	return path
}

// orStale is for a call about something that the kernel takes to exist.
func orStale(err error) error {
	if wire.KindOf(err) == wire.NotFound || wire.KindOf(err) == wire.Changed {
		return syscall.ESTALE
	}
	return err
}

// orNotPermitted is for a call that only an owner may make.
func orNotPermitted(err error) error {
	if wire.KindOf(err) == wire.Denied {
		return syscall.EPERM
	}
	return err
}
