package replicas

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// Holdup says why a held block does not have the code, or lack of one, and the tier that its rule wants. It only reads.
func (m *Map) Holdup(block namespace.BlockInfo) wire.Holdup {
	if block.Coded() {
		return m.codedHoldup(m.loadCoded(block))
	}
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	replicas, _ := m.withPending(&r)
	goal, c := m.goalOf(block), m.count(block, replicas).class(block)
	switch {
	case !goal.Code.IsZero():
		return m.encodingHoldup(block, goal, replicas)
	case c == misplaced || c == excess:
		return m.moveHoldup(block, replicas, c)
	case goal.Spared == namespace.TooSmall && goal.Due == 0:
		return wire.TooSmall
	case goal.Spared == namespace.TooManyCopies && goal.Due == 0:
		return wire.TooManyCopies
	case goal.Due != 0:
		return wire.TooYoung
	}
	return ""
}

func (m *Map) moveHoldup(block namespace.BlockInfo, replicas []nodeReplica, c class) wire.Holdup {
	if request := m.copyRequest(block, replicas, c); c == misplaced && !m.hasTakers(&request, 1) {
		return m.shortage()
	}
	return wire.Waiting
}

// hasTakers reports whether so many nodes could be a target now.
func (m *Map) hasTakers(request *placement.Request, count int) bool {
	for i := 0; i < len(m.nodes) && count > 0; i++ {
		count -= oneIf(m.nodes[i].enrolled && request.Unfit(&m.nodes[i].Node) == "")
	}
	return count <= 0
}

func (m *Map) encodingHoldup(block namespace.BlockInfo, goal namespace.Goal, replicas []nodeReplica) wire.Holdup {
	if holdup := m.lastingHoldup(block, goal.Code); holdup != "" {
		return holdup
	}
	if m.catalog.CheckCodable(block.Block) != nil {
		return wire.BeingWritten
	}
	if !m.readyToCode(block, replicas) {
		return wire.Unhealthy
	}
	if !m.hasPlaces(block, goal.Code) {
		return m.shortage()
	}
	return wire.Waiting
}

// shortage is the holdup of a block that too few nodes can take now, although the cluster has enough.
func (m *Map) shortage() wire.Holdup {
	if slices.ContainsFunc(m.nodes, func(n *node) bool { return n.enrolled && n.stays() && (!n.serves() || !n.reported) }) {
		return wire.Unhealthy
	}
	return wire.NoRoom
}

func (m *Map) codedHoldup(b *codedBlock) wire.Holdup {
	c := m.codedClass(b)
	switch {
	case b.lives((*node).live) == 0:
		return wire.Unhealthy
	case m.decoding(b):
		if m.awaitsPlaces(b) || !m.canFinishDecoding(b) {
			return m.shortage()
		}
		return wire.Waiting
	case !b.keepsCode():
		return m.lastingHoldup(b.BlockInfo, b.goal.Code)
	case c == misplaced && !m.canMend(b, c):
		return m.shortage()
	case c == misplaced || c == excess:
		return wire.Waiting
	case c != healthy, len(onServingNodes(b.copies)) > 0: // or else the copies would go
		return wire.Unhealthy
	}
	return ""
}

// canMend reports whether some node could take one of the fragments that a block wants.
func (m *Map) canMend(b *codedBlock, c class) bool {
	return slices.ContainsFunc(m.wanting(b, c), func(index int) bool {
		request := m.fragmentRequest(b, index, c)
		return m.hasTakers(&request, 1)
	})
}

// ConversionLacksRoom reports whether some of the first blocks that wait to change their form cannot, for lack of room. It only reads.
func (m *Map) ConversionLacksRoom() bool {
	return slices.ContainsFunc(firstIDs(&m.queues[convertible].ids, 0, noEnd, 4*sampleSize), func(id wire.BlockID) bool {
		fate, block := m.catalog.Fate(id)
		return fate == namespace.Held && m.Holdup(block) == wire.NoRoom
	})
}
