package client

import (
	"context"
	"errors"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// rebuildShard makes whole chunks of one data shard out of the other fragments.
func (r *codedReader) rebuildShard(ctx context.Context, try *roundup, index int, s span) (*wire.Buffer, error) {
	stripe, err := r.rebuild(ctx, try, r.order(index), s, index, index+1)
	if err != nil {
		return nil, err
	}
	defer stripe.Release()
	return stripe.Take(index), nil
}

// mismatch says that a rebuild is not what the writer wrote, although each of its sources passed its own checksums.
type mismatch struct {
	error
	sources []int
}

func (m mismatch) Unwrap() error { return m.error }

// rebuild returns a stripe that has the data shards from first up to end, out of the fragments in order.
// If the result is wrong, it leaves out each source in turn, and reports the one at fault.
func (r *codedReader) rebuild(ctx context.Context, try *roundup, order []int, s span, first, end int) (erasure.Stripe, error) {
	r.refresh()
	stripe, err := r.rebuildOnce(ctx, try, order, s, first, end)
	wrong, _ := errors.AsType[mismatch](err)
	for _, suspect := range wrong.sources {
		others := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return i == suspect })
		if stripe, again := r.rebuildOnce(ctx, try, others, s, first, end); again == nil {
			f := r.fragments[suspect]
			f.lost.Store(true)
			for _, node := range f.location().Replicas {
				f.markFailed(node.Name, wire.Corrupt)
			}
			return stripe, nil
		}
	}
	return stripe, err
}

func (r *codedReader) rebuildOnce(ctx context.Context, try *roundup, order []int, s span, first, end int) (erasure.Stripe, error) {
	patience := rebuildDelays * r.block.client.latencies.hedgeDelay(r.helpers(first), s.length)
	stripe, err := erasure.Gather(ctx, r.coding, order, patience, func(ctx context.Context, index int) (*wire.Buffer, error) {
		return r.fetch(ctx, try, index, s, false)
	})
	if err != nil {
		return nil, err
	}
	var sources []int
	for i, shard := range stripe {
		if shard != nil {
			sources = append(sources, i)
		}
	}
	err = stripe.Rebuild(r.coding.Code, first, end)
	for i := first; i < end && err == nil; i++ {
		start, size := erasure.InBlock(r.coding, i, s.offset, s.length)
		if size == 0 || slices.Contains(sources, i) {
			continue
		}
		var sums wire.Checksums
		if sums, err = r.writersChecksums(ctx, try, slices.Concat(sources, order), start, int64(size)); err == nil && sums.Verify(start, stripe[i].B[:size]) != nil {
			err = mismatch{wire.Corrupt.Errorf("what fragments %v give for %v does not match its writer's checksums", sources, r.coding.Block.ID), sources}
		}
	}
	if err != nil {
		stripe.Release()
		return nil, err
	}
	return stripe, nil
}

// writersChecksums reads those of a range of the block from the first parity fragment in order that serves them.
func (r *codedReader) writersChecksums(ctx context.Context, try *roundup, order []int, offset, length int64) (wire.Checksums, error) {
	start, size := erasure.ChecksumAt(r.coding, offset), wire.ChunksIn(offset, length)*wire.ChecksumSize
	var err error = errNoHolder
	for _, index := range order {
		if index >= r.coding.Code.Data {
			var sums []byte
			if sums, err = r.fetchBytes(ctx, try, index, start, size); err == nil {
				return sums, nil
			}
		}
	}
	return nil, wire.KindOf(err).Errorf("no parity fragment gives the checksums of %v: %v", r.coding.Block.ID, err)
}

// fetchBytes is fetch for any range of a fragment.
func (r *codedReader) fetchBytes(ctx context.Context, try *roundup, index int, start, size int64) ([]byte, error) {
	first := start - start%wire.ChunkSize
	end := min(first+wire.ChunksIn(start, size)*wire.ChunkSize, r.fragments[index].length)
	all := make([]byte, 0, end-first)
	for offset := first; offset < end; offset += wire.MaxPacketBytes {
		data, err := r.fetch(ctx, try, index, span{offset, int(min(end-offset, wire.MaxPacketBytes))}, false)
		if err != nil {
			return nil, err
		}
		all = append(all, data.B...)
		data.Release()
	}
	return all[start-first:][:size], nil
}
