package replicas

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// degraded reports whether so many blocks are gone that our picture of the cluster is suspect.
func (m *Map) degraded() bool {
	// A few lost files in a small cluster must not stop it from ever tidying up.
	const few = 10
	counts := m.Counts()
	lost := float64(counts.Missing + counts.Unreachable)
	return lost > max(few, (1-m.catalog.Policy().SafeModeThreshold)*float64(m.catalog.BlockCount()))
}

func (m *Map) planRemoval(task *Task, replicas []nodeReplica) {
	task.Kind = Removing
	rule := m.rule(task.planned)
	good := choose(replicas, task.Block, wire.VerdictGood, (*node).serves)
	longest, _ := m.withTail(task.Block, good)
	survivors, whole := nodesOf(good), nodesOf(choose(good, longest, wire.VerdictGood, (*node).serves))
	for len(survivors) > rule.Replication {
		surplus := m.topology.Surplus(survivors, rule, m.mover.departures[task.Block.ID].from)
		isSurplus := func(n *placement.Node) bool { return n == surplus }
		if len(whole) == 1 && whole[0] == surplus { // only it has the tail
			surplus = m.topology.Surplus(slices.DeleteFunc(slices.Clone(survivors), isSurplus), rule, nil)
		}
		survivors, whole = slices.DeleteFunc(survivors, isSurplus), slices.DeleteFunc(whole, isSurplus)
	}
	for _, h := range replicas {
		if slices.Contains(survivors, &h.node.Node) {
			task.working = append(task.working, h.node)
		} else if h.node.serves() {
			task.toDelete = append(task.toDelete, h)
		}
	}
	task.Sources = describe(survivors)
}

// Approve returns the deletions of a removal whose survivors have verified their replicas, if the
// block is still as it was planned for.
func (m *Map) Approve(task *Task) []*Batch {
	if len(task.Fragments) > 0 {
		return m.approveCoded(task)
	}
	if fate, block := m.catalog.Fate(task.Block.ID); fate != namespace.Held || block != task.planned || m.degraded() {
		return nil
	}
	r := m.load(task.Block.ID, new([usualReplicas]nodeReplica))
	good := nodesOf(choose(r.replicas, task.Block, wire.VerdictGood, (*node).serves))
	if slices.ContainsFunc(task.working, func(n *node) bool { return !slices.Contains(good, &n.Node) }) {
		return nil
	}
	return m.condemn(&r, task)
}

// condemn returns the deletions of those of a task's surplus replicas that are still as it found them.
func (m *Map) condemn(r *record, task *Task) (batches []*Batch) {
	byNode := map[*node]*Batch{}
	for _, surplus := range task.toDelete {
		i := r.on(surplus.node)
		if i < 0 || r.replicas[i].Replica != surplus.Replica {
			continue
		}
		batches = addToBatch(batches, byNode, surplus)
		if surplus.verdict(task.Block) == wire.VerdictGood {
			r.replicas[i].State, r.stale = leaving, true
		} else if surplus.Stamp == wire.FragmentStamp && surplus.State == wire.ReplicaCorrupt {
			// If only the logged CRC showed the damage, its node takes it for sound.
			surplus.State = wire.ReplicaFinished
			batches = addToBatch(batches, byNode, surplus)
		}
	}
	m.classify(r)
	return batches
}
