package mount

import (
	"errors"
	"io"
	"sync"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// base reads one version of a file from the cluster. It is safe for concurrent use.
type base struct {
	reader *client.Reader

	// mu guards the reader's position, which is next. Reads from there get the client's read-ahead.
	mu sync.Mutex
	// elsewhere is the end of the last read that was not at the position. A read from there begins a new sequence.
	next, elsewhere int64
}

func (b *base) readAt(p []byte, offset int64) (err error) {
	b.mu.Lock()
	if offset != b.next && offset != b.elsewhere {
		b.elsewhere = offset + int64(len(p))
		b.mu.Unlock()
		_, err = b.reader.ReadAt(p, offset)
		return err
	}
	defer b.mu.Unlock()
	if _, err = b.reader.Seek(offset, io.SeekStart); err == nil {
		_, err = io.ReadFull(b.reader, p)
	}
	b.next = offset + int64(len(p))
	return err
}

func (f *file) dropBase() {
	if f.base != nil {
		_ = f.base.reader.Close()
		f.base = nil
	}
}

// load opens the cluster's present content.
func (f *file) load() error {
	if err := f.sync(); err != nil {
		return err
	}
	asked := time.Now()
	reader, err := f.fs.dfs.Open(f.fs.ctx, f.fs.path(f.node))
	if wire.KindOf(err) == wire.IsDirectory || wire.KindOf(err) == wire.IsLink {
		return syscall.ESTALE
	} else if err != nil {
		return orStale(err)
	}
	status := reader.Status()
	switch err = f.fs.confirm(f.node, &status, asked); {
	case err != nil:
	case !f.busy():
		f.adopt(&status)
	case status.Size != f.stored:
		err = f.lose(errLeaseLost)
	}
	if err != nil {
		_ = reader.Close()
		return err
	}
	f.dropBase()
	f.base = &base{reader: reader}
	return nil
}

// behind reports whether another host is known to have changed the file. To follow that lets tail -f work.
func (f *file) behind() bool {
	return !f.gone && !f.busy() && (f.outdated || f.fs.Cached(f.node).Version > max(f.version, f.missed))
}

// ReadAt fills p, and returns fewer bytes only at the end of the file.
func (h *Handle) ReadAt(p []byte, offset int64) (n int, err error) {
	f := h.file
	f.node.use.RLock()
	ready := !f.behind() && (f.base != nil || offset >= f.keep)
	if ready {
		n, err = f.read(p, offset)
	}
	f.node.use.RUnlock()
	// Blocks that another host has replaced go after a while, and the reader must then move on to the new ones.
	// A reader also cannot renew very old tokens once its file has another name.
	if kind := wire.KindOf(err); ready && kind != wire.NotFound && kind != wire.Stale && kind != wire.BadToken {
		return n, err
	}
	f.node.use.Lock()
	defer f.node.use.Unlock()
	if ready || f.behind() || f.base == nil {
		if err := f.load(); f.base != nil && (errors.Is(err, syscall.ESTALE) || wire.KindOf(err) == wire.Denied) {
			f.missed = f.fs.Cached(f.node).Version // it has been moved or closed to us, so what we have must do
		} else if err != nil {
			return 0, err
		}
	}
	n, err = f.read(p, offset)
	return n, orStale(err)
}

func (f *file) read(p []byte, offset int64) (int, error) {
	p = p[:max(min(int64(len(p)), f.size-offset), 0)]
	kept := max(min(int64(len(p)), f.keep-offset), 0)
	if kept > f.spool.covered(offset, offset+kept) {
		if err := f.base.readAt(p[:kept], offset); err != nil {
			return 0, err
		}
	}
	clear(p[kept:])
	return len(p), f.spool.overlay(p, offset)
}

// content is a file as the source of a rewrite.
type content struct{ *file }

func (c content) ReadAt(p []byte, offset int64) (int, error) { return c.read(p, offset) }
