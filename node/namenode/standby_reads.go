package namenode

import (
	"context"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// catchUpPatience is how long a standby keeps readers waiting before it sends them to the active.
const catchUpPatience = 250 * time.Millisecond

var errAskActive = wire.NotActive.Errorf("this standby leaves the call to the active NameNode")

// standbyReads lets a standby serve reads that see every earlier change.
type standbyReads struct {
	journal *editLog
	// pool is its own, because a call that times out ends its connection.
	pool     *rpc.Pool
	replicas *replicaManager

	wanted chan struct{}
	mu     sync.Mutex
	// next is shared by all the readers who arrive while the active is being asked.
	next *catchUp
}

type catchUp struct {
	reads int64
	done  chan struct{}
	err   error
}

func (s *standbyReads) serve(rt *router) {
	handle(rt, wire.ReadIndex, func(q request, r *wire.ReadIndexRequest) (reply wire.ReadIndexReply, err error) {
		if !q.active.history.confirmed.Load() || rt.namespace.rolledBack.Load() || q.active.editor.safeMode.journalFailure.Load() != nil {
			return reply, errAskActive
		}
		rt.leadership.calls.Add(max(r.Reads-1, 0)) // this call was counted
		reply.TxID, err = s.journal.ReadIndex(q.ctx, wire.NodeName(q.user().Name), r)
		return reply, err
	})
}

// catchUp returns nil once the state has every change that any client has been told of, or has read.
func (s *standbyReads) catchUp(ctx context.Context) error {
	if _, _, following := s.journal.Following(); !following {
		return errAskActive
	}
	s.mu.Lock()
	if s.next == nil {
		s.next = &catchUp{done: make(chan struct{})}
		wait.Signal(s.wanted)
	}
	round := s.next
	round.reads++
	s.mu.Unlock()
	select {
	case <-round.done:
		return round.err
	case <-ctx.Done():
		return errAskActive
	}
}

func (s *standbyReads) run(ctx context.Context) {
	defer s.pool.Close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wanted:
		}
		s.mu.Lock()
		round := s.next
		s.next = nil
		s.mu.Unlock()
		if s.askActive(ctx, round.reads) != nil {
			round.err = errAskActive
		}
		close(round.done)
	}
}

func (s *standbyReads) askActive(ctx context.Context, reads int64) error {
	leader, request, following := s.journal.Following()
	if !following || leader.Role != wire.RoleNameNode || s.starting() {
		return errAskActive
	}
	request.Reads = reads
	ctx, cancel := context.WithTimeout(ctx, catchUpPatience)
	defer cancel()
	conn, err := s.pool.Conn(ctx, leader)
	if err != nil {
		return err
	}
	reply, err := rpc.Invoke(ctx, conn, wire.ReadIndex, &request)
	if err != nil {
		return err
	}
	return s.journal.AwaitApplied(ctx, reply.TxID)
}

func (s *standbyReads) starting() (starting bool) {
	_, starting = s.replicas.startup()
	return starting
}

// admitOnStandby returns nil if a standby may now answer the call as the active would.
// The active is left to pace capped users, and to word every refusal of a caller.
func (rt *router) admitOnStandby(ctx context.Context, call *rpc.Call) error {
	if call.Build.Level < wire.Level2 || rt.namespace.level() < wire.Level2 || rt.usage.caps.BoundsCalls(call.Identity.Name) {
		return errAskActive
	}
	if err := rt.standby.catchUp(ctx); err != nil {
		return err
	}
	// The caller was let in before the standby had caught up with the revocations.
	if rt.namespace.rolledBack.Load() || rt.namespace.revocations().EndsHolder(call.Identity) {
		return errAskActive
	}
	if call.Via != nil {
		_, err := rt.server.Vouch(ctx, call.Via)
		return err
	}
	return nil
}
