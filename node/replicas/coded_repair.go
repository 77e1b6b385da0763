package replicas

import (
	"cmp"
	"slices"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

// planCoded returns the next task for a coded block in class c, or nil.
func (m *Map) planCoded(b *codedBlock, c class) *Task {
	if c == healthy || c == missing || c == unreachable {
		return nil
	}
	// One fragment is quicker to make than all the copies, and takes less room.
	decoding := m.decoding(b)
	if !b.outlived() && (!decoding || m.mover.retries[b.ID].failures < toleratedFailures) {
		for _, index := range m.wanting(b, c) {
			if task := m.planFragment(b, index, c); task != nil {
				return task
			}
		}
	}
	if decoding && (c == lastCopy || b.outlived() || !m.awaitsPlaces(b) && m.canFinishDecoding(b)) {
		if task := m.planDecoding(b); task != nil {
			task.background = c == convertible
			task.rationed = task.background || c != lastCopy && !b.outlived()
			return task
		}
	}
	// This also serves a block that lacks a fragment: its surplus may be on the only node that could take one.
	if b.pending || m.degraded() || !b.enough(b.good((*node).serves)) {
		return nil
	}
	for index := range b.surplus().each() {
		return m.planFragmentRemoval(b, index)
	}
	if c == excess || c == convertible && m.givesUpCopies(b) {
		return planCopyRemoval(b)
	}
	return nil
}

// wanting returns the indexes that should get a fragment in another place, first those that are out of reach.
func (m *Map) wanting(b *codedBlock, c class) []int {
	var wanted indexes
	switch c {
	case lastCopy, under, evacuating, corrupt:
		if wanted = b.all() &^ b.good((*node).stays); c == lastCopy || !b.enough(b.good((*node).serves)) {
			wanted = b.all() &^ b.good((*node).serves)
		}
	case misplaced:
		wanted = m.misplacedIndexes(b)
	default:
	}
	reachable := b.good((*node).live)
	return slices.AppendSeq(slices.Collect((wanted &^ reachable).each()), (wanted & reachable).each())
}

// fragmentRequest asks for a node that has no other fragment of the block.
func (m *Map) fragmentRequest(b *codedBlock, index int, c class) placement.Request {
	others, rule := b.siblings(nil, index), b.rule()
	return placement.Request{Count: 1, Have: others, Size: b.coding.Fragment(index).Length, Refuse: func(n *placement.Node) string {
		for _, f := range b.fragments {
			switch here := &f.node.Node == n; {
			case here && f.State == leaving:
				return "is deleting its fragment"
			case here && (f.index != index || f.good()):
				return placement.ReasonHolds
			case c == misplaced && f.index == index && f.good() && f.node.serves() && rule.Drawback(others, n) >= rule.Drawback(others, &f.node.Node):
				return "would not place it better"
			}
		}
		return ""
	}}
}

// planFragment copies a fragment if a node in reach has it, and else rebuilds it.
func (m *Map) planFragment(b *codedBlock, index int, c class) *Task {
	task := &Task{Block: b.coding.Fragment(index), planned: b.BlockInfo}
	request, rule := m.fragmentRequest(b, index, c), b.rule()
	targets := m.topology.ChooseFragments(m.rng, rule, request)
	if len(targets) == 0 {
		return nil
	}
	// Another node will do in place of one that has just failed, or of a busy one if it is placed as well.
	target, failed := m.byName[targets[0].Name], m.mover.retries[b.ID].target
	if target == failed || task.overloads(target) {
		refuse := request.Refuse
		request.Refuse = func(n *placement.Node) string {
			if other := m.byName[n.Name]; task.overloads(other) || other == failed || target != failed && rule.Drawback(request.Have, n) > rule.Drawback(request.Have, &target.Node) {
				return "is no better"
			}
			return refuse(n)
		}
		if others := m.topology.ChooseFragments(m.rng, rule, request); len(others) > 0 {
			target = m.byName[others[0].Name]
		}
	}
	task.InPlace = b.with(wire.VerdictCorrupt, func(n *node) bool { return n == target }).has(index)
	task.Coding = b.coding
	if b.good((*node).live).has(index) && task.setCopy(target, b.ofIndex(index)) || task.setRebuild(target, b) {
		return task
	}
	return nil
}

// setRebuild makes the task one of reconstructing its Block on target, if enough fragments are in reach.
func (t *Task) setRebuild(target *node, b *codedBlock) bool {
	// Damaged fragments come last: each may be sound where another is not.
	if !b.hasSources() {
		return false
	}
	sources := slices.DeleteFunc(slices.Clone(b.fragments), func(f fragment) bool { return !f.node.live() || !f.good() && f.judged != wire.VerdictCorrupt })
	slices.SortStableFunc(sources, func(x, y fragment) int {
		return cmp.Or(oneIf(y.good())-oneIf(x.good()), oneIf(x.node.slowToRead)-oneIf(y.node.slowToRead), cmp.Compare(x.node.busy(), y.node.busy()))
	})
	t.Kind, t.Coding, t.Target, t.working = Rebuilding, b.coding, new(target.Node.Node), []*node{target}
	for i, f := range sources {
		if t.Fragments = append(t.Fragments, f.located()); i < b.Code.Data && !slices.Contains(t.working, f.node) {
			t.working = append(t.working, f.node)
		}
	}
	return true
}

// planFragmentRemoval keeps the best placed of an index's good fragments.
func (m *Map) planFragmentRemoval(b *codedBlock, index int) *Task {
	task := &Task{Kind: Removing, Block: b.coding.Fragment(index), Coding: b.coding, planned: b.BlockInfo}
	others, rule, departing := b.siblings(nil, index), b.rule(), m.mover.departures[b.ID].from
	held := slices.DeleteFunc(slices.Clone(b.fragments), func(f fragment) bool { return f.index != index || !f.node.serves() })
	survivor := slices.MinFunc(held, func(x, y fragment) int {
		return cmp.Or(oneIf(y.good())-oneIf(x.good()), rule.Drawback(others, &x.node.Node)-rule.Drawback(others, &y.node.Node),
			oneIf(&x.node.Node == departing)-oneIf(&y.node.Node == departing), cmp.Compare(y.node.Room, x.node.Room))
	})
	task.Fragments, task.working = []wire.LocatedFragment{survivor.located()}, []*node{survivor.node}
	for _, f := range held {
		if f.node != survivor.node {
			task.toDelete = append(task.toDelete, f.nodeReplica)
		}
	}
	return task
}

// planCopyRemoval drops the whole copies of a block that has one good fragment of each index.
func planCopyRemoval(b *codedBlock) *Task {
	task := &Task{Kind: Removing, Block: b.Block, Coding: b.coding, planned: b.BlockInfo, toDelete: onServingNodes(b.copies)}
	for _, f := range b.fragments {
		if f.good() && f.node.serves() {
			task.Fragments, task.working = append(task.Fragments, f.located()), append(task.working, f.node)
		}
	}
	return task
}

func onServingNodes(replicas []nodeReplica) []nodeReplica {
	return slices.DeleteFunc(slices.Clone(replicas), func(h nodeReplica) bool { return !h.node.serves() })
}

// approveCoded is Approve for a task that has verified fragments.
func (m *Map) approveCoded(task *Task) []*Batch {
	_, block := m.catalog.Fate(task.planned.ID)
	if !block.Coded() || m.degraded() {
		return nil
	}
	b := m.loadCoded(block)
	if b.coding.First != task.Coding.First || task.Block.ID == b.ID && (!m.copiesMayGo(b) || m.decoding(b) && !m.givesUpCopies(b)) {
		return nil
	}
	for _, verified := range task.Fragments {
		if !b.good(func(n *node) bool { return n.Name == verified.Node.Name && n.serves() }).has(verified.Index) {
			return nil
		}
	}
	r := m.load(task.Block.ID, new([usualReplicas]nodeReplica))
	return m.condemn(&r, task)
}
