package datanode

import (
	"context"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

var errNoVolume = wire.NotFound.Errorf("this node has no volume yet")

// serveMarks answers before a NameNode has been reached, because a NameNode that starts waits for these calls.
func (n *node) serveMarks(server *rpc.Server) {
	rpc.Handle(server, wire.GetMark, func(_ context.Context, call *rpc.Call, _ *wire.Empty) (wire.GetMarkReply, error) {
		if n.metadata.Load() == nil {
			return wire.GetMarkReply{}, errNoVolume
		}
		if err := n.checkUsable(); err != nil {
			return wire.GetMarkReply{}, err // its silence about later edits would prove nothing
		}
		replyWith(call, n.store.Revocations())
		return wire.GetMarkReply{Cluster: n.cluster, Seen: n.fence.seen().Mark, VolumeLevel: n.store.Level()}, nil
	})
	rpc.Handle(server, wire.KeepMark, func(_ context.Context, _ *rpc.Call, r *wire.KeepMarkRequest) (none wire.Empty, _ error) {
		if n.metadata.Load() == nil {
			return none, errNoVolume
		}
		if err := n.fence.admit(r.Order); err != nil {
			return none, err
		}
		n.fence.advance(r.Mark)
		n.reportSoon() // until now, that NameNode's replies did not say that it is in charge
		return none, n.store.Remember(n.fence.seen())
	})
}
