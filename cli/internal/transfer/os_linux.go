package transfer

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// fewFiles are synced one by one, so that a small copy does not wait for other programs' writes.
const fewFiles = 4

// syncAll flushes each file system once, which costs about as much as one fsync.
func syncAll(files []*os.File) error { return syncAllOn(kernelRelease(), files) }

var kernelRelease = sync.OnceValue(func() string {
	var system unix.Utsname
	_ = unix.Uname(&system) // an unknown kernel is taken for an old one
	return unix.ByteSliceToString(system.Release[:])
})

// syncfsReportsErrors reports whether a kernel is 5.8 or later. Before that, only fsync told of a failed write.
func syncfsReportsErrors(release string) bool {
	var major, minor int
	_, err := fmt.Sscanf(release, "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 8)
}

func syncAllOn(release string, files []*os.File) error {
	flushed, trusted := map[uint64]bool{}, syncfsReportsErrors(release)
	for _, file := range files {
		var stat unix.Stat_t
		if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
			return err
		}
		if !flushed[stat.Dev] && len(files) > fewFiles && honoursSyncfs(file) {
			flushed[stat.Dev] = true
			if err := unix.Syncfs(int(file.Fd())); err != nil {
				return err
			}
		}
		if !flushed[stat.Dev] || !trusted {
			if err := file.Sync(); err != nil {
				return err
			}
		}
	}
	return nil
}

// honoursSyncfs leaves out FUSE, which does not pass the call on.
func honoursSyncfs(file *os.File) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &system) == nil && system.Type != unix.FUSE_SUPER_MAGIC
}

func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE) // only a hint
}

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}

// isMountRoot also sees a bind mount, and does not take a subvolume for a mount.
func isMountRoot(dir string) (mounted, known bool) {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, 0, 0, &stat)
	return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, err == nil && stat.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT != 0
}

const (
	hasPOSIXACLs = true
	errNoXattr   = unix.ENODATA
)

func changeTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Ctim.Unix()) }

func accessTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Atim.Unix()) }

// homeCache is the cache folder in a home.
const homeCache = ".cache"
