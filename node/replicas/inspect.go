package replicas

import (
	"cmp"
	"fmt"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

var faults = [classCount]wire.Fault{
	lastCopy: wire.FaultUnder, under: wire.FaultUnder, misplaced: wire.FaultMisplaced, excess: wire.FaultBadReplica,
	corrupt: wire.FaultCorrupt, missing: wire.FaultMissing, unreachable: wire.FaultUnreachable,
}

const obstaclePaused = "repair is paused; run `dfsctl repair resume`"

// Judge returns a held block's fault, if any, and how many good replicas it has on nodes that are not dead. It only reads.
// A coded block counts as the number of copies that would survive as many failures.
func (m *Map) Judge(block namespace.BlockInfo) (fault wire.Fault, copies int) {
	if block.Coded() {
		b := m.loadCoded(block)
		if fault = faults[m.codedClass(b)]; fault == wire.FaultBadReplica && b.with(wire.VerdictCorrupt, (*node).serves)|b.with(wire.VerdictStale, (*node).serves) == 0 {
			fault = wire.FaultOver
		}
		return fault, b.lives((*node).counts)
	}
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	replicas, _ := m.withPending(&r)
	t := m.count(block, replicas)
	if fault = faults[t.class(block)]; fault == wire.FaultBadReplica && t.live > block.Replication {
		fault = wire.FaultOver
	}
	return fault, t.staying() + t.decommissioning
}

// Inspect describes a held block and its replicas and fragments. It only reads.
func (m *Map) Inspect(block namespace.BlockInfo) wire.CheckedBlock {
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	replicas, _ := m.withPending(&r)
	checked := wire.CheckedBlock{Block: block.Block}
	for _, h := range replicas {
		checked.Replicas = append(checked.Replicas, h.node.status(h.verdict(block.Block)))
	}
	slices.SortFunc(checked.Replicas, func(a, b wire.ReplicaStatus) int { return cmp.Compare(a.Name, b.Name) })
	if block.Coded() {
		b := m.codedWith(block, replicas)
		checked.Coding = &b.coding
		for _, f := range b.fragments {
			checked.Fragments = append(checked.Fragments, wire.FragmentStatus{ReplicaStatus: f.node.status(f.judged), Index: f.index})
		}
	}
	if checked.Fault, _ = m.Judge(block); checked.Fault != "" {
		checked.Obstacle = m.obstacle(block, replicas)
	}
	checked.Untried = checked.Fault == wire.FaultCorrupt && m.mayBePiecedTogether(block, replicas) &&
		(m.catalog.Policy().RepairPaused || m.mover.retries[block.ID].failures == 0)
	return checked
}

// mayBePiecedTogether reports whether a corrupt block has enough parts in reach, which may be damaged in different places.
func (m *Map) mayBePiecedTogether(block namespace.BlockInfo, replicas []nodeReplica) bool {
	if block.Coded() {
		return m.codedWith(block, replicas).hasSources()
	}
	return len(choose(replicas, block.Block, wire.VerdictCorrupt, (*node).live)) >= 2
}

func (n *node) status(verdict wire.Verdict) wire.ReplicaStatus {
	return wire.ReplicaStatus{Node: n.Node.Node, State: n.state, Verdict: verdict}
}

// obstacle says why repair cannot fix a block now, or "". Its caller has the block's whole copies.
func (m *Map) obstacle(block namespace.BlockInfo, replicas []nodeReplica) string {
	if block.Coded() {
		if b := m.codedWith(block, replicas); !b.outlived() {
			return m.codedObstacle(b)
		}
	}
	class := m.count(block, replicas).class(block)
	switch {
	case class == missing || class == unreachable:
		return "no replica is in reach"
	case class == corrupt && !m.mayBePiecedTogether(block, replicas):
		return "there is no other replica in reach to repair it from"
	}
	if obstacle := m.moverObstacle(block.ID, class); obstacle != "" || class == excess {
		return obstacle
	}
	request := m.copyRequest(block, replicas, class)
	if m.hasTakers(&request, 1) {
		return ""
	}
	reasons, _ := m.reasons(&request)
	return "no DataNode can take another copy: " + reasons
}

// moverObstacle is an obstacle that has nothing to do with where a block lies.
func (m *Map) moverObstacle(id wire.BlockID, c class) string {
	switch retry := m.mover.retries[id]; {
	case m.catalog.Policy().RepairPaused:
		return obstaclePaused
	case c == excess && m.degraded():
		return "nothing is removed while many blocks are missing"
	case retry.failures >= toleratedFailures || c == corrupt && retry.failures > 0:
		return retry.reason
	}
	return ""
}

func (m *Map) codedObstacle(b *codedBlock) string {
	c, reachable := m.codedClass(b), b.good((*node).live)
	if !b.hasSources() {
		return fmt.Sprintf("%d of its %d fragments are in reach, and it needs %d", reachable.count(), b.Code.Fragments(), b.Code.Data)
	}
	wanting := m.wanting(b, c)
	if obstacle := m.moverObstacle(b.ID, c); obstacle != "" || len(wanting) == 0 || b.surplus() != 0 || m.canMend(b, c) {
		return obstacle
	}
	if m.decoding(b) && m.codedHoldup(b) == wire.Waiting {
		return ""
	}
	request := m.fragmentRequest(b, wanting[0], c)
	reasons, _ := m.reasons(&request)
	return "no DataNode can take another fragment: " + reasons
}
