package namenode

import (
	"context"
	"sync/atomic"
	"time"
)

// tickInterval is how often the NameNode looks for what time has changed.
const tickInterval = 50 * time.Millisecond

// clock tells the date, and measures silences.
type clock struct {
	calendar func() time.Time // nil for the host's
	missed   atomic.Int64
	lastTick time.Time
}

// date is the time that goes into edits and tokens.
func (c *clock) date() time.Time {
	if c.calendar != nil {
		return c.calendar()
	}
	return time.Now()
}

// now leaves out the time for which this process did not run, so that a NameNode that was frozen
// does not wake to find every DataNode dead and every lease lapsed.
func (c *clock) now() time.Time { return time.Now().Add(-time.Duration(c.missed.Load())) }

// tick is called every tickInterval, from one goroutine, before it judges any silence.
func (c *clock) tick() {
	const stall = 10 * tickInterval
	now := time.Now()
	if gap := now.Sub(c.lastTick); !c.lastTick.IsZero() && gap > stall {
		c.missed.Add(int64(gap - stall))
	}
	c.lastTick = now
}

// every calls step at once and then at each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, step func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		step()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
