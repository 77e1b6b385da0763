package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Sync skips the timestamps, which saves a journal commit when the length has not changed.
func (f osFile) Sync() error {
	return pathError(OpSync, f.Name(), f.control(unix.Fdatasync))
}

func (f osFile) StartSync(offset, length int64) {
	// Only a hint: the next Sync reports any failure to write back.
	_ = f.control(func(fd int) error { return unix.SyncFileRange(fd, offset, length, unix.SYNC_FILE_RANGE_WRITE) })
}

func (f osFile) Evict(offset, length int64) {
	// The kernel keeps a page that the range covers only in part.
	page := int64(unix.Getpagesize())
	start, end := offset/page*page, (offset+length+page-1)/page*page
	_ = f.control(func(fd int) error { return unix.Fadvise(fd, start, end-start, unix.FADV_DONTNEED) }) // only a hint
}

// control makes a system call while the descriptor cannot be closed and reused.
func (f osFile) control(call func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	err = raw.Control(func(fd uintptr) {
		for callErr = unix.EINTR; errors.Is(callErr, unix.EINTR); {
			callErr = call(int(fd))
		}
	})
	return errors.Join(err, callErr)
}

func blockSize(stat *unix.Statfs_t) int64 { return stat.Frsize }
