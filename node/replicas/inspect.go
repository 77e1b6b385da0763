package replicas

import (
	"cmp"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

var faults = [classCount]wire.Fault{
	lastCopy: wire.FaultUnder, under: wire.FaultUnder, misplaced: wire.FaultMisplaced, excess: wire.FaultBadReplica,
	corrupt: wire.FaultCorrupt, missing: wire.FaultMissing, unreachable: wire.FaultUnreachable,
}

// Judge returns a held block's fault, if any, and how many good replicas it has on nodes that are not dead. It only reads.
func (m *Map) Judge(block namespace.BlockInfo) (fault wire.Fault, copies int) {
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	replicas, _ := m.withPending(&r)
	t := m.count(block, replicas)
	if fault = faults[t.class(block)]; fault == wire.FaultBadReplica && t.live > block.Replication {
		fault = wire.FaultOver
	}
	return fault, t.staying() + t.decommissioning
}

// Inspect describes a held block and its replicas. It only reads.
func (m *Map) Inspect(block namespace.BlockInfo) wire.CheckedBlock {
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	replicas, _ := m.withPending(&r)
	checked := wire.CheckedBlock{Block: block.Block}
	for _, h := range replicas {
		checked.Replicas = append(checked.Replicas, wire.ReplicaStatus{Node: h.node.Node.Node, State: h.node.state, Verdict: h.verdict(block.Block)})
	}
	slices.SortFunc(checked.Replicas, func(a, b wire.ReplicaStatus) int { return cmp.Compare(a.Name, b.Name) })
	if checked.Fault, _ = m.Judge(block); checked.Fault != "" {
		checked.Obstacle = m.obstacle(block, replicas)
	}
	return checked
}

// obstacle says why repair cannot fix a block now, or "".
func (m *Map) obstacle(block namespace.BlockInfo, replicas []nodeReplica) string {
	class := m.count(block, replicas).class(block)
	switch {
	case class == missing || class == unreachable:
		return "no replica is in reach"
	case class == corrupt && len(choose(replicas, block.Block, wire.VerdictCorrupt, (*node).live)) < 2:
		return "there is no other replica in reach to repair it from"
	case m.catalog.Policy().RepairPaused:
		return "repair is paused; run `dfsctl repair resume`"
	case class == excess && m.degraded():
		return "nothing is removed while many blocks are missing"
	case m.mover.retries[block.ID].failures >= toleratedFailures || class == corrupt && m.mover.retries[block.ID].failures > 0:
		return m.mover.retries[block.ID].reason
	case class == excess:
		return ""
	}
	request := m.copyRequest(block, replicas, class)
	if slices.ContainsFunc(m.nodes, func(n *node) bool { return n.enrolled && request.Unfit(&n.Node) == "" }) {
		return ""
	}
	reasons, _ := m.reasons(&request)
	return "no DataNode can take another copy: " + reasons
}
