package text

import (
	"fmt"
	"math"
	"time"
)

// Rate rounds a number of things a second for people: "0.5", "12", "31,200".
func Rate(perSecond float64) string {
	if perSecond > 0 && perSecond < 9.95 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return Number(int64(math.Round(perSecond)))
}

// Latency rounds a short time for people: "0.04ms", "12ms", "1.5s". It is "-" where nothing was timed.
func Latency(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case d <= 0:
		return "-"
	case ms < 10:
		return fmt.Sprintf("%.2fms", max(ms, 0.01))
	case ms < 1000:
		return fmt.Sprintf("%.0fms", ms)
	}
	return fmt.Sprintf("%.1fs", d.Seconds())
}
