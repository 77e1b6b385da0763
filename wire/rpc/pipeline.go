package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/gate"
)

// The timers of a pipeline.
const (
	// PipelineKeepAlive is how often a writer with nothing to send must send an empty packet.
	PipelineKeepAlive = 10 * time.Second
	// PipelineIdleTimeout is how long a DataNode waits for a packet before it gives its writer up.
	PipelineIdleTimeout = time.Minute
	// PipelineBusyInterval is how often a DataNode that owes an Ack shows that it is at work.
	PipelineBusyInterval = time.Second
	// PipelineDiskTimeout is how long a DataNode waits for its own disk before it reports itself.
	PipelineDiskTimeout = 20 * time.Second
)

// silenceTimeout is how long the first of so many nodes may owe an answer and say nothing. It grows
// along the pipeline, so that the neighbour of a frozen node is the first to give up.
func silenceTimeout(nodes int) time.Duration { return time.Duration(5+min(nodes, 10)) * time.Second }

// PipelineError says why a pipeline ended. KindOf gives the kind of its cause.
type PipelineError struct {
	// Node is the DataNode that failed. It is empty if none did, and the writer was silent too long.
	Node wire.NodeName
	// Suspect, if set, was sending to Node, and the fault may be its own.
	Suspect wire.NodeName
	Err     error
}

func (e *PipelineError) Error() string {
	if e.Node == "" {
		return e.Err.Error()
	}
	return fmt.Sprintf("%s: %v", e.Node, e.Err)
}

func (e *PipelineError) Unwrap() error { return e.Err }

// Survivors returns the pipeline with which to go on: without the failed node, and with the suspect
// last. There it forwards nothing, so a node that spoils what it sends cannot evict the others in turn.
func (e *PipelineError) Survivors(targets []wire.Node) []wire.Node {
	var trusted, suspect []wire.Node
	for _, node := range targets {
		switch node.Name {
		case e.Node:
		case e.Suspect:
			suspect = append(suspect, node)
		default:
			trusted = append(trusted, node)
		}
	}
	return append(trusted, suspect...)
}

// Pipeline is the sending end of a pipeline. One goroutine calls Send while another calls ReceiveAck,
// which is what notices a frozen node. Once either fails, both return the same *PipelineError.
type Pipeline struct {
	// OnDraining, if set, is called by ReceiveAck whenever it hears that some node is leaving service or nearly full.
	// Set it before the pipeline is used. It must not block.
	OnDraining func()

	pool    *Pool
	first   wire.Node
	link    *Link
	silence time.Duration

	sending   sync.Mutex
	receiving gate.Mutex
	held      time.Duration

	mu         sync.Mutex
	owed       int // answers that have yet to come
	sentLast   bool
	sendFailed bool // so only the reason is still of interest
	finished   bool // the last packet is acknowledged
	closed     bool
	failure    *PipelineError
}

// OpenPipeline opens a pipeline through targets, which replace request.Downstream. ctx bounds only the
// opening; Close interrupts what follows. Its error is a *PipelineError, unless ctx ended.
func (p *Pool) OpenPipeline(ctx context.Context, targets []wire.Node, request wire.PipelineRequest) (*Pipeline, error) {
	if len(targets) == 0 {
		return nil, wire.Invalid.Errorf("a pipeline needs a DataNode")
	}
	request.Downstream = targets[1:]
	if link := p.IdleStream(targets[0].Endpoint()); link != nil {
		// A kept connection that breaks has most likely been dead for a while. If the request did get
		// through, no bytes followed it, and asking again can at worst be refused as Exists or Stale.
		pipeline, err := p.openOver(ctx, link, targets, &request)
		if !errors.Is(err, errLinkBroke) {
			return pipeline, err
		}
	}
	dialing, cancel := context.WithTimeout(ctx, silenceTimeout(len(targets)))
	defer cancel()
	link, err := p.NewStream(dialing, targets[0].Endpoint())
	if err != nil {
		return nil, openingError(ctx, &PipelineError{Node: targets[0].Name, Suspect: p.forwarder(), Err: err})
	}
	return p.openOver(ctx, link, targets, &request)
}

func (p *Pool) openOver(ctx context.Context, link *Link, targets []wire.Node, request *wire.PipelineRequest) (*Pipeline, error) {
	pipeline := &Pipeline{pool: p, first: targets[0], link: link, silence: silenceTimeout(len(targets))}
	stop := context.AfterFunc(ctx, link.Close)
	err := pipeline.send(request, nil, false)
	if err == nil {
		_, err = pipeline.ReceiveAck()
	}
	if !stop() || err != nil {
		link.Close()
		return nil, openingError(ctx, err)
	}
	return pipeline, nil
}

// openingError blames no node for an opening that its caller gave up.
func openingError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", wire.NoAnswer.Errorf("the pipeline did not open"), ctx.Err())
	}
	return err
}

// forwarder is this end's name if it is a DataNode, which shares the blame for a link that fails.
func (p *Pool) forwarder() wire.NodeName {
	if self := p.credentials.Identity; self.Role == wire.RoleDataNode {
		return wire.NodeName(self.Name)
	}
	return ""
}

// Send writes a packet of at most MaxPacketBytes. It keeps neither packet nor data, and blocks
// while the nodes are behind.
func (p *Pipeline) Send(packet *wire.Packet, data []byte) error {
	return p.send(packet, data, packet.Last)
}

func (p *Pipeline) send(header any, data []byte, last bool) error {
	p.mu.Lock()
	if p.sentLast || p.closed {
		defer p.mu.Unlock()
		return p.failLocked(&PipelineError{Err: wire.Invalid.Errorf("the pipeline is closed")})
	}
	p.sentLast = last
	if p.owed++; p.owed == 1 {
		p.link.SetReadDeadline(time.Now().Add(p.silence))
	}
	p.link.SetWriteDeadline(time.Now().Add(stallTimeout))
	p.sending.Lock()
	p.mu.Unlock()

	err := p.link.Send(header, data)
	p.sending.Unlock()
	if err == nil {
		return nil
	}
	// A node that gives up says why before it hangs up, and the fault may lie further down.
	p.mu.Lock()
	p.sendFailed = true
	p.mu.Unlock()
	defer time.AfterFunc(p.silence, p.link.Close).Stop()
	_, _ = p.ReceiveAck()
	return p.fail(p.linkError(err))
}

// ReceiveAck waits for the answer to the oldest packet that has none, and returns how many bytes all
// nodes hold. It may be called before that packet is sent. After the last packet's answer it returns io.EOF.
func (p *Pipeline) ReceiveAck() (length int64, err error) {
	p.receiving.Lock()
	defer p.receiving.Unlock()
	for {
		if err := p.awaitAck(); err != nil {
			return 0, err
		}
		var ack wire.Ack
		payload, err := p.link.Receive(&ack)
		payload.Release()
		if ack.Draining && p.OnDraining != nil {
			p.OnDraining()
		}
		switch {
		case err != nil:
			return 0, p.fail(p.linkError(err))
		case ack.Error != nil:
			return 0, p.fail(&PipelineError{Node: ack.Failed, Suspect: ack.Suspect, Err: ack.Error})
		case !ack.Busy && p.countAck():
			p.held = ack.Held
			return ack.Length, nil
		}
	}
}

// Held is that of the Ack that ReceiveAck has last returned. It is for the same goroutine.
func (p *Pipeline) Held() time.Duration { return p.held }

func (p *Pipeline) awaitAck() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.finished:
		return io.EOF
	case p.failure != nil:
		return p.failure
	case p.owed > 0:
		p.link.SetReadDeadline(time.Now().Add(p.silence))
	default:
		p.link.SetReadDeadline(time.Time{})
	}
	return nil
}

// countAck reports whether an answer that has just come is to be passed on.
func (p *Pipeline) countAck() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.owed == 0 {
		_ = p.failLocked(&PipelineError{Node: p.first.Name, Err: wire.Failed.Errorf("it acknowledged a packet that was not sent")})
	}
	if p.sendFailed || p.failure != nil {
		return false
	}
	p.owed--
	p.finished = p.sentLast && p.owed == 0
	return true
}

var errLinkBroke = wire.NoAnswer.Errorf("the connection broke")

func (p *Pipeline) linkError(err error) *PipelineError {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = wire.NoAnswer.Errorf("no answer from %s for %v", p.first.Address, p.silence)
	} else {
		err = fmt.Errorf("%s: %w: %v", p.first.Address, errLinkBroke, err) //nolint:errorlint // io.EOF must not show through
	}
	return &PipelineError{Node: p.first.Name, Suspect: p.pool.forwarder(), Err: err}
}

// fail ends the pipeline, and returns the first reason that was given for that.
func (p *Pipeline) fail(reason *PipelineError) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failLocked(reason)
}

func (p *Pipeline) failLocked(reason *PipelineError) error {
	if p.failure == nil {
		p.failure = reason
	}
	if !p.finished {
		p.link.Close()
	}
	return p.failure
}

// Close interrupts Send and ReceiveAck. If the last packet was acknowledged, it hands the connection
// back to the pool instead. Closing twice does nothing.
func (p *Pipeline) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
	case p.finished && p.failure == nil:
		p.sending.Lock() // the last Ack can arrive before Send has returned
		defer p.sending.Unlock()
		p.pool.KeepStream(p.first.Endpoint(), p.link)
	default:
		p.link.Close()
	}
	p.closed = true
}
