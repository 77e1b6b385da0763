package namenode

import (
	"context"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// router attaches handlers to the server. Each of the handle functions gives its handler another guarantee.
type router struct {
	server     *rpc.Server
	leadership *leadership
	namespace  *namespaceStore
	replicas   *replicaManager
	memory     *memoryMonitor
	usage      *usage
	standby    *standbyReads

	// walks admits work that takes as long as a tree is large, and lookups those of a very busy user.
	walks, lookups admission
}

// request is a call that a NameNode is serving. It is passed by value, which spares each call an allocation.
type request struct {
	ctx  context.Context
	call *rpc.Call
	// active is nil on a standby, which serves only the calls that say so.
	active *active
	// stated is the caller with the groups of its certificate or token.
	stated *rpc.Caller
}

func (q request) user() *wire.Identity { return &q.call.Identity }

// note records something that the caller did.
func (q request) note(code wire.Code, format string, args ...any) {
	q.active.events.record(wire.SeverityOK, code, q.user().Name, format, args...)
}

// handle serves a call on the active NameNode or, if the call allows that, on a standby that has caught up.
func handle[Request, Reply any](rt *router, op wire.Op[Request, Reply], serve func(request, *Request) (Reply, error)) {
	serve = accounted(rt.usage, op, serve)
	rpc.Handle(rt.server, op, func(ctx context.Context, call *rpc.Call, r *Request) (reply Reply, err error) {
		a := rt.leadership.current.Load()
		if a == nil && (!op.Standbys || rt.admitOnStandby(ctx, call) != nil) {
			return reply, rt.leadership.refusal()
		}
		q := request{ctx, call, a, call.Caller}
		applyGroups(call, rt.namespace.memberships())
		if err := op.CheckLevel(rt.namespace.level(), r); err != nil {
			return reply, err
		}
		if a != nil {
			rt.leadership.calls.Add(1)
			if err := a.history.admit(&call.Identity, op.Callers, op.ReadsFiles); err != nil {
				return reply, err
			}
		}
		if op.ReadsFiles && rt.namespace.rolledBack.Load() {
			return reply, errRolledBack
		}
		if op.Grows {
			if err := rt.memory.checkRoom(&call.Identity, r); err != nil {
				return reply, err
			}
		}
		if reply, err = serve(q, r); call.Build.Level < wire.Level2 && wire.KindOf(err) == wire.IsLink {
			refusal := wire.AsError(err)
			err = wire.IsLink.Errorf("%s; this client is too old for links, so install dfsctl %s or later", refusal.Message, wire.Release).At(refusal.Path)
		}
		return reply, err
	})
}

// handleRead serves a call that must see every earlier change. Its handler holds no lock.
func handleRead[Request, Reply any](rt *router, op wire.Op[Request, Reply], serve func(request, *Request) (Reply, error)) {
	handle(rt, op, func(q request, r *Request) (reply Reply, err error) {
		if q.active != nil {
			if err := q.active.editor.confirm(q.ctx); err != nil {
				return reply, err
			}
			// A standby may have shown a change of groups that is only now applied here.
			q.call.Caller = q.stated
			applyGroups(q.call, rt.namespace.memberships())
		}
		return serve(q, r)
	})
}

// handleWalk is handleRead for a call that takes as long as a tree is large.
func handleWalk[Request, Reply any](rt *router, op wire.Op[Request, Reply], serve func(request, *Request) (Reply, error)) {
	handleRead(rt, op, func(q request, r *Request) (reply Reply, err error) {
		err = rt.walks.admit(q.ctx, q.user(), func() (err error) {
			reply, err = serve(q, r)
			return err
		})
		return reply, err
	})
}

// handleView is handleRead for a quick call that needs only the tree. It waits for no lock.
func handleView[Request, Reply any](rt *router, op wire.Op[Request, Reply], serve func(request, *namespace.View, *Request) (Reply, error)) {
	handleQuick(rt, op, func(q request, r *Request) (Reply, error) { return serve(q, rt.namespace.freeze(), r) })
}

// handleLookup is handleRead for a quick call, whose handler is lent the namespace.
func handleLookup[Request, Reply any](rt *router, op wire.Op[Request, Reply], serve func(request, *namespace.Namespace, *Request) (Reply, error)) {
	handleQuick(rt, op, func(q request, r *Request) (reply Reply, err error) {
		rt.namespace.read(func(ns *namespace.Namespace) { reply, err = serve(q, ns, r) })
		return reply, err
	})
}

func handleQuick[Request, Reply any](rt *router, op wire.Op[Request, Reply], lookUp func(request, *Request) (Reply, error)) {
	handleRead(rt, op, func(q request, r *Request) (Reply, error) {
		if q.call.CallsInFlight() > busyUserCalls {
			return admitLookup(&rt.lookups, q, r, lookUp)
		}
		return lookUp(q, r)
	})
}

// handleReplicaLookup is handleLookup for a handler that is lent the replica map too.
func handleReplicaLookup[Request, Reply any](rt *router, op wire.Op[Request, Reply],
	serve func(request, *namespace.Namespace, *replicas.Map, *Request) (Reply, error),
) {
	handleQuick(rt, op, func(q request, r *Request) (reply Reply, err error) {
		rt.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) { reply, err = serve(q, ns, blocks, r) })
		return reply, err
	})
}

// handleChange serves a call that is one edit and has nothing to reply.
func handleChange[Request any](rt *router, op wire.Op[Request, wire.Empty], purpose purpose, edit namespace.Edit[Request]) {
	handle(rt, op, func(q request, r *Request) (wire.Empty, error) {
		_, err := change(q, purpose, edit, r)
		return wire.Empty{}, err
	})
}

// change logs the caller's request, if safe mode admits changes of its purpose.
func change[Request any](q request, purpose purpose, edit namespace.Edit[Request], r *Request) (namespace.Outcome, error) {
	if err := q.active.editor.safeMode.check(purpose); err != nil {
		return namespace.Outcome{}, err
	}
	outcome, err := logEdit(q.ctx, q.active.editor, edit, q.user(), r)
	if outcome.Error != nil && outcome.Error.Kind == wire.Busy {
		err = q.active.leases.contest(q, outcome.Error)
	}
	return outcome, err
}
