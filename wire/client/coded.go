package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// relocateEvery is how often a reader that has to rebuild asks whether the fragments have been repaired or moved.
const relocateEvery = 5 * time.Second

// codedReader reads one block from its fragments. It is safe for concurrent use.
type codedReader struct {
	block     *blockReader
	coding    wire.Coding
	fragments []*fragmentReader // by index
	stripes   keptStripes
	// open ends with close.
	open context.Context
	end  context.CancelFunc
	// located is when the fragments were last looked up, as a wire.Time.
	located atomic.Int64
	// cut means that the fragments hold more than this reader may see, so that DataNodes must read them for it.
	cut atomic.Bool
}

// fragmentReader reads one fragment as the replica that it is.
type fragmentReader struct {
	*blockReader
	// lost is set while the last attempt has found no node to serve it.
	lost atomic.Bool

	approach sync.Once
	// reached ends once its node has been tried, or is slow to answer.
	reached context.Context
}

func checkCoded(coded *wire.CodedBlock) error {
	if coded.Cut() {
		return erasure.CheckLayout(coded.Coding)
	}
	return erasure.Check(coded.Coding)
}

func newCodedReader(b *blockReader, located *wire.LocatedBlock) *codedReader {
	coded := located.Coded
	r := &codedReader{block: b, coding: coded.Coding, fragments: make([]*fragmentReader, coded.Coding.Code.Fragments())}
	r.open, r.end = context.WithCancel(b.client.open)
	for i := range r.fragments {
		r.fragments[i] = &fragmentReader{blockReader: newBlockReader(b.client, "", &wire.LocatedBlock{Block: r.coding.Fragment(i)})}
	}
	r.update(located)
	return r
}

// holds reports whether the fragments have the block's first bytes. They lack some of those that the reader knows of
// if the block was cut and then coded since the file was opened.
func (r *codedReader) holds(length int64) bool { return length <= r.coding.Block.Length }

// update takes the fragments' present places.
func (r *codedReader) update(block *wire.LocatedBlock) {
	coded, token := block.Coded, block.Coded.Token
	if coded.Cut() {
		token = block.Token // for reports of damage
	}
	r.cut.Store(coded.Cut())
	r.located.Store(int64(wire.TimeOf(time.Now())))
	for i, f := range r.fragments {
		located := &wire.LocatedBlock{Block: r.coding.Fragment(i), Token: token}
		for _, fragment := range coded.Fragments {
			if fragment.Index == i {
				if located.Replicas = append(located.Replicas, fragment.Node); fragment.Avoid {
					located.Damaged++
				}
			}
		}
		f.mu.Lock()
		f.located = located
		f.mu.Unlock()
		f.lost.Store(false)
	}
}

// refresh looks the fragments up again in the background, unless that was done of late.
func (r *codedReader) refresh() {
	last, c := r.located.Load(), r.block.client
	if time.Since(wire.Time(last).Std()) >= relocateEvery && r.located.CompareAndSwap(last, int64(wire.TimeOf(time.Now()))) {
		c.spawn(&c.background, func() { _ = r.block.relocate(r.open, r.block.location().Token) }) // a read that needs it asks again
	}
}

// close frees descriptors and memory. Reads that are under way go on without them.
func (r *codedReader) close() {
	r.end()
	r.stripes.close()
	for _, f := range r.fragments {
		f.closeDirect(false)
	}
}

// doubtful reports whether a fragment is better rebuilt than asked for.
func (r *codedReader) doubtful(index int) bool {
	f, c := r.fragments[index], r.block.client
	located := f.location()
	sound := located.Replicas[:len(located.Replicas)-located.Damaged]
	if f.lost.Load() || len(sound) == 0 {
		return true
	}
	avoided := append(c.suspects.list(), c.slowToRead.list()...)
	return !slices.ContainsFunc(sound, func(node wire.Node) bool { return !slices.Contains(avoided, node.Name) })
}

// order lists the fragments that some node holds, but for except. The doubtful ones come last, and parity after data.
func (r *codedReader) order(except ...int) (indexes []int) {
	var doubtful []int
	for i, f := range r.fragments {
		switch {
		case slices.Contains(except, i) || len(f.location().Replicas) == 0:
		case r.doubtful(i):
			doubtful = append(doubtful, i)
		default:
			indexes = append(indexes, i)
		}
	}
	return append(indexes, doubtful...)
}

// lacks reports whether no live node holds the block's byte at offset, or enough to rebuild it.
func (r *codedReader) lacks(offset int64) bool {
	index, _ := erasure.Locate(r.coding, offset)
	held := r.order()
	return len(held) < r.coding.Code.Data && !slices.Contains(held, index)
}

// helpers names the nodes from which a fragment would be rebuilt. It is for judging how long that would take.
func (r *codedReader) helpers(index int) []wire.Node {
	nodes := make([]wire.Node, 0, r.coding.Code.Data)
	for i, f := range r.fragments {
		if holders := f.location().Replicas; i != index && len(holders) > 0 {
			if nodes = append(nodes, holders[0]); len(nodes) == cap(nodes) {
				return nodes
			}
		}
	}
	return nil
}

// approach connects to a fragment's node in the background, once, and opens its file if that is on this host.
// The channel is closed when that is over or overdue, so that a frozen node holds up no read.
func (r *codedReader) approach(index int) <-chan struct{} {
	f, c := r.fragments[index], r.block.client
	f.approach.Do(func() {
		var done context.CancelFunc
		f.reached, done = context.WithTimeout(r.open, hedgeFloor)
		_, holders := f.candidates()
		if len(holders) == 0 || r.open.Err() != nil || !c.spawn(&c.background, func() {
			defer done()
			ctx, cancel := context.WithTimeout(r.open, c.attemptTimeout)
			defer cancel()
			if conn, err := c.pool.Conn(ctx, holders[0].Endpoint()); err != nil {
				f.lost.Store(true)
			} else if conn.SameHost() {
				f.openDirect(ctx)
			}
		}) {
			done()
		}
	})
	return f.reached.Done()
}

// isDirect reports whether a fragment's file is open on this host.
func (r *codedReader) isDirect(index int) bool {
	f := r.fragments[index]
	if f.direct.file.Load() == nil && f.mayBeDirect() && !r.cut.Load() {
		<-r.approach(index)
	}
	return f.direct.file.Load() != nil
}

// readDirect is blockReader.readDirect. It serves only whole chunks of one shard.
func (r *codedReader) readDirect(p []byte, offset int64) bool {
	index, inShard := erasure.Locate(r.coding, offset)
	return len(p)%wire.ChunkSize == 0 && inShard+int64(len(p)) <= r.coding.ShardLength() && r.fragments[index].readOpen(p, inShard)
}

// roundup is one try at a span, in which several fragments may be asked at once.
type roundup struct {
	retry retrier
	// missed is set if some node neither served its fragment nor had it damaged.
	missed atomic.Bool
}

func (r *codedReader) newRoundup() *roundup { return &roundup{retry: r.block.client.newRetrier()} }

// fetch reads a span of one fragment from a node that has it. With hedged, it is rebuilt if that node is slow.
func (r *codedReader) fetch(ctx context.Context, try *roundup, index int, s span, hedged bool) (data *wire.Buffer, err error) {
	f := r.fragments[index]
	if r.isDirect(index) {
		if data = wire.NewBuffer(s.length); f.readOpen(data.B, s.offset) {
			return data, nil
		}
		data.Release()
	}
	job := r.jobAt(ctx, index, index, s)
	if hedged {
		job.others, job.coded, job.index = r.helpers(index), r, index
	}
	if data, err = r.askHolders(job, try, index); err != nil && ctx.Err() == nil {
		f.lost.Store(!errors.Is(err, wire.Corrupt))
	}
	return data, err
}

// jobAt asks a node with the fragment at held for a span of the one at index. They differ only if the block is cut.
func (r *codedReader) jobAt(ctx context.Context, held, index int, s span) hedgeJob {
	f := r.fragments[held]
	own := f.location()
	job := hedgeJob{ctx: ctx, reader: f.blockReader, request: wire.BlockRequest{Block: own.Block, Token: own.Token}, span: s}
	if r.cut.Load() {
		block := r.block.location()
		job.cut = &wire.ReadCutRequest{Index: index, Fragment: own.Block.ID}
		job.cut.Block, job.cut.Token, job.cut.Offset, job.cut.Length = block.Block, block.Token, s.offset, s.length
		if held != index && block.Coded != nil {
			job.cut.Fragments = block.Coded.Fragments
		}
	}
	return job
}

// askHolders gives the job to each node that has a fragment, until one serves it.
func (r *codedReader) askHolders(job hedgeJob, try *roundup, held int) (data *wire.Buffer, err error) {
	_, holders := r.fragments[held].candidates()
	err = errNoHolder
	for _, node := range holders {
		retry := try.retry
		retry.failures = nil
		data, err = job.read(&retry, node)
		switch {
		case err == nil || job.ctx.Err() != nil:
			return data, err
		case !errors.Is(err, wire.Corrupt):
			try.missed.Store(true)
		}
		err = wire.KindOf(err).Errorf("%s", retry.reasons())
	}
	return nil, err
}

var errNoHolder = wire.Unavailable.Errorf("no live DataNode holds it")

// read makes one try at a span of the block that lies in one shard. It fails as Corrupt if it has met damage.
func (r *codedReader) read(ctx context.Context, try *roundup, s span, seq sequence) (data *wire.Buffer, err error) {
	index, offset := erasure.Locate(r.coding, s.offset)
	if data = r.readInSequence(ctx, try, index, offset, seq); data == nil {
		data, err = r.readShard(ctx, try, index, span{offset, int(wire.ChunksIn(0, int64(s.length))) * wire.ChunkSize})
	}
	if err == nil {
		data.B = data.B[:s.length]
	}
	return data, err
}

// readShard reads whole chunks from their fragment or else rebuilds them, or the other way round if the fragment is doubtful.
func (r *codedReader) readShard(ctx context.Context, try *roundup, index int, s span) (data *wire.Buffer, err error) {
	var own error
	doubtful := r.doubtful(index)
	if !doubtful {
		if data, own = r.fetch(ctx, try, index, s, true); own == nil || ctx.Err() != nil {
			return data, own
		}
	}
	if data, err = r.rebuildShard(ctx, try, index, s); err == nil || ctx.Err() != nil {
		return data, err
	}
	if doubtful {
		if data, own = r.fetch(ctx, try, index, s, false); own == nil {
			r.fragments[index].lost.Store(false)
			return data, nil
		}
	}
	kind := wire.KindOf(err)
	if errors.Is(own, wire.Corrupt) {
		kind = wire.Corrupt
	}
	return nil, kind.Errorf("fragment %d has the bytes (%v), and they cannot be rebuilt: %v", index, own, err)
}
