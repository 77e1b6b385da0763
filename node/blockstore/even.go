package blockstore

import (
	"errors"
	"slices"
	"time"

	"dfsctl/balancer"
)

// evenRound is how long one plan is followed, before the figures that writers change are read again.
const evenRound = 10 * time.Second

// Even moves replicas for one round, towards every volume being within threshold points of the node's mean.
// It calls moved with the length of each that has moved. If there was work and none of it could be done, the error says why.
func (s *Store) Even(threshold float64, pace Pacer, moved func(bytes int64)) error {
	plan := balancer.ForVolumes(s.Volumes(), threshold)
	volumes, members := map[*balancer.Node]*volume{}, map[*volume]*balancer.Node{}
	for _, member := range plan.Nodes {
		v := s.volumeIn(string(member.Name))
		if v == nil {
			return nil // the volumes have just changed
		}
		volumes[member], members[v] = v, member
	}
	m, start := s.newMover(pace, moved), time.Now()
	planned := false
	for plan.NextPass() {
		for e := range s.index.all(0) {
			if !plan.Wants() {
				break
			}
			if members[e.volume] == nil || !e.movable() {
				continue
			}
			move, ok := plan.Offer(e.Length, []*balancer.Node{members[e.volume]}, func(move balancer.Move) bool {
				return volumes[move.To].room() > e.Length
			})
			if !ok {
				continue
			}
			if err := m.move(e, volumes[move.To]); err != nil {
				return err
			}
			if planned = true; time.Since(start) > evenRound || slices.ContainsFunc(s.usableVolumes(), (*volume).draining) {
				return m.flush()
			}
		}
		if err := m.flush(); err != nil { // so that the next pass is not offered the same replicas
			return err
		}
	}
	if !planned && plan.Left() > 0 {
		return errors.New(plan.Outliers() + ", but no replica can move: each is being written or is too large for the threshold, or the emptier volumes lack room")
	}
	return nil
}
