package mount

import (
	"errors"
	"syscall"

	"dfsctl/wire"
)

var errnos = map[wire.Kind]syscall.Errno{
	wire.Invalid:      syscall.EINVAL,
	wire.NotFound:     syscall.ENOENT,
	wire.Exists:       syscall.EEXIST,
	wire.IsDirectory:  syscall.EISDIR,
	wire.NotDirectory: syscall.ENOTDIR,
	wire.NotEmpty:     syscall.ENOTEMPTY,
	wire.NoAttribute:  syscall.ENODATA,
	wire.Busy:         syscall.EBUSY,
	wire.OverQuota:    syscall.EDQUOT,
	wire.NoSpace:      syscall.ENOSPC,
	wire.Guarded:      syscall.EPERM,
	wire.Denied:       syscall.EACCES,
	wire.SafeMode:     syscall.EROFS,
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
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		errno = errnos[refusal.Kind]
	} else {
		errno, _ = errors.AsType[syscall.Errno](err) // the spool's
	}
	switch errno {
	case syscall.EINVAL, syscall.ENOENT, syscall.EEXIST, syscall.EISDIR, syscall.ENOTDIR, syscall.ENOTEMPTY, syscall.ENODATA, syscall.EACCES, syscall.ESTALE:
		return errno
	case 0:
		errno = syscall.EIO
	}
	fs.config.Log.Warn("a call failed", "answer", errno, "error", err)
	return errno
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
