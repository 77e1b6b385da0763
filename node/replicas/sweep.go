package replicas

import (
	"slices"

	"dfsctl/wire"
)

// sweepPage is how many blocks a sweep takes in one step, while all else waits.
const sweepPage = 4096

// sweep goes over every block when a node's fate may have changed many. One pass serves any number of nodes.
type sweep struct {
	running, again bool
	cursor         wire.BlockID
	// unreported stands in for the missing blocks until the first sweep after start-up has found them.
	unreported int64
}

func (s *sweep) request() {
	s.again = s.running && s.cursor > 0
	s.running = true
}

// Sweep does a step of any sweep that is due, and reports whether more remains.
func (m *Map) Sweep() bool {
	s := &m.sweep
	if !s.running {
		return m.sweepYoung()
	}
	ids, end := firstIDs(&m.records, s.cursor, noEnd, sweepPage), noEnd
	if len(ids) == sweepPage {
		end = ids[len(ids)-1] + 1
	}
	if !m.starting { // until then a block without a record is in no class
		ids, end = m.withHeld(ids, s.cursor, end)
	}
	for _, id := range ids {
		r := m.load(id, new([usualReplicas]nodeReplica))
		m.classifyAlone(&r) // a fragment's block has its own turn
	}
	if s.cursor = end; end == noEnd {
		*s = sweep{running: s.again}
	}
	return s.running
}

// withHeld merges a page of the held blocks into sorted IDs, and says up to where the result is complete.
func (m *Map) withHeld(recorded []wire.BlockID, from, end wire.BlockID) ([]wire.BlockID, wire.BlockID) {
	ids, taken := make([]wire.BlockID, 0, len(recorded)), 0
	takeRecorded := func(below wire.BlockID) {
		for ; len(recorded) > 0 && recorded[0] < below; recorded = recorded[1:] {
			ids = append(ids, recorded[0])
		}
	}
	for block := range m.catalog.Blocks(from) {
		if block.ID >= end || taken == sweepPage {
			end = min(end, block.ID)
			break
		}
		takeRecorded(block.ID)
		ids, taken = append(ids, block.ID), taken+1
	}
	takeRecorded(end)
	return slices.Compact(ids), end
}

// Sweeping reports whether the counts may not yet show what has happened to a node. It only reads.
func (m *Map) Sweeping() bool { return m.sweep.running }

// Resweep has every block looked at again. A standby hears of replicas before it has the edits that explain them.
func (m *Map) Resweep() { m.sweep.request() }
