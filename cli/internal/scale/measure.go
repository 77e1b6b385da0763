package scale

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/fsck"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// share is the part of the files that are in one flat directory, which is later deleted and filled again.
const share = 10

// Names are 20 bytes long.
func nested(i int) string { return fmt.Sprintf("/data/d%05d/part-%011d.dat", i/filesPerDir, i) }

// flat scrambles its names, so that they do not arrive in order.
func flat(i int) string { return fmt.Sprintf("/flat/%016x.dat", uint64(i)*0x9e3779b97f4a7c15) }

func (c *cluster) measure(ctx context.Context, files int) error {
	if err := c.await(ctx, c.settled); err != nil {
		return err
	}
	empty, err := c.nameNode.liveBytes(ctx)
	if err != nil {
		return err
	}
	flatFiles := files / share
	refill := func() error { return c.fill(ctx, flatFiles, flat) }
	deleteFlat := func() error {
		_, err := c.admin.Delete(ctx, "/flat", client.DeleteOptions{Recursive: true, SkipTrash: true})
		return cmp.Or(err, c.await(ctx, func(s *wire.ClusterStatus) bool { return s.Blocks.Total == int64(files-flatFiles) && c.settled(s) }))
	}
	steps := []func() error{
		func() error {
			return c.rate("fill", files-flatFiles, func() error { return c.fill(ctx, files-flatFiles, nested) })
		},
		func() error { return c.rate("fill-one-directory", flatFiles, refill) },
		func() error { return c.stat(ctx, "stat", files-flatFiles, nested) },
		func() error { return c.stat(ctx, "stat-one-directory", flatFiles, flat) },
		func() error { return c.memory(ctx, "", empty, files) },
		func() error { return c.idle(ctx) },
		func() error { return c.longWork(ctx) },
		func() error { return c.restart(ctx) },
		func() error { return c.memory(ctx, "-after-restart", empty, files) },
		func() error { return c.measureStall(ctx, "delete-tree", deleteFlat) },
		refill,
		func() error { return c.memory(ctx, "-after-refill", empty, files) },
		deleteFlat, refill, deleteFlat, refill,
		func() error { return c.memory(ctx, "-after-3-refills", empty, files) },
		func() error { return c.loseRack(ctx) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) rate(name string, files int, work func() error) error {
	start := time.Now()
	if err := work(); err != nil {
		return err
	}
	c.report(name, float64(files)/time.Since(start).Seconds(), 0, "files/s")
	return nil
}

// stat looks up some of count files, drawn at random.
func (c *cluster) stat(ctx context.Context, name string, count int, path func(i int) string) error {
	const callers = 64
	each := min(count, 200_000)/callers + 1
	return c.rate(name, callers*each, func() error {
		group, ctx := errgroup.WithContext(ctx)
		for range callers {
			group.Go(func() (err error) {
				for i := 0; i < each && err == nil; i++ {
					_, err = c.admin.Stat(ctx, path(rand.N(count)))
				}
				return err
			})
		}
		return group.Wait()
	})
}

// memory reports the heap's growth since the cluster was empty, and the whole process's resident memory.
func (c *cluster) memory(ctx context.Context, suffix string, empty float64, files int) error {
	if err := c.await(ctx, c.settled); err != nil {
		return err
	}
	resident, _, err := c.nameNode.usage()
	if err != nil {
		return err
	}
	live, err := c.nameNode.liveBytes(ctx)
	if err != nil {
		return err
	}
	c.report("live-memory"+suffix, (live-empty)/float64(files), 0, "bytes/file")
	c.report("resident-memory"+suffix, resident/float64(files), 0, "bytes/file")
	return nil
}

func (c *cluster) idle(ctx context.Context) error {
	const period = 9 * time.Second
	_, before, err := c.nameNode.usage()
	if err != nil {
		return err
	}
	wait.Sleep(ctx, period)
	_, after, err := c.nameNode.usage()
	c.report("idle-cpu", (after-before).Seconds()/period.Seconds(), 2, "cores")
	return err
}

// measureStall reports how long work takes, and the longest that a read and a change together wait meanwhile.
func (c *cluster) measureStall(ctx context.Context, name string, work func() error) error {
	probe := func() error {
		_, err := c.prober.Stat(ctx, "/data")
		return cmp.Or(err, c.prober.MkdirAll(ctx, "/data", 0o755))
	}
	if err := probe(); err != nil {
		return err
	}
	start, done := time.Now(), make(chan error, 1)
	go func() { done <- work() }()
	for longest := time.Duration(0); ; wait.Sleep(ctx, time.Millisecond) {
		asked := time.Now()
		if err := probe(); err != nil {
			return err
		}
		if longest = max(longest, time.Since(asked)); len(done) > 0 {
			c.report(name, time.Since(start).Seconds(), 2, "s")
			c.report(name+"-longest-wait", longest.Seconds()*1000, 0, "ms")
			return <-done
		}
	}
}

func (c *cluster) longWork(ctx context.Context) error {
	for _, work := range []struct {
		name string
		do   func() error
	}{
		{"checkpoint", func() error {
			_, err := client.QueryPatiently(ctx, c.admin, wire.Checkpoint, &wire.Empty{})
			return err
		}},
		{"fsck", func() error {
			_, err := fsck.Survey(ctx, c.admin, fsck.Options{Path: "/"})
			return err
		}},
		{"du", func() error {
			_, err := c.admin.Summarize(ctx, "/")
			return err
		}},
		{"full-report", func() error {
			c.nodes[0].reported.Store(false)
			c.nodes[0].heartbeatNow()
			return c.await(ctx, c.settled)
		}},
	} {
		if err := c.measureStall(ctx, work.name, work.do); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) restart(ctx context.Context) error {
	c.nameNode.kill()
	start := time.Now()
	if err := c.nameNode.start(ctx); err != nil {
		return err
	}
	if _, err := c.admin.Stat(ctx, "/"); err != nil {
		return err
	}
	c.report("restart-readable", time.Since(start).Seconds(), 2, "s")
	if err := c.await(ctx, func(s *wire.ClusterStatus) bool { return len(s.SafeMode) == 0 }); err != nil {
		return err
	}
	c.report("restart-writable", time.Since(start).Seconds(), 2, "s")
	return c.await(ctx, c.settled)
}

// loseRack stops the last rack, if enough others are left, and counts the nodes that are wrongly taken for silent until repair ends.
func (c *cluster) loseRack(ctx context.Context) error {
	if len(c.nodes) < 3*rackSize {
		return nil
	}
	for _, d := range c.nodes[len(c.nodes)-rackSize:] {
		d.stop()
	}
	c.nodes = c.nodes[:len(c.nodes)-rackSize]
	wronged, short := 0, false
	err := c.measureStall(ctx, "lose-rack", func() error {
		return c.await(ctx, func(s *wire.ClusterStatus) bool {
			wronged, short = max(wronged, len(c.nodes)-s.Nodes.Live), short || s.Blocks.UnderReplicated > 0
			return short && s.Nodes.Dead == rackSize && c.settled(s)
		})
	})
	c.report("wrongly-late", float64(wronged), 0, "nodes")
	return err
}
