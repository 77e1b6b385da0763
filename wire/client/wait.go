package client

import (
	"context"

	"golang.org/x/sync/singleflight"
)

func awaitClosed(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return interrupted(ctx)
	}
}

// shareRun starts work, or joins the run that is under way. The work outlives a caller that leaves.
func shareRun(ctx context.Context, group *singleflight.Group, work func() error) error {
	select {
	case result := <-group.DoChan("", func() (any, error) { return nil, work() }):
		return result.Err
	case <-ctx.Done():
		return interrupted(ctx)
	}
}
