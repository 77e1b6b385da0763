package latency

import (
	"slices"
	"time"
)

// The least latencies that can be slow, however quick the peers are.
const (
	NodeFloor   = 150 * time.Millisecond
	VolumeFloor = 100 * time.Millisecond
)

const (
	// Frozen is a volume's latency that is slow whatever its peers do.
	Frozen = 5 * time.Second
	// factor is how many times slower than its peers something must be.
	factor = 10
	// raiseAfter is longer than a heartbeat, so that one report raises nothing.
	raiseAfter = 4 * time.Second
	clearAfter = 15 * time.Second
)

// Reading is the latency of one node or volume.
type Reading struct {
	Latency time.Duration
	// Working means that it has had writes, which take longer than what an idle one is asked.
	Working bool
}

// Peers is what is usual among the nodes or the volumes of a cluster.
type Peers struct{ all, working time.Duration }

// PeersOf sums up the readings of all, including any that is to be judged.
func PeersOf(readings []Reading) Peers {
	var all, working []time.Duration
	for _, r := range readings {
		if r.Latency <= 0 {
			continue
		}
		if all = append(all, r.Latency); r.Working {
			working = append(working, r.Latency)
		}
	}
	if len(working) < 2 {
		working = all
	}
	return Peers{Median(all), Median(working)}
}

// Median returns the lower median, or 0 of nothing. It sorts its argument.
func Median(latencies []time.Duration) time.Duration {
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[(len(latencies)-1)/2]
}

// Usual returns the latency of those that are like r.
func (p Peers) Usual(r Reading) time.Duration {
	if r.Working {
		return p.working
	}
	return p.all
}

// StandsOut reports whether r is at least floor, and far above its peers.
func (p Peers) StandsOut(r Reading, floor time.Duration) bool {
	return r.Latency >= floor && r.Latency >= factor*p.Usual(r)
}

// Verdict says whether something is slow. It changes only on evidence that lasts.
type Verdict struct {
	Slow bool
	// doubted is since when the evidence has been against the verdict.
	doubted time.Time
}

// Weigh takes the latest evidence, and reports whether the verdict has changed.
func (v *Verdict) Weigh(standsOut bool, now time.Time) (changed bool) {
	switch {
	case standsOut == v.Slow:
		v.doubted = time.Time{}
	case v.doubted.IsZero():
		v.doubted = now
	case standsOut && now.Sub(v.doubted) >= raiseAfter, now.Sub(v.doubted) >= clearAfter:
		*v = Verdict{Slow: standsOut}
		return true
	}
	return false
}
