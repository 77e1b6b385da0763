package datanode

import (
	"context"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/node/metacopy"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// verifyMetadataEvery is how often the copy of the metadata is read back, and earlier ones are checked for their age.
const verifyMetadataEvery = time.Hour

func openMetadataCopy(store *blockstore.Store) *metacopy.Holder {
	return metacopy.OpenHolder(func() (volumes []metacopy.Volume) {
		for _, v := range store.MetadataVolumes() {
			volumes = append(volumes, v)
		}
		return volumes
	})
}

// serveMetadataCopy answers reads even before a NameNode has been reached, since a restore needs that.
func (n *node) serveMetadataCopy(server *rpc.Server) {
	rpc.Handle(server, wire.GetMetadataCopy, func(_ context.Context, call *rpc.Call, r *wire.GetMetadataCopyRequest) (state wire.MetadataCopyState, _ error) {
		if holder := n.metadata.Load(); holder != nil {
			state = holder.State()
			if r.Revocations {
				replyWith(call, n.store.Revocations())
			}
		}
		return state, nil
	})
	rpc.Handle(server, wire.ReadMetadataCopy, func(_ context.Context, call *rpc.Call, r *wire.ReadMetadataCopyRequest) (none wire.Empty, _ error) {
		holder := n.metadata.Load()
		if holder == nil {
			return none, errNoVolume
		}
		data, err := holder.Read(r.Copy, r.Offset)
		replyWith(call, data)
		return none, err
	})
	rpc.Handle(server, wire.PutMetadataCopy, func(ctx context.Context, call *rpc.Call, r *wire.PutMetadataCopyRequest) (wire.Empty, error) {
		return wire.Empty{}, n.changeMetadataCopy(ctx, r.Order, func(h *metacopy.Holder) error { return h.Put(call.Payload) })
	})
	rpc.Handle(server, wire.DropMetadataCopy, func(ctx context.Context, _ *rpc.Call, r *wire.DropMetadataCopyRequest) (wire.Empty, error) {
		return wire.Empty{}, n.changeMetadataCopy(ctx, r.Order, func(h *metacopy.Holder) error { return h.Drop(r.Head, r.Order.Epoch) })
	})
}

func replyWith(call *rpc.Call, payload []byte) {
	if len(payload) > 0 {
		call.ReplyPayload = wire.BufferOf(payload)
	}
}

func (n *node) changeMetadataCopy(ctx context.Context, order wire.Order, change func(*metacopy.Holder) error) error {
	if _, err := n.settings.await(ctx); err != nil {
		return err
	}
	if err := n.fence.admit(order); err != nil {
		return err
	}
	holder := n.metadata.Load()
	err := change(holder)
	n.fence.advance(holder.Mark()) // a NameNode that lacks what the copy has was rolled back
	return err
}

func (n *node) verifyMetadataCopy(ctx context.Context) {
	for ; ctx.Err() == nil; wait.Sleep(ctx, verifyMetadataEvery) {
		_ = n.metadata.Load().Tidy() // a failed volume says so itself
		if err := n.metadata.Load().Verify(ctx); err != nil {
			n.log.Warn("the copy of the metadata is damaged, so the NameNode will send another", "error", err)
		}
	}
}
