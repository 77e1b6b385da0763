package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"dfsctl/node/load"
)

// WatchCaps exports what users' caps do on this node. It names no user, as a scrape needs no credentials.
func (s *Set) WatchCaps(caps *load.Caps) {
	s.watch(func(out scrape) {
		out.gauge("capped_users", "Users who have a cap", float64(caps.Count()))
		out.add(prometheus.CounterValue, "cap_wait_seconds_total", "Time that calls and packets have waited for caps", caps.Waited().Seconds(), nil)
	})
}
