package namenode

import (
	"context"
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	// sharedAtOnce keeps a call small even if every event is as long as one can be.
	sharedAtOnce = 64
	shareTimeout = 10 * time.Second
	sharePause   = time.Second / 2
)

// eventSharer gives every other NameNode the events as they arrive, so that whichever is active next has them.
// They bypass the journal, which may be at level 1, and whose failure is itself an event.
type eventSharer struct {
	name    wire.NodeName
	journal *editLog
	pool    *rpc.Pool
	events  *eventLog
}

func (s *eventSharer) serve(rt *router) {
	rpc.Handle(rt.server, wire.ShareEvents, func(_ context.Context, _ *rpc.Call, r *wire.ShareEventsRequest) (wire.Empty, error) {
		if r.Cluster != s.journal.Cluster() {
			return wire.Empty{}, wire.Incompatible.Errorf("the events are those of another cluster")
		}
		s.events.merge(r.Events)
		return wire.Empty{}, nil
	})
}

// run keeps one feed going to each other NameNode of the roster.
func (s *eventSharer) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	feeds := map[wire.Endpoint]context.CancelFunc{}
	every(ctx, 2*tickInterval, func() {
		var others []wire.Endpoint
		for _, member := range s.journal.Roster().Members {
			if member.Role == wire.RoleNameNode && member.Name != s.name {
				others = append(others, member.Endpoint())
			}
		}
		for endpoint, stop := range feeds {
			if !slices.Contains(others, endpoint) {
				stop()
				delete(feeds, endpoint)
			}
		}
		for _, endpoint := range others {
			if feeds[endpoint] == nil {
				ctx, stop := context.WithCancel(ctx)
				feeds[endpoint] = stop
				running.Go(func() {
					for again := true; again; again = wait.Sleep(ctx, sharePause) {
						s.feed(ctx, endpoint)
					}
				})
			}
		}
	})
}

// feed lasts as long as one connection. It starts from the oldest event, because the other end may have lost its own.
func (s *eventSharer) feed(ctx context.Context, endpoint wire.Endpoint) {
	dialing, cancel := context.WithTimeout(ctx, shareTimeout)
	conn, err := s.pool.Conn(dialing, endpoint)
	if cancel(); err != nil || conn.PeerBuild().Level < wire.ShareEvents.Level {
		return
	}
	for sent := 0; ; {
		events, arrived, grown := s.events.since(sent)
		for some := range slices.Chunk(events, sharedAtOnce) {
			if s.send(ctx, conn, some) != nil {
				return
			}
		}
		select {
		case <-grown:
			sent = arrived
		case <-conn.Broken():
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *eventSharer) send(ctx context.Context, conn *rpc.Conn, events []wire.Event) error {
	ctx, cancel := context.WithTimeout(ctx, shareTimeout)
	defer cancel()
	_, err := rpc.Invoke(ctx, conn, wire.ShareEvents, &wire.ShareEventsRequest{Cluster: s.journal.Cluster(), Events: events})
	return err
}
