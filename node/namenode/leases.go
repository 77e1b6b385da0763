package namenode

import (
	"maps"
	"sync"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// contacts are the sessions' clocks. They are not logged: a new active starts them again.
type contacts struct {
	mu   sync.Mutex
	byID map[wire.SessionID]contact
}

type contact struct {
	heard time.Time
	// caller is nil until the session is renewed here.
	caller *rpc.Caller
}

func (c *contacts) hear(id wire.SessionID, caller *rpc.Caller, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byID[id] = contact{now, caller}
}

// of returns a session's contact, and starts its clock if need be.
func (c *contacts) of(id wire.SessionID, now time.Time) contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.byID[id]; !known {
		c.byID[id] = contact{heard: now}
	}
	return c.byID[id]
}

func (c contact) connected() bool {
	if c.caller == nil {
		return false
	}
	select {
	case <-c.caller.Gone:
		return false
	default:
		return true
	}
}

func (c contact) host() string {
	if c.caller == nil || !c.caller.Host.IsValid() {
		return ""
	}
	return c.caller.Host.String()
}

// mayClose reports whether a session may end now. What it holds becomes garbage, and if this is an old
// copy of the metadata, the lost edits may have put that in files. It must run under the lock.
func (o *office) mayClose(id wire.SessionID) bool {
	return !o.ns.HoldsAnything(id) || o.permit(adding) == nil && o.replicas.RollbackChecked()
}

// lapsedSessions returns the sessions that are past the hard limit and may close, and forgets those
// that have closed. It must run under the lock.
func (o *office) lapsedSessions() (lapsed []wire.SessionID) {
	now, open := o.clock.now(), map[wire.SessionID]bool{}
	for id := range o.ns.Sessions() {
		if open[id] = true; now.Sub(o.contacts.of(id, now).heard) > o.ns.Policy().LeaseHard && o.mayClose(id) {
			lapsed = append(lapsed, id)
		}
	}
	o.contacts.mu.Lock()
	defer o.contacts.mu.Unlock()
	maps.DeleteFunc(o.contacts.byID, func(id wire.SessionID, _ contact) bool { return !open[id] })
	return lapsed
}

func (q *request) leaseAt(path string) (namespace.Lease, bool) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	return q.ns.LeaseAt(q.user(), path)
}

// contest answers a caller who found a file busy. Past the soft limit it takes the file from its
// writer, so that the caller's next try succeeds.
func (q *request) contest(busy *wire.Error) error {
	lease, open := q.leaseAt(busy.Path)
	if !open {
		return busy
	}
	now := q.clock.now()
	writer := q.contacts.of(lease.Session, now)
	holder := busy.Message
	if host := writer.host(); host != "" {
		holder += " on " + host
	}
	switch left := q.policy().LeaseSoft - now.Sub(writer.heard); {
	case left <= 0:
		if err := q.recover(lease, busy.Path); err != nil {
			return err
		}
		return wire.LeaseLapsing.Errorf("%s, whose lease has lapsed", holder).At(busy.Path)
	case !writer.connected():
		return wire.LeaseLapsing.Errorf("%s, who has gone; the lease lapses in %v", holder, left.Round(time.Second)).At(busy.Path)
	}
	return wire.Busy.Errorf("%s; wait for it to finish, or run `dfsctl lease recover`", holder).At(busy.Path)
}

func (q *request) recover(lease namespace.Lease, path string) error {
	_, err := change(q, adding, namespace.Recover, &namespace.RecoverRequest{File: lease.File, Session: lease.Session})
	if err == nil {
		q.note("LEASE_RECOVERED", "%s was taken from its writer and closed", path)
	}
	return err
}

func (q *request) recoverLease(r *wire.PathRequest) (reply wire.RecoverLeaseReply, err error) {
	lease, open := q.leaseAt(r.Path)
	if open {
		if err := q.recover(lease, r.Path); err != nil {
			return reply, err
		}
	}
	q.mu.RLock()
	defer q.mu.RUnlock()
	status, err := q.ns.Stat(q.user(), r.Path)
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

func (q *request) listLeases(r *wire.ListLeasesRequest) (wire.ListLeasesReply, error) {
	reply, now := q.ns.Leases(q.user(), r.After), q.clock.now()
	for i := range reply.Leases {
		lease := &reply.Leases[i]
		writer := q.contacts.of(lease.Session, now)
		lease.Host, lease.Silent = writer.host(), max(now.Sub(writer.heard), 0)
	}
	return reply, nil
}
