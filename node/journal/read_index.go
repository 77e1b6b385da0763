package journal

import (
	"context"

	"dfsctl/wire"
)

// A follower may answer a read once it has applied all that the leader had committed when the read arrived.

// Following returns the request with which this member would ask its leader for a read index. It returns
// false unless it has caught up with that leader, and the leader's history is confirmed.
func (j *Journal[R]) Following() (leader wire.Endpoint, request wire.ReadIndexRequest, ok bool) {
	role := j.role.Load()
	p := j.peer(role.lead)
	if p == nil || wire.Term(j.confirmedTerm.Load()) != role.term || j.diverged.Load() || j.stopping.Load() {
		return leader, request, false
	}
	return p.Endpoint(), wire.ReadIndexRequest{Greeting: j.greeting(p.ID), Term: role.term}, true
}

// ReadIndex answers the member of that name. It fails with wire.NotActive unless this one leads in the request's term.
//
// The follower made its request after its reads had arrived, and knew no later term then. That is all that
// a reply to a heartbeat would prove, so where the two are a majority, nobody else need be asked.
func (j *Journal[R]) ReadIndex(ctx context.Context, from wire.NodeName, r *wire.ReadIndexRequest) (index wire.TxID, err error) {
	var known, majority bool
	err = j.withRaft(func() {
		follower, _ := j.configured.find(r.From)
		known = follower.Name == from && r.From != j.self.ID && r.To == j.self.ID && r.Cluster == j.dir.cluster && r.Group == j.configured.Group && j.leads(r.Term)
		majority = follower.Voter && len(j.configured.confState().Voters) <= 3
		index = wire.TxID(j.shared.Load())
	})
	switch {
	case err != nil || !known:
		return 0, errNotActive
	case majority:
		return index, nil
	}
	return index, j.confirmLead(ctx, r.Term)
}

// AwaitApplied returns nil once the state machine has had the entry txid.
func (j *Journal[R]) AwaitApplied(ctx context.Context, txid wire.TxID) error {
	for j.applied.Load() < uint64(txid) {
		j.progress.CompareAndSwap(nil, new(make(chan struct{})))
		progress := j.progress.Load()
		if progress == nil || j.applied.Load() >= uint64(txid) {
			continue
		}
		select {
		case <-*progress:
		case <-j.alive.Done():
			return errStopped
		case <-ctx.Done():
			return wire.NotActive.Errorf("%s is behind with the edits", j.self.Name)
		}
	}
	return nil
}

func (j *Journal[R]) setApplied(txid wire.TxID) {
	j.applied.Store(uint64(txid))
	if progress := j.progress.Swap(nil); progress != nil {
		close(*progress)
	}
}
