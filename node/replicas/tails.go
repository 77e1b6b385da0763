package replicas

import (
	"cmp"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// A tail is what a replica has beyond the length of a block from before a restore. The lost edits
// may have committed those bytes, so the block counts as set aside too, and repair keeps the tail.

func newestFirst(a, b nodeReplica) int {
	return cmp.Or(cmp.Compare(b.Stamp, a.Stamp), cmp.Compare(b.Length, a.Length))
}

// withTail returns the block as the newest of the replicas has it, if that has a tail, and else as it is.
func (m *Map) withTail(block wire.Block, replicas []nodeReplica) (_ wire.Block, found bool) {
	if len(replicas) == 0 || block.ID < m.tailsFrom || !m.catalog.MayHaveTail(block.ID) {
		return block, false
	}
	if newest := slices.MinFunc(replicas, newestFirst); newest.Covers(block) && newest.Length > block.Length {
		return newest.Block, true
	}
	return block, false
}

// hasCodedTail reports whether a block's fragments have a tail.
func (m *Map) hasCodedTail(block namespace.BlockInfo) bool {
	return block.CodedLength > block.Length && block.ID >= m.tailsFrom && m.catalog.MayHaveTail(block.ID)
}

// toCopy is how much of a block a copy should take: also its tail, if a live node has that sound.
func (m *Map) toCopy(block wire.Block, replicas []nodeReplica) wire.Block {
	sources := choose(replicas, block, wire.VerdictGood, (*node).live)
	block, _ = m.withTail(block, slices.DeleteFunc(sources, func(h nodeReplica) bool { return h.State != wire.ReplicaFinished }))
	return block
}

func (m *Map) noteTail(id wire.BlockID, has bool) {
	if has {
		m.tails.Put(idKey(id), nil)
	} else if m.tails.Len() > 0 {
		m.tails.Delete(idKey(id))
	}
}

// TailsAmong returns those of the blocks that have a tail. It only reads.
func (m *Map) TailsAmong(ids []wire.BlockID) []wire.BlockID {
	return slices.DeleteFunc(slices.Clone(ids), func(id wire.BlockID) bool {
		_, has := m.tails.Get(idKey(id))
		return !has
	})
}

// DropTails gives up the tails of the blocks up to last. Their bytes go when their replicas do.
func (m *Map) DropTails(last wire.BlockID) {
	m.tailsFrom = max(m.tailsFrom, last+1)
	for _, id := range firstIDs(&m.tails, 0, m.tailsFrom, m.tails.Len()) {
		m.tails.Delete(idKey(id))
	}
}
