package journal

import (
	"context"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// Level returns the highest format level that this member knows the cluster to have reached.
func (j *Journal[R]) Level() wire.Level { return wire.Level(j.level.Load()).OrFirst() }

// RaiseLevel notes a level that has been committed. A member without a namespace learns it from the others.
func (j *Journal[R]) RaiseLevel(level wire.Level) {
	for known := j.level.Load(); known < uint32(level) && level <= wire.NewestLevel; known = j.level.Load() {
		if j.level.CompareAndSwap(known, uint32(level)) {
			wait.Signal(j.levelRaised)
		}
	}
}

// runLevelWriter keeps the level in VERSION, so that an older release refuses the directory before it touches it.
func (j *Journal[R]) runLevelWriter(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-j.levelRaised:
		}
		// A full disk must not stop the member for this.
		if err := disk.RaiseFormat(j.dir.disk, j.dir.dir, j.Level()); err != nil && wait.Sleep(ctx, time.Second) {
			j.log.Warn("cannot raise the directory's format", "error", err)
			wait.Signal(j.levelRaised)
		}
	}
}
