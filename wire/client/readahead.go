package client

import (
	"context"

	"dfsctl/wire"
)

const (
	// firstStreak is what a reader at the start of a file is credited with.
	firstStreak = 64 << 10
	// A reader fetches one piece ahead for each MaxPacketBytes of its streak, up to fullStreak.
	fullStreak = 4 * wire.MaxPacketBytes
)

// piece is whole chunks of one block that one call reads.
type piece struct {
	block      *blockReader
	start, end int64 // in the file
	sequence   sequence
	// data is verified. If it stops short of end, err says why.
	data *wire.Buffer
	err  error

	// These are set for a piece that is read ahead.
	loaded chan struct{}
	cancel context.CancelFunc
}

// plan returns the piece that has the byte at offset, and as many of the next size as one call can read.
func (r *Reader) plan(offset, size int64, seq sequence) piece {
	b := r.blockAt(offset)
	offset -= b.start
	start := offset - offset%wire.ChunkSize
	end := min(start+min(wire.ChunksIn(offset, size)*wire.ChunkSize, wire.MaxPacketBytes), b.reach(start, seq))
	return piece{block: b, start: b.start + start, end: b.start + end, sequence: seq}
}

// sequenceAt tells the block that has the byte at offset how the reader has been going.
func (r *Reader) sequenceAt(offset int64) sequence {
	b := r.blockAt(offset)
	return sequence{
		going: r.streak >= wire.MaxPacketBytes, whole: r.position-r.streak <= b.start,
		position: r.position - b.start, end: min(r.status.Size-b.start, b.length),
	}
}

func (p *piece) load(ctx context.Context) {
	b := p.block
	offset, length := p.start-b.start, int(p.end-p.start)
	if b.isDirect(ctx, offset, p.sequence) {
		if p.data = wire.NewBuffer(length); b.readDirect(p.data.B, offset) {
			return
		}
		p.data.Release()
	}
	p.data, p.err = b.fetch(ctx, offset, length, p.sequence)
}

// from returns the verified bytes from offset on, if the piece has any.
func (p *piece) from(offset int64) []byte {
	if !p.has(offset) {
		return nil
	}
	return p.data.B[offset-p.start:]
}

func (p *piece) has(offset int64) bool {
	return offset >= p.start && offset < p.start+int64(len(p.data.Bytes()))
}

// peek returns some of the bytes at the position, for a caller that would like wanted of them.
func (r *Reader) peek(wanted int) ([]byte, error) {
	if !r.held.has(r.position) {
		// The bytes before a failure have been served, so now is the time to report it, once.
		if failed := r.held; failed.err != nil && r.position == failed.start+int64(len(failed.data.Bytes())) {
			r.hold(piece{})
			return nil, at(r.path, failed.err)
		}
		r.hold(r.nextPiece(int64(wanted)))
	}
	if data := r.held.from(r.position); data != nil {
		return data, nil
	}
	err := r.held.err
	r.hold(piece{})
	return nil, at(r.path, err)
}

func (r *Reader) hold(p piece) {
	r.held.data.Release()
	r.held = p
}

// nextPiece returns the piece at the position, loaded, and keeps the read-ahead going.
func (r *Reader) nextPiece(wanted int64) piece {
	for len(r.ahead) > 0 && (r.position < r.ahead[0].start || r.position >= r.ahead[0].end) {
		r.dropAhead(1)
	}
	if len(r.ahead) > 0 {
		p := r.takeAhead()
		if p.start == r.position || p.has(r.position) {
			r.readAhead(p.end)
			return p
		}
		p.data.Release() // it failed at bytes that a Seek has skipped
	}
	size := max(wanted, r.streak)
	if r.status.Size <= wire.MaxPacketBytes && r.position == 0 {
		size = wire.MaxPacketBytes
	}
	b, seq := r.blockAt(r.position), r.sequenceAt(r.position)
	direct := b.isDirect(r.ctx, r.position-b.start, seq)
	if direct {
		size = min(size, directPiece)
	}
	p := r.plan(r.position, size, seq)
	if !direct { // there the kernel reads ahead
		r.readAhead(p.end)
	}
	p.load(r.ctx)
	return p
}

// readAhead starts on the pieces that follow offset, as far as the streak and the client's memory allow.
func (r *Reader) readAhead(offset int64) {
	if len(r.ahead) > 0 {
		offset = r.ahead[len(r.ahead)-1].end
	}
	for depth := int(min(r.streak, fullStreak) / wire.MaxPacketBytes); len(r.ahead) < depth && offset < r.status.Size; {
		p := r.plan(offset, wire.MaxPacketBytes, r.sequenceAt(offset))
		if p.block.isOpenDirect(p.start-p.block.start, p.sequence) || !r.client.readAhead.TryAcquire(p.end-p.start) {
			return
		}
		var ctx context.Context
		ctx, p.cancel = context.WithCancel(r.ctx)
		p.loaded = make(chan struct{})
		go func() {
			defer close(p.loaded)
			p.load(ctx)
		}()
		r.ahead, offset = append(r.ahead, &p), p.end
	}
}

// takeAhead waits for the first piece that is being read ahead.
func (r *Reader) takeAhead() piece {
	p := r.ahead[0]
	<-p.loaded
	p.cancel()
	r.ahead = r.ahead[1:]
	r.client.readAhead.Release(p.end - p.start)
	return *p
}

func (r *Reader) dropAhead(count int) {
	for range count {
		r.ahead[0].cancel()
		r.takeAhead().data.Release()
	}
}
