package replicas

import (
	"iter"
	"math/bits"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// Each fragment has a record of its own, which is in no class. Its block is judged by all of them together.

// isFragment reports whether what the catalog holds under an ID is a fragment.
func isFragment(held namespace.BlockInfo) bool { return held.Stamp == wire.FragmentStamp }

// indexes is a set of a block's fragment indexes.
type indexes uint32

func (s indexes) count() int { return bits.OnesCount32(uint32(s)) }

func (s indexes) has(index int) bool { return s&(1<<index) != 0 }

func (s indexes) each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(bits.TrailingZeros32(uint32(s))); s &= s - 1 {
		}
	}
}

// fragment is one fragment on one node.
type fragment struct {
	nodeReplica
	index  int
	judged wire.Verdict
}

func (f fragment) good() bool { return f.judged == wire.VerdictGood }

func (f fragment) located() wire.LocatedFragment {
	return wire.LocatedFragment{Index: f.index, Node: f.node.Node.Node, Avoid: !f.good() || !f.node.live() || f.node.slowToRead}
}

// codedBlock is all that the nodes have of a coded block, pending replicas included.
type codedBlock struct {
	namespace.BlockInfo
	coding wire.Coding
	goal   namespace.Goal
	copies []nodeReplica
	// fragments are in order of their indexes.
	fragments []fragment
	pending   bool
}

func (m *Map) loadCoded(block namespace.BlockInfo) *codedBlock {
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	copies, pending := m.withPending(&r)
	b := m.codedWith(block, copies)
	b.pending = b.pending || pending
	return b
}

// codedWith is loadCoded for a caller that has the copies. It clones them, so that the caller's stay off the heap.
func (m *Map) codedWith(block namespace.BlockInfo, copies []nodeReplica) *codedBlock {
	b := &codedBlock{BlockInfo: block, goal: m.goalOf(block), copies: append([]nodeReplica(nil), copies...)}
	b.coding, _ = m.catalog.Coding(block.ID)
	b.fragments, b.pending = m.fragmentsOf(b.coding)
	return b
}

func (m *Map) fragmentsOf(coding wire.Coding) (fragments []fragment, anyPending bool) {
	fragments, room := make([]fragment, 0, coding.Code.Fragments()), new([usualReplicas]nodeReplica)
	for index := range coding.Code.Fragments() {
		want := coding.Fragment(index)
		r := m.load(want.ID, room)
		replicas, pending := m.withPending(&r)
		anyPending = anyPending || pending
		for _, h := range replicas {
			f := fragment{h, index, h.verdict(want)}
			if h.State == wire.ReplicaWriting { // only a whole fragment is of use
				f.judged = wire.VerdictStale
			}
			fragments = append(fragments, f)
		}
	}
	return fragments, anyPending
}

func (b *codedBlock) all() indexes { return 1<<b.Code.Fragments() - 1 }

// with returns the indexes that have a fragment with a verdict on some kind of node.
func (b *codedBlock) with(verdict wire.Verdict, on func(*node) bool) (found indexes) {
	for _, f := range b.fragments {
		if f.judged == verdict && on(f.node) {
			found |= 1 << f.index
		}
	}
	return found
}

func (b *codedBlock) good(on func(*node) bool) indexes { return b.with(wire.VerdictGood, on) }

// enough reports whether so many fragments give the block back.
func (b *codedBlock) enough(s indexes) bool { return s.count() >= b.Code.Data }

// hasSources reports whether enough fragments are in reach to try a rebuild, damaged ones included.
func (b *codedBlock) hasSources() bool {
	return b.enough(b.good((*node).live) | b.with(wire.VerdictCorrupt, (*node).live))
}

// lives is how many fragments and copies on some kind of node would have to be lost before those nodes could not give the block back.
func (b *codedBlock) lives(on func(*node) bool) int {
	return max(b.good(on).count()-b.Code.Data+1, 0) + len(choose(b.copies, b.Block, wire.VerdictGood, on))
}

// outlived reports whether too few fragments are left and a copy is, which makes the block one of copies in all but name.
func (b *codedBlock) outlived() bool {
	return !b.enough(b.good((*node).counts)) && b.lives((*node).counts) > 0
}

// ofIndex returns the replicas of one fragment.
func (b *codedBlock) ofIndex(index int) (replicas []nodeReplica) {
	for _, f := range b.fragments {
		if f.index == index {
			replicas = append(replicas, f.nodeReplica)
		}
	}
	return replicas
}

// siblings appends the nodes that keep the other indexes.
func (b *codedBlock) siblings(nodes []*placement.Node, index int) []*placement.Node {
	for _, f := range b.fragments {
		if f.index != index && f.good() && f.node.stays() {
			nodes = append(nodes, &f.node.Node)
		}
	}
	return nodes
}

// rule keeps a block that has yet to come of age on the tier that it will want.
func (b *codedBlock) rule() placement.FragmentRule {
	if b.goal.Due != 0 {
		return placement.FragmentRule{Code: b.Code, Tier: b.goal.Later.Tier}
	}
	return placement.FragmentRule{Code: b.Code, Tier: b.goal.Tier}
}

// surplus returns the indexes that nodes in service have more of than one good fragment.
func (b *codedBlock) surplus() indexes {
	var once, twice indexes
	for _, f := range b.fragments {
		if f.node.serves() {
			twice, once = twice|once&(1<<f.index), once|1<<f.index
		}
	}
	return twice & b.good((*node).serves)
}

// misplacedIndexes returns those that some other node would be a better place for.
func (m *Map) misplacedIndexes(b *codedBlock) (found indexes) {
	others, rule := make([]*placement.Node, 0, len(b.fragments)), b.rule()
	for _, f := range b.fragments {
		if f.good() && f.node.serves() && m.topology.HasBetter(rule, b.siblings(others, f.index), &f.node.Node) {
			found |= 1 << f.index
		}
	}
	return found
}

// codedClass is replicaCounts.class for a coded block.
func (m *Map) codedClass(b *codedBlock) class {
	if b.outlived() {
		return m.outlivedClass(b)
	}
	good, serving := b.good((*node).counts), b.good((*node).serves)
	switch lives := b.lives((*node).live); {
	case !b.enough(good) && b.damaged():
		return corrupt
	case !b.enough(good):
		return missing
	case lives == 0:
		return unreachable
	case lives == 1 && b.good((*node).inMaintenance) == 0:
		return lastCopy
	case b.good(func(n *node) bool { return n.counts() && n.Service != wire.Decommissioned }) != b.all():
		return under
	case b.good((*node).stays) != b.all(), !b.enough(serving):
		return evacuating
	case b.surplus() != 0:
		return excess
	case m.decoding(b):
		return convertible
	case serving != b.all():
		return healthy
	case m.copiesMayGo(b):
		return excess
	case m.misplacedIndexes(b) != 0:
		return misplaced
	}
	return healthy
}

func (m *Map) outlivedClass(b *codedBlock) class {
	switch c := m.count(b.BlockInfo, b.copies).class(b.BlockInfo); c {
	case healthy, excess, misplaced:
		return convertible
	default:
		return c
	}
}

// damaged reports whether the block would be there but for damage.
func (b *codedBlock) damaged() bool {
	return b.enough(b.good((*node).counts)|b.with(wire.VerdictCorrupt, (*node).counts)) || len(choose(b.copies, b.Block, wire.VerdictCorrupt, (*node).counts)) > 0
}

// copiesMayGo reports whether the block has whole copies that add nothing to its fragments, which are all on nodes of their own.
func (m *Map) copiesMayGo(b *codedBlock) bool {
	if !slices.ContainsFunc(b.copies, func(h nodeReplica) bool { return h.node.serves() }) {
		return false
	}
	var holders []*placement.Node
	for _, f := range b.fragments {
		if f.good() && f.node.serves() && f.index == len(holders) && !slices.Contains(holders, &f.node.Node) {
			holders = append(holders, &f.node.Node)
		}
	}
	_, hasTail := m.withTail(b.coding.Block, b.copies)
	copiesSurviveRack := placement.Racks(nodesOf(choose(b.copies, b.Block, wire.VerdictGood, (*node).stays))) > 1
	return len(holders) == b.Code.Fragments() && !hasTail && (!copiesSurviveRack || b.rule().SurvivesRack(holders))
}

// reclassifyOwner classifies the block that a fragment is part of.
func (m *Map) reclassifyOwner(fragmentID wire.BlockID) {
	id, _, _ := m.catalog.FragmentOf(fragmentID)
	m.reclassify(id)
}
