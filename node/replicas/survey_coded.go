package replicas

import (
	"slices"

	"dfsctl/wire"
)

// firstMet picks one of the records of a coded block that name a surveyed node, so that the block counts once.
func (s *Survey) firstMet(b *codedBlock) wire.BlockID {
	if i := slices.IndexFunc(b.fragments, func(f fragment) bool { return s.ByNode[f.node.Name] != nil }); i >= 0 {
		return b.fragments[i].ID
	}
	return b.ID
}

// surveyCoded is surveyBlock for a coded block.
func (m *Map) surveyCoded(s *Survey, b *codedBlock) {
	if b.outlived() {
		m.surveyBlock(s, b.BlockInfo, b.copies)
		return
	}
	other := func(n *node) bool { return s.ByNode[n.Name] == nil }
	if b.lives((*node).live) > 0 && b.lives(func(n *node) bool { return other(n) && n.live() }) == 0 {
		s.StrandedCoded.add(b.ID)
	}
	if b.Code.Fragments() > s.Others && !m.decoding(b) {
		s.CrowdedCoded.add(b.ID)
	}
	s.Need += b.coding.ShardLength() * int64((b.all() &^ b.good(func(n *node) bool { return other(n) && n.stays() })).count())

	need := func(n *node, bytes int64) {
		d := s.ByNode[n.Name]
		if d.Obstacle == "" && d.Blocks < planPage {
			d.Obstacle = m.codedDrainObstacle(b)
		}
		d.Blocks, d.Bytes = d.Blocks+1, d.Bytes+bytes
	}
	served := b.lives((*node).serves) > 0
	kept := b.good(func(n *node) bool { return n.serves() || n.inMaintenance() })
	for _, f := range b.fragments {
		// Damaged remains matter too, while the block cannot be read without them.
		matters := f.good() || f.judged == wire.VerdictCorrupt && b.lives((*node).live) == 0
		if !other(f.node) && matters && (!served || f.node.Service.Retiring() && !kept.has(f.index)) {
			need(f.node, f.Length)
		}
	}
	for _, h := range choose(b.copies, b.Block, wire.VerdictGood, (*node).counts) {
		if !other(h.node) && !served {
			need(h.node, b.Length)
		}
	}
	if longest, hasTail := m.withTail(b.coding.Block, b.copies); hasTail {
		s.noteSetAside(choose(b.copies, longest, wire.VerdictGood, func(*node) bool { return true }))
	}
}

func (m *Map) codedDrainObstacle(b *codedBlock) string {
	obstacle := m.codedObstacle(b)
	if m.codedClass(b) == healthy {
		obstacle = "a late DataNode holds another of its fragments"
	}
	if obstacle == "" {
		return ""
	}
	return b.ID.String() + ": " + obstacle
}
