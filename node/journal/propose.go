package journal

import (
	"context"
	"runtime"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
)

const (
	// MaxEntryBytes is the most data that one entry holds, so that it fits in a frame.
	MaxEntryBytes       = 6 << 20
	maxWaitingProposals = 4096
	// quietPeriod is how long after the last write the log confirms its tail.
	quietPeriod = 250 * time.Millisecond
)

var (
	errUndecided = wire.NoAnswer.Errorf("the journal stopped or lost the lead; the change may or may not have been made")
	errBehind    = wire.Unavailable.Errorf("the journal is too far behind to take the change; try again")
)

type outcome[T any] struct {
	value T
	err   error
}

type proposal[R any] struct {
	entry  pb.Entry
	term   wire.Term
	index  uint64
	answer chan outcome[R]
}

func answerAll[R any](proposals []*proposal[R], err error) {
	for _, p := range proposals {
		p.answer <- outcome[R]{err: err}
	}
}

// Propose logs data, which must not change afterwards, and returns its result once it is durable
// and applied. After wire.NoAnswer the entry may still be applied. After any other error it never
// is; wire.NotActive means that this member does not lead in term.
func (j *Journal[R]) Propose(ctx context.Context, term wire.Term, data []byte) (R, error) {
	var none R
	if len(data) == 0 || len(data) > MaxEntryBytes {
		return none, wire.Invalid.Errorf("a journal entry holds from 1 to %d bytes, not %d", MaxEntryBytes, len(data))
	}
	return j.propose(ctx, &proposal[R]{entry: pb.Entry{Data: data}, term: term})
}

func (j *Journal[R]) propose(ctx context.Context, p *proposal[R]) (none R, err error) {
	if !j.leads(p.term) {
		return none, errNotActive
	}
	p.answer = make(chan outcome[R], 1)
	select {
	case j.proposals <- p:
	case <-j.stopped:
		return none, errStopped
	case <-ctx.Done():
		return none, wire.Unavailable.Errorf("the change was not logged: %v", context.Cause(ctx))
	}
	select {
	case answer := <-p.answer:
		return answer.value, answer.err
	case <-j.stopped:
		return none, errUndecided
	case <-ctx.Done():
		return none, wire.NoAnswer.Errorf("the change may or may not have been made: %v", context.Cause(ctx))
	}
}

// runAppender is the group commit: the proposals that arrive during one sync share the next.
func (j *Journal[R]) runAppender(ctx context.Context) error {
	quiet := time.NewTimer(quietPeriod)
	defer quiet.Stop()
	for {
		var batch []*proposal[R]
		select {
		case <-ctx.Done():
			return nil
		case <-quiet.C:
			if err := j.edits.confirmTail(); err != nil {
				return err
			}
			continue
		case p := <-j.proposals:
			batch = append(batch, p)
			runtime.Gosched() // callers that are about to propose join this batch
		case <-j.appends.filled:
		}
		if err := j.submit(j.fillBatch(batch)); err != nil {
			return err
		}
		if err := j.store(j.appends.takeAll()); err != nil {
			return err
		}
		quiet.Reset(quietPeriod)
	}
}

func (j *Journal[R]) fillBatch(batch []*proposal[R]) []*proposal[R] {
	for size := 0; size < maxBatchBytes && len(j.proposals) > 0; {
		p := <-j.proposals
		batch, size = append(batch, p), size+len(p.entry.Data)
	}
	return batch
}

// submit gives a batch to Raft as one message.
func (j *Journal[R]) submit(batch []*proposal[R]) error {
	if len(batch) == 0 {
		return nil
	}
	return j.withRaft(func() {
		handingOver := j.raft.BasicStatus().LeadTransferee != 0
		accepted, entries := batch[:0], make([]*pb.Entry, 0, len(batch))
		for _, p := range batch {
			if handingOver || !j.leads(p.term) {
				p.answer <- outcome[R]{err: errNotActive}
				continue
			}
			accepted, entries = append(accepted, p), append(entries, &p.entry)
			p.index = j.lastIndex + uint64(len(entries))
		}
		if len(entries) == 0 {
			return
		}
		if j.raft.Step(&pb.Message{Type: pb.MsgProp.Enum(), From: new(uint64(j.self.ID)), Entries: entries}) != nil {
			answerAll(accepted, errBehind)
			return
		}
		j.pending = append(j.pending, accepted...)
	})
}

// store carries out Raft's requests to append with one write, and then sends what waited for them.
func (j *Journal[R]) store(requests []*pb.Message) error {
	if len(requests) == 0 {
		return nil
	}
	var state hardState
	var entries []*pb.Entry
	var responses []*pb.Message
	for _, request := range requests {
		if request.Term != nil {
			state = hardState{term: request.GetTerm(), vote: request.GetVote(), commit: request.GetCommit()}
		}
		if request.Snapshot != nil {
			if err := j.install(state); err != nil {
				return err
			}
			entries = nil
		}
		entries = splice(entries, request.Entries)
		responses = append(responses, request.Responses...)
	}
	if err := j.edits.append(state, entries); err != nil {
		return err
	}
	return j.withRaft(func() { j.deliver(responses) })
}
