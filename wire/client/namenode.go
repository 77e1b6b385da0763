package client

import (
	"context"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// Query makes a call that changes nothing on a NameNode, and waits out a restart or failover.
func Query[Request, Reply any](ctx context.Context, c *Client, op wire.Op[Request, Reply], request *Request) (reply Reply, err error) {
	err = throughLinks(ctx, c, op, request, func() error {
		return c.read(ctx, op.Standbys, func(ctx context.Context, conn *rpc.Conn) (err error) {
			reply, err = rpc.Invoke(ctx, conn, op, request)
			return err
		})
	})
	return reply, err
}

// changeRequest is a pointer to a request that embeds a wire.CallID.
type changeRequest[Request any] interface {
	*Request
	wire.Change
}

// Change is Query for a call that changes something. It fills in the request's CallID, so that the
// change is made at most once. An error of kind NoAnswer means that it may have been made.
func Change[Request, Reply any, P changeRequest[Request]](ctx context.Context, c *Client, op wire.Op[Request, Reply], request P) (reply Reply, err error) {
	err = c.inSession(ctx, func(s *session) (err error) {
		reply, err = change(ctx, s, op, request, visible)
		return err
	})
	return reply, err
}

// effect says whether a user needs to know that a change is in doubt.
type effect bool

const (
	visible   effect = true
	invisible effect = false
)

// change makes a change in one session. SessionExpired means that it had no visible effect.
func change[Request, Reply any, P changeRequest[Request]](ctx context.Context, s *session, op wire.Op[Request, Reply], request P, effect effect) (reply Reply, err error) {
	err = throughLinks(ctx, s.client, op, request, func() (err error) {
		reply, err = sendChange(ctx, s, op, request, effect)
		return err
	})
	return reply, err
}

// sendChange is change with the request's paths as they are.
func sendChange[Request, Reply any, P changeRequest[Request]](ctx context.Context, s *session, op wire.Op[Request, Reply], request P, effect effect) (reply Reply, err error) {
	c := s.client
	wire.OmitOptional(request, wire.Level(s.level.Load()))
	var lapsed time.Time // when a vanished writer's lease must have run out
	for pause := firstPause; ; pause = min(2*pause, time.Second) {
		*request.Call() = s.calls.begin(s.id)
		unanswered, err := c.callNameNode(ctx, func(ctx context.Context, conn *rpc.Conn) (err error) {
			reply, err = rpc.Invoke(ctx, conn, op, request)
			return err
		})
		s.calls.settle(request.Call().Seq)
		switch kind := s.observe(err); {
		case err != nil && unanswered && effect == visible:
			return reply, inDoubt(err)
		case kind != wire.LeaseLapsing:
			return reply, err
		case lapsed.IsZero():
			lapsed = time.Now().Add(s.policy.Load().LeaseSoft + c.config.Timeout)
			if c.config.Notice != nil {
				c.config.Notice(err)
			}
		case time.Now().After(lapsed):
			return reply, restate(wire.Busy, err, "")
		}
		wait.Sleep(ctx, pause)
	}
}

// callNameNode repeats call until a NameNode answers it. With an error, it says whether some
// attempt may have been executed without that error being its result.
func (c *Client) callNameNode(ctx context.Context, call func(context.Context, *rpc.Conn) error) (unanswered bool, err error) {
	const what = "no NameNode served the call"
	retry := c.newRetrier()
	var refusals refusals
	for tries := 1; ; tries++ {
		tried := c.nameNodes.likely.Load()
		result, err := c.tryNameNode(ctx, &retry, tried, call)
		switch result {
		case answered:
			return false, err
		case refused:
			return unanswered, err
		}
		if wire.KindOf(err) == wire.Capped && ctx.Err() == nil { // the NameNode has done the waiting
			retry.extend()
			continue
		}
		refusals.note(*tried, result, err)
		if refusal := refusals.verdict(c.nameNodes.all()); refusal != nil {
			return unanswered, refusal
		}
		kind := wire.KindOf(err)
		unanswered = unanswered || kind == wire.NoAnswer
		if kind == wire.NotActive {
			c.followHint(ctx, tried)
		}
		if ctx.Err() == nil && kind != wire.SafeMode {
			c.nameNodes.skip(tried)
		}
		// An attempt that the deadline cut short says less than the one before it.
		if len(retry.failures) == 0 || !retry.expired() {
			retry.note(wire.Node{Address: *tried}, err)
		}
		if tries%len(c.nameNodes.all()) == 0 || kind == wire.SafeMode {
			err = retry.wait(ctx, what)
		} else {
			err = retry.check(ctx, what)
		}
		if err == nil {
			continue
		}
		if last := retry.failures[len(retry.failures)-1].err; wire.KindOf(last) == wire.SafeMode && ctx.Err() == nil {
			err = last
		}
		return unanswered, err
	}
}

// outcome is what came of one attempt at a NameNode call.
type outcome int

const (
	answered outcome = iota // the call's own result, which is the same however often it is sent
	refused                 // final, but says nothing of earlier attempts
	tryAgain                // the NameNode let us in, and did not serve the call
	unreachable
	turnedAway // one of us would not deal with the other
)

func (c *Client) tryNameNode(ctx context.Context, retry *retrier, address *string, call func(context.Context, *rpc.Conn) error) (outcome, error) {
	if c.open.Err() != nil {
		return refused, errClosed
	}
	attempt, cancel := retry.attempt(ctx)
	defer cancel()
	if len(c.nameNodes.all()) > 1 {
		defer time.AfterFunc(failoverCheckAfter, func() { c.watchForFailover(attempt, address, cancel) }).Stop()
	}
	endpoint := nameNodeAt(*address)
	conn, err := c.pool.Conn(attempt, endpoint)
	if err == nil {
		c.noteConnection(*address, conn)
		err = call(attempt, conn)
	}
	switch kind := wire.KindOf(err); kind {
	case wire.NotActive, wire.SafeMode, wire.Overloaded, wire.Capped:
		return tryAgain, err
	case wire.NoAnswer, wire.Unavailable:
		if attempt.Err() != nil {
			retry.allowMoreTime()
		} else if conn != nil && kind == wire.Unavailable {
			// If the connection still stands, the call was sent and this is the NameNode's word.
			if same, _ := c.pool.Conn(attempt, endpoint); same == conn {
				return refused, err
			}
		}
		if conn == nil {
			return unreachable, err
		}
		return tryAgain, err
	case wire.Unauthenticated, wire.Incompatible:
		if conn == nil || kind == wire.Incompatible && c.isStandby(ctx, *address) {
			return turnedAway, err
		}
		return refused, err
	case wire.SessionExpired, wire.Failed:
		return refused, err
	}
	return answered, err
}

// isStandby tells whether a NameNode that lacks a call may just be the last one to be upgraded.
func (c *Client) isStandby(ctx context.Context, address string) bool {
	status, err := c.askNameNode(ctx, address)
	return err == nil && status.State != wire.MemberActive
}

// noteConnection has the session renewed after a reconnect: to the NameNode, a closed connection
// is a sign that the writer has vanished.
func (c *Client) noteConnection(address string, conn *rpc.Conn) {
	if c.lastConn.Load() == conn {
		return
	}
	c.lastConn.Store(conn)
	c.nameNodes.names.Store(address, conn.Peer())
	if s := c.current.Load(); s != nil {
		s.renewSoon()
	}
}
