package client

import (
	"context"
	"io"
	"sort"
	"sync/atomic"

	"dfsctl/wire"
)

// directPiece is how much is read directly at a time: little enough to be verified while it is in the cache.
const directPiece = 256 << 10

// approachAhead is how far before a coded block a reader in sequence connects to its nodes.
const approachAhead = 16 << 20

// Reader reads a file as it was when opened, under the context that opened it.
// ReadAt is safe for concurrent use; the methods that share a position are not.
type Reader struct {
	client *Client
	ctx    context.Context
	path   string
	status wire.FileStatus
	blocks []*blockReader
	closed atomic.Bool
	unpin  func() // nil unless the file is pinned

	position int64
	// streak is how many bytes have been read in sequence, which sizes the read-ahead.
	streak int64
	held   piece    // the piece that the position is in, or was in last
	ahead  []*piece // those that follow it, in order
}

// Open opens a file for reading.
func (c *Client) Open(ctx context.Context, path string) (*Reader, error) {
	status, located, err := c.Locations(ctx, path)
	if err != nil {
		return nil, err
	}
	return c.newReader(ctx, path, status, located), nil
}

func (c *Client) newReader(ctx context.Context, path string, status wire.FileStatus, located []wire.LocatedBlock) *Reader {
	r := &Reader{client: c, ctx: ctx, path: path, status: status, blocks: make([]*blockReader, len(located)), streak: firstStreak}
	for i := range located {
		r.blocks[i] = newBlockReader(c, path, &located[i])
	}
	return r
}

// Status describes the file as it was when opened.
func (r *Reader) Status() wire.FileStatus { return r.status }

// Read reads from the position.
func (r *Reader) Read(p []byte) (int, error) {
	if err := r.check(r.position); err != nil || len(p) == 0 {
		return 0, err
	}
	if r.position == 0 { // a caller who begins with a large read is likely to go on
		r.streak = max(r.streak, fullStreak/wire.MaxPacketBytes*int64(len(p)))
	}
	if len(p) >= firstStreak && len(r.ahead) == 0 && !r.held.has(r.position) {
		if n := r.readDirect(p, r.position, r.sequenceAt(r.position)); n > 0 {
			r.advance(n)
			return n, nil
		}
	}
	data, err := r.peek(len(p))
	n := copy(p, data)
	r.advance(n)
	return n, err
}

// WriteTo writes the rest of the file to w. It returns w's errors as they are.
func (r *Reader) WriteTo(w io.Writer) (total int64, err error) {
	r.streak = max(r.streak, fullStreak)
	for {
		if err := r.check(r.position); err == io.EOF { //nolint:errorlint // check returns it bare
			return total, nil
		} else if err != nil {
			return total, err
		}
		data, err := r.peek(0)
		if err != nil {
			return total, err
		}
		n, err := w.Write(data)
		r.advance(n)
		total += int64(n)
		if err != nil {
			return total, err
		} else if n < len(data) {
			return total, io.ErrShortWrite
		}
	}
}

// ReadAt fills p from offset. It neither uses nor moves the position, and reads nothing ahead.
func (r *Reader) ReadAt(p []byte, offset int64) (total int, err error) {
	if offset < 0 {
		return 0, wire.Invalid.Errorf("cannot read at offset %d", offset).At(r.path)
	}
	for total < len(p) {
		if err := r.check(offset); err != nil {
			return total, err
		}
		n := r.readDirect(p[total:], offset, sequence{})
		if n == 0 {
			piece := r.plan(offset, int64(len(p)-total), sequence{})
			piece.load(r.ctx)
			n = copy(p[total:], piece.from(offset))
			piece.data.Release()
			if n == 0 {
				return total, at(r.path, piece.err)
			}
		}
		total, offset = total+n, offset+int64(n)
	}
	return total, nil
}

// Seek sets the position, which may lie past the end.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += r.position
	case io.SeekEnd:
		offset += r.status.Size
	default:
		return r.position, wire.Invalid.Errorf("cannot seek from whence %d", whence).At(r.path)
	}
	if offset < 0 {
		return r.position, wire.Invalid.Errorf("cannot seek to offset %d", offset).At(r.path)
	}
	if offset != r.position && !r.held.has(offset) {
		r.streak = 0
		if r.position < r.status.Size && r.blockAt(r.position) != r.blockAt(offset) {
			r.blockAt(r.position).dropStripes()
		}
	}
	r.position = offset
	return offset, nil
}

// Close frees the reader's memory and descriptors. The error is always nil.
func (r *Reader) Close() error {
	if r.closed.Swap(true) {
		return nil
	}
	r.hold(piece{})
	r.dropAhead(len(r.ahead))
	for _, b := range r.blocks {
		b.release(false)
	}
	if r.unpin != nil {
		r.unpin()
	}
	return nil
}

// check returns an error, which may be io.EOF, unless there is a byte to read at offset.
func (r *Reader) check(offset int64) error {
	switch {
	case r.closed.Load():
		return at(r.path, errFileClosed)
	case offset >= r.status.Size:
		return io.EOF
	case r.ctx.Err() != nil:
		return at(r.path, interrupted(r.ctx))
	}
	return nil
}

func (r *Reader) blockAt(offset int64) *blockReader {
	return r.blocks[sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].start > offset })-1]
}

// advance moves past n bytes of one block, and frees what it holds if they were its last.
func (r *Reader) advance(n int) {
	b := r.blockAt(r.position)
	r.position += int64(n)
	r.streak += int64(n)
	if r.position == b.start+b.length {
		b.release(true)
	}
	// The next block's fragments are on many nodes, which are best reached before they are needed.
	if end := b.start + b.length; end-r.position < approachAhead && end < r.status.Size && r.streak >= approachAhead {
		if next := r.blockAt(end).onlyCoded(); next != nil {
			next.approachAll(r.sequenceAt(end))
		}
	}
}

// readDirect reads whole chunks at offset straight into p. It returns 0 if it cannot.
func (r *Reader) readDirect(p []byte, offset int64, seq sequence) (n int) {
	b := r.blockAt(offset)
	offset -= b.start
	if offset%wire.ChunkSize != 0 || !b.isDirect(r.ctx, offset, seq) {
		return 0
	}
	size := len(p) - len(p)%wire.ChunkSize
	if rest := b.reach(offset, seq) - offset; rest <= int64(len(p)) {
		size = int(rest)
	}
	for size = min(size, wire.MaxPacketBytes); n < size; {
		part := p[n:min(n+directPiece, size)]
		if !b.readDirect(part, offset+int64(n)) {
			break
		}
		n += len(part)
	}
	return n
}
