package namenode

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"dfsctl/wire"
)

const (
	// busyUserCalls is how many calls one user may have in flight before its lookups need admission.
	busyUserCalls = 128
	// slowLookup is how long a page of a listing takes at the least, and a stat does not.
	slowLookup = 50 * time.Microsecond
)

// admission bounds how much work of one kind each user does at once, and ordinary users together twice
// that. The rest waits without using a processor, which leaves room for heartbeats and Raft.
type admission struct {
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
			return wire.Overloaded.Errorf("the NameNode is busy with other calls of this kind; try again, with fewer at once")
		}
	}
	defer func() { <-s }()
	return work()
}

// admit does work once the user has a free slot. Nodes and administrators do not wait for other users.
func (a *admission) admit(ctx context.Context, user *wire.Identity, work func() error) error {
	own, known := a.byUser.Load(user.Name)
	if !known {
		own, _ = a.byUser.LoadOrStore(user.Name, make(slots, slotsEach()))
	}
	if (wire.Admins | wire.DataNodes | wire.Members).Admits(*user) {
		return own.(slots).with(ctx, work)
	}
	a.once.Do(func() { a.shared = make(slots, 2*slotsEach()) })
	return own.(slots).with(ctx, func() error { return a.shared.with(ctx, work) })
}

// admitLookup keeps thousands of listings from standing before a heartbeat in the scheduler's queue.
func admitLookup[Request, Reply any](a *admission, q request, r *Request, lookUp func(request, *Request) (Reply, error)) (reply Reply, err error) {
	err = a.admit(q.ctx, q.user(), func() (err error) {
		began := time.Now()
		reply, err = lookUp(q, r)
		if time.Since(began) > slowLookup {
			runtime.Gosched() // the others run while the slot is still taken, and so leave that queue to wait for it
		}
		return err
	})
	return reply, err
}
