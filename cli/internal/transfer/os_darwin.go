package transfer

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// syncAll hands each file to its drive, and then has each drive flush its cache once.
func syncAll(files []*os.File) error {
	drives := map[int32]*os.File{}
	for _, file := range files {
		var stat unix.Stat_t
		if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
			return err
		}
		if err := unix.Fsync(int(file.Fd())); err != nil {
			return err
		}
		drives[stat.Dev] = file
	}
	for _, file := range drives {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// startWriteback has no system call here.
func startWriteback(*os.File, int64, int64) {}

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}

func isMountRoot(string) (mounted, known bool) { return false, false }

const (
	hasPOSIXACLs = false // those of macOS are of another kind
	errNoXattr   = unix.ENOATTR
)

func changeTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Ctimespec.Unix()) }

func accessTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Atimespec.Unix()) }

// homeCache is the cache folder in a home.
const homeCache = "Library/Caches"
