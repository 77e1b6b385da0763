package localcluster

import (
	"context"
	"syscall"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// Stall makes a node slow: it runs for only 50 ms in every 3 s. Stall returns once ctx or the node has ended,
// and leaves the node running freely.
func (t *Throwaway) Stall(ctx context.Context, name wire.NodeName) error {
	const stopped, running = 3 * time.Second, 50 * time.Millisecond
	var latest *child
	if err := t.change(func(c *Cluster) error {
		for _, child := range c.spawned {
			if child.name == string(name) {
				latest = child
			}
		}
		return nil
	}); err != nil {
		return err
	}
	if latest == nil {
		return wire.NoSuchNode(name)
	}
	for wait.Sleep(ctx, running) && latest.process.Signal(syscall.SIGSTOP) == nil {
		wait.Sleep(ctx, stopped)
		_ = latest.process.Signal(syscall.SIGCONT) // it may have been killed meanwhile
	}
	return nil
}
