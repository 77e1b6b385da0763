package bench

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	fullCopies = 3
	// repairPoll is short beside any repair that is worth timing.
	repairPoll = 10 * time.Millisecond
)

func (r round) repair(ctx context.Context) error {
	chunk := noise(mib)
	return r.timeRepair(ctx, "repair", "MiB/s", 1, 1, func() io.Reader {
		chunks := make([]io.Reader, r.size)
		for i := range chunks {
			chunks[i] = bytes.NewReader(chunk)
		}
		return io.MultiReader(chunks...)
	})
}

func (r round) repairSmall(ctx context.Context) error {
	content := noise(smallSize)
	return r.timeRepair(ctx, "small-repair", "files/s", r.size, r.threads, func() io.Reader { return bytes.NewReader(content) })
}

// timeRepair writes files that are one copy short, and times the making of that copy, as after the loss of a node.
func (r round) timeRepair(ctx context.Context, name, unit string, files, threads int, content func() io.Reader) error {
	status, err := r.cluster.Status(ctx)
	if err != nil {
		return err
	}
	if status.Nodes.Live < fullCopies {
		return wire.Failed.Errorf("%s needs %d live DataNodes, and the cluster has %d", name, fullCopies, status.Nodes.Live)
	}
	err = share(files, threads, func(i int) error {
		_, err := r.cluster.Put(ctx, r.file(i), content(), client.CreateOptions{Attributes: wire.Attributes{Replication: fullCopies - 1}})
		return err
	})
	if err != nil {
		return err
	}
	start := time.Now()
	err = share(files, threads, func(i int) error {
		return r.cluster.SetAttributes(ctx, r.file(i), wire.Attributes{Replication: fullCopies})
	})
	if err != nil {
		return err
	}
	if err := share(files, threads, func(i int) error { return r.awaitCopies(ctx, r.file(i)) }); err != nil {
		return err
	}
	r.print(name, float64(r.size)/time.Since(start).Seconds(), 0, unit)
	return nil
}

func (r round) awaitCopies(ctx context.Context, path string) error {
	_, err := r.awaitBlocks(ctx, path, "lack a copy", func(b wire.LocatedBlock) bool { return len(b.Replicas)-b.Damaged >= fullCopies })
	return err
}

// awaitBlocks returns a file's blocks once each is done. Until then, they are said to do what undone says.
func (r round) awaitBlocks(ctx context.Context, path, undone string, done func(wire.LocatedBlock) bool) (blocks []wire.LocatedBlock, err error) {
	err = r.env.AwaitQuietly(ctx, repairPoll, func() (pending, err error) {
		_, blocks, err = r.cluster.Locations(ctx, path)
		if left := slices.DeleteFunc(slices.Clone(blocks), done); len(left) > 0 {
			pending = wire.Unavailable.Errorf("blocks that %s: %d; see `dfsctl repair status`", undone, len(left)).At(path)
		}
		return pending, err
	})
	return blocks, err
}
