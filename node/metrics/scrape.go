package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// watch has read called at each scrape.
func (s *Set) watch(read collector) {
	if s != nil {
		s.registry.MustRegister(read)
	}
}

// collector declares nothing in advance, because what a node exports depends on its state.
type collector func(scrape)

func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

// scrape takes samples. Their labels are given as names and values in turn.
type scrape chan<- prometheus.Metric

func (out scrape) gauge(name, help string, value float64, labels ...string) {
	out.add(prometheus.GaugeValue, name, help, value, labels)
}

func (out scrape) counter(name, help string, value int64) {
	out.add(prometheus.CounterValue, name, help, float64(value), nil)
}

func (out scrape) add(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for i := 0; i < len(pairs); i += 2 {
		labels[pairs[i]] = strings.ToValidUTF8(pairs[i+1], "?") // a folder's name can be any bytes
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, value)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
