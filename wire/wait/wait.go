// Package wait has the two ways in which goroutines wait and wake that the standard library lacks.
package wait

import (
	"context"
	"time"
)

// Sleep waits for d or until ctx ends, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Signal wakes whoever waits on a channel of capacity one, now or next. It never blocks.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
