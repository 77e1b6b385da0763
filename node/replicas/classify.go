package replicas

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/node/table"
	"dfsctl/wire"
)

// class is what a block needs. Repair serves the classes from lastCopy to convertible, in this order.
type class uint8

const (
	healthy class = iota
	// lastCopy has one good replica on a live node and should have more, whatever late nodes hold.
	lastCopy
	under
	// evacuating has enough replicas only with those on nodes that are out of service.
	evacuating
	misplaced
	excess
	corrupt
	// convertible is healthy, and is to be coded or to go back to copies.
	convertible
	missing
	unreachable
	garbage
	setAside
	// present has been reported during start-up, and is yet to be judged.
	present
	classCount
)

// queue is the blocks of one class, which planning goes round.
type queue struct {
	ids    table.Table
	cursor wire.BlockID
}

func (h nodeReplica) verdict(want wire.Block) wire.Verdict {
	switch {
	case h.State == leaving:
		return wire.VerdictLeaving
	case h.Stamp < want.Stamp:
		return wire.VerdictStale
	case h.State == wire.ReplicaCorrupt:
		return wire.VerdictCorrupt
	case h.State == wire.ReplicaWriting || h.Covers(want):
		return wire.VerdictGood
	}
	return wire.VerdictStale
}

// replicaCounts counts a held block's replicas. Those on dead nodes count for nothing, unless the node is in maintenance.
type replicaCounts struct {
	// The good ones are on live or late nodes in service, on nodes in maintenance, or on nodes that are retiring.
	live, late, inMaintenance, decommissioning int
	// decommissioned counts those of the retiring whose nodes may be removed at any moment.
	decommissioned int
	// reachable counts the good ones on live nodes, in service or not.
	reachable int
	damaged   int
	// bad counts those on live nodes in service that are not good.
	bad       int
	misplaced bool
}

// staying counts the good replicas that count towards the block's replication.
func (t *replicaCounts) staying() int { return t.live + t.late + t.inMaintenance }

// stays reports whether a good replica on the node counts towards its block's replication.
func (n *node) stays() bool {
	return n.Service == wire.Maintenance || n.Service == wire.InService && n.state != wire.NodeDead
}

// counts reports whether a replica on the node is worth anything.
func (n *node) counts() bool { return n.state != wire.NodeDead || n.inMaintenance() }

func (n *node) inMaintenance() bool { return n.Service == wire.Maintenance }

func (n *node) serves() bool { return n.Service == wire.InService && n.state == wire.NodeLive }

func (n *node) live() bool { return n.state == wire.NodeLive }

// named returns those of the nodes that are known, once each.
func (m *Map) named(names []wire.NodeName) (nodes []*placement.Node) {
	for _, name := range names {
		if n := m.byName[name]; n != nil && !slices.Contains(nodes, &n.Node) {
			nodes = append(nodes, &n.Node)
		}
	}
	return nodes
}

func (m *Map) count(block namespace.BlockInfo, replicas []nodeReplica) (t replicaCounts) {
	holders := make([]*placement.Node, 0, usualReplicas)
	for _, h := range replicas {
		n, verdict := h.node, h.verdict(block.Block)
		if !n.counts() {
			continue
		}
		if verdict != wire.VerdictGood {
			t.damaged += oneIf(verdict == wire.VerdictCorrupt)
			t.bad += oneIf(n.serves())
			continue
		}
		t.reachable += oneIf(n.live())
		switch {
		case n.Service.Retiring():
			t.decommissioning++
			t.decommissioned += oneIf(n.Service == wire.Decommissioned)
			continue
		case n.Service == wire.Maintenance:
			t.inMaintenance++
		case n.live():
			t.live++
		default:
			t.late++
		}
		holders = append(holders, &n.Node)
	}
	t.misplaced = m.topology.Misplaced(holders, m.rule(block))
	return t
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (t replicaCounts) class(block namespace.BlockInfo) class {
	switch want, good := block.Replication, t.staying()+t.decommissioning; {
	case good == 0 && t.damaged > 0:
		return corrupt
	case good == 0:
		return missing
	case t.reachable == 0:
		return unreachable
	case t.reachable == 1 && want > 1 && t.inMaintenance == 0:
		return lastCopy
	case block.Open: // its writer decides where it lies
		return healthy
	case good-t.decommissioned < want:
		return under
	case t.staying() < want, t.live == 0:
		return evacuating
	case t.live > want, t.live == want && t.bad > 0:
		return excess
	case t.misplaced && t.staying() == t.live:
		return misplaced
	}
	return healthy
}

// heldClass judges a held block, of which r is the record.
func (m *Map) heldClass(block namespace.BlockInfo, r *record) class {
	goal := m.goalOf(block)
	m.ages.note(block.ID, goal.Due)
	m.usesCodes = m.usesCodes || block.Coded() || !goal.Code.IsZero()
	replicas, _ := m.withPending(r)
	if block.Coded() {
		return m.codedClass(m.codedWith(block, replicas))
	}
	c := m.count(block, replicas).class(block)
	if c == healthy && m.wantsCoding(block, goal) {
		return convertible
	}
	return c
}

// classOf also notes whether the block has a tail, when it comes of age, and whether it is a fragment.
func (m *Map) classOf(r *record) class {
	fate, block := m.catalog.Fate(r.id)
	if r.fragment = isFragment(block); m.noteStray(r, fate) || r.fragment {
		return healthy
	}
	if m.starting {
		return m.startupClass(r, fate, block)
	}
	_, hasTail := m.withTail(block.Block, r.replicas)
	m.noteTail(r.id, (hasTail || m.hasCodedTail(block)) && fate == namespace.Held)
	if fate != namespace.Held {
		m.ages.note(r.id, 0)
	}
	switch fate {
	case namespace.Held:
		return m.heldClass(block, r)
	case namespace.Garbage:
		if slices.ContainsFunc(r.replicas, func(h nodeReplica) bool { return h.node.state == wire.NodeLive }) {
			return garbage
		}
	case namespace.Foreign:
		if len(r.replicas) > 0 || len(m.strays.byBlock[r.id]) > 0 {
			return setAside
		}
	case namespace.Pending:
	}
	return healthy
}

// classify puts a block in the class that it belongs in, and saves its record if that has changed.
// For a fragment it classifies its block too.
func (m *Map) classify(r *record) {
	if m.classifyAlone(r); r.fragment {
		m.reclassifyOwner(r.id)
	}
}

func (m *Map) classifyAlone(r *record) {
	if now := m.classOf(r); now != r.class {
		switch r.class {
		case healthy:
		case present:
			m.present--
		default:
			m.queues[r.class].ids.Delete(idKey(r.id))
		}
		switch now {
		case healthy:
		case present:
			m.present++
		default:
			m.queues[now].ids.Put(idKey(r.id), nil)
		}
		r.class, r.stale = now, true
	}
	if r.stale {
		m.save(r)
	}
}

// reclassify classifies a block after something about it changed.
func (m *Map) reclassify(id wire.BlockID) {
	r := m.load(id, new([usualReplicas]nodeReplica))
	m.classify(&r)
}
