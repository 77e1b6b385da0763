//go:build linux

package mount

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/posixtest"
	"golang.org/x/sys/unix"
)

// exceptions are the cases of go-fuse's suite that cannot pass, and why.
var exceptions = map[string]string{
	"Link":                "the cluster has no hard links",
	"LinkUnlinkRename":    "the cluster has no hard links",
	"Tmpfile":             "O_TMPFILE is of use only with a hard link",
	"FallocateKeepSize":   "room cannot be set aside",
	"FcntlFlockLocksFile": "it wants a process's locks to conflict with each other, which they do not in POSIX or on a local disk",
}

func TestGoFusesPOSIXSuite(t *testing.T) {
	for _, mount := range onMounts(t, 1) {
		for _, name := range slices.Sorted(maps.Keys(posixtest.All)) {
			t.Run(name, func(t *testing.T) {
				if reason := exceptions[name]; reason != "" {
					t.Skip(reason)
				} else if testing.Short() && name == "OpenSymlinkRace" {
					t.Skip("it takes thousands of edits")
				}
				check(t, os.Mkdir(filepath.Join(mount, name), 0o755))
				posixtest.All[name](t, filepath.Join(mount, name))
			})
		}
	}
}

func TestWhatIsNotSupportedFailsAsProgramsExpect(t *testing.T) {
	for _, mount := range onMounts(t, 1) {
		a, b := filepath.Join(mount, "a"), filepath.Join(mount, "b")
		check(t, errors.Join(os.WriteFile(a, nil, 0o644), os.WriteFile(b, nil, 0o644)))
		file, err := os.OpenFile(a, os.O_RDWR, 0)
		check(t, err)
		other, err := os.Open(a)
		check(t, err)
		check(t, unix.Flock(int(file.Fd()), unix.LOCK_EX))
		_, nameless := unix.Open(mount, unix.O_TMPFILE|unix.O_RDWR, 0o600)
		for name, c := range map[string]struct {
			got  error
			want syscall.Errno
		}{
			"a hard link":      {os.Link(a, a+"2"), syscall.EPERM},
			"a pipe":           {unix.Mkfifo(a+"3", 0o644), syscall.EPERM},
			"O_TMPFILE":        {nameless, syscall.ENOTSUP},
			"an exchange":      {unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE), syscall.EINVAL},
			"punching a hole":  {unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, 1), syscall.ENOTSUP},
			"a terabyte hole":  {file.Truncate(1 << 40), syscall.EFBIG},
			"an odd attribute": {unix.Setxattr(a, "odd.name", nil, 0), syscall.ENOTSUP},
			"a second lock":    {unix.Flock(int(other.Fd()), unix.LOCK_SH|unix.LOCK_NB), syscall.EWOULDBLOCK},
		} {
			if !errors.Is(c.got, c.want) {
				t.Errorf("%s: got %v, want %v", name, c.got, c.want)
			}
		}
		check(t, errors.Join(file.Close(), other.Close()))
	}
}
