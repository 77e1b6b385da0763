package replicas

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/node/table"
	"dfsctl/wire"
)

// class is what a block needs. Repair serves the classes from lastCopy to corrupt, in this order.
type class uint8

const (
	healthy class = iota
	// lastCopy has one good replica on a live node and should have more, whatever late nodes hold.
	lastCopy
	under
	misplaced
	excess
	corrupt
	missing
	unreachable
	garbage
	setAside
	classCount
)

// queue is the blocks of one class, which planning goes round.
type queue struct {
	ids    table.Table
	cursor wire.BlockID
}

func (h held) verdict(want wire.Block) wire.Verdict {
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

// tally counts a held block's replicas on nodes that are not dead.
type tally struct {
	live, late int // good ones
	damaged    int
	// bad counts those on live nodes that are not good.
	bad     int
	oneRack bool
}

func (m *Map) count(block namespace.BlockInfo, replicas []held) (t tally) {
	holders := make([]*placement.Node, 0, usualReplicas)
	for _, h := range replicas {
		verdict, state := h.verdict(block.Block), h.node.state
		switch {
		case state == wire.NodeDead:
		case verdict == wire.VerdictGood && state == wire.NodeLive:
			t.live++
			holders = append(holders, &h.node.Node)
		case verdict == wire.VerdictGood:
			t.late++
			holders = append(holders, &h.node.Node)
		default:
			if verdict == wire.VerdictCorrupt {
				t.damaged++
			}
			if state == wire.NodeLive {
				t.bad++
			}
		}
	}
	t.oneRack = m.topology.Misplaced(holders, block.Replication)
	return t
}

func (t tally) class(block namespace.BlockInfo) class {
	switch want := block.Replication; {
	case t.live+t.late == 0 && t.damaged > 0:
		return corrupt
	case t.live+t.late == 0:
		return missing
	case t.live == 0:
		return unreachable
	case t.live == 1 && want > 1:
		return lastCopy
	case block.Open: // its writer decides where it lies
		return healthy
	case t.live+t.late < want:
		return under
	case t.live > want, t.live == want && t.bad > 0:
		return excess
	case t.oneRack:
		return misplaced
	}
	return healthy
}

func (m *Map) classOf(r *record) class {
	fate, block := m.catalog.Fate(r.id)
	switch fate {
	case namespace.Held:
		replicas, _ := m.withPromises(r)
		return m.count(block, replicas).class(block)
	case namespace.Garbage:
		if slices.ContainsFunc(r.replicas, func(h held) bool { return h.node.state == wire.NodeLive }) {
			return garbage
		}
	case namespace.Foreign:
		if len(r.replicas) > 0 {
			return setAside
		}
	case namespace.Pending:
	}
	return healthy
}

// classify puts a block in the queue that it belongs in, and saves its record if that has changed.
func (m *Map) classify(r *record) {
	if m.census == nil {
		if now := m.classOf(r); now != r.class {
			if r.class != healthy {
				m.queues[r.class].ids.Delete(idKey(r.id))
			}
			if now != healthy {
				m.queues[now].ids.Put(idKey(r.id), nil)
			}
			r.class, r.stale = now, true
		}
	}
	if r.stale {
		m.save(r)
	}
}

// review classifies a block after something about it changed.
func (m *Map) review(id wire.BlockID) {
	r := m.load(id, new([usualReplicas]held))
	m.classify(&r)
}
