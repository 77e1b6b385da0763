package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// RequestMeter returns what is told of each request to a gateway. Ops must come from a fixed list. Call it once.
func (s *Set) RequestMeter() func(op string, status int, took time.Duration) {
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "gateway_request_duration_seconds", Help: "Time taken to serve requests, their transfers included", Buckets: latencyBuckets,
	}, []string{"op"})
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "gateway_requests_total", Help: "Requests by HTTP status, which is 0 for one that its caller broke off",
	}, []string{"op", "status"})
	s.registry.MustRegister(durations, requests)
	return func(op string, status int, took time.Duration) {
		durations.WithLabelValues(op).Observe(took.Seconds())
		requests.WithLabelValues(op, strconv.Itoa(status)).Inc()
	}
}
