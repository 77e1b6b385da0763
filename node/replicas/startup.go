package replicas

import (
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// StartupProgress is how far start-up has got.
type StartupProgress struct {
	// Reported counts the blocks of which a DataNode has reported a replica that is not stale, or enough fragments.
	Reported, Total int64
}

// startupClass is all that is asked of a block until enough have been reported: most would
// otherwise pass through two queues on their way to health.
func (m *Map) startupClass(r *record, fate namespace.Fate, block namespace.BlockInfo) class {
	if fate == namespace.Held && !m.dispensable[r.id] && (anyCurrent(r.replicas, block.Block) || block.Coded() && m.enoughFragmentsReported(block.ID)) {
		return present
	}
	return healthy
}

func anyCurrent(replicas []nodeReplica, block wire.Block) bool {
	return slices.ContainsFunc(replicas, func(h nodeReplica) bool { return h.verdict(block) != wire.VerdictStale })
}

func (m *Map) enoughFragmentsReported(id wire.BlockID) bool {
	coding, _ := m.catalog.Coding(id)
	found, room := 0, new([usualReplicas]nodeReplica)
	for index := 0; index < coding.Code.Fragments() && found < coding.Code.Data; index++ {
		want := coding.Fragment(index)
		found += oneIf(anyCurrent(m.load(want.ID, room).replicas, want))
	}
	return found == coding.Code.Data
}

// Startup returns how far start-up has got, if it lasts. It only reads.
func (m *Map) Startup() (progress StartupProgress, starting bool) {
	return StartupProgress{Reported: m.present, Total: m.awaited()}, m.starting
}

// StartupDone reports whether enough blocks have been reported. It gives absent nodes one
// heartbeat more, so that the first writes find them. It only reads.
func (m *Map) StartupDone(now time.Time) bool {
	return m.starting && float64(m.present) >= m.catalog.Policy().SafeModeThreshold*float64(m.awaited()) && !m.AwaitingReports(now)
}

// awaited counts the blocks that start-up waits for.
func (m *Map) awaited() int64 { return m.catalog.BlockCount() - int64(len(m.dispensable)) }

// StartupStalled reports whether start-up lasts although no more reports are due, and some have come. It only reads.
func (m *Map) StartupStalled(now time.Time) bool {
	return m.starting && !m.StartupDone(now) && m.RollbackChecked() && (m.allReported() || now.Sub(m.started) > m.catalog.Policy().LateAfter)
}

// Dispense has start-up count without some held blocks.
func (m *Map) Dispense(ids []wire.BlockID) {
	if !m.starting {
		return
	}
	if m.dispensable == nil {
		m.dispensable = map[wire.BlockID]bool{}
	}
	for _, id := range ids {
		m.dispensable[id] = true
		m.reclassify(id)
	}
}

// EnoughReported reports whether a standby knows about as much as the active does: every DataNode has
// reported, or most have and the rest are late. It only reads.
func (m *Map) EnoughReported(now time.Time) bool {
	var enrolled, reported int
	for _, n := range m.nodes {
		if n.enrolled {
			if enrolled++; n.reported {
				reported++
			}
		}
	}
	return reported == enrolled || reported > enrolled/2 && now.Sub(m.started) > m.catalog.Policy().LateAfter
}

// AwaitingReports reports whether the NameNode has only just started, and DataNodes are yet to report. It only reads.
func (m *Map) AwaitingReports(now time.Time) bool {
	return m.starting && now.Sub(m.started) <= m.catalog.Policy().Heartbeat && !m.allReported()
}

// RollbackChecked reports whether some DataNode, if any should be running, has had the chance to show that
// the metadata was rolled back. It only reads.
func (m *Map) RollbackChecked() bool {
	return slices.ContainsFunc(m.nodes, func(n *node) bool { return n.enrolled && n.reported }) || m.allReported()
}

func (m *Map) allReported() bool {
	return !slices.ContainsFunc(m.nodes, func(n *node) bool { return n.enrolled && !n.reported && !n.mayBeDown() })
}

// EndStartup begins to classify blocks.
func (m *Map) EndStartup() {
	if m.starting {
		m.starting, m.sweep, m.dispensable = false, sweep{running: true, unreported: m.awaited() - m.present}, nil
	}
}
