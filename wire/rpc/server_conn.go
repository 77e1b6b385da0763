package rpc

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"dfsctl/wire"
)

// Call is what a handler knows of a call besides its request.
type Call struct {
	*Caller
	// Payload is valid until the handler returns.
	Payload []byte
	// ReplyPayload, if the handler sets it, is sent with a successful reply and then released.
	ReplyPayload *wire.Buffer
	// RealPaths, if the handler sets it, tells the audit log what the request's paths stood for.
	RealPaths []string

	held int // bytes charged to the caller's account
}

// MakeRoom charges the caller for a reply of that size, or fails as Overloaded. Every reply is
// charged once it is made; a handler that waits while it holds a large one asks first.
func (c *Call) MakeRoom(size int) error {
	if more := size - c.held; more > 0 {
		if !c.account.take(heldBytes, more) {
			return c.overloaded()
		}
		c.held = size
	}
	return nil
}

func (c *Caller) overloaded() *wire.Error {
	return wire.Overloaded.Errorf("the node has too many calls or unread replies of %s, or of all users; make fewer at once", c.Identity.Name)
}

// serverConn serves the calls of one connection.
type serverConn struct {
	server   *Server
	caller   *Caller
	outbox   outbox
	idle     chan incoming // received from by workers with nothing to do
	workers  sync.WaitGroup
	kept     int // workers that stay until the connection ends
	inFlight atomic.Int32
}

type incoming struct {
	requestHead
	arrival
	held int
}

func newServerConn(server *Server, caller *Caller) *serverConn {
	return &serverConn{server: server, caller: caller, outbox: newOutbox(), idle: make(chan incoming)}
}

// serve returns when the connection has ended and its calls have. cancel ends ctx.
func (c *serverConn) serve(ctx context.Context, cancel func(), link *Link) error {
	c.workers.Go(func() {
		defer cancel()
		_ = c.outbox.run(ctx, link, func() bool { return c.inFlight.Load() > 0 }) // the caller sees the connection end
	})
	if c.server.credentials.Identity.Role == wire.RoleNameNode {
		c.tellRevocations(ctx, 0)
	}
	err := c.receive(link, func(in incoming) { c.assign(ctx, in) }, func(f frame) { c.send(ctx, f) })
	cancel()
	close(c.idle)
	c.workers.Wait()
	c.caller.account.give(workers, c.kept)
	for len(c.outbox) > 0 {
		(<-c.outbox).release()
	}
	return err
}

// serveInTurn answers each call before it reads the next.
func (c *serverConn) serveInTurn(ctx context.Context, link *Link) error {
	send := func(f frame) {
		if c.outbox.sendBatch(link, f, func() bool { return false }) != nil {
			link.Close()
		}
	}
	return c.receive(link, func(in incoming) { send(c.answer(ctx, in)) }, send)
}

// tellRevocations sends those after the first told, now and whenever there are more.
func (c *serverConn) tellRevocations(ctx context.Context, told int) {
	news, quiet := c.server.credentials.RevokedSince(told)
	if len(news) > 0 {
		f := frame{header: wire.NewEncoder()}
		_ = encodeReply(f.header, noticeID, nil, &notice{news}) // strings and numbers always encode
		c.send(ctx, f)
	}
	stop := context.AfterFunc(quiet, func() { c.tellRevocations(ctx, told+len(news)) })
	context.AfterFunc(ctx, func() { stop() })
}

func (c *serverConn) receive(link *Link, take func(incoming), refuse func(frame)) error {
	for {
		arrived, err := link.read()
		if err != nil {
			return err
		}
		head, err := parseRequest(arrived.header.B)
		if err != nil {
			return err
		}
		in := incoming{head, arrived, callBytes + 2*len(arrived.header.B) + len(arrived.payload.Bytes()) + decodedValueBytes*arrived.values}
		refusal := link.intake.checkValues(arrived.values)
		if refusal == nil && !c.caller.account.beginCall(in.held) {
			refusal = c.caller.overloaded()
		}
		if refusal != nil {
			arrived.release()
			refuse(frame{header: refusalOf(head.id, refusal)})
			continue
		}
		c.inFlight.Add(1)
		take(in)
	}
}

// assign hands a call to a worker. Workers are kept, because growing a new goroutine's stack costs
// more than most calls do.
func (c *serverConn) assign(ctx context.Context, in incoming) {
	select {
	case c.idle <- in:
		return
	default:
	}
	switch {
	case c.kept == wire.MaxCallsInFlight:
		select {
		case c.idle <- in:
		case <-ctx.Done():
			c.caller.account.endCall(in.held)
		}
	case c.caller.account.take(workers, 1):
		c.kept++
		c.workers.Go(func() {
			for next, more := in, true; more; next, more = <-c.idle {
				c.send(ctx, c.answer(ctx, next))
			}
		})
	default:
		c.workers.Go(func() { c.send(ctx, c.answer(ctx, in)) })
	}
}

func (c *serverConn) answer(ctx context.Context, in incoming) frame {
	call := &Call{Caller: c.caller, Payload: in.payload.Bytes(), held: in.held}
	reply, err := c.dispatch(ctx, call, in.requestHead)
	in.release()
	f := frame{header: wire.NewEncoder(), payload: call.ReplyPayload}
	if err == nil {
		err = errors.Join(encodeReply(f.header, in.id, nil, reply), checkFrameSize(len(f.header.Bytes()), len(f.payload.Bytes())))
	}
	if err == nil {
		err = call.MakeRoom(f.size())
	}
	if err != nil {
		f.release()
		f = frame{header: refusalOf(in.id, wire.AsError(err))}
	}
	f.account, f.held = c.caller.account, call.held
	c.inFlight.Add(-1)
	return f
}

func refusalOf(id uint64, refusal *wire.Error) *wire.Encoder {
	header := wire.NewEncoder()
	_ = encodeReply(header, id, refusal, nil) // three strings always encode
	return header
}

func (c *serverConn) send(ctx context.Context, f frame) {
	select {
	case c.outbox <- f:
	case <-ctx.Done():
		f.release()
	}
}

func (c *serverConn) dispatch(ctx context.Context, call *Call, head requestHead) (any, error) {
	route, ok := c.server.routes[head.op]
	if !ok {
		return nil, wire.Incompatible.Errorf("this node has no call %.40q; it may run an older dfsctl", head.op)
	}
	if refusal := c.server.refuseOldNode(call.Caller); refusal != nil {
		return nil, refusal
	}
	if err := c.server.actForUser(ctx, call, route); err != nil {
		return nil, err
	}
	if who := call.Identity; !route.callers.Admits(who) {
		refusal := wire.Denied.Errorf("Permission denied: the %s %s may not call %s", who.Role, who.Name, head.op)
		c.server.audit(call, head.op, route.audit, nil, refusal)
		return nil, refusal
	}
	ctx, cancel := context.WithTimeout(ctx, head.timeout)
	defer cancel()
	reply, err := route.handle(ctx, call, head.body)
	if wire.KindOf(err) == wire.Failed && ctx.Err() != nil {
		err = wire.NoAnswer.Errorf("the call was cut short: %v", err)
	}
	return reply, err
}
