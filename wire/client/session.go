package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// session owns the client's leases, call IDs and block IDs on the NameNode.
type session struct {
	client *Client
	id     wire.SessionID
	policy atomic.Pointer[wire.Policy]
	// level is the cluster's, as it was at the last renewal.
	level atomic.Uint32
	renew chan struct{}
	// holders counts the calls and leases that use the session, and the client until it retires it.
	holders atomic.Int64
	calls   callTracker
	ids     blockIDs
	small   sync.Map // a *slotQueue for each slotKey
}

// inSession runs work in the current session, and once more in a new one if that has expired.
func (c *Client) inSession(ctx context.Context, work func(*session) error) error {
	for retried := false; ; retried = true {
		s, err := c.session(ctx)
		if err != nil {
			return err
		}
		err = work(s)
		s.release()
		if s.observe(err) != wire.SessionExpired || retried {
			return err
		}
	}
}

// session returns the current session, for the caller to release. It opens one if there is none.
func (c *Client) session(ctx context.Context) (*session, error) {
	for {
		if s := c.current.Load(); s != nil && s.hold() {
			return s, nil
		}
		if err := shareRun(ctx, &c.opening, c.openSession); err != nil {
			return nil, err
		}
	}
}

func (c *Client) openSession() error {
	if c.current.Load() != nil {
		return nil
	}
	reply, err := Query(c.open, c, wire.OpenSession, &wire.OpenSessionRequest{Command: c.config.Command})
	if err != nil {
		return err
	}
	s := &session{client: c, id: reply.Session, renew: make(chan struct{}, 1)}
	s.holders.Store(1)
	s.policy.Store(&reply.Policy)
	s.level.Store(uint32(reply.Level.OrFirst()))
	c.nameNodes.learn(reply.Roster)
	c.current.Store(s)
	c.spawn(&c.background, s.keepAlive)
	return nil
}

// observe returns the kind of err, and retires the session if that says that it has expired.
func (s *session) observe(err error) wire.Kind {
	kind := wire.KindOf(err)
	if kind == wire.SessionExpired {
		s.retire()
	}
	return kind
}

// hold keeps the session open until release. It fails if the last holder has gone.
func (s *session) hold() bool {
	for n := s.holders.Load(); n > 0; n = s.holders.Load() {
		if s.holders.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (s *session) release() {
	if s.holders.Add(-1) == 0 {
		s.renewSoon()
	}
}

// retire leaves new work to another session. This one is closed once its holders are done.
func (s *session) retire() {
	if s.client.current.CompareAndSwap(s, nil) {
		s.release()
	}
}

func (s *session) renewSoon() { wait.Signal(s.renew) }

func (s *session) keepAlive() {
	c := s.client
	for pause := s.policy.Load().LeaseSoft / 3; ; {
		select {
		case <-c.open.Done():
			if c.current.Load() != s { // Close ends only the current one
				s.close()
			}
			return
		case <-s.renew:
		case <-time.After(pause):
		}
		request := &wire.SessionRequest{Session: s.id}
		if s.holders.Load() == 0 {
			_, _ = Query(c.open, c, wire.CloseSession, request) // one that stays open lapses by itself
			return
		}
		reply, err := Query(c.open, c, wire.RenewSession, request)
		if kind := s.observe(err); kind == wire.SessionExpired {
			return
		} else if err != nil {
			pause = min(pause, time.Second)
			continue
		}
		s.policy.Store(&reply.Policy)
		s.level.Store(uint32(reply.Level.OrFirst()))
		c.nameNodes.learn(reply.Roster)
		pause = reply.Policy.LeaseSoft / 3
	}
}

// close tries once to end the session. One that stays open lapses by itself.
func (s *session) close() {
	c := s.client
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if conn, err := c.pool.Conn(ctx, nameNodeAt(*c.nameNodes.likely.Load())); err == nil {
		_, _ = rpc.Invoke(ctx, conn, wire.CloseSession, &wire.SessionRequest{Session: s.id})
	}
}

// callTracker numbers a session's changes, and knows which will never be sent again.
type callTracker struct {
	mu          sync.Mutex
	last, acked uint64
	settled     map[uint64]bool // those above acked
}

func (t *callTracker) begin(session wire.SessionID) wire.CallID {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last++
	return wire.CallID{Session: session, Seq: t.last, Acked: t.acked}
}

func (t *callTracker) settle(seq uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if seq != t.acked+1 {
		if t.settled == nil {
			t.settled = map[uint64]bool{}
		}
		t.settled[seq] = true
		return
	}
	for t.acked++; t.settled[t.acked+1]; t.acked++ {
		delete(t.settled, t.acked+1)
	}
}
