package namenode

import (
	"sync/atomic"
	"time"
)

// tickInterval is how often the NameNode looks for what time has changed.
const tickInterval = 50 * time.Millisecond

// awakeClock measures silences. It leaves out the time for which this process did not run, so that
// a NameNode that was frozen does not wake to find every DataNode dead and every lease lapsed.
type awakeClock struct {
	missed   atomic.Int64
	lastTick time.Time
}

func (c *awakeClock) now() time.Time { return time.Now().Add(-time.Duration(c.missed.Load())) }

// tick is called every tickInterval, from one goroutine, before it judges any silence.
func (c *awakeClock) tick() {
	const stall = 10 * tickInterval
	now := time.Now()
	if gap := now.Sub(c.lastTick); !c.lastTick.IsZero() && gap > stall {
		c.missed.Add(int64(gap - stall))
	}
	c.lastTick = now
}
