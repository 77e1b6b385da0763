package text

import (
	"fmt"
	"math"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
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

// Unseen says which nodes a sample lacks, with one line for all that have the same reason.
func Unseen(nodes []client.UnseenNode) (lines []string) {
	var reasons []string
	names := map[string][]string{}
	for _, node := range nodes {
		reason := node.Err.Error()
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], string(node.Name))
	}
	for _, reason := range reasons {
		lines = append(lines, fmt.Sprintf("the work of %s is missing: %s", strings.Join(names[reason], ", "), reason))
	}
	return lines
}

// CapBounds spells what a cap allows: "200 calls and 50 MiB a second".
func CapBounds(c wire.Cap) string {
	var bounds []string
	if c.Calls > 0 {
		bounds = append(bounds, Count(c.Calls, "call"))
	}
	if c.Bandwidth > 0 {
		bounds = append(bounds, Size(c.Bandwidth))
	}
	return strings.Join(bounds, " and ") + " a second"
}

// Cap says whether a user is capped, and how.
func Cap(c wire.Cap) string {
	if !c.Bounds() {
		return c.User + " has no cap"
	}
	return c.User + " is capped at " + CapBounds(c)
}
