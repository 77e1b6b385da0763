package datanode

import (
	"context"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	copyPiece = 512 << 10
	// copyAhead is how many pieces of one copy are in flight.
	copyAhead = 4
)

func (n *node) copyReplica(ctx context.Context, call *rpc.Call, request *wire.CopyReplicaRequest) (none wire.Empty, err error) {
	if err := n.admitCopy(ctx, call, request); err != nil {
		return none, err
	}
	throttle := n.repairs
	if call.Identity.Role != wire.RoleNameNode {
		throttle = n.recoveries
	} else if request.Balancing {
		throttle = n.moves
	}
	block := request.Block
	memory := max(min(block.Length, copyAhead*copyPiece), wire.MaxSmallBlock)
	return none, n.receive(ctx, block, throttle, memory, func(replica *blockstore.Copy) error {
		from := n.sourcesOf(request.BlockRequest, request.Sources)
		return pull(ctx, block.Length, copyPiece, copyAhead, from.assemble, func(p piece) error {
			if err := throttle.pace(ctx, len(p.data.B)); err != nil {
				return err
			}
			return replica.Write(p.offset, p.data.B, p.sums)
		})
	})
}

// receive has fill write a replica of block, unless a sound one is here. The replica counts only once fill has succeeded.
func (n *node) receive(ctx context.Context, block wire.Block, throttle *copyThrottle, memory int64, fill func(*blockstore.Copy) error) error {
	n.load.Add(1)
	defer n.load.Add(-1)
	defer n.changed(block.ID) // whoever asks for a replica that is here already has not heard of it
	if have := n.store.Lookup(block.ID); have.State == wire.ReplicaFinished && have.Covers(block) {
		found, err := n.verify(ctx, block)
		if err != nil || found.State == wire.ReplicaFinished && found.Covers(block) {
			return err
		}
	}
	if err := throttle.memory.Acquire(ctx, memory); err != nil {
		return err
	}
	defer throttle.memory.Release(memory)
	replica, err := n.store.Copy(block)
	if err != nil {
		return err
	}
	defer replica.Close()
	if err := fill(replica); err != nil {
		return err
	}
	return replica.Commit()
}

// admitCopy lets the active NameNode order a copy, and a writer ask for one of the block that it is writing.
func (n *node) admitCopy(ctx context.Context, call *rpc.Call, request *wire.CopyReplicaRequest) error {
	grant, err := n.admitRead(ctx, call, &request.BlockRequest)
	switch block := request.Block; {
	case err != nil:
		return err
	case len(request.Sources) == 0 || len(request.Sources) > wire.MaxReplication:
		return wire.Invalid.Errorf("a copy takes from 1 to %d sources, not %d", wire.MaxReplication, len(request.Sources))
	case block.Stamp < wire.FirstStamp:
		return wire.Invalid.Errorf("%v cannot have stamp %d", block.ID, block.Stamp)
	case call.Identity.Role != wire.RoleNameNode:
		// The writer's token may be for the stamp with which it is about to reopen the copy.
		return grant.AllowsWrite(block.ID, max(block.Stamp, grant.Write), time.Now())
	case request.Order == nil:
		return wire.Invalid.Errorf("a NameNode's copy needs an order")
	}
	return n.fence.admit(*request.Order)
}
