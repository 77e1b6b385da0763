package wire

import (
	"fmt"
	"time"
)

// Latency is how long something takes to answer, in milliseconds. 0 means that it was not measured.
type Latency float64

// LatencyOf keeps whole microseconds, and rounds up.
func LatencyOf(d time.Duration) Latency {
	return Latency((d + time.Microsecond - 1).Microseconds()) / 1000
}

// Duration converts a latency.
func (l Latency) Duration() time.Duration { return time.Duration(l * Latency(time.Millisecond)) }

// String is for people, as in "0.25 ms", "40 ms" and "2.9 s".
func (l Latency) String() string {
	switch {
	case l <= 0:
		return "-"
	case l < 1:
		return fmt.Sprintf("%.2f ms", max(l, 0.01))
	case l < 10:
		return fmt.Sprintf("%.1f ms", l)
	case l < 1000:
		return fmt.Sprintf("%.0f ms", l)
	}
	return fmt.Sprintf("%.1f s", l/1000)
}
