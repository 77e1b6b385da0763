package journal

import (
	"context"
	"encoding/binary"

	"go.etcd.io/raft/v3"

	"dfsctl/wire"
)

// Barrier returns nil once the state machine is known to hold every change that was answered or
// read before the call. It fails with wire.NotActive if this member does not lead in term.
//
// A change is answered only after it is applied, but a follower may have applied more than this member, and shown it to a reader.
func (j *Journal[R]) Barrier(ctx context.Context, term wire.Term) error {
	shared := wire.TxID(j.shared.Load())
	if err := j.confirmLead(ctx, term); err != nil {
		return err
	}
	return j.AwaitApplied(ctx, shared)
}

// confirmLead learns that nobody else had taken the lead before the call. A lone voter knows that already.
func (j *Journal[R]) confirmLead(ctx context.Context, term wire.Term) error {
	if j.Alone() {
		if !j.leads(term) {
			return errNotActive
		}
		return nil
	}
	var round *readRound
	err := j.withRaft(func() {
		if j.leads(term) {
			round = j.reads.join()
			j.reads.ask(j.raft)
		}
	})
	if err != nil || round == nil {
		return errNotActive
	}
	select {
	case <-round.done:
		return round.err
	case <-ctx.Done():
		return wire.NotActive.Errorf("no majority confirmed in time that this NameNode is the active one")
	}
}

// readRounds lets all the readers who arrive during one round of heartbeats share the next.
type readRounds struct {
	inFlight, next *readRound
	serial         uint64 // of asked
}

type readRound struct {
	done chan struct{}
	err  error
}

func (r *readRounds) join() *readRound {
	if r.next == nil {
		r.next = &readRound{done: make(chan struct{})}
	}
	return r.next
}

func (r *readRounds) ask(node *raft.RawNode) {
	if r.inFlight == nil && r.next != nil {
		r.inFlight, r.next = r.next, nil
		r.serial++
		node.ReadIndex(binary.BigEndian.AppendUint64(nil, r.serial))
	}
}

func (r *readRounds) confirm(answers []raft.ReadState) {
	for _, answer := range answers {
		if r.inFlight != nil && binary.BigEndian.Uint64(answer.RequestCtx) == r.serial {
			close(r.inFlight.done)
			r.inFlight = nil
		}
	}
}

// release ends all rounds with err.
func (r *readRounds) release(err error) {
	for _, round := range []*readRound{r.inFlight, r.next} {
		if round != nil {
			round.err = err
			close(round.done)
		}
	}
	r.inFlight, r.next = nil, nil
}
