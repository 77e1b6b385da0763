package replicas

import (
	"testing"
	"time"
)

func TestHeartbeatHistoryCountsIntervalsNotMessages(t *testing.T) {
	const tenth = 100 * time.Millisecond
	for want, tenths := range map[string][]int{ // the gaps between heartbeats, and then the silence
		"||||":             {10, 11, 14, 14},
		"||":               {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0},
		"||..||":           {10, 30, 10, 0},
		"||...":            {10, 36},
		"...............|": {10, 9000, 0},
		"................": {10, 9000},
	} {
		last := time.Unix(1000, 0)
		p := heartbeatHistory{}.record(time.Time{}, last, time.Second)
		for _, gap := range tenths[:len(tenths)-1] {
			now := last.Add(time.Duration(gap) * tenth)
			p, last = p.record(last, now, time.Second), now
		}
		got := ""
		for _, heard := range p.list(last, last.Add(time.Duration(tenths[len(tenths)-1])*tenth), time.Second) {
			got += map[bool]string{true: "|", false: "."}[heard]
		}
		if got != want {
			t.Errorf("gaps %d gave %s, want %s", tenths, got, want)
		}
	}
}
