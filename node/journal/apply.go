package journal

import (
	"context"
	"fmt"
	"io"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
)

// applyJob is Raft's request to apply committed entries, with the proposals that wait for them.
// Without a request, it is an image to load.
type applyJob[R any] struct {
	request *pb.Message
	waiting []*proposal[R]
	image   wire.TxID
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
			if job.request == nil {
				if err := j.reload(job.image); err != nil {
					return err
				}
				continue
			}
			for _, entry := range job.request.Entries {
				entries = append(entries, entryOf(entry))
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

// changeMachine runs change, after whose failure the machine is half changed and never to be frozen.
func (j *Journal[R]) changeMachine(change func() error) error {
	j.machineMu.Lock()
	defer j.machineMu.Unlock()
	err := change()
	if err != nil {
		j.machine = nil
	}
	return err
}

func (j *Journal[R]) apply(job applyJob[R], entries []Entry, results []R) error {
	first, last := entries[0], entries[len(entries)-1]
	err := j.changeMachine(func() error {
		start := 0
		for i, entry := range job.request.Entries {
			isNote := entry.GetType() != pb.EntryNormal
			if !isNote && i+1 < len(entries) {
				continue
			}
			err := j.machine.Apply(entries[start:i+1], results[start:i+1])
			if err == nil && isNote {
				err = j.applyNote(entry)
			}
			if err != nil {
				return err
			}
			start = i + 1
		}
		j.setApplied(last.TxID)
		return nil
	})
	if err != nil {
		return fmt.Errorf("applying transactions %d to %d: %w", first.TxID, last.TxID, err)
	}
	for _, p := range job.waiting {
		p.answer <- outcome[R]{value: results[p.index-uint64(first.TxID)]}
	}
	return j.withRaft(func() {
		j.appliedTerm = uint64(last.Term)
		j.configure()
		j.deliver(job.request.Responses)
		j.leadIfAlone()
	})
}

func (j *Journal[R]) reload(txid wire.TxID) error {
	image, err := j.dir.openImage(imageName(txid), txid)
	if err != nil {
		return err
	}
	defer image.file.Close()
	return j.changeMachine(func() error { return j.restore(image) })
}

func (j *Journal[R]) restore(image soundImage) error {
	txid := image.header.TxID
	if err := image.read(func(r io.Reader) error { return j.machine.Restore(txid, r) }); err != nil {
		return fmt.Errorf("loading %s: %w", j.dir.path(imageName(txid)), err)
	}
	j.members.Store(image.header.Members)
	j.setApplied(txid)
	return nil
}
