package client

import (
	"context"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// rebuildShard makes whole chunks of one data shard out of the other fragments.
func (r *codedReader) rebuildShard(ctx context.Context, try *roundup, index int, s span) (*wire.Buffer, error) {
	if r.cut.Load() {
		return r.haveRebuilt(ctx, try, index, s)
	}
	stripe, err := r.rebuild(ctx, try, r.order(index), s, index, index+1)
	if err != nil {
		return nil, err
	}
	defer stripe.Release()
	return stripe.Take(index), nil
}

// rebuild returns a stripe that has the data shards from first up to end, out of the fragments in order.
func (r *codedReader) rebuild(ctx context.Context, try *roundup, order []int, s span, first, end int) (erasure.Stripe, error) {
	r.refresh()
	sources := r.sources(try, order)
	sources.Patience = rebuildDelays * r.block.client.latencies.hedgeDelay(r.helpers(first), s.length)
	return sources.Rebuild(ctx, s.offset, s.length, first, end)
}

func (r *codedReader) sources(try *roundup, order []int) erasure.Fragments {
	return erasure.Fragments{
		Coding: r.coding, Order: order,
		Read: func(ctx context.Context, index int, offset int64, length int) (*wire.Buffer, error) {
			return r.fetch(ctx, try, index, span{offset, length}, false)
		},
		Wrong: func(index int) {
			f := r.fragments[index]
			f.lost.Store(true)
			for _, node := range f.location().Replicas {
				f.markFailed(node.Name, wire.Corrupt)
			}
		},
	}
}

// haveRebuilt is rebuildShard for a cut block, whose parity only DataNodes may see.
func (r *codedReader) haveRebuilt(ctx context.Context, try *roundup, index int, s span) (data *wire.Buffer, err error) {
	r.refresh()
	err = errNoHolder
	for _, helper := range r.order(index) {
		job := r.jobAt(ctx, helper, index, s)
		if data, err = r.askHolders(job, try, helper); err == nil || ctx.Err() != nil {
			break
		}
	}
	return data, err
}
