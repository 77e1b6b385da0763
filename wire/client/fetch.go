package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
	"dfsctl/wire/rpc"
)

// blockReader reads one block from whichever replica can serve it, or from its fragments. It is safe for concurrent use.
type blockReader struct {
	client *Client
	// start and length place the block in the file as it was opened.
	start, length int64
	direct        directReplica
	// path is that by which the file was opened, if it was.
	path string

	mu      sync.Mutex
	located *wire.LocatedBlock // replaced, never changed
	// failed are the nodes that answered but could not serve this block, and reported those that gave wrong bytes.
	failed, reported []wire.NodeName
	// fragments is made when located.Coded is first needed. closed means that it may hold on to nothing.
	fragments *codedReader
	closed    bool
}

func newBlockReader(c *Client, path string, located *wire.LocatedBlock) *blockReader {
	return &blockReader{client: c, path: path, start: located.Offset, length: located.Block.Length, located: located}
}

func (b *blockReader) location() *wire.LocatedBlock {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.located
}

// coded returns the reader of the block's fragments, or nil if it has none.
func (b *blockReader) coded() *codedReader {
	b.mu.Lock()
	defer b.mu.Unlock()
	if coded := b.located.Coded; coded != nil && b.fragments == nil && checkCoded(coded) == nil {
		if b.fragments = newCodedReader(b, b.located); b.closed {
			b.fragments.close()
		}
	}
	return b.fragments
}

// onlyCoded is coded for a block that has no copies to prefer, and whose fragments hold every byte that may be asked for.
func (b *blockReader) onlyCoded() *codedReader {
	if b.direct.file.Load() != nil { // which spares direct reads the lock
		return nil
	}
	if located := b.location(); located.Coded == nil || len(located.Replicas) > 0 {
		return nil
	}
	if r := b.coded(); r != nil && r.holds(b.length) {
		return r
	}
	return nil
}

// release frees the descriptors and memory that reading has taken, also under reads. With again, later reads may take more.
func (b *blockReader) release(again bool) {
	b.closeDirect(again)
	b.mu.Lock()
	b.closed = !again
	b.mu.Unlock()
	b.releaseFragments()
}

func (b *blockReader) releaseFragments() {
	b.mu.Lock()
	fragments := b.fragments
	b.fragments = nil
	b.mu.Unlock()
	if fragments != nil {
		fragments.close()
	}
}

// reach returns where a read from offset must end, if one call is to serve it.
func (b *blockReader) reach(offset int64, seq sequence) int64 {
	r := b.onlyCoded()
	if r == nil {
		return b.length
	}
	_, inShard := erasure.Locate(r.coding, offset)
	size := r.coding.ShardLength() - inShard
	if seq.going {
		size = min(size, stripeLength-inShard%stripeLength)
	}
	return min(offset+size, b.length)
}

// candidates returns what to ask for, and whom, in order.
func (b *blockReader) candidates() (wire.BlockRequest, []wire.Node) {
	slow, suspects := b.client.slowToRead.list(), b.client.suspects.list()
	b.mu.Lock()
	defer b.mu.Unlock()
	return wire.BlockRequest{Block: b.located.Block, Token: b.located.Token}, demote(b.located.Replicas, slices.Concat(slow, b.failed, suspects))
}

// fetch reads and verifies length bytes at offset, which starts a chunk. With an error it may
// return the bytes that come before the trouble.
func (b *blockReader) fetch(ctx context.Context, offset int64, length int, seq sequence) (*wire.Buffer, error) {
	data, err := b.readAny(ctx, span{offset, length}, seq)
	if errors.Is(err, errDivide) {
		return b.fetchHalves(ctx, offset, length)
	}
	return data, err
}

// readFirst makes one attempt at the first of replicas, and turns to the others if that is slow.
func (b *blockReader) readFirst(ctx context.Context, retry *retrier, replicas []wire.Node, request wire.BlockRequest, s span) (*wire.Buffer, error) {
	return hedgeJob{ctx: ctx, reader: b, request: request, span: s, others: replicas[1:]}.read(retry, replicas[0])
}

// read makes one attempt at node, and hedges it.
func (job hedgeJob) read(retry *retrier, node wire.Node) (data *wire.Buffer, err error) {
	s := job.span
	hedged, err := job.ask(retry, node, func(ctx context.Context, conn *rpc.Conn, request wire.BlockRequest) error {
		reply, payload, err := job.call(ctx, conn, request)
		if err != nil {
			return err
		}
		if got := len(payload.Bytes()); got != s.length {
			err = wire.Failed.Errorf("it sent %d bytes for %d", got, s.length)
		} else if err = reply.Checksums.Verify(s.offset, payload.B); err == nil {
			data = payload
			return nil
		}
		payload.Release()
		return err
	})
	if hedged != nil {
		data.Release()
		return hedged, nil
	}
	return data, err
}

func (job hedgeJob) call(ctx context.Context, conn *rpc.Conn, request wire.BlockRequest) (wire.ReadBlockReply, *wire.Buffer, error) {
	if job.cut != nil {
		return rpc.Exchange(ctx, conn, wire.ReadCut, job.cut, nil)
	}
	return conn.ReadBlock(ctx, &wire.ReadBlockRequest{BlockRequest: request, Offset: job.span.offset, Length: job.span.length})
}

// fetchHalves reads a range that no one replica or fragment has whole.
func (b *blockReader) fetchHalves(ctx context.Context, offset int64, length int) (*wire.Buffer, error) {
	half := int(wire.ChunksIn(0, int64(length))) / 2 * wire.ChunkSize
	if r := b.coded(); r != nil { // the end of a shard is the better place
		_, inShard := erasure.Locate(r.coding, offset)
		if rest := r.coding.ShardLength() - inShard; rest < int64(length) {
			half = int(rest)
		}
	}
	front, err := b.fetch(ctx, offset, half, sequence{})
	if err != nil {
		return front, err
	}
	defer front.Release()
	back, err := b.fetch(ctx, offset+int64(half), length-half, sequence{})
	defer back.Release()
	whole := wire.NewBuffer(half + len(back.Bytes()))
	copy(whole.B[copy(whole.B, front.B):], back.Bytes())
	return whole, err
}

// firstChunk is what hedges a call that reads nothing. It shows whether another replica is quicker.
func (b *blockReader) firstChunk() span { return span{length: int(min(b.length, wire.ChunkSize))} }

type replicaCall func(context.Context, *rpc.Conn, wire.BlockRequest) error

var errDivide = errors.New("no one replica or fragment gives all of this range")

var errTruncated = wire.Stale.Errorf("it was truncated while it was being read")

// readAny tries the replicas until one serves the span, and then the fragments. If the span is longer than a chunk,
// meeting damage and no good source returns errDivide.
func (b *blockReader) readAny(ctx context.Context, s span, seq sequence) (*wire.Buffer, error) {
	retry := b.client.newRetrier()
	for relocated := false; ; relocated = true {
		request, replicas := b.candidates()
		if request.Block.Length < s.offset+int64(s.length) {
			return nil, errTruncated
		}
		damaged, sources := 0, len(replicas)
		for i := range replicas {
			data, err := b.readFirst(ctx, &retry, replicas[i:], request, s)
			switch {
			case err == nil:
				return data, nil
			case ctx.Err() != nil:
				return nil, interrupted(ctx)
			case wire.KindOf(err) == wire.Corrupt:
				damaged++
			}
		}
		whenDamaged, whenGone := "every replica of %v is damaged (%s); see `dfsctl fsck`", "no replica of %v could be read"
		if fragments := b.coded(); fragments != nil {
			whenDamaged, whenGone = "too many fragments of %v are damaged (%s); see `dfsctl fsck`", "too few fragments of %v could be read"
			try := &roundup{retry: retry}
			data, err := b.readFragments(ctx, fragments, try, s, seq)
			switch {
			case err == nil || errors.Is(err, errDivide):
				return data, err
			case ctx.Err() != nil:
				return nil, interrupted(ctx)
			case errors.Is(err, wire.Corrupt):
				damaged++
			}
			if sources++; try.missed.Load() {
				sources++
			}
			retry.note(wire.Node{}, err)
		}
		switch {
		case damaged > 0 && s.length > wire.ChunkSize:
			return nil, errDivide
		case damaged > 0 && damaged == sources && relocated:
			return nil, wire.Corrupt.Errorf(whenDamaged, request.Block.ID, retry.reasons())
		case sources == 0:
			retry.note(wire.Node{}, errors.New("no live DataNode holds it; see `dfsctl status`"))
		}
		if relocated {
			if err := retry.wait(ctx, fmt.Sprintf(whenGone, request.Block.ID)); err != nil {
				return nil, err
			}
			retry.allowMoreTime()
		}
		if err := b.relocate(ctx, request.Token); err != nil {
			return nil, err
		}
	}
}

// readFragments makes one try at the fragments. If they serve the span, any copies have failed to, and are not asked again.
func (b *blockReader) readFragments(ctx context.Context, fragments *codedReader, try *roundup, s span, seq sequence) (*wire.Buffer, error) {
	if !fragments.holds(s.offset + int64(s.length)) {
		return nil, errTruncated
	}
	if _, inShard := erasure.Locate(fragments.coding, s.offset); inShard+int64(s.length) > fragments.coding.ShardLength() {
		return nil, errDivide
	}
	if !fragments.holds(b.length) {
		seq = sequence{}
	}
	data, err := fragments.read(ctx, try, s, seq)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil && b.located.Block.Length < s.offset+int64(s.length) { // it was cut meanwhile, so the end may have come as zeros
		data.Release()
		return nil, errTruncated
	}
	if err == nil && b.located.Coded != nil && len(b.located.Replicas) > 0 {
		located := *b.located
		located.Replicas, located.Damaged = nil, 0
		b.located = &located
	}
	return data, err
}

// ask makes one attempt at the first of replicas, and remembers a failure. If the call is slow, the others
// are asked for s. If they are quicker, the call is cut short and ask returns their bytes.
func (b *blockReader) ask(ctx context.Context, retry *retrier, replicas []wire.Node, request wire.BlockRequest, s span, call replicaCall) (hedged *wire.Buffer, err error) {
	return hedgeJob{ctx: ctx, reader: b, request: request, span: s, others: replicas[1:]}.ask(retry, replicas[0], call)
}

func (job hedgeJob) ask(retry *retrier, node wire.Node, call replicaCall) (hedged *wire.Buffer, err error) {
	ctx, b, request, s := job.ctx, job.reader, job.request, job.span
	c, asked := b.client, time.Now()
	attempt, cancel := retry.attempt(ctx)
	defer cancel()
	job.stopFirst = cancel
	hedge := c.startHedge(job)
	conn, err := c.pool.Conn(attempt, node.Endpoint())
	if err == nil {
		err = call(attempt, conn, request)
	}
	took := time.Since(asked)
	if ctx.Err() == nil { // else the time says nothing, as of a hedge that has lost
		c.latencies.record(node.Name, s.length, asked, asked.Add(took))
	}
	if others := hedge.end(); others.begun && others.data == nil && err == nil {
		for _, other := range job.others { // they were no quicker
			c.latencies.record(other.Name, s.length, asked, asked.Add(took))
		}
	} else if others.data != nil {
		if others.took < took/2 {
			c.slowToRead.blame(node.Name, asked)
		}
		if wire.KindOf(err) == wire.Corrupt {
			b.markFailed(node.Name, err)
		}
		return others.data, nil
	}
	if wire.KindOf(err) == wire.Capped {
		err = c.repeatWhileCapped(ctx, err, func(ctx context.Context) error { asked = time.Now(); return call(ctx, conn, request) })
		retry.extend()
	}
	if err != nil && ctx.Err() == nil {
		b.noteFailure(retry, node, err, asked)
	}
	return nil, err
}

func (b *blockReader) noteFailure(retry *retrier, node wire.Node, err error, asked time.Time) {
	switch wire.KindOf(err) {
	case wire.Unavailable, wire.NoAnswer:
		retry.blame(node, err, asked)
	case wire.BadToken:
		retry.note(node, err)
	default:
		retry.note(node, err)
		b.markFailed(node.Name, err)
	}
}

// markFailed has node's replica tried last, and reports it if err says that it is damaged.
func (b *blockReader) markFailed(node wire.NodeName, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failed = append(slices.DeleteFunc(b.failed, func(name wire.NodeName) bool { return name == node }), node)
	if wire.KindOf(err) != wire.Corrupt || slices.Contains(b.reported, node) {
		return
	}
	b.reported = append(b.reported, node)
	c, request := b.client, &wire.ReportBadRequest{Token: b.located.Token, Node: node}
	c.spawn(&c.reports, func() {
		_, _ = Query(c.open, c, wire.ReportBad, request) // if it is lost, the next reader or the scanner finds the damage
	})
}
