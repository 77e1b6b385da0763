package datanode

import (
	"context"
	"sync/atomic"
	"time"

	"dfsctl/node/load"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	// longestPacketWait lets a packet pass its writer's cap rather than have the pipeline time out.
	longestPacketWait = 15 * time.Second
	// drawTimeout is how long the NameNode has to answer a draw, and drawPause how long it is left alone if it does not.
	drawTimeout, drawPause = 250 * time.Millisecond, time.Second
)

func (n *node) serveLoad(server *rpc.Server) {
	rpc.Handle(server, wire.SampleLoad, n.meter.Sample)
	rpc.Handle(server, wire.ReportReads, n.reportReads)
	rpc.Handle(server, wire.HeartbeatNow, func(context.Context, *rpc.Call, *wire.Empty) (wire.Empty, error) {
		n.reportSoon()
		return wire.Empty{}, nil
	})
}

// count adds one transfer to the samples that are being taken.
func (n *node) count(stopwatch load.Stopwatch, source wire.Source, work wire.Work) {
	if stopwatch.Running() {
		work.Transfers, work.TransferTime = 1, stopwatch.Elapsed()
		n.meter.Count(source, work)
	}
}

// reportReads takes a reader's word, as only it knows what it does with a descriptor. It can speak only for itself.
func (n *node) reportReads(_ context.Context, call *rpc.Call, r *wire.ReportReadsRequest) (reply wire.ReportReadsReply, err error) {
	const most = 1 << 40
	user := call.ChargedUser()
	for _, read := range r.Reads {
		if read.Bytes < 0 || read.Bytes > most {
			return reply, wire.Invalid.Errorf("%d bytes of %v cannot have been read", read.Bytes, read.Block)
		}
		n.countDirect(user, call, read)
	}
	return wire.ReportReadsReply{Capped: n.settings.caps.BoundsBytes(user)}, nil
}

func (n *node) countDirect(user string, call *rpc.Call, read wire.DirectRead) {
	n.read.Add(read.Bytes)
	n.meter.Count(wire.Source{User: user, Host: call.HostText, Block: read.Block}, wire.Work{Read: read.Bytes})
}

// bandwidthSource draws on users' caps at the active NameNode, so that a cap holds for all DataNodes together.
type bandwidthSource struct {
	// active is the connection over which the last order came.
	active   atomic.Pointer[rpc.Conn]
	failedAt atomic.Pointer[time.Time]
}

var errNoSource = wire.Unavailable.Errorf("no active NameNode answers")

func (s *bandwidthSource) draw(request wire.DrawBandwidthRequest) (wire.DrawBandwidthReply, error) {
	conn := s.active.Load()
	if failed := s.failedAt.Load(); conn == nil || failed != nil && time.Since(*failed) < drawPause {
		return wire.DrawBandwidthReply{}, errNoSource
	}
	// A deadline would end the connection, which the heartbeats share.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(drawTimeout, cancel).Stop()
	reply, err := rpc.Invoke(ctx, conn, wire.DrawBandwidth, &request)
	if err != nil {
		s.failedAt.Store(new(time.Now()))
	}
	return reply, err
}
