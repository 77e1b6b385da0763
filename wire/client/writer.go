package client

import (
	"context"
	"io"
	"io/fs"
	"sync"

	"dfsctl/wire"
	"dfsctl/wire/gate"
	"dfsctl/wire/rpc"
)

const (
	// shortPacket is the size of a packet until the writer has shown that it fills them.
	shortPacket = 2 * wire.MaxSmallBlock
	longPacket  = 512 << 10
	// maxPacketsInFlight is how far a writer may be ahead of its acknowledgements.
	maxPacketsInFlight = 16
)

var (
	errFileClosed = causedError{wire.Invalid.Errorf("the file is closed"), fs.ErrClosed}
	errAborted    = wire.Failed.Errorf("the writer was aborted")
)

// packetBuffer is a packet that is being filled.
type packetBuffer struct {
	buffer *wire.Buffer
	filled int
}

func (b *packetBuffer) bytes() []byte { return b.buffer.Bytes()[:b.filled] }
func (b *packetBuffer) space() []byte { return b.buffer.B[b.filled:] }
func (b *packetBuffer) full() bool    { return b.buffer != nil && b.filled == len(b.buffer.B) }

func (b *packetBuffer) discard() {
	b.buffer.Release()
	*b = packetBuffer{}
}

// grow makes room for size bytes in all.
func (b *packetBuffer) grow(size int) {
	larger := wire.NewBuffer(size)
	copy(larger.B, b.bytes())
	b.buffer.Release()
	b.buffer = larger
}

// take empties b, and returns what it held.
func (b *packetBuffer) take() *wire.Buffer { return b.cut(int64(b.filled)) }

// cut takes up to limit bytes from the front.
func (b *packetBuffer) cut(limit int64) *wire.Buffer {
	front, n := *b, int(min(int64(b.filled), limit))
	*b = packetBuffer{}
	if n < front.filled {
		b.buffer = wire.NewBuffer(len(front.buffer.B))
		b.filled = copy(b.buffer.B, front.bytes()[n:])
	}
	if front.buffer != nil {
		front.buffer.B = front.buffer.B[:n]
	}
	return front.buffer
}

// Writer writes one file, under the context that opened it. After any error it stays failed, and
// has given up the file. It is not safe for concurrent use.
type Writer struct {
	lease    *lease
	path     string
	sizeHint int64

	pending    packetBuffer
	packetSize int

	// mu guards the next group against seal, which does not wait for the caller to write again.
	mu        gate.Mutex
	sent      int64        // bytes handed to blocks
	unsynced  bool         // some of those are not followed by a commit
	block     *blockWriter // nil between blocks
	blocks    sync.WaitGroup
	inFlight  chan struct{}   // has an element for each packet that is not acknowledged
	committed <-chan struct{} // closed once all commits asked for so far are made

	ended bool
	err   error
}

func openWriter[Request any, P changeRequest[Request]](ctx context.Context, c *Client, op wire.Op[Request, wire.OpenFile], request P, path string, mode openMode) (*Writer, error) {
	l, err := takeLease(ctx, c, op, request, mode)
	if err != nil {
		return nil, at(path, err)
	}
	l.hint = placementHint{path: path, replication: l.file.Replication}
	return newWriter(l, path), nil
}

var alreadyClosed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func newWriter(l *lease, path string) *Writer {
	return &Writer{lease: l, path: path, packetSize: shortPacket, inFlight: make(chan struct{}, maxPacketsInFlight), committed: alreadyClosed}
}

// Expect is CreateOptions.SizeHint for an append: size is how many bytes this writer will add in all.
func (w *Writer) Expect(size int64) { w.sizeHint = size }

// Write takes p. Only Sync and Close say that it is stored.
func (w *Writer) Write(p []byte) (n int, err error) {
	for {
		if err := w.sendIfFull(); err != nil || n == len(p) {
			return n, err
		}
		copied := copy(w.space(), p[n:])
		w.pending.filled += copied
		n += copied
	}
}

// ReadFrom writes all of source, which it reads straight into packets. If source fails, so does the writer.
func (w *Writer) ReadFrom(source io.Reader) (total int64, err error) {
	for {
		if failure := w.sendIfFull(); failure != nil || err != nil {
			return total, failure
		}
		var n int
		n, err = source.Read(w.space())
		w.pending.filled += n
		total += int64(n)
		if err != nil && err != io.EOF {
			return total, w.end(err)
		}
	}
}

// Sync makes all bytes so far durable, and visible to readers that open the file from now on.
func (w *Writer) Sync() error {
	if err := w.check(); err != nil {
		return err
	}
	w.packetSize = shortPacket
	if err := w.sync(); err != nil {
		return w.end(err)
	}
	return nil
}

func (w *Writer) sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending.filled > 0 || w.unsynced {
		if err := w.send(thenSync); err != nil {
			return err
		}
	}
	return awaitClosed(w.lease.ctx, w.committed)
}

// Close makes all bytes durable and closes the file. Calling it again gives the same result.
func (w *Writer) Close() error {
	if w.check() != nil {
		return w.err
	}
	return w.end(w.finish())
}

// Abort closes the file at its committed length, which is at least that of the last Sync.
// After Close it does nothing, so it can be deferred.
func (w *Writer) Abort() {
	if !w.ended {
		_ = w.end(errAborted)
	}
}

func (w *Writer) finish() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := w.lease
	switch {
	case w.isSmall():
		return w.storeSmall(func(block *wire.StoredBlock) error { return l.commit(block, thenClose) })
	case w.block != nil || w.pending.filled > 0:
		w.sizeHint = w.sent + int64(w.pending.filled)
		if err := w.send(thenClose); err != nil {
			return err
		}
		return awaitClosed(l.ctx, w.committed)
	}
	if err := awaitClosed(l.ctx, w.committed); err != nil {
		return err
	}
	return l.commit(nil, thenClose)
}

// isSmall reports whether all the bytes so far are pending, and can be stored without a pipeline.
func (w *Writer) isSmall() bool {
	return w.sent == 0 && w.lease.file.Last == nil && w.pending.filled > 0 && int64(w.pending.filled) <= w.lease.session.packLimit()
}

// check returns an error if the writer can take no more.
func (w *Writer) check() error {
	switch {
	case w.err != nil:
		return w.err
	case w.ended:
		return at(w.path, errFileClosed)
	case w.lease.ctx.Err() != nil:
		return w.end(interrupted(w.lease.ctx))
	}
	return nil
}

// end stops all work, because of err or because the file is closed, and returns the result.
func (w *Writer) end(err error) error {
	w.lease.fail(err)
	w.blocks.Wait()
	w.pending.discard()
	w.lease.abandon()
	w.ended = true
	if !w.lease.isClosed() {
		w.err = at(w.path, w.lease.finalError())
	}
	return w.err
}

// space returns the room in the pending packet, which ends with a chunk or with the block.
func (w *Writer) space() []byte {
	if w.pending.buffer == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		size := int64(w.packetSize)
		if w.block != nil {
			size = min(size-w.block.end%wire.ChunkSize, w.block.room())
		}
		w.pending.buffer = wire.NewBuffer(int(size))
	}
	return w.pending.space()
}

func (w *Writer) sendIfFull() error {
	if err := w.check(); err != nil || !w.pending.full() {
		return err
	}
	w.packetSize = longPacket
	w.mu.Lock()
	err := w.send(thenMore)
	w.mu.Unlock()
	if err != nil {
		return w.end(err)
	}
	return nil
}

// afterSend is what follows the bytes that are being sent.
type afterSend int

const (
	thenMore afterSend = iota
	thenSync
	thenSeal
	thenClose
)

// send turns the pending bytes into a packet, or into two if they do not fit in the block. The caller holds w.mu.
func (w *Writer) send(then afterSend) error {
	if w.pending.filled > 0 {
		w.sealIfAsked() // a busy writer may keep the lock from seal for many packets
	}
	for more := true; more; {
		if w.block == nil {
			if err := w.startBlock(); err != nil {
				return err
			}
		}
		p := &packet{data: w.pending.cut(w.block.room())}
		size := int64(len(p.data.Bytes()))
		more = w.pending.filled > 0
		p.Offset = w.block.end
		p.Checksums = make(wire.Checksums, 0, wire.ChunksIn(p.Offset, size)*wire.ChecksumSize).Append(p.Offset, p.data.Bytes())
		if !more {
			p.then = then
		}
		p.Last = p.then == thenClose || size == w.block.room()
		p.Sync = p.then == thenSync && !p.Last
		if err := w.admit(p); err != nil {
			return err
		}
		w.sent += size
		w.enqueue(p)
	}
	return nil
}

func (w *Writer) enqueue(p *packet) {
	if w.unsynced = !p.Sync && !p.Last; !w.unsynced {
		p.after, p.committed = w.committed, make(chan struct{})
		w.committed = p.committed
	}
	w.block.enqueue(p)
	if p.Last {
		w.block = nil
	}
}

// seal ends a block early, because a node is draining, nearly full or left behind. The next byte starts another.
func (w *Writer) seal() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sealIfAsked()
}

func (w *Writer) sealIfAsked() {
	if block := w.block; block != nil && block.endSoon.Load() {
		w.enqueue(&packet{Packet: wire.Packet{Offset: block.end, Last: true}, then: thenSeal, release: func() {}})
	}
}

// admit waits until this writer, and the client as a whole, may have p in flight.
func (w *Writer) admit(p *packet) error {
	ctx, shared, size := w.lease.ctx, w.lease.session.client.unacknowledged, int64(cap(p.data.Bytes()))
	select {
	case w.inFlight <- struct{}{}:
	case <-ctx.Done():
	}
	if shared.Acquire(ctx, size) != nil {
		return interrupted(ctx)
	}
	p.release = func() {
		p.data.Release()
		shared.Release(size)
		<-w.inFlight
	}
	return nil
}

// startBlock reopens the file's last block if it can, and else starts a new one.
func (w *Writer) startBlock() error {
	l := w.lease
	var pipeline *rpc.Pipeline
	if w.sent == 0 && l.file.Last != nil {
		var err error
		if w.block, pipeline, err = reopenBlock(l, w.capacityAfter(l.file.Last.Length)); err != nil {
			return err
		}
	}
	if pipeline == nil {
		w.block = newBlockWriter(l, w.capacityAfter(0))
	}
	block := w.block
	block.onDraining = func() {
		if !block.endSoon.Swap(true) {
			w.blocks.Go(w.seal)
		}
	}
	w.blocks.Go(func() { block.run(pipeline) })
	return nil
}

// capacityAfter returns the room to ask for, for a block that holds length bytes before the pending packet.
func (w *Writer) capacityAfter(length int64) int64 {
	whole, expected := w.lease.file.BlockSize, w.sizeHint-w.sent
	if expected < int64(w.pending.filled) || expected >= whole {
		return whole
	}
	// With room to spare, the packet that ends the block can also close the file.
	return min(whole, ((length+expected)/wire.ChunkSize+1)*wire.ChunkSize)
}
