package namenode

import (
	"context"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// leaseManager ends the sessions and leases of writers that have gone silent.
type leaseManager struct {
	editor    *editor
	namespace *namespaceStore
	replicas  *replicaManager
	safeMode  *safeMode
	clock     *clock
	events    *eventLog

	contacts contacts
}

// renew restarts a session's clock.
func (l *leaseManager) renew(id wire.SessionID, caller *rpc.Caller) {
	l.contacts.hear(id, caller, l.clock.now())
}

// mayClose reports whether a session may end now. What it holds becomes garbage, and if this is an old
// copy of the metadata, the lost edits may have put that in files.
func (l *leaseManager) mayClose(ns *namespace.Namespace, blocks *replicas.Map, id wire.SessionID) bool {
	return !ns.HoldsAnything(id) || blocks.RollbackChecked() && l.safeMode.permit(ns, adding) == nil
}

func atSessionLimit(ns *namespace.Namespace, user string) bool {
	return ns.SessionsOf(user) >= wire.MaxSessions
}

// silenceLimit is shorter for a user who can open no more sessions, so that those of killed clients make room.
func silenceLimit(ns *namespace.Namespace, id wire.SessionID) time.Duration {
	if atSessionLimit(ns, ns.SessionUser(id)) {
		return ns.Policy().LeaseSoft
	}
	return ns.Policy().LeaseHard
}

// lapsedSessions returns the sessions that have been silent for too long and may close, and forgets those that have closed.
func (l *leaseManager) lapsedSessions(ns *namespace.Namespace, blocks *replicas.Map) (lapsed []wire.SessionID) {
	now, open := l.clock.now(), map[wire.SessionID]bool{}
	for id := range ns.Sessions() {
		if open[id] = true; now.Sub(l.contacts.of(id, now).heard) > silenceLimit(ns, id) && l.mayClose(ns, blocks, id) {
			lapsed = append(lapsed, id)
		}
	}
	l.contacts.keepOnly(open)
	if l.safeMode.permit(ns, adding) != nil {
		return nil
	}
	return lapsed
}

func (l *leaseManager) expireSessions(ctx context.Context) (more bool, err error) {
	var lapsed []wire.SessionID
	l.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) { lapsed = l.lapsedSessions(ns, blocks) })
	for _, id := range lapsed {
		held := readNamespace(l.namespace, func(ns *namespace.Namespace) bool { return ns.HoldsAnything(id) })
		for outcome := (namespace.Outcome{More: true}); outcome.More; {
			if outcome, err = logEdit(ctx, l.editor, namespace.CloseSession, l.editor.self, &wire.SessionRequest{Session: id}); err != nil {
				return false, err
			}
		}
		if held {
			l.events.record(wire.SeverityOK, wire.CodeSessionExpired, "", "the writer with session %d has gone silent; its files are closed and its uploads dropped", id)
		}
	}
	return false, nil
}

func (l *leaseManager) leaseAt(user *wire.Identity, path string) (lease namespace.Lease, open bool) {
	l.namespace.read(func(ns *namespace.Namespace) { lease, open = ns.LeaseAt(user, path) })
	return lease, open
}

// contest answers a caller who found a file busy. Past the soft limit it takes the file from its
// writer, so that the caller's next try succeeds.
func (l *leaseManager) contest(q request, busy *wire.Error) error {
	lease, open := l.leaseAt(q.user(), busy.Path)
	if !open {
		return busy
	}
	now := l.clock.now()
	writer := l.contacts.of(lease.Session, now)
	holder := busy.Message
	if host := writer.host(); host != "" {
		holder += " on " + host
	}
	switch left := l.namespace.policy().LeaseSoft - now.Sub(writer.heard); {
	case left <= 0:
		if err := takeLease(q, lease, busy.Path); err != nil {
			return err
		}
		return wire.LeaseLapsing.Errorf("%s, whose lease has lapsed", holder).At(busy.Path)
	case !writer.connected():
		return wire.LeaseLapsing.Errorf("%s, who has gone; the lease lapses in %v", holder, left.Round(time.Second)).At(busy.Path)
	}
	return wire.Busy.Errorf("%s; wait for it to finish, or run `dfsctl lease recover`", holder).At(busy.Path)
}

func takeLease(q request, lease namespace.Lease, path string) error {
	_, err := change(q, adding, namespace.Recover, &namespace.RecoverRequest{File: lease.File, Session: lease.Session})
	if err == nil {
		q.note(wire.CodeLeaseRecovered, "%s was taken from its writer and closed", path)
	}
	return err
}

func (l *leaseManager) recover(q request, r *wire.PathRequest) (reply wire.RecoverLeaseReply, err error) {
	lease, open := l.leaseAt(q.user(), r.Path)
	if open {
		if err := takeLease(q, lease, r.Path); err != nil {
			return reply, err
		}
	}
	var status wire.FileStatus
	l.namespace.read(func(ns *namespace.Namespace) { status, err = ns.Stat(q.user(), r.Path) })
	switch {
	case err != nil:
		return reply, err
	case status.Dir:
		return reply, wire.IsDirectory.At(r.Path)
	case status.Open && !open:
		return reply, wire.Denied.At(r.Path)
	}
	return wire.RecoverLeaseReply{WasOpen: open, Size: status.Size}, nil
}

func (l *leaseManager) list(ns *namespace.Namespace, user *wire.Identity, r *wire.ListLeasesRequest) wire.ListLeasesReply {
	reply, now := ns.Leases(user, r.After), l.clock.now()
	for i := range reply.Leases {
		lease := &reply.Leases[i]
		writer := l.contacts.of(lease.Session, now)
		lease.Host, lease.Silent = writer.host(), max(now.Sub(writer.heard), 0)
	}
	return reply
}
