package client

import (
	"context"

	"dfsctl/wire"
)

// This file has what a gateway needs to relay a protocol in which its caller handles blocks and packets.

// OpenBlock opens a block from Locations as if it were a whole file. It does no I/O.
func (c *Client) OpenBlock(ctx context.Context, located wire.LocatedBlock) *Reader {
	located.Offset = 0
	return c.newReader(ctx, "", wire.FileStatus{Size: located.Block.Length}, []wire.LocatedBlock{located})
}

// BeginSync is Sync in two steps, so that writing can go on meanwhile. Any goroutine may call the function that
// it returns, which waits until the bytes that were written before BeginSync are durable and visible.
//
// It suits a file that may well be closed next: a first sync of up to 64 KiB opens no pipeline.
func (w *Writer) BeginSync() (wait func() error) {
	err := w.check()
	if err == nil {
		if err = w.beginSync(); err != nil {
			err = w.end(err)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	l, committed := w.lease, w.committed
	return func() error {
		if err != nil || awaitClosed(l.ctx, committed) == nil {
			return err
		}
		l.fail(interrupted(l.ctx)) // an earlier reason counts
		return at(w.path, l.finalError())
	}
}

func (w *Writer) beginSync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch l := w.lease; {
	case w.isSmall():
		// The writer goes on as if it had been opened to append to this block.
		return w.storeSmall(func(stored *wire.StoredBlock) error {
			l.file.Size, l.file.Last = l.file.Size+stored.Length, &stored.Block
			return l.commit(stored, thenSync)
		})
	case w.pending.filled > 0 || w.unsynced:
		return w.send(thenSync)
	}
	return nil
}
