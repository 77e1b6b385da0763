package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// HDFSMeter counts a gateway's work over hdfs://.
type HDFSMeter struct {
	durations     *prometheus.HistogramVec
	failures      *prometheus.CounterVec
	read, written prometheus.Counter
	openFiles     prometheus.Gauge
}

// HDFSMeter returns the meter. Call it once.
func (s *Set) HDFSMeter() *HDFSMeter {
	const name = prefix + "gateway_hdfs_"
	moved := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name + "bytes_total", Help: "Bytes that hdfs:// clients have read and written"}, []string{"direction"})
	m := &HDFSMeter{
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: name + "call_duration_seconds", Help: "Time taken to serve hdfs:// calls and transfers of blocks", Buckets: latencyBuckets,
		}, []string{"op"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: name + "failures_total", Help: "hdfs:// calls and transfers that failed, by Java's exception",
		}, []string{"op", "exception"}),
		read: moved.WithLabelValues("read"), written: moved.WithLabelValues("written"),
		openFiles: prometheus.NewGauge(prometheus.GaugeOpts{Name: name + "open_files", Help: "Files that hdfs:// clients have open for writing"}),
	}
	s.registry.MustRegister(m.durations, m.failures, moved, m.openFiles)
	return m
}

// Served counts a call. Ops and exceptions must come from fixed lists.
func (m *HDFSMeter) Served(op, exception string, took time.Duration) {
	m.durations.WithLabelValues(op).Observe(took.Seconds())
	if exception != "" {
		m.failures.WithLabelValues(op, exception).Inc()
	}
}

// Moved counts bytes.
func (m *HDFSMeter) Moved(read, written int) {
	m.read.Add(float64(read))
	m.written.Add(float64(written))
}

// OpenFiles sets how many files are being written.
func (m *HDFSMeter) OpenFiles(count int) { m.openFiles.Set(float64(count)) }
