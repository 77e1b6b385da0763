package disk

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Op is a kind of operation on a file system.
type Op string

// The operations that a Hook sees.
const (
	OpOpen     Op = "open"
	OpCreate   Op = "create" // OpenFile with O_CREATE or O_TRUNC
	OpMkdir    Op = "mkdir"
	OpRemove   Op = "remove"
	OpRename   Op = "rename" // with the new path
	OpReadDir  Op = "readdir"
	OpStat     Op = "stat" // also Size and Usage
	OpSyncDir  Op = "syncdir"
	OpLock     Op = "lock"
	OpRead     Op = "read"
	OpWrite    Op = "write"
	OpTruncate Op = "truncate"
	OpSync     Op = "sync"
)

// Changes reports whether the operation can change what a power cut leaves.
func (op Op) Changes() bool {
	return op != OpOpen && op != OpReadDir && op != OpStat && op != OpRead
}

// Hook runs before each operation of a Fake, on the caller's goroutine and with no lock held. It
// may block or call PowerCut. An error fails the operation. A file's path is the one it was opened by.
type Hook func(op Op, path string) error

// Fake is a file system in memory that knows what was synced. Relative paths start at its root.
type Fake struct {
	hook atomic.Pointer[Hook]

	mu             sync.Mutex
	root           *inode
	unsynced       []dirChange // oldest first
	capacity, used int64
	inodes         int64 // 0 for no limit
}

// inode is a file or a directory, as it is now and as it was synced.
type inode struct {
	names, syncedNames map[string]*inode // nil for a file
	data, syncedData   content
	locked, removed    bool
}

func newDir() *inode { return &inode{names: map[string]*inode{}, syncedNames: map[string]*inode{}} }

func (n *inode) isDir() bool { return n.names != nil }

// slot is a name in a directory.
type slot struct {
	dir  *inode
	name string
}

func (s slot) inode() *inode { return s.dir.names[s.name] }

// NewFake returns an empty file system of 1 TiB.
func NewFake() *Fake { return &Fake{root: newDir(), capacity: 1 << 40} }

// SetHook replaces the hook. Nil removes it.
func (f *Fake) SetHook(hook Hook) { f.hook.Store(&hook) }

// SetCapacity limits the sum of the files' lengths. A write past it is cut short with ENOSPC.
func (f *Fake) SetCapacity(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacity = bytes
}

// SetInodes limits the number of files and directories. Making one more fails with ENOSPC. 0 is no limit.
func (f *Fake) SetInodes(most int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inodes = most
}

func (f *Fake) inodesUsed() (used int64) {
	for todo := []*inode{f.root}; len(todo) > 0 && used < f.inodes; used++ {
		todo = slices.AppendSeq(todo[1:], maps.Values(todo[0].names))
	}
	return used
}

func (f *Fake) outOfInodes() bool { return f.inodes > 0 && f.inodesUsed() == f.inodes }

func (f *Fake) callHook(op Op, path string) error {
	if hook := f.hook.Load(); hook != nil && *hook != nil {
		return (*hook)(op, path)
	}
	return nil
}

// do runs the hook, and then the operation under the lock.
func (f *Fake) do(op Op, path string, operation func() error) error {
	err := f.callHook(op, path)
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		err = operation()
	}
	return pathError(op, path, err)
}

// at is do for an operation on the slot that path names.
func (f *Fake) at(op Op, path string, operation func(slot) error) error {
	return f.do(op, path, func() error {
		s, err := f.find(path)
		if err != nil {
			return err
		}
		return operation(s)
	})
}

// find returns path's slot, which may be empty.
func (f *Fake) find(path string) (slot, error) {
	s := slot{dir: &inode{names: map[string]*inode{"/": f.root}}, name: "/"}
	for name := range strings.FieldsFuncSeq(filepath.Join("/", path), func(r rune) bool { return r == '/' }) {
		dir, err := s.directory()
		if err != nil {
			return slot{}, err
		}
		s = slot{dir, name}
	}
	return s, nil
}

func (s slot) directory() (*inode, error) {
	switch dir := s.inode(); {
	case dir == nil:
		return nil, syscall.ENOENT
	case !dir.isDir():
		return nil, syscall.ENOTDIR
	default:
		return dir, nil
	}
}

// OpenFile implements FS.
func (f *Fake) OpenFile(name string, flag int) (File, error) {
	op := OpOpen
	if flag&(os.O_CREATE|os.O_TRUNC) != 0 {
		op = OpCreate
	}
	var file File
	err := f.at(op, name, func(s slot) error {
		node, err := f.open(s, flag)
		if err == nil {
			file = &fakeFile{fake: f, node: node, path: name, flag: flag}
		}
		return err
	})
	return file, err
}

func (f *Fake) open(s slot, flag int) (*inode, error) {
	switch node := s.inode(); {
	case node == nil && flag&os.O_CREATE == 0:
		return nil, syscall.ENOENT
	case node == nil && f.outOfInodes():
		return nil, syscall.ENOSPC
	case node == nil:
		f.change(dirChange{s: {}})
	case flag&os.O_EXCL != 0:
		return nil, syscall.EEXIST
	case node.isDir():
		return nil, syscall.EISDIR
	case flag&os.O_TRUNC != 0:
		f.resize(node, 0)
	}
	return s.inode(), nil
}

func (f *Fake) resize(node *inode, size int64) {
	if !node.removed {
		f.used += size - node.data.size
	}
	node.data.resize(size)
}

// Mkdir implements FS.
func (f *Fake) Mkdir(name string) error {
	return f.at(OpMkdir, name, func(s slot) error {
		if s.inode() != nil {
			return syscall.EEXIST
		}
		if f.outOfInodes() {
			return syscall.ENOSPC
		}
		f.change(dirChange{s: newDir()})
		return nil
	})
}

// Remove implements FS.
func (f *Fake) Remove(name string) error {
	return f.at(OpRemove, name, func(s slot) error {
		node := s.inode()
		if node == nil {
			return syscall.ENOENT
		}
		if len(node.names) > 0 {
			return syscall.ENOTEMPTY
		}
		f.release(node)
		f.change(dirChange{s: nil})
		return nil
	})
}

func (f *Fake) release(node *inode) {
	node.removed = true
	f.used -= node.data.size
}

// Rename implements FS.
func (f *Fake) Rename(from, to string) error {
	return f.at(OpRename, to, func(target slot) error {
		source, err := f.find(from)
		if err != nil {
			return err
		}
		node, old := source.inode(), target.inode()
		switch {
		case node == nil:
			return syscall.ENOENT
		case old == nil:
		case old.isDir():
			return syscall.EEXIST
		case node.isDir():
			return syscall.ENOTDIR
		case old == node:
			return nil
		default:
			f.release(old)
		}
		f.change(dirChange{source: nil, target: node})
		return nil
	})
}

// ReadDir implements FS.
func (f *Fake) ReadDir(name string) ([]fs.DirEntry, error) {
	var entries []fs.DirEntry
	err := f.at(OpReadDir, name, func(s slot) error {
		dir, err := s.directory()
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(dir.names)) {
			entries = append(entries, fs.FileInfoToDirEntry(slot{dir, name}.info()))
		}
		return nil
	})
	return entries, err
}

// Stat implements FS.
func (f *Fake) Stat(name string) (fs.FileInfo, error) {
	var info fs.FileInfo
	err := f.at(OpStat, name, func(s slot) error {
		if s.inode() == nil {
			return syscall.ENOENT
		}
		info = s.info()
		return nil
	})
	return info, err
}

// SyncDir implements FS.
func (f *Fake) SyncDir(name string) error {
	return f.at(OpSyncDir, name, func(s slot) error {
		dir, err := s.directory()
		if err == nil {
			f.syncNames(dir)
		}
		return err
	})
}

// Lock implements FS.
func (f *Fake) Lock(name string) (io.Closer, error) {
	var lock io.Closer
	err := f.at(OpLock, name, func(s slot) error {
		node, err := f.open(s, os.O_CREATE)
		if err != nil {
			return err
		}
		if node.locked {
			return ErrLocked
		}
		node.locked = true
		lock = &fakeFile{fake: f, node: node, path: name, holdsLock: true}
		return nil
	})
	return lock, err
}

// Usage implements FS.
func (f *Fake) Usage(name string) (Usage, error) {
	if _, err := f.Stat(name); err != nil {
		return Usage{}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return Usage{Total: f.capacity, Free: f.free(), Inodes: f.inodes, InodesUsed: f.inodesUsed()}, nil
}

func (f *Fake) free() int64 { return max(f.capacity-f.used, 0) }

type fakeInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (s slot) info() fakeInfo {
	if s.inode().isDir() {
		return fakeInfo{name: s.name, mode: fs.ModeDir | dirMode}
	}
	return fakeInfo{name: s.name, size: s.inode().data.size, mode: fileMode}
}

func (i fakeInfo) Name() string       { return i.name }
func (i fakeInfo) Size() int64        { return i.size }
func (i fakeInfo) Mode() fs.FileMode  { return i.mode }
func (i fakeInfo) ModTime() time.Time { return time.Time{} }
func (i fakeInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fakeInfo) Sys() any           { return nil }
