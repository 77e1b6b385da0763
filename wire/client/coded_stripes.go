package client

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// To rebuild a range takes the same range of most other shards, which a reader in sequence needs too, but much later.
// So such a reader keeps them, and fetches a block that lacks a fragment only once.

// stripeLength is how much of each shard is fetched and kept at a time.
const stripeLength = wire.MaxPacketBytes

// keptMemory bounds what all the readers of a process keep. Without room, they fetch bytes again.
var keptMemory = semaphore.NewWeighted(256 << 20)

// sequence describes a reader that has been reading in order. The zero value is any other.
type sequence struct {
	going bool
	// position is where it is, and end where it must stop. Both count from the block's start.
	position, end int64
	// whole means that it has skipped none of the block, and so is likely to read all of it.
	whole bool
}

// keptStripes holds shards that were fetched before their turn.
type keptStripes struct {
	mu       sync.Mutex
	byOffset map[int64]*keptStripe
	closed   bool
}

type keptStripe struct {
	loaded chan struct{}
	shards erasure.Stripe
	// memory is its share of keptMemory.
	memory int64
}

// readsStripes reports whether a reader in the shard at index does best to fetch whole stripes.
func (r *codedReader) readsStripes(index int, seq sequence) bool {
	if !seq.going || r.cut.Load() {
		return false
	}
	if r.stripes.any() || r.doubtful(index) {
		return true
	}
	if !seq.whole {
		return false
	}
	r.approachAll(seq)
	if r.coding.ShardLength() <= fullStreak { // else only the first few stripes are read before the answers come
		for i := index; i < r.shards(seq); i++ {
			<-r.approach(i)
		}
	}
	return r.anyDoubtful(index, seq)
}

// shards is how many data shards have bytes before the reader's end.
func (r *codedReader) shards(seq sequence) int {
	last, _ := erasure.Locate(r.coding, seq.end-1)
	return last + 1
}

func (r *codedReader) approachAll(seq sequence) {
	for i := range r.shards(seq) {
		r.approach(i)
	}
}

// anyDoubtful reports whether some fragment that the reader needs is doubtful, from index on.
func (r *codedReader) anyDoubtful(index int, seq sequence) bool {
	for ; index < r.shards(seq); index++ {
		if r.doubtful(index) {
			return true
		}
	}
	return false
}

// readInSequence returns a shard's part of the stripe that starts at offset, or nil if that is better read by itself.
func (r *codedReader) readInSequence(ctx context.Context, try *roundup, index int, offset int64, seq sequence) *wire.Buffer {
	if offset%stripeLength != 0 || !r.readsStripes(index, seq) {
		return nil
	}
	s := span{offset, int(min(stripeLength, r.coding.ShardLength()-offset))}
	first, end, needed := index, index+1, false
	for i := range r.coding.Code.Data {
		if start, _ := erasure.InBlock(r.coding, i, offset, s.length); start >= seq.position && start < seq.end || i == index {
			first, end, needed = min(first, i), max(end, i+1), needed || (seq.whole || i == index) && r.doubtful(i)
		}
	}
	order := slices.DeleteFunc(r.order(), func(i int) bool { return r.fragments[i].lost.Load() })
	needed = needed && len(order) >= r.coding.Code.Data
	kept, mine := r.stripes.claim(offset, int64((end-first)*s.length), needed)
	if kept == nil {
		return nil
	}
	if mine {
		stripe, err := r.rebuild(ctx, try, order, s, first, end)
		if err == nil { // else each shard is tried by itself, which says what is wrong
			stripe[:first].Release()
			stripe[end:].Release()
		}
		r.stripes.fill(offset, kept, stripe)
	}
	select {
	case <-kept.loaded:
		return r.stripes.take(offset, kept, index)
	case <-ctx.Done():
		return nil
	}
}

// dropStripes is for a reader that has left the block before its end.
func (b *blockReader) dropStripes() {
	b.mu.Lock()
	fragments := b.fragments
	b.mu.Unlock()
	if fragments != nil && fragments.stripes.any() {
		b.releaseFragments()
	}
}

func (k *keptStripes) any() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.byOffset) > 0
}

// claim returns the stripe at offset. If there is none, and one is needed and fits, the caller gets a new one to fill.
func (k *keptStripes) claim(offset, memory int64, needed bool) (kept *keptStripe, mine bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if kept = k.byOffset[offset]; kept != nil || k.closed || !needed || !keptMemory.TryAcquire(memory) {
		return kept, false
	}
	if k.byOffset == nil {
		k.byOffset = map[int64]*keptStripe{}
	}
	kept = &keptStripe{loaded: make(chan struct{}), memory: memory}
	k.byOffset[offset] = kept
	return kept, true
}

// fill takes over shards, which is nil if they could not be read.
func (k *keptStripes) fill(offset int64, kept *keptStripe, shards erasure.Stripe) {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer close(kept.loaded)
	if kept.shards = shards; shards == nil || k.closed {
		k.drop(offset, kept)
	}
}

func (k *keptStripes) take(offset int64, kept *keptStripe, index int) *wire.Buffer {
	k.mu.Lock()
	defer k.mu.Unlock()
	if kept.shards == nil {
		return nil
	}
	shard := kept.shards.Take(index)
	keptMemory.Release(int64(len(shard.Bytes())))
	if kept.memory -= int64(len(shard.Bytes())); kept.memory == 0 {
		k.drop(offset, kept)
	}
	return shard
}

func (k *keptStripes) drop(offset int64, kept *keptStripe) {
	kept.shards.Release()
	keptMemory.Release(kept.memory)
	kept.shards, kept.memory = nil, 0
	delete(k.byOffset, offset)
}

func (k *keptStripes) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed = true
	for offset, kept := range k.byOffset {
		k.drop(offset, kept)
	}
}
