package transfer

import (
	"errors"
	"io/fs"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// JoinLocal is filepath.Join without cleaning, which would misread ".." after a symlink.
func JoinLocal(dir, name string) string { return strings.TrimRight(dir, "/") + "/" + name }

// LocalError words a failure of the local disk like the cluster's, without the path, which may be a
// temporary one. It has no kind, because the exit codes for kinds speak of the cluster.
func LocalError(err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	if errors.Is(errno, fs.ErrExist) {
		return ErrExists
	}
	return DiskError{errno}
}

// DiskError is what LocalError makes of a failed system call.
type DiskError struct{ Errno syscall.Errno }

func (e DiskError) Error() string {
	text := e.Errno.Error()
	return strings.ToUpper(text[:1]) + text[1:] + " (on this machine)"
}

// Each of these gives the number as the name, or -1 as the number, of someone who is not known here.
var (
	userName = memoize(func(id uint32) string {
		number := strconv.Itoa(int(id))
		if found, err := user.LookupId(number); err == nil {
			return found.Username
		}
		return number
	})
	groupName = memoize(func(id uint32) string {
		number := strconv.Itoa(int(id))
		if found, err := user.LookupGroupId(number); err == nil {
			return found.Name
		}
		return number
	})
	userID = memoize(func(name string) int {
		if found, err := user.Lookup(name); err == nil {
			name = found.Uid
		}
		return numberOrNone(name)
	})
	groupID = memoize(func(name string) int {
		if found, err := user.LookupGroup(name); err == nil {
			name = found.Gid
		}
		return numberOrNone(name)
	})
)

func numberOrNone(text string) int {
	if number, err := strconv.ParseUint(text, 10, 32); err == nil {
		return int(number)
	}
	return -1
}

func memoize[K comparable, V any](compute func(K) V) func(K) V {
	var known sync.Map
	return func(key K) V {
		value, ok := known.Load(key)
		if !ok {
			value = compute(key)
			known.Store(key, value)
		}
		return value.(V)
	}
}
