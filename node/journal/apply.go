package journal

import (
	"context"
	"fmt"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
)

// applyJob is Raft's request to apply committed entries, with the proposals that wait for them.
type applyJob[R any] struct {
	request *pb.Message
	waiting []*proposal[R]
}

// takeCommitted removes from pending the proposals that became entries. Their indexes identify
// them, because pending is emptied with the loss of the lead, before any entry can be replaced.
func (j *Journal[R]) takeCommitted(entries []*pb.Entry) []*proposal[R] {
	last, count := entries[len(entries)-1].GetIndex(), 0
	for count < len(j.pending) && j.pending[count].index <= last {
		count++
	}
	taken := slices.Clone(j.pending[:count])
	j.pending = slices.Delete(j.pending, 0, count)
	return taken
}

func (j *Journal[R]) runApplier(ctx context.Context) error {
	var entries []Entry
	var results []R
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-j.applies.filled:
		}
		for _, job := range j.applies.takeAll() {
			for _, entry := range job.request.Entries {
				if entry.GetType() != pb.EntryNormal {
					return wire.Incompatible.Errorf("transaction %d changes the group's members, which this dfsctl cannot do; run a newer dfsctl", entry.GetIndex())
				}
				entries = append(entries, Entry{TxID: wire.TxID(entry.GetIndex()), Term: wire.Term(entry.GetTerm()), Data: entry.Data})
			}
			results = append(results, make([]R, len(entries))...)
			if err := j.apply(job, entries, results); err != nil {
				return err
			}
			clear(entries)
			clear(results)
			entries, results = entries[:0], results[:0]
		}
	}
}

func (j *Journal[R]) apply(job applyJob[R], entries []Entry, results []R) error {
	first, last := entries[0], entries[len(entries)-1]
	j.machineMu.Lock()
	err := j.machine.Apply(entries, results)
	if err == nil {
		j.applied.Store(uint64(last.TxID))
	} else {
		j.machine = nil // half changed, so never to be frozen
	}
	j.machineMu.Unlock()
	if err != nil {
		return fmt.Errorf("applying transactions %d to %d: %w", first.TxID, last.TxID, err)
	}
	for _, p := range job.waiting {
		p.answer <- outcome[R]{value: results[p.index-uint64(first.TxID)]}
	}
	return j.withRaft(func() {
		j.appliedTerm = uint64(last.Term)
		j.deliver(job.request.Responses)
		j.leadIfAlone()
	})
}
