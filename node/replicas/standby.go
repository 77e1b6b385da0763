package replicas

import "time"

// HeardEnough reports whether a standby knows about as much as the active does: every DataNode has
// reported, or most have and the rest are late. A census would never settle while blocks are being
// written. It only reads.
func (m *Map) HeardEnough(now time.Time) bool {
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

// Resweep has every block looked at again. A standby hears of replicas before it has the edits that explain them.
func (m *Map) Resweep() { m.sweep.request() }
