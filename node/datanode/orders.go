package datanode

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// checksPerVolume bounds how many replicas are verified on order at once.
const checksPerVolume = 2

// awaitBatch checks the size of an order, and waits until the node can take it.
func (n *node) awaitBatch(ctx context.Context, size int) error {
	if size > wire.MaxPage {
		return wire.Invalid.Errorf("an order names %d replicas; the limit is %d", size, wire.MaxPage)
	}
	_, err := n.settings.await(ctx)
	return err
}

func (n *node) checkReplicas(ctx context.Context, _ *rpc.Call, request *wire.CheckReplicasRequest) (reply wire.CheckReplicasReply, err error) {
	for _, block := range request.Blocks {
		if err := checkLength(block); err != nil {
			return reply, err
		}
	}
	if err := n.awaitBatch(ctx, len(request.Blocks)); err != nil {
		return reply, err
	}
	if err := n.fence.takeOver(ctx, request.Order); err != nil {
		return reply, err
	}
	results := make([]wire.CheckedReplica, len(request.Blocks))
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(checksPerVolume * len(n.config.Volumes))
	for i, block := range request.Blocks {
		checks.Go(func() (err error) {
			results[i], err = n.verify(ctx, block)
			return err
		})
	}
	return wire.CheckReplicasReply{Results: results}, checks.Wait()
}

// verify reads a replica from disk at full speed, as one of a bounded number.
func (n *node) verify(ctx context.Context, block wire.Block) (wire.CheckedReplica, error) {
	if err := n.checkSlots.Acquire(ctx, 1); err != nil {
		return wire.CheckedReplica{}, err
	}
	defer n.checkSlots.Release(1)
	return n.store.Verify(block, func(int) error { return ctx.Err() })
}

func (n *node) deleteReplicas(ctx context.Context, _ *rpc.Call, request *wire.DeleteReplicasRequest) (wire.Empty, error) {
	if err := n.awaitBatch(ctx, len(request.Replicas)); err != nil {
		return wire.Empty{}, err
	}
	return wire.Empty{}, n.fence.deleteUnder(request.Order, func() error {
		if err := ctx.Err(); err != nil { // the NameNode has given this order up, and may have changed its mind
			return err
		}
		err := n.store.Delete(request.Replicas)
		for _, replica := range request.Replicas {
			n.changed(replica.ID) // also one that was spared, of which the NameNode has the wrong idea
		}
		return err
	})
}

func (n *node) keepRevocations(ctx context.Context, call *rpc.Call, request *wire.KeepRevocationsRequest) (none wire.Empty, err error) {
	if _, err := n.settings.await(ctx); err != nil {
		return none, err
	}
	if err := n.fence.admit(request.Order); err != nil {
		return none, err
	}
	return none, n.store.KeepRevocations(request.Mark, slices.Clone(call.Payload))
}
