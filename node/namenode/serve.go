package namenode

import (
	"context"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// request is a call that the active NameNode is serving.
type request struct {
	*office
	*rpc.Call
	ctx context.Context
}

func (q *request) user() *wire.Identity { return &q.Identity }

// handle serves a call on the active NameNode only.
func handle[Request, Reply any](n *nameNode, server *rpc.Server, op wire.Op[Request, Reply], serve func(*request, *Request) (Reply, error)) {
	rpc.Handle(server, op, func(ctx context.Context, call *rpc.Call, r *Request) (reply Reply, err error) {
		o, err := n.active()
		if err != nil {
			return reply, err
		}
		n.calls.Add(1)
		q := &request{o, call, ctx}
		if op.Grows {
			if err := q.checkRoom(r); err != nil {
				return reply, err
			}
		}
		return serve(q, r)
	})
}

// handleRead serves a call that must see every earlier change, and takes its own locks.
func handleRead[Request, Reply any](n *nameNode, server *rpc.Server, op wire.Op[Request, Reply], serve func(*request, *Request) (Reply, error)) {
	handle(n, server, op, func(q *request, r *Request) (reply Reply, err error) {
		if err := q.confirm(q.ctx); err != nil {
			return reply, err
		}
		return serve(q, r)
	})
}

// handleLookup is handleRead for a quick call, which runs under the read lock.
func handleLookup[Request, Reply any](n *nameNode, server *rpc.Server, op wire.Op[Request, Reply], serve func(*request, *Request) (Reply, error)) {
	handleRead(n, server, op, func(q *request, r *Request) (Reply, error) {
		if q.CallsInFlight() > crowd {
			return lookUpInTurn(q, r, serve)
		}
		n.mu.RLock()
		defer n.mu.RUnlock()
		return serve(q, r)
	})
}

// handleChange serves a call that is one edit and has nothing to reply.
func handleChange[Request any](n *nameNode, server *rpc.Server, op wire.Op[Request, wire.Empty], edit namespace.Edit[Request]) {
	handle(n, server, op, func(q *request, r *Request) (wire.Empty, error) {
		_, err := change(q, adding, edit, r)
		return wire.Empty{}, err
	})
}

// change logs the caller's request, if safe mode admits changes of its purpose.
func change[Request any](q *request, purpose purpose, edit namespace.Edit[Request], r *Request) (namespace.Outcome, error) {
	if err := reading(q.nameNode, func() error { return q.permit(purpose) }); err != nil {
		return namespace.Outcome{}, err
	}
	outcome, err := logEdit(q.ctx, q.office, edit, q.user(), r)
	if outcome.Error != nil && outcome.Error.Kind == wire.Busy {
		err = q.contest(outcome.Error)
	}
	return outcome, err
}
