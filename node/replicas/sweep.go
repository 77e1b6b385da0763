package replicas

import (
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// sweepPage is how many blocks a sweep takes in one step, while all else waits.
const sweepPage = 4096

// sweep goes over every block when a node's fate may have changed many. One pass serves any number of nodes.
type sweep struct {
	running, again bool
	cursor         wire.BlockID
	counted        Census
	// unreported stands in for the missing blocks until the first sweep after start-up has found them.
	unreported int64
}

func (s *sweep) request() {
	s.again = s.running && s.cursor > 0
	s.running = true
}

// Census is how far start-up has got.
type Census struct {
	// Reported counts the blocks of which a DataNode has reported a replica that is not stale.
	Reported, Total int64
	taken           bool
}

// Sweep does a step of any sweep that is due, and reports whether more remains.
func (m *Map) Sweep() bool {
	s := &m.sweep
	if !s.running {
		return false
	}
	ids, end := firstIDs(&m.records, s.cursor, noEnd, sweepPage), noEnd
	if len(ids) == sweepPage {
		end = ids[len(ids)-1] + 1
	}
	taken := 0
	for block := range m.catalog.Blocks(s.cursor) {
		if block.ID >= end || taken == sweepPage {
			end = min(end, block.ID)
			break
		}
		taken++
		if m.census != nil {
			s.counted.Total++
			if m.reported(block) {
				s.counted.Reported++
			}
		}
		ids = append(ids, block.ID)
	}
	if m.census == nil {
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			if id < end {
				m.review(id)
			}
		}
	}
	if s.cursor = end; end == noEnd {
		if m.census != nil {
			*m.census, m.census.taken = s.counted, true
		}
		*s = sweep{running: s.again}
	}
	return s.running
}

func (m *Map) reported(block namespace.BlockInfo) bool {
	r := m.load(block.ID, new([usualReplicas]held))
	return slices.ContainsFunc(r.replicas, func(h held) bool { return h.verdict(block.Block) != wire.VerdictStale })
}

// Startup returns how far start-up has got, if it lasts. It only reads.
func (m *Map) Startup() (census Census, starting bool) {
	if m.census == nil {
		return census, false
	}
	if !m.census.taken {
		return Census{Total: m.catalog.BlockCount()}, true
	}
	return *m.census, true
}

// StartupDone reports whether enough blocks have been reported. It gives absent nodes one
// heartbeat more, so that the first writes find them. It only reads.
func (m *Map) StartupDone(now time.Time) bool {
	c := m.census
	return c != nil && c.taken && c.Total == m.catalog.BlockCount() &&
		float64(c.Reported) >= m.catalog.Policy().SafeModeThreshold*float64(c.Total) && !m.Warming(now)
}

// Warming reports whether the NameNode has only just started, and DataNodes are yet to report. It only reads.
func (m *Map) Warming(now time.Time) bool {
	return m.census != nil && now.Sub(m.started) <= m.catalog.Policy().Heartbeat && !m.allReported()
}

// Witnessed reports whether some DataNode, if any should be running, has had the chance to show that
// the metadata was rolled back. It only reads.
func (m *Map) Witnessed() bool {
	return slices.ContainsFunc(m.nodes, func(n *node) bool { return n.enrolled && n.reported }) || m.allReported()
}

func (m *Map) allReported() bool {
	return !slices.ContainsFunc(m.nodes, func(n *node) bool { return n.enrolled && !n.reported && !n.mayBeDown() })
}

// EndStartup begins to classify blocks.
func (m *Map) EndStartup() {
	if m.census != nil {
		m.census, m.sweep = nil, sweep{running: true, unreported: m.census.Total - m.census.Reported}
	}
}
