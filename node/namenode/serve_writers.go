package namenode

import (
	"cmp"
	"math/rand/v2"
	"strings"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// writerService answers the calls with which clients keep sessions and write files.
type writerService struct {
	journal   *editLog
	namespace *namespaceStore
	replicas  *replicaManager
	safeMode  *safeMode
	signer    *tokenSigner
	clock     *clock

	allocations *recentAllocations
}

func (s *writerService) serve(rt *router) {
	handle(rt, wire.OpenSession, s.openSession)
	handleLookup(rt, wire.RenewSession, s.renewSession)
	handle(rt, wire.CloseSession, s.closeSession)
	handle(rt, wire.Reserve, func(q request, r *wire.ReserveRequest) (wire.BlockRange, error) {
		outcome, err := change(q, adding, namespace.Reserve, r)
		return outcome.Range, err
	})
	handle(rt, wire.Allocate, s.allocate)
	handle(rt, wire.Create, opening(namespace.Create))
	handle(rt, wire.Append, opening(namespace.Append))
	handle(rt, wire.Restamp, s.restamp)
	handleChange(rt, wire.Commit, adding, namespace.Commit)
	handle(rt, wire.Rewrite, rewrite)
	handleChange(rt, wire.Abandon, adding, namespace.Abandon)
	handle(rt, wire.Pin, func(q request, r *wire.PinRequest) (wire.PinReply, error) {
		outcome, err := change(q, steering, namespace.Pin, r)
		return wire.PinReply{Pin: outcome.Pin}, err
	})
	handleChange(rt, wire.Unpin, freeing, namespace.Unpin)
	handleLookup(rt, wire.ListLeases, func(q request, ns *namespace.Namespace, r *wire.ListLeasesRequest) (wire.ListLeasesReply, error) {
		return q.active.leases.list(ns, q.user(), r), nil
	})
	handleRead(rt, wire.RecoverLease, func(q request, r *wire.PathRequest) (wire.RecoverLeaseReply, error) {
		return q.active.leases.recover(q, r)
	})
}

// errReusedCall answers a call that got the stored outcome of a different one with its CallID.
var errReusedCall = wire.Invalid.Errorf("the session has used this number for another call")

func opening[Request any](edit namespace.Edit[Request]) func(request, *Request) (wire.OpenFile, error) {
	return func(q request, r *Request) (wire.OpenFile, error) {
		outcome, err := change(q, adding, edit, r)
		if err != nil {
			return wire.OpenFile{}, err
		}
		if outcome.File == nil {
			return wire.OpenFile{}, errReusedCall
		}
		file := *outcome.File
		if file.Last != nil && inherited(q, file.Last.ID) {
			file.Last = nil
		}
		return file, nil
	}
}

func rewrite(q request, r *wire.RewriteRequest) (wire.FileStatus, error) {
	// The request names its file by ID, and the audit log is searched by path.
	q.call.RealPaths = []string{readNamespace(q.active.editor.namespace, func(ns *namespace.Namespace) string { return ns.OpenPath(q.user(), r.File) })}
	outcome, err := change(q, adding, namespace.Rewrite, r)
	if err != nil {
		return wire.FileStatus{}, err
	} else if outcome.Status == nil {
		return wire.FileStatus{}, errReusedCall
	}
	return *outcome.Status, nil
}

// inherited is asked here and not by the edits, so that it guards every format level alike. A restore
// or an accepted rollback ends all sessions, so an answer stays true for as long as the writer lives.
func inherited(q request, id wire.BlockID) bool {
	return readNamespace(q.active.editor.namespace, func(ns *namespace.Namespace) bool { return ns.Inherited(id) })
}

func (s *writerService) openSession(q request, asked *wire.OpenSessionRequest) (reply wire.SessionReply, err error) {
	user := q.user()
	if user.Role != wire.RoleAdmin && readNamespace(s.namespace, func(ns *namespace.Namespace) bool { return atSessionLimit(ns, user.Name) }) {
		return reply, wire.Overloaded.Errorf("%s has %d sessions, which is the most; close some clients, or share one", user.Name, wire.MaxSessions)
	}
	// Drawn, not counted, so that a client from a history that was rolled back cannot land in another's session.
	r := &wire.SessionRequest{Session: wire.SessionID(rand.Uint64N(1<<53-1) + 1)}
	opening := &namespace.OpenSessionRequest{Session: r.Session}
	if s.namespace.level() >= wire.Level2 {
		opening.Command = strings.ToValidUTF8(asked.Command[:min(len(asked.Command), wire.MaxCommandBytes)], "")
	}
	if _, err := change(q, steering, namespace.OpenSession, opening); err != nil {
		return wire.SessionReply{}, err
	}
	s.namespace.read(func(ns *namespace.Namespace) { reply, err = s.renewSession(q, ns, r) })
	return reply, err
}

func (s *writerService) renewSession(q request, ns *namespace.Namespace, r *wire.SessionRequest) (wire.SessionReply, error) {
	if err := ns.CheckSession(q.user(), r.Session); err != nil {
		return wire.SessionReply{}, err
	}
	q.active.leases.renew(r.Session, q.call.Caller)
	return wire.SessionReply{Session: r.Session, Policy: *ns.Policy(), Roster: s.journal.Roster(), Level: ns.Level()}, nil
}

func (s *writerService) closeSession(q request, r *wire.SessionRequest) (wire.Empty, error) {
	var may bool
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		may = q.active.leases.mayClose(ns, blocks, r.Session)
	})
	if !may {
		return wire.Empty{}, nil // it expires afterwards instead
	}
	for {
		if outcome, err := change(q, steering, namespace.CloseSession, r); err != nil || !outcome.More {
			return wire.Empty{}, err
		}
	}
}

func (s *writerService) allocate(q request, r *wire.AllocateRequest) (reply wire.AllocateReply, err error) {
	if err := wire.CheckReplication(r.Replication); err != nil {
		return reply, err
	}
	if r.Size < 0 || r.Size > wire.MaxBlockSize || r.Blocks.Count < 0 || r.Blocks.Count > wire.MaxRangeSize || len(r.Have)+len(r.Avoid)+len(r.Prefer) > wire.MaxPage {
		return reply, wire.Invalid.Errorf("the size or a count is out of range")
	}
	s.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if err = s.checkAllocation(ns, q.user(), r); err != nil {
			return
		}
		dir, asked := ns.DirFor(q.user(), r.Path), *r
		if r.ByRule {
			reply.Replication = ns.StorageOf(dir).Replication
			asked.Replication = cmp.Or(reply.Replication, r.Replication)
		}
		reply.MinCopies = ns.MinCopies(asked.Replication)
		reply.AnyPath = !ns.HasRules() && !ns.RulesSteerWriters()
		if reply.Targets, err = blocks.Allocate(&asked, dir, q.call.Host, reply.MinCopies); err == nil && r.File == 0 {
			reply.Token = s.signer.writeToken(ns, q.user(), r.Blocks, wire.FirstStamp)
		}
		reply.Slow = blocks.SlowAmong(reply.Targets)
	})
	if err == nil {
		s.allocations.note(q.user(), r)
	}
	if wire.KindOf(err) == wire.NoSpace {
		err = wire.NoSpace.Errorf("No space left: %v. %s", err, adviseOnSpace(spaceUse(s.replicas, s.clock.now()), nil))
	}
	return reply, err
}

func (s *writerService) checkAllocation(ns *namespace.Namespace, user *wire.Identity, r *wire.AllocateRequest) error {
	if err := s.safeMode.permit(ns, adding); err != nil {
		return err
	}
	if err := ns.CheckSession(user, r.Session); err != nil {
		return err
	}
	if r.File != 0 {
		return ns.CheckHeld(r.Session, r.File)
	}
	return ns.CheckReserved(r.Session, r.Blocks)
}

func (s *writerService) restamp(q request, r *wire.RestampRequest) (wire.RestampReply, error) {
	if inherited(q, r.Block) {
		return wire.RestampReply{}, wire.LeaseLost.Errorf("%v is from before the metadata was restored, and is never reopened", r.Block)
	}
	outcome, err := change(q, adding, namespace.Restamp, r)
	if err != nil {
		return wire.RestampReply{}, err
	}
	// Only the block that the edit checked may get a token.
	if outcome.File == nil || !outcome.Range.Contains(r.Block) {
		return wire.RestampReply{}, errReusedCall
	}
	reply := wire.RestampReply{Stamp: outcome.Stamp}
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		reply.Token = s.signer.writeToken(ns, q.user(), outcome.Range, outcome.Stamp)
		reply.MinCopies = ns.MinCopies(outcome.File.Replication)
		if committed, held := ns.Block(r.Block); held {
			reply.Holders = blocks.Holders(committed.Block, q.call.Host)
			reply.Slow = blocks.SlowAmong(reply.Holders)
		}
	})
	return reply, nil
}
