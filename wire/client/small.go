package client

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// Small blocks share one Allocate among a batch of IDs. Batches grow while they are used up in time.
const (
	smallestBatch = 4
	largestBatch  = 64
	batchLife     = time.Second
	// maxBatches bounds those kept for directories that may have their own rules.
	maxBatches = 64
)

// slot is a block ID with its targets.
type slot struct {
	wire.AllocateReply
	id   wire.BlockID
	from *idRange
}

// batch is the unused slots of one Allocate.
type batch struct {
	next    slot
	left    int
	dir     string
	expires time.Time
}

func (b batch) suits(dir string) bool { return b.next.AnyPath || b.dir == dir }

// slotKey is what files must have in common to share a queue.
type slotKey struct {
	replication int
	byRule      bool
	prefer      string
}

// slotQueue holds the slots for one slotKey.
type slotQueue struct {
	mu       sync.Mutex
	batches  []batch
	size     int     // of the next batch
	fetching *refill // nil if none is under way
}

type refill struct {
	dir  string
	done chan struct{}
	err  error
}

// take returns a slot for a file in dir if there is one, and whether it is time to fetch more. The caller holds q.mu.
func (q *slotQueue) take(dir string, now time.Time) (taken slot, ok, low bool) {
	for len(q.batches) > maxBatches || len(q.batches) > 0 && now.After(q.batches[0].expires) {
		q.batches[0].next.from.settle(q.batches[0].left)
		q.batches, q.size = q.batches[1:], smallestBatch
	}
	i := slices.IndexFunc(q.batches, func(b batch) bool { return b.suits(dir) })
	if i < 0 {
		return slot{}, false, true
	}
	first := &q.batches[i]
	taken = first.next
	first.next.id++
	if first.left--; first.left == 0 {
		q.batches, q.size = slices.Delete(q.batches, i, i+1), min(2*q.size, largestBatch)
	}
	return taken, true, q.size > smallestBatch && len(q.batches) < 2
}

func (s *session) takeSlot(ctx context.Context, hint placementHint) (slot, error) {
	key := slotKey{replication: hint.replication, byRule: hint.byRule}
	if len(hint.prefer) > 0 {
		key.prefer = fmt.Sprint(hint.prefer)
	}
	known, ok := s.small.Load(key)
	if !ok {
		known, _ = s.small.LoadOrStore(key, &slotQueue{size: smallestBatch})
	}
	dir := path.Dir(hint.path)
	for q := known.(*slotQueue); ; {
		q.mu.Lock()
		taken, ok, low := q.take(dir, time.Now())
		if low && q.fetching == nil {
			q.fetching = &refill{dir: dir, done: make(chan struct{})}
			go s.refill(q, q.size, hint)
		}
		fetching := q.fetching
		q.mu.Unlock()
		if ok {
			return taken, nil
		}
		select {
		case <-ctx.Done():
			return slot{}, interrupted(ctx)
		case <-fetching.done:
		}
		if fetching.err != nil && fetching.dir == dir {
			return slot{}, fetching.err
		} else if fetching.err != nil { // the refusal may be due to that directory's rule or name
			own, err := s.fetchBatch(ctx, 1, hint)
			return own.next, err
		}
	}
}

func (s *session) refill(q *slotQueue, size int, hint placementHint) {
	fetched, err := s.fetchBatch(s.client.open, size, hint)
	q.mu.Lock()
	defer q.mu.Unlock()
	if err == nil {
		q.batches = append(q.batches, fetched)
	}
	q.fetching.err = err
	close(q.fetching.done)
	q.fetching = nil
}

func (s *session) fetchBatch(ctx context.Context, size int, hint placementHint) (batch, error) {
	blocks, from, err := s.takeIDs(ctx, size)
	if err != nil {
		return batch{}, err
	}
	retry := s.client.newRetrier()
	reply, err := s.allocate(ctx, &retry, hint, wire.AllocateRequest{Blocks: blocks, Size: wire.MaxSmallBlock})
	if err != nil {
		from.settle(blocks.Count)
		return batch{}, err
	}
	return batch{next: slot{reply, blocks.First, from}, left: blocks.Count, dir: path.Dir(hint.path), expires: time.Now().Add(batchLife)}, nil
}

// storeSmall makes a whole block of the pending bytes.
func (w *Writer) storeSmall(commit func(*wire.StoredBlock) error) error {
	l, data := w.lease, w.pending.take()
	defer data.Release()
	slot, err := l.session.takeSlot(l.ctx, l.hint)
	if err != nil {
		return err
	}
	defer slot.from.settle(1)
	return l.session.storeInSlot(l.ctx, slot, data, l.hint, commit)
}

// storeInSlot syncs data, a whole block, on enough DataNodes, and then calls commit.
func (s *session) storeInSlot(ctx context.Context, slot slot, data *wire.Buffer, hint placementHint, commit func(*wire.StoredBlock) error) (err error) {
	stored := &wire.StoredBlock{Block: wire.Block{ID: slot.id, Stamp: wire.FirstStamp, Length: int64(len(data.B))}}
	checksums := make(wire.Checksums, 0, wire.ChunksIn(0, stored.Length)*wire.ChecksumSize).Append(0, data.B)
	retry := s.client.newRetrier()
	for {
		request := &wire.PutReplicaRequest{Block: slot.id, Token: slot.Token, Checksums: checksums, Copies: len(stored.Nodes) + len(slot.Targets)}
		stored.Nodes = append(stored.Nodes, putReplicas(ctx, &retry, &slot.AllocateReply, slot.MinCopies-len(stored.Nodes), request, data)...)
		if len(stored.Nodes) >= slot.MinCopies {
			return commit(stored)
		}
		if err := retry.wait(ctx, tooFewCopies); err != nil {
			return err
		}
		slot.AllocateReply, err = s.allocate(ctx, &retry, hint, wire.AllocateRequest{
			Blocks: wire.BlockRange{First: slot.id, Count: 1}, Size: stored.Length, Have: stored.Nodes,
		})
		if err != nil {
			return err
		}
	}
}

// putReplicas returns the targets that have stored the block. Once it has the needed ones, it leaves behind those that lag.
func putReplicas(ctx context.Context, retry *retrier, to *wire.AllocateReply, needed int, request *wire.PutReplicaRequest, data *wire.Buffer) []wire.NodeName {
	patient, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	attempt, cancel := retry.attempt(patient)
	defer cancel()
	stragglers := newStragglers(to.Targets, retry.client.knownSlow(to.Slow), needed, func() { giveUp(errLagging) })
	defer stragglers.stop()
	var capped atomic.Bool
	stored := retry.askAll(ctx, attempt, to.Targets, func(node wire.Node, conn *rpc.Conn) error {
		put := func(ctx context.Context) error { return rpc.Deliver(ctx, conn, wire.PutReplica, request, data) }
		err := put(attempt)
		if wire.KindOf(err) == wire.Capped {
			capped.Store(true)
		}
		if err = retry.client.repeatWhileCapped(ctx, err, put); err == nil {
			stragglers.stored(node.Name)
		}
		return err
	})
	if capped.Load() {
		retry.extend()
	} else if attempt.Err() != nil {
		retry.allowMoreTime()
	}
	return wire.Names(stored)
}
