package datanode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/rpc"
)

const (
	// streamIdleTimeout closes a connection that has carried no pipeline for so long.
	streamIdleTimeout = 10 * time.Minute
	// maxUnacknowledged is how many packets may be stored here and not yet downstream.
	maxUnacknowledged = 256
)

// openPipelines leaves descriptors for reads and reports: a pipeline holds two files and up to two connections.
var openPipelines = descriptors.Budget{Parts: 6}

// servePipelines serves one pipeline after another, until one of them fails.
func (n *node) servePipelines(ctx context.Context, link *rpc.Link) {
	for {
		link.SetReadDeadline(time.Now().Add(streamIdleTimeout))
		p := &pipeline{node: n, link: link, upstream: &upstream{link: link, intake: &n.intake}}
		payload, err := link.Receive(&p.request)
		if err != nil {
			return
		}
		payload.Release()
		link.SetReadDeadline(time.Time{})
		if err := p.run(ctx); err != nil {
			if ctx.Err() == nil {
				n.log.Info("a pipeline ended early", "block", p.request.Block, "from", link.Peer.Name, "error", err)
			}
			link.Linger()
			return
		}
	}
}

func (n *node) pipelineState(_ context.Context, _ *rpc.Call, request *wire.PipelineStateRequest) (wire.PipelineStateReply, error) {
	u, open := n.pipelines.Load(request.Block)
	return wire.PipelineStateReply{OnDisk: open && u.(*upstream).diskSteps.Load()%2 == 1}, nil
}

// pipeline is this node's part in writing one block. The connection's goroutine receives, forwards
// and stores packets. A second relays the answers from downstream, and a third watches for stalls.
type pipeline struct {
	node     *node
	link     *rpc.Link
	request  wire.PipelineRequest
	upstream *upstream
	// user is whose block it is, by its token.
	user string
	// fail ends the pipeline. The first reason given goes upstream.
	fail context.CancelCauseFunc

	writer replicaWriter
	began  time.Time // on the latest packet
	// These two are nil on the last node.
	downstream *rpc.Pipeline
	stored     chan receipt
}

// replicaWriter is where a pipeline's bytes go.
type replicaWriter interface {
	Length() int64
	Write(offset int64, data []byte, sums wire.Checksums) error
	Cramped() bool
	Sync() error
	Finish() error
	Close()
}

// receipt says that this node has done its part for one packet.
type receipt struct {
	length int64
	last   bool
	// began is when the node began on it.
	began time.Time
}

// run returns nil if the last packet was acknowledged, and the connection can carry another pipeline.
func (p *pipeline) run(ctx context.Context) error {
	p.node.load.Add(1)
	defer p.node.load.Add(-1)
	ctx, p.fail = context.WithCancelCause(ctx)
	p.upstream.begin()
	var watcher sync.WaitGroup
	watcher.Go(func() {
		p.fail(p.upstream.watch(ctx))
		p.upstream.abort(p.blame(context.Cause(ctx)))
	})
	p.write(ctx)
	p.fail(nil)
	watcher.Wait()
	if p.upstream.completed() {
		return nil
	}
	return context.Cause(ctx)
}

func (p *pipeline) write(ctx context.Context) {
	if err := p.admit(ctx); err != nil {
		p.fail(err)
		return
	}
	if !openPipelines.Take() {
		p.fail(wire.Overloaded.Errorf("it is writing %d blocks, which is all that its limit of open files allows; close some files, or raise its `ulimit -n`",
			descriptors.Share(openPipelines.Parts)))
		return
	}
	defer openPipelines.Give()
	p.node.pipelines.Store(p.request.Block, p.upstream)
	defer p.node.pipelines.CompareAndDelete(p.request.Block, p.upstream)
	p.open(ctx)
	if p.writer != nil {
		defer p.writer.Close()
	}
	var relay sync.WaitGroup
	defer relay.Wait()
	if p.downstream != nil {
		context.AfterFunc(ctx, p.downstream.Close)
		p.downstream.OnDraining = func() { p.upstream.endSoon.Store(true) }
		p.stored = make(chan receipt, maxUnacknowledged)
		relay.Go(func() { p.failOn(p.relay(ctx)) })
	}
	if ctx.Err() == nil {
		p.failOn(p.receive(ctx))
	}
}

func (p *pipeline) failOn(err error) {
	if err != nil {
		p.fail(err)
	}
}

// blame takes this node for the one that failed, unless err names another.
func (p *pipeline) blame(err error) *rpc.PipelineError {
	if blamed, ok := errors.AsType[*rpc.PipelineError](err); ok {
		return blamed
	}
	if errors.Is(err, context.Canceled) {
		err = wire.Unavailable.Errorf("the DataNode is stopping")
	}
	return &rpc.PipelineError{Node: p.node.name, Err: err}
}

// blameLink suspects both ends of the link from upstream, as nobody can tell which is at fault.
func (p *pipeline) blameLink(err error) error {
	blamed := &rpc.PipelineError{Node: p.node.name, Err: err}
	if sender := p.link.Peer; sender.Role == wire.RoleDataNode {
		blamed.Suspect = wire.NodeName(sender.Name)
	}
	return blamed
}

func (p *pipeline) admit(ctx context.Context) error {
	request, sender := &p.request, p.link.Peer
	if !(wire.Users | wire.DataNodes | wire.Gateways).Admits(sender) {
		return wire.Denied.Errorf("Permission denied: the %s %s may not write blocks", sender.Role, sender.Name)
	}
	grant, err := p.node.settings.grant(ctx, request.Token, sender)
	if err != nil {
		return err
	}
	if err := grant.AllowsWrite(request.Block, request.Stamp, time.Now()); err != nil {
		return err
	}
	if request.Stamp == wire.FragmentStamp && (sender.Role != wire.RoleDataNode || request.Reopen != nil || len(request.Downstream) > 0) {
		return wire.Denied.Errorf("Permission denied: a fragment is written once, by the DataNode that codes its block")
	}
	p.user = grant.User
	return checkPipelineRequest(request, p.node.name)
}

func checkPipelineRequest(request *wire.PipelineRequest, self wire.NodeName) error {
	switch reopen := request.Reopen; {
	case request.Size < 1 || request.Size > wire.MaxBlockSize:
		return wire.Invalid.Errorf("%v cannot hold %d bytes", request.Block, request.Size)
	case reopen != nil && (reopen.ID != request.Block || reopen.Length < 0 || reopen.Length > request.Size):
		return wire.Invalid.Errorf("cannot go on from byte %d of %v in a pipeline for %d bytes of %v", reopen.Length, reopen.ID, request.Size, request.Block)
	case len(request.Downstream) >= wire.MaxReplication:
		return wire.Invalid.Errorf("a pipeline has at most %d nodes", wire.MaxReplication)
	}
	for _, next := range request.Downstream {
		if next.Name == self || next.Name == "" {
			return wire.Invalid.Errorf("a pipeline must name each of its nodes, and only once")
		}
	}
	return nil
}

// open opens the replica here and the rest of the pipeline at the same time.
func (p *pipeline) open(ctx context.Context) {
	request := &p.request
	var rest sync.WaitGroup
	defer rest.Wait()
	if len(request.Downstream) > 0 {
		rest.Go(func() {
			var err error
			p.downstream, err = p.node.pool.OpenPipeline(ctx, request.Downstream, *request)
			p.failOn(err)
		})
	}
	p.failOn(p.upstream.onDisk(func() error { return p.openReplica(ctx) }))
}

func (p *pipeline) openReplica(ctx context.Context) (err error) {
	request, store := &p.request, p.node.store
	stop := func() {
		p.fail(wire.Stale.Errorf("%v was reopened by another writer, or found damaged", request.Block))
	}
	var writer *blockstore.Writer
	switch {
	case request.Stamp == wire.FragmentStamp:
		fragment, err := store.Copy(wire.Block{ID: request.Block, Stamp: request.Stamp, Length: request.Size})
		if err == nil {
			p.writer = incomingFragment{fragment}
		}
		return err
	case request.Reopen != nil: // also while draining: this may be the only replica
		writer, err = store.Reopen(ctx, *request.Reopen, request.Stamp, request.Size, stop)
	default:
		err = p.node.intake.admit(func() (err error) {
			writer, err = store.Create(request.Block, request.Stamp, request.Size, stop)
			return err
		})
	}
	if err == nil {
		p.writer = writer
		p.upstream.writer.Store(writer)
	}
	return err
}

// receive answers the request, and takes packets up to the last.
func (p *pipeline) receive(ctx context.Context) error {
	if err := p.upstream.acknowledge(receipt{length: p.writer.Length()}); err != nil {
		return err
	}
	var packet wire.Packet
	for !packet.Last && ctx.Err() == nil {
		packet = wire.Packet{Checksums: packet.Checksums[:0]}
		data, err := p.link.Receive(&packet)
		if err != nil {
			return p.blameLink(wire.NoAnswer.Errorf("the connection from %s broke: %v", p.link.Peer.Name, err))
		}
		p.upstream.owe()
		err = p.takeCounted(ctx, &packet, data.Bytes())
		data.Release()
		if err != nil {
			return err
		}
		done := receipt{p.writer.Length(), packet.Last, p.began}
		if p.downstream == nil {
			if err := p.upstream.acknowledge(done); err != nil {
				return err
			}
			continue
		}
		select {
		case p.stored <- done:
		case <-ctx.Done():
		}
	}
	return nil
}

// takeCounted is take. The first node holds the writer to its cap, and counts the bytes as the writer's.
func (p *pipeline) takeCounted(ctx context.Context, packet *wire.Packet, data []byte) error {
	n, size := p.node, int64(len(data))
	if p.request.Stamp == wire.FragmentStamp { // which is no client's work
		return p.take(packet, data)
	}
	n.written.Add(size)
	if p.link.Peer.Role == wire.RoleDataNode {
		n.meter.Count(wire.Source{User: p.user}, wire.Work{Stored: size})
		return p.take(packet, data)
	}
	n.settings.caps.AwaitBytes(ctx, p.user, size, longestPacketWait) // busy acks go on meanwhile
	stopwatch := n.meter.Start()
	err := p.take(packet, data)
	n.count(stopwatch, wire.Source{User: p.user, Host: p.link.PeerHost, Block: p.request.Block}, wire.Work{Written: size, Stored: size})
	return err
}

// take forwards a packet before it stores it, so that all nodes write and sync at the same time.
func (p *pipeline) take(packet *wire.Packet, data []byte) error {
	p.began = time.Now()
	if have := p.writer.Length(); packet.Offset != have || len(data) > wire.MaxPacketBytes || int64(len(data)) > p.request.Size-have {
		return p.blameLink(wire.Invalid.Errorf("a packet of %d bytes at %d does not fit %v, which has %d of at most %d",
			len(data), packet.Offset, p.request.Block, have, p.request.Size))
	}
	if err := packet.Checksums.Verify(packet.Offset, data); err != nil {
		return p.blameLink(fmt.Errorf("a packet of %v from %s: %w", p.request.Block, p.link.Peer.Name, err))
	}
	if p.downstream != nil {
		if err := p.downstream.Send(packet, data); err != nil {
			return err
		}
	}
	return p.upstream.onDisk(func() error {
		if len(data) > 0 {
			if err := p.writer.Write(packet.Offset, data, packet.Checksums); err != nil {
				return err
			}
			if p.writer.Cramped() {
				p.upstream.endSoon.Store(true)
			}
		}
		switch {
		case packet.Last:
			return p.writer.Finish()
		case packet.Sync:
			return p.writer.Sync()
		}
		return nil
	})
}

// relay acknowledges each packet once both the nodes downstream and this one have it.
func (p *pipeline) relay(ctx context.Context) error {
	for {
		ready := time.Now()
		length, err := p.downstream.ReceiveAck()
		if err != nil {
			return err
		}
		heard := time.Now()
		var here receipt
		select {
		case here = <-p.stored:
		case <-ctx.Done():
			return nil
		}
		if length != here.length {
			err := wire.Failed.Errorf("it acknowledged %d bytes of %d", length, here.length)
			return &rpc.PipelineError{Node: p.request.Downstream[0].Name, Err: err}
		}
		if held := p.downstream.Held(); held > 0 {
			p.node.hops.add(p.request.Downstream[0].Name, min(heard.Sub(ready), heard.Sub(here.began))-held)
		}
		if here.last {
			p.downstream.Close() // first, so that the writer's next block finds the connection free
			return p.upstream.acknowledge(here)
		}
		if err := p.upstream.acknowledge(here); err != nil {
			return err
		}
	}
}
