package namenode

import (
	"math"
	"slices"
	"time"
)

// trendPoints bounds the memory of a trend, however often it is sampled.
const trendPoints = 60

type point struct {
	at    time.Time
	value int64
}

// trend is how a number has changed within a window of time. It is a value: with returns a new one.
type trend struct {
	points []point // oldest first
	latest point
}

func (t trend) with(now time.Time, value int64, window time.Duration) trend {
	t.latest = point{now, value}
	if n := len(t.points); n == 0 || now.Sub(t.points[n-1].at) >= window/trendPoints {
		t.points = append(slices.Clip(t.points), t.latest)
	}
	for len(t.points) > 1 && now.Sub(t.points[1].at) >= window {
		t.points = t.points[1:]
	}
	return t
}

func (t trend) span() time.Duration {
	if len(t.points) == 0 {
		return 0
	}
	return t.latest.at.Sub(t.points[0].at)
}

// rate is the change in a second.
func (t trend) rate() float64 {
	if t.span() <= 0 {
		return 0
	}
	return float64(t.latest.value-t.points[0].value) / t.span().Seconds()
}

// secondsFor returns how long an amount lasts at a rate, which is at least 1. It is 0 if that is beyond foresight.
func secondsFor(amount int64, rate float64) int64 {
	const horizon = 365 * 24 * 3600
	if rate <= 0 || float64(amount)/rate > horizon {
		return 0
	}
	return max(int64(math.Ceil(float64(amount)/rate)), 1)
}
