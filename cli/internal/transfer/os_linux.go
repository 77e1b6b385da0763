package transfer

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// fewFiles are synced one by one, so that a small copy does not wait for other programs' writes.
const fewFiles = 4

// syncAll flushes each file system once, which costs about as much as one fsync.
func syncAll(files []*os.File) error {
	flushed := map[uint64]bool{}
	for _, file := range files {
		var stat unix.Stat_t
		if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
			return err
		}
		if flushed[stat.Dev] {
			continue
		}
		if len(files) > fewFiles && honoursSyncfs(file) {
			flushed[stat.Dev] = true
			if err := unix.Syncfs(int(file.Fd())); err != nil {
				return err
			}
		} else if err := file.Sync(); err != nil {
			return err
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

func renameExclusive(dir int, from, to string) error {
	return unix.Renameat2(dir, from, dir, to, unix.RENAME_NOREPLACE)
}

func accessTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Atim.Unix()) }
