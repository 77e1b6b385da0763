package namenode

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	// crowd is how many calls one user may have in flight before its lookups take turns.
	crowd = 128
	// slowLookup is how long a page of a listing takes at the least, and a stat does not.
	slowLookup = 50 * time.Microsecond
)

// turns bounds how much work of one kind each user does at once, and ordinary users together twice
// that. The rest waits without using a processor, which leaves room for heartbeats and Raft.
type turns struct {
	once   sync.Once
	shared slots
	byUser sync.Map // of slots
}

type slots chan struct{}

func slotsEach() int { return max(2, runtime.GOMAXPROCS(0)/2) }

// handshakePace keeps a first order to each of thousands of DataNodes from taking every processor.
func handshakePace() *rate.Limiter {
	const eachSecond, atOnce = 150, 8
	return rate.NewLimiter(rate.Limit(eachSecond*runtime.GOMAXPROCS(0)), atOnce*runtime.GOMAXPROCS(0))
}

func (s slots) with(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
	default:
		select {
		case s <- struct{}{}:
		case <-ctx.Done():
			return wire.Overloaded.Errorf("the call waited too long behind others of its kind; make fewer at once")
		}
	}
	defer func() { <-s }()
	return work()
}

// take does work in the user's turn. Nodes and administrators do not wait for other users.
func (t *turns) take(ctx context.Context, user *wire.Identity, work func() error) error {
	own, known := t.byUser.Load(user.Name)
	if !known {
		own, _ = t.byUser.LoadOrStore(user.Name, make(slots, slotsEach()))
	}
	if (wire.Admins | wire.DataNodes | wire.Members).Admits(*user) {
		return own.(slots).with(ctx, work)
	}
	t.once.Do(func() { t.shared = make(slots, 2*slotsEach()) })
	return own.(slots).with(ctx, func() error { return t.shared.with(ctx, work) })
}

// walk does work that takes as long as a tree is large.
func (q *request) walk(work func() error) error { return q.walks.take(q.ctx, q.user(), work) }

// handleWalk is handleRead for a call that is all such work.
func handleWalk[Request, Reply any](n *nameNode, server *rpc.Server, op wire.Op[Request, Reply], serve func(*request, *Request) (Reply, error)) {
	handleRead(n, server, op, func(q *request, r *Request) (reply Reply, err error) {
		err = q.walk(func() (err error) {
			reply, err = serve(q, r)
			return err
		})
		return reply, err
	})
}

// lookUpInTurn keeps thousands of listings from standing before a heartbeat in the scheduler's queue.
func lookUpInTurn[Request, Reply any](q *request, r *Request, serve func(*request, *Request) (Reply, error)) (reply Reply, err error) {
	err = q.lookups.take(q.ctx, q.user(), func() (err error) {
		began := time.Now()
		q.mu.RLock()
		reply, err = serve(q, r)
		q.mu.RUnlock()
		if time.Since(began) > slowLookup {
			runtime.Gosched() // the others run while the turn is still taken, and so leave that queue to wait for it
		}
		return err
	})
	return reply, err
}
