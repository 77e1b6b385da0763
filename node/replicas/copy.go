package replicas

import (
	"cmp"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

func (m *Map) copyRequest(block namespace.BlockInfo, replicas []nodeReplica, c class) placement.Request {
	have, rule := nodesOf(choose(replicas, block.Block, wire.VerdictGood, (*node).stays)), m.rule(block)
	return placement.Request{Rule: rule, Count: 1, Have: have, Size: block.Length, Refuse: func(n *placement.Node) string {
		if c == misplaced && !m.topology.Improves(have, rule, n) {
			return "would not place it better"
		}
		if slices.ContainsFunc(replicas, func(h nodeReplica) bool { return &h.node.Node == n && h.State == leaving }) {
			return "is deleting its replica"
		}
		return ""
	}}
}

// setCopy makes the task a copy to target, if the block has a source.
func (t *Task) setCopy(target *node, replicas []nodeReplica) bool {
	// Damaged replicas come last: the target takes each chunk from any source that has it sound.
	sources := choose(replicas, t.Block, wire.VerdictGood, (*node).live)
	slices.SortStableFunc(sources, func(a, b nodeReplica) int {
		return cmp.Or(oneIf(a.node.slowToRead)-oneIf(b.node.slowToRead), cmp.Compare(a.node.busy(), b.node.busy()),
			oneIf(b.node.Rack == target.Rack)-oneIf(a.node.Rack == target.Rack))
	})
	damaged := choose(replicas, t.Block, wire.VerdictCorrupt, (*node).live)
	if len(sources) == 0 && len(damaged) < 2 {
		return false
	}
	sources = append(sources, damaged...)
	t.Target, t.Sources = new(target.Node.Node), describe(nodesOf(sources))
	t.working = slices.Compact([]*node{target, sources[0].node})
	return true
}

// copyTarget returns the best node for one more copy, or nil.
func (m *Map) copyTarget(task *Task, replicas []nodeReplica, c class) *node {
	request := m.copyRequest(task.planned, replicas, c)
	targets := m.topology.Choose(m.rng, request)
	if len(targets) == 0 {
		return nil
	}
	first, failed := m.byName[targets[0].Name], m.mover.retries[task.planned.ID].target
	if first != failed && !task.overloads(first) {
		return first
	}
	// Another node will do in place of one that has just failed, or of a busy one if it is placed as well.
	refuse, mustImprove := request.Refuse, first != failed && m.topology.Improves(request.Have, request.Rule, targets[0])
	request.Refuse = func(n *placement.Node) string {
		if other := m.byName[n.Name]; task.overloads(other) || other == failed || mustImprove && !m.topology.Improves(request.Have, request.Rule, n) {
			return "is no better"
		}
		return refuse(n)
	}
	if others := m.topology.Choose(m.rng, request); len(others) > 0 {
		return m.byName[others[0].Name]
	}
	return first
}
