package load

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	// longestHold is how long a call waits before it is sent back, so that its caller never takes the node for frozen.
	longestHold = 300 * time.Millisecond
	// burst is how much of an unused cap may be made up for.
	burst = 100 * time.Millisecond
	// drawsEachSecond is how often, at most, the DataNodes together are given a part of one user's bandwidth.
	drawsEachSecond = 50
)

// Caps holds users to their caps. Those who have none pay one atomic load, or one look in a map. The zero value is ready.
type Caps struct {
	// Draw, on a DataNode, asks the NameNode for a part of a user's bandwidth. While that fails, the node applies the whole cap by itself.
	Draw func(wire.DrawBandwidthRequest) (wire.DrawBandwidthReply, error)

	changing sync.Mutex
	byUser   atomic.Pointer[map[string]*capped]
	waited   atomic.Int64
}

// capped is the state of one cap, until that is changed.
type capped struct {
	wire.Cap
	changed chan struct{}
	// The queues are channels of one place, whose waiters are served in order.
	callQueue, byteQueue chan struct{}
	calls, bytes         pace
	// credit is what has been drawn and not used. It belongs to the head of byteQueue.
	credit int64
}

// pace lets work through whenever all earlier work is paid for, so that no piece is too large for it.
type pace struct {
	mu       sync.Mutex
	paidUpAt time.Time
}

// take returns 0 if the amount may pass now, and else how long to wait before asking again.
func (p *pace) take(amount, perSecond int64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	owed := p.paidUpAt.Sub(now)
	if owed > 0 {
		return owed
	}
	p.paidUpAt = now.Add(max(owed, -burst) + time.Duration(float64(amount)/float64(perSecond)*float64(time.Second)))
	return 0
}

// Set replaces the caps. Work that waits for one that has changed goes on at once.
func (c *Caps) Set(caps wire.Caps) {
	c.changing.Lock()
	defer c.changing.Unlock()
	before, after := c.all(), make(map[string]*capped, len(caps))
	for _, bounds := range caps {
		state := before[bounds.User]
		if state == nil || state.Cap != bounds {
			state = &capped{Cap: bounds, changed: make(chan struct{}), callQueue: make(chan struct{}, 1), byteQueue: make(chan struct{}, 1)}
		}
		after[bounds.User] = state
	}
	c.byUser.Store(&after)
	for user, state := range before {
		if after[user] != state {
			close(state.changed)
		}
	}
}

func (c *Caps) all() map[string]*capped {
	if byUser := c.byUser.Load(); byUser != nil {
		return *byUser
	}
	return nil
}

// Count returns how many users have a cap.
func (c *Caps) Count() int { return len(c.all()) }

// Waited is how long all work together has waited for caps.
func (c *Caps) Waited() time.Duration { return time.Duration(c.waited.Load()) }

// BoundsCalls reports whether the user's calls are capped.
func (c *Caps) BoundsCalls(user string) bool {
	state := c.all()[user]
	return state != nil && state.Calls > 0
}

// BoundsBytes reports whether the user's bandwidth is capped.
func (c *Caps) BoundsBytes(user string) bool {
	state := c.all()[user]
	return state != nil && state.Bandwidth > 0
}

// AdmitCall waits for the caller's turn. If that does not come soon, it returns an error that has the call repeated.
func (c *Caps) AdmitCall(ctx context.Context, call *rpc.Call) error {
	state := c.all()[call.Identity.Name]
	if state == nil || state.Calls == 0 {
		return nil
	}
	if c.await(ctx, state, state.callQueue, holdFor(ctx), func() time.Duration { return state.calls.take(1, state.Calls) }) {
		return nil
	}
	return sendBack(call, state.User)
}

// AdmitBytes is AdmitCall for a call that moves so many bytes for user.
func (c *Caps) AdmitBytes(ctx context.Context, call *rpc.Call, user string, bytes int64) error {
	if !c.BoundsBytes(user) || c.AwaitBytes(ctx, user, bytes, holdFor(ctx)) {
		return nil
	}
	return sendBack(call, user)
}

// AwaitBytes reports whether the user's turn to move so many bytes has come within patience.
func (c *Caps) AwaitBytes(ctx context.Context, user string, bytes int64, patience time.Duration) bool {
	state := c.all()[user]
	if state == nil || state.Bandwidth == 0 || bytes == 0 {
		return true
	}
	return c.await(ctx, state, state.byteQueue, patience, func() time.Duration {
		if state.credit < bytes {
			request := wire.DrawBandwidthRequest{User: user, Bytes: max(bytes-state.credit, state.Bandwidth/drawsEachSecond)}
			reply, err := c.Draw(request)
			if err != nil {
				reply = c.Grant(request)
			}
			if reply.Wait > 0 {
				return reply.Wait
			}
			state.credit += request.Bytes
		}
		state.credit -= bytes
		return 0
	})
}

// Grant answers a draw.
func (c *Caps) Grant(r wire.DrawBandwidthRequest) (reply wire.DrawBandwidthReply) {
	if state := c.all()[r.User]; state != nil && state.Bandwidth > 0 && r.Bytes > 0 {
		reply.Wait = state.bytes.take(min(r.Bytes, max(state.Bandwidth, wire.MaxPacketBytes)), state.Bandwidth)
	}
	return reply
}

// await joins queue, and at its head calls take until that asks for no more waiting.
func (c *Caps) await(ctx context.Context, state *capped, queue chan struct{}, patience time.Duration, take func() time.Duration) bool {
	began := time.Now()
	defer func() { c.waited.Add(int64(time.Since(began))) }()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
	case <-state.changed:
		return true
	case <-ctx.Done():
		return false
	}
	for pause := take(); pause > 0; pause = take() {
		select {
		case <-time.After(pause):
		case <-state.changed:
			return true
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func holdFor(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(longestHold, time.Until(deadline)/2)
	}
	return longestHold
}

func sendBack(call *rpc.Call, user string) error {
	kind := wire.Capped
	if call.Build.Level < wire.Level2 { // release 0.1 repeats no call for a kind that it does not know
		kind = wire.Overloaded
	}
	return kind.Errorf("an administrator has capped %s, and the call must wait its turn; see `dfsctl top caps`", user)
}
