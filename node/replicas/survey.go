package replicas

import (
	"cmp"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Survey finds out what depends on some nodes, a page of blocks at a time.
type Survey struct {
	Complete bool
	ByNode   map[wire.NodeName]*Dependence
	// Stranded are blocks that can be read now, and could not with all of the nodes stopped.
	// StrandedCoded are the same among the coded blocks.
	Stranded, StrandedCoded Sample
	// Crowded are blocks on the nodes that want more replicas than there would be other nodes, and CrowdedCoded those that have more fragments.
	Crowded, CrowdedCoded Sample
	// Others is the number of other nodes in service and not dead, and Serving those of them that take writes now.
	Others, Serving int
	// Room is the others' free bytes, and Need what they would have to take if the nodes left for good.
	Room, Need int64

	cursor wire.BlockID
}

// Dependence is what keeps a node that is out of service from being safe to stop.
type Dependence struct {
	wire.Drain
	// Writing counts blocks that have a writer, and Uncommitted finished ones that a writer may yet commit.
	Writing, Uncommitted int64
	// Unconfirmed means that the node may still take new blocks, or holds some that we do not know of.
	Unconfirmed bool
}

// Sample counts blocks, and keeps the first few.
type Sample struct {
	Count int64
	IDs   []wire.BlockID
}

const sampleSize = 5

func (s *Sample) add(id wire.BlockID) {
	if s.Count++; len(s.IDs) < sampleSize {
		s.IDs = append(s.IDs, id)
	}
}

// NewSurvey starts a survey of the nodes. It only reads.
func (m *Map) NewSurvey(names []wire.NodeName) *Survey {
	s := &Survey{ByNode: map[wire.NodeName]*Dependence{}}
	for _, name := range names {
		s.ByNode[name] = &Dependence{}
	}
	counts := m.Counts()
	for _, n := range m.nodes {
		if d := s.ByNode[n.Name]; d != nil {
			// What an unheard node holds is unknown, so it is needed while any block is short.
			needed := !n.reported && counts.Missing+counts.Corrupt+counts.Unreachable+counts.UnderReplicated > 0
			d.Unconfirmed = needed || n.live() && !n.draining || !n.reported && (n.live() || m.sweep.running)
			if needed && !n.live() {
				d.Obstacle = "it has not reported since the NameNode started, and may hold blocks that lack copies; start it, or see `dfsctl node forget`"
			}
		} else if n.enrolled && n.stays() {
			s.Others, s.Serving, s.Room = s.Others+1, s.Serving+oneIf(n.Absent == ""), s.Room+n.room
		}
	}
	return s
}

// Continue surveys one more page. It only reads the map.
func (m *Map) Continue(s *Survey) {
	ids := firstIDs(&m.records, s.cursor, noEnd, sweepPage)
	s.Complete = len(ids) < sweepPage
	from := s.cursor
	var unreported []wire.BlockID
	if len(ids) > 0 {
		s.cursor = ids[len(ids)-1] + 1
	}
	// A block that no node has reported yet has no record.
	for id := range m.pending {
		if _, recorded := slices.BinarySearch(ids, id); !recorded && id >= from && (id < s.cursor || s.Complete) {
			unreported = append(unreported, id)
		}
	}
	for _, id := range slices.Concat(ids, unreported) {
		r := m.load(id, new([usualReplicas]nodeReplica))
		replicas, _ := m.withPending(&r)
		if !slices.ContainsFunc(replicas, func(h nodeReplica) bool { return s.ByNode[h.node.Name] != nil }) {
			continue
		}
		switch fate, block := m.catalog.Fate(id); fate {
		case namespace.Held:
			if isFragment(block) {
				owner, _, _ := m.catalog.FragmentOf(id)
				_, block = m.catalog.Fate(owner)
			}
			if !block.Coded() {
				m.surveyBlock(s, block, replicas)
			} else if b := m.loadCoded(block); s.firstMet(b) == id {
				m.surveyCoded(s, b)
			}
		case namespace.Pending:
			for _, h := range replicas {
				if d := s.ByNode[h.node.Name]; d != nil && h.node.live() {
					d.Writing += int64(oneIf(h.State == wire.ReplicaWriting))
					d.Uncommitted += int64(oneIf(h.State != wire.ReplicaWriting))
				}
			}
		case namespace.Foreign:
			s.noteSetAside(replicas)
		case namespace.Garbage:
		}
	}
}

// noteSetAside holds up the retirement of a set-aside block's last holders, because repair never copies one.
func (s *Survey) noteSetAside(replicas []nodeReplica) {
	if slices.ContainsFunc(replicas, func(h nodeReplica) bool { return h.node.stays() && h.State != wire.ReplicaCorrupt }) {
		return
	}
	for _, h := range replicas {
		if d := s.ByNode[h.node.Name]; d != nil && h.node.Service.Retiring() && h.node.live() {
			d.Blocks, d.Bytes = d.Blocks+1, d.Bytes+h.Length
			d.Obstacle = cmp.Or(d.Obstacle, "it has set-aside blocks that no other node has; run `dfsctl fsck --set-aside salvage`, and then `purge`")
		}
	}
}

func (m *Map) surveyBlock(s *Survey, block namespace.BlockInfo, replicas []nodeReplica) {
	other := func(n *node) bool { return s.ByNode[n.Name] == nil }
	good := func(on func(*node) bool) int { return len(choose(replicas, block.Block, wire.VerdictGood, on)) }
	if good((*node).live) > 0 && good(func(n *node) bool { return other(n) && n.live() }) == 0 {
		s.Stranded.add(block.ID)
	}
	if block.Replication > s.Others {
		s.Crowded.add(block.ID)
	}
	s.Need += block.Length * int64(max(block.Replication-good(func(n *node) bool { return other(n) && n.stays() }), 0))

	t := m.count(block, replicas)
	if longest, hasTail := m.withTail(block.Block, replicas); hasTail && t.staying() >= block.Replication { // so no copy will take it along
		s.noteSetAside(choose(replicas, longest, wire.VerdictGood, func(*node) bool { return true }))
	}
	for _, h := range replicas {
		d, verdict := s.ByNode[h.node.Name], h.verdict(block.Block)
		// Damaged remains matter too, while the block has nothing better.
		if d == nil || verdict != wire.VerdictGood && (verdict != wire.VerdictCorrupt || t.reachable > 0) {
			continue
		}
		switch {
		case block.Open && h.node.live():
			d.Writing++
		case t.live == 0, h.node.Service.Retiring() && t.live+t.inMaintenance < block.Replication:
			if d.Obstacle == "" && d.Blocks < planPage {
				d.Obstacle = m.drainObstacle(block, replicas, t)
			}
		default:
			continue
		}
		d.Blocks, d.Bytes = d.Blocks+1, d.Bytes+block.Length
	}
}

func (m *Map) drainObstacle(block namespace.BlockInfo, replicas []nodeReplica, t replicaCounts) string {
	obstacle := m.obstacle(block, replicas)
	if t.class(block) == healthy {
		obstacle = "a late DataNode holds another of its replicas"
	}
	if obstacle == "" {
		return ""
	}
	return block.ID.String() + ": " + obstacle
}
