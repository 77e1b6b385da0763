// Package metrics is what the roles export to Prometheus. Only calls and journal syncs are counted
// here; everything else is read, at each scrape, from what a role keeps anyway. docs/operating/monitoring.md lists it all.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"dfsctl/wire"
)

const (
	prefix = "dfsctl_"
	// Scrapes need no credentials, so they must not pile up behind a role's lock.
	maxScrapes     = 4
	scrapePatience = 8 * time.Second
)

var latencyBuckets = []float64{0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5}

// Set is the metrics of one node. A role may be given a nil one, and then measures nothing.
type Set struct {
	registry *prometheus.Registry
	calls    *prometheus.HistogramVec
	failures *prometheus.CounterVec
}

// Process is what a node of any role knows of itself.
type Process struct {
	Holder  wire.Holder
	Version string
	Ready   bool
	// ReloadFailed and AwaitRestart describe the last reading of its settings.
	ReloadFailed bool
	AwaitRestart int
}

// New returns a set with the metrics that every role has.
func New(process func() Process) *Set {
	s := &Set{
		registry: prometheus.NewRegistry(),
		calls: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "call_duration_seconds", Help: "Time taken to serve calls", Buckets: latencyBuckets,
		}, []string{"op"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "call_errors_total", Help: "Calls that ended in an error, by its kind",
		}, []string{"op", "kind"}),
	}
	s.registry.MustRegister(s.calls, s.failures, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.watch(func(out scrape) {
		p := process()
		out.gauge("node_info", "Always 1; the labels describe the node", 1, "name", p.Holder.Name, "role", string(p.Holder.Role), "version", p.Version)
		out.gauge("ready", "1 if /healthz answers 200", oneIf(p.Ready))
		out.gauge("certificate_expiry_timestamp_seconds", "When the node's certificate expires", float64(p.Holder.Expires.Unix()))
		out.gauge("config_reload_failed", "1 if the last SIGHUP found a bad file", oneIf(p.ReloadFailed))
		out.gauge("config_awaiting_restart", "Settings that had changed at the last SIGHUP, and need a restart", float64(p.AwaitRestart))
	})
	return s
}

// Handler answers scrapes.
func (s *Set) Handler() http.Handler {
	return promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes, Timeout: scrapePatience,
		ErrorHandling: promhttp.ContinueOnError, // one odd value must not hide the rest
	})
}

// Meter is for rpc.Server.Meter.
func (s *Set) Meter(op string) func(took time.Duration, err error) {
	if s == nil {
		return nil
	}
	durations := s.calls.WithLabelValues(op)
	s.failures.WithLabelValues(op, string(wire.Failed)) // a rate needs a series from before the first failure
	return func(took time.Duration, err error) {
		durations.Observe(took.Seconds())
		if err != nil {
			s.failures.WithLabelValues(op, string(wire.KindOf(err))).Inc()
		}
	}
}

// SyncTimer returns what is told of each sync of the edit log. Call it once.
func (s *Set) SyncTimer() func(took time.Duration) {
	if s == nil {
		return nil
	}
	syncs := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: prefix + "journal_sync_duration_seconds", Help: "Time taken to sync a batch of edits", Buckets: latencyBuckets,
	})
	s.registry.MustRegister(syncs)
	return func(took time.Duration) { syncs.Observe(took.Seconds()) }
}
