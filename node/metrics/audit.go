package metrics

import "github.com/prometheus/client_golang/prometheus"

// AuditLog counts the lines of one audit log since the node's start.
type AuditLog struct{ Lines, Lost int64 }

// WatchAudit exports a NameNode's audit logs.
func (s *Set) WatchAudit(view func() (changes, reads AuditLog)) {
	s.watch(func(out scrape) {
		changes, reads := view()
		for name, log := range map[string]AuditLog{"changes": changes, "reads": reads} {
			labels := []string{"log", name}
			out.add(prometheus.CounterValue, "audit_lines_total", "Lines added to each audit log", float64(log.Lines), labels)
			out.add(prometheus.CounterValue, "audit_lost_lines_total", "Lines that were dropped because the disk did not take them", float64(log.Lost), labels)
		}
	})
}
