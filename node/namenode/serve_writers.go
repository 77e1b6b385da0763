package namenode

import (
	"math/rand/v2"

	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func (n *nameNode) serveWriters(server *rpc.Server) {
	handle(n, server, wire.OpenSession, (*request).openSession)
	handleLookup(n, server, wire.RenewSession, (*request).renewSession)
	handle(n, server, wire.CloseSession, (*request).closeSession)
	handle(n, server, wire.Reserve, func(q *request, r *wire.ReserveRequest) (wire.BlockRange, error) {
		outcome, err := change(q, adding, namespace.Reserve, r)
		return outcome.Range, err
	})
	handle(n, server, wire.Allocate, (*request).allocate)
	handle(n, server, wire.Create, opening(namespace.Create))
	handle(n, server, wire.Append, opening(namespace.Append))
	handle(n, server, wire.Restamp, (*request).restamp)
	handleChange(n, server, wire.Commit, namespace.Commit)
	handleChange(n, server, wire.Abandon, namespace.Abandon)
}

// errReusedCall answers a call that got the stored outcome of a different one with its CallID.
var errReusedCall = wire.Invalid.Errorf("the session has used this number for another call")

func opening[Request any](edit namespace.Edit[Request]) func(*request, *Request) (wire.OpenFile, error) {
	return func(q *request, r *Request) (wire.OpenFile, error) {
		outcome, err := change(q, adding, edit, r)
		if err != nil {
			return wire.OpenFile{}, err
		}
		if outcome.File == nil {
			return wire.OpenFile{}, errReusedCall
		}
		return *outcome.File, nil
	}
}

func (q *request) openSession(*wire.Empty) (wire.SessionReply, error) {
	// Drawn, not counted, so that a client from a history that was rolled back cannot land in another's session.
	r := &wire.SessionRequest{Session: wire.SessionID(rand.Uint64N(1<<53-1) + 1)}
	if _, err := change(q, steering, namespace.OpenSession, r); err != nil {
		return wire.SessionReply{}, err
	}
	q.mu.RLock()
	defer q.mu.RUnlock()
	return q.renewSession(r)
}

// renewSession must run under the lock.
func (q *request) renewSession(r *wire.SessionRequest) (wire.SessionReply, error) {
	if err := q.ns.CheckSession(q.user(), r.Session); err != nil {
		return wire.SessionReply{}, err
	}
	q.contacts.hear(r.Session, q.Caller, q.clock.now())
	return wire.SessionReply{Session: r.Session, Policy: *q.ns.Policy(), Roster: q.journal.Roster()}, nil
}

func (q *request) closeSession(r *wire.SessionRequest) (wire.Empty, error) {
	if !reading(q.nameNode, func() bool { return q.mayClose(r.Session) }) {
		return wire.Empty{}, nil // it expires afterwards instead
	}
	_, err := change(q, steering, namespace.CloseSession, r)
	return wire.Empty{}, err
}

func (q *request) allocate(r *wire.AllocateRequest) (reply wire.AllocateReply, err error) {
	if err := wire.CheckReplication(r.Replication); err != nil {
		return reply, err
	}
	if r.Size < 0 || r.Size > wire.MaxBlockSize || r.Blocks.Count < 0 || r.Blocks.Count > wire.MaxRangeSize || len(r.Have)+len(r.Avoid)+len(r.Prefer) > wire.MaxPage {
		return reply, wire.Invalid.Errorf("the size or a count is out of range")
	}
	q.update(func() {
		if err = q.checkAllocation(r); err != nil {
			return
		}
		reply.MinCopies = q.ns.MinCopies(r.Replication)
		reply.AnyPath = !q.ns.HasRules()
		if reply.Targets, err = q.replicas.Allocate(r, q.ns.DirFor(q.user(), r.Path), q.Host, reply.MinCopies); err == nil && r.File == 0 {
			reply.Token = q.writeToken(r.Blocks, wire.FirstStamp)
		}
	})
	if wire.KindOf(err) == wire.NoSpace {
		use, size := q.spaceUse(), func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
		err = wire.NoSpace.Errorf("No space left: %v. Live files take %s, the trash %s, snapshots %s and set-aside blocks %s; "+
			"delete files, run `dfsctl trash empty` or add a DataNode", err, size(use.Live), size(use.Trash), size(use.Kept), size(use.SetAside))
	}
	return reply, err
}

func (q *request) checkAllocation(r *wire.AllocateRequest) error {
	if err := q.permit(adding); err != nil {
		return err
	}
	if err := q.ns.CheckSession(q.user(), r.Session); err != nil {
		return err
	}
	if r.File != 0 {
		return q.ns.CheckHeld(r.Session, r.File)
	}
	return q.ns.CheckReserved(r.Session, r.Blocks)
}

func (q *request) writeToken(blocks wire.BlockRange, stamp wire.Stamp) wire.Token {
	return q.sign(q.user(), wire.Grant{Blocks: blocks, Write: stamp, Length: wire.MaxBlockSize})
}

func (q *request) restamp(r *wire.RestampRequest) (wire.RestampReply, error) {
	outcome, err := change(q, adding, namespace.Restamp, r)
	if err != nil {
		return wire.RestampReply{}, err
	}
	// Only the block that the edit checked may get a token.
	if outcome.File == nil || !outcome.Range.Contains(r.Block) {
		return wire.RestampReply{}, errReusedCall
	}
	q.mu.RLock()
	defer q.mu.RUnlock()
	reply := wire.RestampReply{
		Stamp: outcome.Stamp, Token: q.writeToken(outcome.Range, outcome.Stamp),
		MinCopies: q.ns.MinCopies(outcome.File.Replication),
	}
	if committed, held := q.ns.Block(r.Block); held {
		reply.Holders = q.replicas.Holders(committed.Block, q.Host)
	}
	return reply, nil
}
