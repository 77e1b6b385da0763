// Package disk is the seam between the nodes and their storage: the operating system's file
// system, and a fake one that can lose power.
package disk

import (
	"io"
	"io/fs"
)

// LockFile is the file that a node locks in each of its directories.
const LockFile = "in_use.lock"

// FS is a file system. Nothing written through it is durable until it is synced: a file's
// bytes and length by File.Sync, and the making, renaming or removal of a name by SyncDir.
// Errors match fs.ErrNotExist, fs.ErrExist and syscall.ENOSPC as the operating system's do.
type FS interface {
	// OpenFile takes the flags of os.OpenFile. New files are private to their owner.
	OpenFile(name string, flag int) (File, error)
	Mkdir(name string) error
	Remove(name string) error
	Rename(from, to string) error
	ReadDir(name string) ([]fs.DirEntry, error)
	Stat(name string) (fs.FileInfo, error)
	SyncDir(name string) error
	// Lock takes the lock file name, or fails with ErrLocked if another process holds it.
	Lock(name string) (io.Closer, error)
	// Usage describes the file system that holds name.
	Usage(name string) (Usage, error)
}

// File is an open file. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the bytes and the length durable. After it fails, what was written may be gone
	// even though a second Sync succeeds.
	Sync() error
	// StartSync begins writing a range back without waiting, so that a later Sync has less to do.
	StartSync(offset, length int64)
	// Evict drops what it can of a range from the cache, so that the next read comes from the disk.
	Evict(offset, length int64)
}

// Usage is the size of a file system and the bytes that are free for us.
type Usage struct {
	Total, Free int64
	// Inodes is how many files it can hold, or 0 if it has no such limit.
	Inodes, InodesUsed int64
}
