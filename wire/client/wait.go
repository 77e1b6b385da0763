package client

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
)

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func awaitClosed(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return interrupted(ctx)
	}
}

// signal leaves word in a channel of capacity one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// together starts work, or joins the run that is under way. The work outlives a caller that leaves.
func together(ctx context.Context, group *singleflight.Group, work func() error) error {
	select {
	case result := <-group.DoChan("", func() (any, error) { return nil, work() }):
		return result.Err
	case <-ctx.Done():
		return interrupted(ctx)
	}
}
