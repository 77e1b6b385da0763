package hadoop

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/gate"
)

var (
	errFileClosed = wire.LeaseLost.Errorf("the file is closed")
	errRecovered  = wire.LeaseLost.Errorf("the file was closed because another client recovered its lease")
	errWriterLeft = wire.LeaseLost.Errorf("the file was closed because its writer's connection broke in the middle of a block")
)

// openFile is a file that a caller is writing. The blocks that the caller sees are only stretches of the stream:
// each has the file's ID, and its number for a stamp. The writer makes the real ones, and mends their pipelines.
type openFile struct {
	id     wire.FileID
	holder holder
	// password is that of the token for its blocks.
	password []byte
	// ctx ends, with the reason, when the file is closed or has failed.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// connected says that a connection is sending the block.
	connected atomic.Bool
	// lastSound is when it was last seen not to have failed. The lock of openFiles guards it.
	lastSound time.Time

	mu      gate.Mutex
	writer  *client.Writer
	release func() // nil once it has been called
	// block is the number of the caller's present block, which has length bytes from offset on.
	block          wire.Stamp
	offset, length int64
}

// openForWriting lists the file that open returns. The file outlives the connection.
func (s *session) openForWriting(clientName string, open func(context.Context) (*client.Writer, error)) (wire.OpenFile, error) {
	g, files := s.gateway, s.files
	caller, err := g.Acquire(s.ctx, s.caller.Proof)
	if err != nil {
		return wire.OpenFile{}, err
	}
	if err := files.reserve(); err != nil {
		g.Release(caller)
		return wire.OpenFile{}, err
	}
	f := &openFile{holder: holder{caller, clientName}, password: []byte(rand.Text()), block: 1}
	f.ctx, f.cancel = context.WithCancelCause(s.server.ctx)
	f.release = func() { files.release(); g.Release(caller) }
	if f.writer, err = open(f.ctx); err != nil {
		f.cancel(err)
		f.release()
		return wire.OpenFile{}, err
	}
	opened := f.writer.File()
	f.id, f.offset = opened.ID, opened.Size
	if earlier := files.add(f); earlier != nil { // its lease was recovered a moment ago
		earlier.abort(errRecovered)
	}
	return opened, nil
}

// err says why the file takes no more, or is nil.
func (f *openFile) err() error {
	if ended := f.holder.caller.Err(); ended != nil {
		f.cancel(ended)
	}
	return context.Cause(f.ctx)
}

// nextBlock returns the block to write next. Until that has a byte, it stays the same.
func (f *openFile) nextBlock() (number wire.Stamp, offset int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.length > 0 && f.connected.Load() && f.err() == nil {
		return 0, 0, wire.Invalid.Errorf("the last block is still being written")
	}
	if f.length > 0 {
		f.block, f.offset, f.length = f.block+1, f.offset+f.length, 0
	}
	return f.block, f.offset, f.err()
}

func (f *openFile) beginBlock(number wire.Stamp) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.err(); err != nil {
		return err
	}
	if number != f.block || f.length > 0 || f.connected.Swap(true) {
		return wire.Invalid.Errorf("that is not the block to write next")
	}
	return nil
}

// write takes data at an offset in the block. After a flush, Hadoop sends the chunk that it had not filled again.
func (f *openFile) write(offset int64, data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.err(); err != nil {
		return err
	}
	if offset > f.length {
		return wire.Invalid.Errorf("a packet is at offset %d of a block that has %d bytes", offset, f.length)
	}
	n, err := f.writer.Write(data[min(f.length-offset, int64(len(data))):])
	f.length += int64(n)
	return err
}

// commit makes all bytes so far durable and visible, while later ones go on being written.
func (f *openFile) commit(endsBlock bool) error {
	f.mu.Lock()
	committed := f.writer.BeginSync()
	f.mu.Unlock()
	err := committed()
	if err == nil && endsBlock {
		f.connected.Store(false)
	}
	return err
}

// leaveBlock ends a connection that has not finished its block. The caller has no other node, so it cannot
// go on unless it had sent nothing. So the file of a writer that is killed is closed at once.
func (f *openFile) leaveBlock(reason error) {
	f.mu.Lock()
	untouched := f.length == 0
	f.mu.Unlock()
	if !errors.Is(reason, errCut) {
		f.abort(reason)
	} else if !untouched {
		f.abort(errWriterLeft)
	}
	f.connected.Store(false)
}

// close checks that the caller and the gateway agree on the length of the last block, if the caller names one.
func (f *openFile) close(last *extendedBlock) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.err() != nil:
		return f.err()
	case f.connected.Load() && f.length > 0:
		return wire.Invalid.Errorf("the last block is still being written")
	case last != nil && last.Stamp == f.block && last.Length != f.length:
		return wire.Invalid.Errorf("the last block has %d bytes, not %d", f.length, last.Length)
	}
	err := f.writer.Close()
	f.cancel(errFileClosed)
	return err
}

// abort closes the file at its committed length, unless it is closed, and frees what it holds.
func (f *openFile) abort(reason error) {
	f.cancel(reason)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writer.Abort()
	if f.release != nil {
		f.release()
		f.release = nil
	}
}
