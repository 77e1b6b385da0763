package disk

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

type fakeFile struct {
	fake              *Fake
	node              *inode
	path              string
	flag              int
	holdsLock, closed bool
}

func (f *fakeFile) do(op Op, operation func() error) error {
	return f.fake.do(op, f.path, func() error {
		writes := op == OpWrite || op == OpTruncate
		switch {
		case f.closed:
			return fs.ErrClosed
		case writes && f.flag&(os.O_WRONLY|os.O_RDWR) == 0, op == OpRead && f.flag&os.O_WRONLY != 0:
			return syscall.EBADF
		}
		return operation()
	})
}

func (f *fakeFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do(OpRead, func() error {
		if offset < 0 {
			return syscall.EINVAL
		}
		n = f.node.data.read(p, offset)
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *fakeFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.do(OpWrite, func() error {
		if offset < 0 {
			return syscall.EINVAL
		}
		data := &f.node.data
		if n = int(min(int64(len(p)), max(data.size+f.fake.free()-offset, 0))); n > 0 {
			f.fake.resize(f.node, max(data.size, offset+int64(n)))
			data.write(p[:n], offset)
		}
		if n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (f *fakeFile) Size() (size int64, err error) {
	err = f.do(OpStat, func() error {
		size = f.node.data.size
		return nil
	})
	return size, err
}

func (f *fakeFile) Truncate(size int64) error {
	return f.do(OpTruncate, func() error {
		if size < 0 {
			return syscall.EINVAL
		}
		f.fake.resize(f.node, size)
		return nil
	})
}

// Sync drops the unsynced bytes if it fails. The length stays, so they may read as zeros.
func (f *fakeFile) Sync() error {
	err := f.fake.callHook(OpSync, f.path)
	f.fake.mu.Lock()
	defer f.fake.mu.Unlock()
	switch node := f.node; {
	case f.closed:
		err = fs.ErrClosed
	case err != nil:
		size := node.data.size
		node.data = node.syncedData.clone()
		node.data.resize(size)
	default:
		node.syncedData = node.data.clone()
	}
	return pathError(OpSync, f.path, err)
}

func (f *fakeFile) StartSync(_, _ int64) {}

func (f *fakeFile) Evict(_, _ int64) {}

func (f *fakeFile) Close() error {
	f.fake.mu.Lock()
	defer f.fake.mu.Unlock()
	if f.closed {
		return pathError("close", f.path, fs.ErrClosed)
	}
	f.closed = true
	if f.holdsLock {
		f.node.locked = false
	}
	return nil
}

const (
	sectorSize = 512
	pageSize   = 8 * sectorSize
)

// page is never changed once a content holds it, so copies of a file share their pages.
type page [pageSize]byte

var zeroPage page

// content is a file's bytes. Those past size in the last page are zero.
type content struct {
	size  int64
	pages []*page
}

func (c *content) clone() content { return content{c.size, slices.Clone(c.pages)} }

func (c *content) resize(size int64) {
	if rest := size % pageSize; size < c.size && rest != 0 {
		c.write(zeroPage[rest:], size)
	}
	count := int((size + pageSize - 1) / pageSize)
	for len(c.pages) < count {
		c.pages = append(c.pages, &zeroPage)
	}
	c.size, c.pages = size, c.pages[:count]
}

func (c *content) read(p []byte, offset int64) int {
	p = p[:min(int64(len(p)), max(c.size-offset, 0))]
	for rest := p; len(rest) > 0; {
		n := copy(rest, c.pages[offset/pageSize][offset%pageSize:])
		rest, offset = rest[n:], offset+int64(n)
	}
	return len(p)
}

func (c *content) write(p []byte, offset int64) {
	for len(p) > 0 {
		if offset%pageSize == 0 && bytes.HasPrefix(p, zeroPage[:]) { // logs and packs are filled with zeros ahead
			c.pages[offset/pageSize] = &zeroPage
			p, offset = p[pageSize:], offset+pageSize
			continue
		}
		changed := *c.pages[offset/pageSize]
		n := copy(changed[offset%pageSize:], p)
		c.pages[offset/pageSize] = &changed
		p, offset = p[n:], offset+int64(n)
	}
}
