package datanode

import (
	"context"

	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/erasure"
	"dfsctl/wire/rpc"
)

// incomingFragment takes a fragment from a pipeline as if it were a copy. So it appears whole or not at all, and a small one is packed.
type incomingFragment struct{ *blockstore.Copy }

func (f incomingFragment) Finish() error { return f.Commit() }
func (incomingFragment) Sync() error     { return nil }
func (incomingFragment) Cramped() bool   { return false }

func (n *node) describeFragments(ctx context.Context, _ *rpc.Call, request *wire.DescribeFragmentsRequest) (reply wire.DescribeFragmentsReply, err error) {
	if err := n.awaitBatch(ctx, len(request.IDs)); err != nil {
		return reply, err
	}
	if err := n.admitCoding(ctx, request.Order); err != nil {
		return reply, err
	}
	for _, id := range request.IDs {
		if err := ctx.Err(); err != nil {
			return reply, err
		}
		if coding, err := n.codingOf(id); err == nil {
			reply.Codings = append(reply.Codings, coding)
		}
	}
	return reply, nil
}

// codingOf reads a fragment's descriptor. It fails as Corrupt if that is damaged.
func (n *node) codingOf(id wire.BlockID) (wire.Coding, error) {
	replica := n.store.Lookup(id).Block
	if replica.Stamp != wire.FragmentStamp || replica.Length < wire.DescriptorSize {
		return wire.Coding{}, wire.NotFound.Errorf("%v is not here as a fragment", id)
	}
	offset := (replica.Length - wire.DescriptorSize) / wire.ChunkSize * wire.ChunkSize
	end, err := n.readOwn(replica, offset, replica.Length-offset)
	if err != nil {
		return wire.Coding{}, err
	}
	defer end.Release()
	return erasure.ParseDescriptor(replica, end.data.B[len(end.data.B)-wire.DescriptorSize:])
}
