package replicas

import (
	"cmp"
	"fmt"
	"slices"

	"dfsctl/balancer"
	"dfsctl/wire"
)

// noteVolumes takes in what a heartbeat says of a node's volumes.
func (m *Map) noteVolumes(n *node, beat *wire.HeartbeatRequest) {
	n.space = wire.Space{}
	for _, v := range beat.Volumes {
		if v.State == wire.VolumeOK {
			n.space = n.space.Plus(wire.Space{Capacity: v.Capacity, Used: v.Used, Available: v.Available})
		}
		m.announceVolume(n, v)
	}
	n.volumes, n.room = beat.Volumes, wire.RoomIn(beat.Volumes)
	moves := *cmp.Or(beat.VolumeMoves, &wire.VolumeMoves{})
	if n.seq > 0 {
		m.movedInNodes += max(moves.Bytes-n.volumeMoves.Bytes, 0)
	}
	n.volumeMoves = moves
}

// announceVolume makes an event of a change in a volume.
func (m *Map) announceVolume(n *node, v wire.VolumeStatus) {
	var old wire.VolumeStatus
	if i := slices.IndexFunc(n.volumes, func(old wire.VolumeStatus) bool { return old.Dir == v.Dir }); i >= 0 {
		old = n.volumes[i]
	}
	if old.State == v.State && (old.Drain == nil) == (v.Drain == nil) {
		return
	}
	severity, code, state := wire.SeverityOK, wire.CodeVolumeService, string(v.State)
	switch {
	case v.State == wire.VolumeMissing:
		severity, code, state = wire.SeverityWarn, wire.CodeVolumeMissing, state+": "+v.Reason
	case v.Faulty():
		severity, code, state = wire.SeverityWarn, wire.CodeVolumeFailed, state+": "+v.Reason
	case len(n.volumes) == 0: // it is only this NameNode that had not heard yet
		return
	case v.Drain != nil:
		state = "draining"
	case v.State == wire.VolumeOK:
		state = "in use"
	}
	m.notify(severity, code, fmt.Sprintf("%s: volume %s is %s", n.Name, v.Dir, state))
}

// MovedInNodes is the bytes that the balancer has moved between volumes since this NameNode started. It only reads.
func (m *Map) MovedInNodes() int64 { return m.movedInNodes }

// VolumeBalance is how the volumes inside the nodes stand against the goal of a run.
type VolumeBalance struct {
	// Uneven are the nodes whose volumes are not within the threshold, and Left the fewest bytes that they must move.
	Uneven []wire.UnevenNode
	Left   int64
	// Working means that some of them can still get on. Obstacle says why one cannot.
	Working  bool
	Obstacle string
}

// VolumeBalance judges the volumes of the nodes that take part in a run. It only reads.
func (m *Map) VolumeBalance(run wire.TxID, goal *wire.BalancerGoal) (b VolumeBalance) {
	takesPart := participants(goal)
	for _, n := range m.nodes {
		if !takesPart(n) || !n.live() {
			continue
		}
		left := balancer.ForVolumes(n.volumes, goal.Threshold).Left()
		if left == 0 {
			continue
		}
		b.Uneven, b.Left = append(b.Uneven, wire.UnevenNode{Name: n.Name, Bytes: left}), b.Left+left
		if n.volumeMoves.Run == run && n.volumeMoves.Obstacle != "" {
			b.Obstacle = fmt.Sprintf("among the volumes of %s, %s", n.Name, n.volumeMoves.Obstacle)
		} else {
			b.Working = true
		}
	}
	slices.SortFunc(b.Uneven, func(x, y wire.UnevenNode) int { return cmp.Compare(x.Name, y.Name) })
	return b
}
