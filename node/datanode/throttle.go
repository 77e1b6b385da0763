package datanode

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"dfsctl/wire/wait"
)

const copyMemory = 64 << 20

// copyThrottle bounds the memory and the bandwidth that one kind of copy takes.
type copyThrottle struct {
	memory *semaphore.Weighted
	// bandwidth is in bytes a second, or 0 for no bound.
	bandwidth func() int64

	mu      sync.Mutex // keeps the limiter's burst and a reservation together
	limiter *rate.Limiter
}

func newCopyThrottle(bandwidth func() int64) *copyThrottle {
	return &copyThrottle{memory: semaphore.NewWeighted(copyMemory), bandwidth: bandwidth, limiter: rate.NewLimiter(0, 0)}
}

// pace waits until so many bytes may pass. It goes in short steps, so that a new bandwidth applies at once.
func (l *copyThrottle) pace(ctx context.Context, bytes int) error {
	for bytes > 0 {
		step, delay := l.reserve(bytes)
		if bytes -= step; delay > 0 {
			if !wait.Sleep(ctx, delay) {
				return ctx.Err()
			}
		}
	}
	return nil
}

// reserve takes at most a tenth of a second's worth of bytes.
func (l *copyThrottle) reserve(bytes int) (step int, delay time.Duration) {
	perSecond := l.bandwidth()
	if perSecond <= 0 {
		return bytes, 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	burst := int(max(perSecond/10, 1))
	l.limiter.SetLimit(rate.Limit(perSecond))
	l.limiter.SetBurst(burst)
	step = min(bytes, burst)
	return step, l.limiter.ReserveN(time.Now(), step).Delay()
}
