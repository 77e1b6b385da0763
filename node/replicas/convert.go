package replicas

import (
	"cmp"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// lastingHoldup says what keeps a block from a code, or from copies, for as long as it and the cluster stay as they are.
func (m *Map) lastingHoldup(block namespace.BlockInfo, code wire.ErasureCode) wire.Holdup {
	survives := func(code wire.ErasureCode) int { return cmp.Or(code.Parity, block.Replication-1) }
	switch {
	case block.Open:
		return wire.BeingWritten
	case survives(code) < min(survives(block.Code), m.catalog.Policy().Replication-1) && m.catalog.Shared(block):
		return wire.Shared
	case block.Coded() && m.goalOf(block).TooFewCopies:
		return wire.TooFewCopies
	case !m.topology.HasNodesFor(code), block.Coded() && m.topology.NodeCount() < block.Replication:
		return wire.TooFewNodes
	case !code.IsZero() && m.spansRacks(block) && !m.topology.HasRacksFor(code):
		return wire.TooFewRacks
	}
	return ""
}

// spansRacks reports whether a block's copies belong in several racks, so that its fragments must outlast one too.
func (m *Map) spansRacks(block namespace.BlockInfo) bool {
	return block.Replication > 1 && m.severalRacks
}

// keepsCode reports whether the rule is content with the fragments that a block has.
func (b *codedBlock) keepsCode() bool {
	return b.goal.AsIs || b.goal.Code == b.Code || b.goal.Due != 0 && b.goal.Later.Code == b.Code
}

// decoding reports whether a coded block is on its way back to copies. A changed code goes that way too, if the new one fits.
func (m *Map) decoding(b *codedBlock) bool {
	return b.outlived() || !b.keepsCode() && m.lastingHoldup(b.BlockInfo, b.goal.Code) == ""
}

// awaitsPlaces reports whether a block that is to change its code would be left as copies if it began now.
func (m *Map) awaitsPlaces(b *codedBlock) bool {
	return !b.goal.Code.IsZero() && len(onServingNodes(b.copies)) == 0 && !b.outlived() && !m.hasPlaces(b.BlockInfo, b.goal.Code)
}

// hasPlaces reports whether enough nodes, in enough racks, could take a block's fragments now.
func (m *Map) hasPlaces(block namespace.BlockInfo, code wire.ErasureCode) bool {
	request, rule := encodingRequest(block, code), placement.FragmentRule{Code: code}
	for _, n := range m.nodes {
		if n.enrolled && request.Unfit(&n.Node) == "" && (!m.spansRacks(block) || rule.Drawback(request.Have, &n.Node) == 0) {
			if request.Have = append(request.Have, &n.Node); len(request.Have) == request.Count {
				return true
			}
		}
	}
	return false
}

// wantsCoding reports whether only passing things could keep a block of copies from being coded.
func (m *Map) wantsCoding(block namespace.BlockInfo, goal namespace.Goal) bool {
	return !goal.Code.IsZero() && m.lastingHoldup(block, goal.Code) == ""
}

// readyToCode reports whether a block has all its copies in reach, and no tail, which its fragments would lack.
func (m *Map) readyToCode(block namespace.BlockInfo, replicas []nodeReplica) bool {
	_, hasTail := m.withTail(block.Block, replicas)
	return !hasTail && len(choose(replicas, block.Block, wire.VerdictGood, (*node).serves)) >= block.Replication
}

func encodingRequest(block namespace.BlockInfo, code wire.ErasureCode) placement.Request {
	return placement.Request{Count: code.Fragments(), Size: wire.Coding{Code: code, Block: block.Block}.Fragment(code.Data).Length}
}

// planEncoding returns the task that codes a block, or nil.
func (m *Map) planEncoding(block namespace.BlockInfo, replicas []nodeReplica) (*Task, hitch) {
	goal := m.goalOf(block)
	if !m.wantsCoding(block, goal) || !m.readyToCode(block, replicas) || m.catalog.CheckCodable(block.Block) != nil || m.degraded() {
		return nil, noHitch
	}
	rule, request := placement.FragmentRule{Code: goal.Code, Tier: goal.Tier}, encodingRequest(block, goal.Code)
	targets := m.topology.ChooseFragments(m.rng, rule, request)
	if len(targets) < request.Count || m.spansRacks(block) && !rule.SurvivesRack(targets) {
		return nil, noPlace
	}
	sources, failed := choose(replicas, block.Block, wire.VerdictGood, (*node).serves), m.mover.retries[block.ID].target
	slices.SortStableFunc(sources, func(a, b nodeReplica) int {
		return cmp.Or(oneIf(a.node == failed)-oneIf(b.node == failed), oneIf(a.node.slowToRead)-oneIf(b.node.slowToRead), cmp.Compare(a.node.busy(), b.node.busy()))
	})
	task := &Task{
		Kind: Encoding, Block: block.Block, Coding: wire.Coding{Code: goal.Code, Block: block.Block}, Sources: describe(nodesOf(sources)),
		planned: block, toDelete: onServingNodes(replicas), working: []*node{sources[0].node}, background: true,
	}
	for index, target := range targets {
		task.Fragments = append(task.Fragments, wire.LocatedFragment{Index: index, Node: target.Node})
		if n := m.byName[target.Name]; n != task.working[0] {
			task.working = append(task.working, n)
		}
	}
	return task, noHitch
}

// planDecoding returns the next step back to copies: the first from the fragments, the others from that, and then the edit.
// Fragments that have a tail stay until a copy has it.
func (m *Map) planDecoding(b *codedBlock) *Task {
	task, first := &Task{Block: b.Block, planned: b.BlockInfo}, b.Block
	if m.hasCodedTail(b.BlockInfo) {
		first = b.coding.Block
	}
	begun := len(choose(b.copies, first, wire.VerdictGood, (*node).live)) > 0
	good := choose(b.copies, b.Block, wire.VerdictGood, (*node).serves)
	if begun && len(good) >= b.Replication {
		task.Kind, task.Coding, task.Sources = Decoding, b.coding, describe(nodesOf(good))
		for _, h := range good {
			task.working = append(task.working, h.node)
		}
		return task
	}
	target := m.copyTarget(task, b.copies, under)
	if target == nil {
		return nil
	}
	if task.Block = first; !begun && !b.outlived() && task.setRebuild(target, b) {
		return task
	}
	if task.Block = m.toCopy(b.Block, b.copies); len(good) < b.Replication && task.setCopy(target, b.copies) {
		return task
	}
	return nil
}

// Busy reports whether a block has a task. It only reads.
func (m *Map) Busy(id wire.BlockID) bool { return m.mover.tasks[id] != nil }
