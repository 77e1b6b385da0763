// Package latency measures how long nodes, pipeline hops and volumes take, and judges each against
// its peers. It does no I/O and reads no clock.
package latency

import (
	"slices"
	"sync/atomic"
	"time"
)

// Interval is how often a Window is given a sample.
const Interval = time.Second

// Mean adds up operations as they end. It is safe for concurrent use.
type Mean struct{ total, count atomic.Int64 }

// Add counts one operation.
func (m *Mean) Add(took time.Duration) {
	m.total.Add(int64(max(took, 1)))
	m.count.Add(1)
}

// Take returns the mean since the last call, or 0 if nothing was counted.
func (m *Mean) Take() time.Duration {
	count := m.count.Swap(0)
	if count == 0 {
		return 0
	}
	return time.Duration(m.total.Swap(0) / count)
}

const (
	windowSamples = 10
	// outliers is how many of a window's worst samples are ignored, so that one pause of a few seconds does not count.
	outliers = 3
)

// Window holds the latest samples, one for each Interval. A sample of 0 means that nothing happened.
type Window struct {
	samples [windowSamples]time.Duration
	added   int
}

// Add takes a sample in place of the oldest.
func (w *Window) Add(sample time.Duration) {
	w.samples[w.added%windowSamples] = sample
	w.added++
}

// Typical returns the worst sample but for the outliers, which is 0 if little has happened.
func (w *Window) Typical() time.Duration {
	sorted := w.samples
	slices.Sort(sorted[:])
	return sorted[windowSamples-1-min(outliers, max(w.added-1, 0))]
}

// Empty reports whether nothing has happened throughout.
func (w *Window) Empty() bool { return w.samples == [windowSamples]time.Duration{} }
