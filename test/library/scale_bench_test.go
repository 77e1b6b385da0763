package library

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/fsck"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// bystander is another caller, who is timed while u works.
type bystander struct {
	u, other user
	longest  time.Duration
}

func startWatched(b *testing.B) (user, *bystander) {
	c := cluster.Start(b, cluster.Options{DataNodes: 1, Log: slog.New(slog.DiscardHandler), Policy: func(p *wire.Policy) { p.Replication = 1 }})
	w := &bystander{u: newUser(b, c), other: newUser(b, c)}
	w.other.put("/other", nil)
	b.Cleanup(func() { b.ReportMetric(w.longest.Seconds()*1000, "longest-ms") })
	return w.u, w
}

// watch prints how long the work took, and the longest that a stat and a change took together meanwhile.
func (w *bystander) watch(name string, work func()) {
	stop, result := make(chan struct{}), make(chan time.Duration)
	go func() {
		var longest time.Duration
		for {
			began := time.Now()
			_, err := w.other.Stat(w.other.ctx, "/other")
			if err == nil {
				err = w.other.SetAttributes(w.other.ctx, "/other", wire.Attributes{Mode: new(wire.Mode(0o644))})
			}
			if longest = max(longest, time.Since(began)); err != nil {
				w.other.t.Error(err)
			}
			select {
			case <-stop:
				result <- longest
				return
			case <-time.After(time.Millisecond):
			}
		}
	}()
	began := time.Now()
	work()
	took := time.Since(began)
	close(stop)
	longest := <-result
	w.longest = max(w.longest, longest)
	fmt.Printf("%-36s took %8.1f ms, longest wait %6.1f ms\n", name, took.Seconds()*1000, longest.Seconds()*1000)
}

// each does something for each number below n, 256 at once.
func (u user) each(n int, work func(i int) error) {
	var group errgroup.Group
	group.SetLimit(256)
	for i := range n {
		group.Go(func() error { return work(i) })
	}
	check(u.t, group.Wait())
}

func (u user) putBytes(dir string, n int) (paths []string) {
	for i := range n {
		paths = append(paths, fmt.Sprint(dir, "/", i))
	}
	u.each(n, func(i int) error {
		_, err := u.Put(u.ctx, paths[i], strings.NewReader("x"), client.CreateOptions{})
		return err
	})
	return paths
}

func (u user) destroy(path string) {
	_, err := u.Delete(u.ctx, path, client.DeleteOptions{Recursive: true, SkipTrash: true})
	check(u.t, err)
}

func (u user) checkAll() { u.fsck(fsck.Options{Path: "/", Trash: true}) }

// removeSnapshots returns once every block is freed.
func (u user) removeSnapshots() {
	for s, err := range u.Snapshots(u.ctx, "/") {
		check(u.t, err)
		check(u.t, u.DeleteSnapshot(u.ctx, s.Dir, s.Name))
	}
	for {
		status, err := u.Status(u.ctx)
		if check(u.t, err); status.Blocks.Total == 0 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// These take seconds, so run them with -benchtime 1x.

func BenchmarkWaitBesideADeepTree(b *testing.B) {
	for b.Loop() {
		u, w := startWatched(b)
		bottom := strings.Repeat("/d", wire.MaxPathDepth-1)
		check(b, u.CreateSnapshot(u.ctx, "/", "before"))
		w.watch("mkdir -p", func() { check(b, u.MkdirAll(u.ctx, bottom, 0o755)) })
		check(b, u.CreateSnapshot(u.ctx, "/", "made"))
		w.watch("put 1,000 files, one at a time", func() {
			for i := range 1000 {
				u.put(fmt.Sprint(bottom, "/", i), []byte("x"))
			}
		})
		check(b, u.CreateSnapshot(u.ctx, "/", "filled"))
		w.watch("put 1,000 files, 256 at once", func() { u.putBytes(bottom[:len(bottom)-2], 1000) })
		w.watch("fsck", u.checkAll)
		w.watch("mv", func() { check(b, u.Rename(u.ctx, "/d", "/e", client.RenameOptions{})) })
		w.watch("rm -r and snapshot rm", func() { u.destroy("/e"); u.removeSnapshots() })
	}
}

func BenchmarkWaitBesideALongFileUnderSnapshots(b *testing.B) {
	for b.Loop() {
		u, w := startWatched(b)
		u.put("/d/f", nil)
		parts := u.putBytes("/parts", 20_000)
		w.watch("concat 20,000 blocks", func() {
			for ; len(parts) > 0; parts = parts[4000:] {
				check(b, u.Concat(u.ctx, "/d/f", parts[:4000]...))
			}
		})
		w.watch("1,000 snapshots and appends", func() {
			for i := range 1000 {
				check(b, u.CreateSnapshot(u.ctx, "/d", fmt.Sprint(i)))
				u.finish(u.reopen("/d/f"), []byte("x"))
			}
		})
		w.watch("fsck", u.checkAll)
		w.watch("mv", func() { check(b, u.Rename(u.ctx, "/d/f", "/f", client.RenameOptions{})) })
		w.watch("rm and fsck", func() { u.destroy("/f"); u.checkAll() })
		w.watch("snapshot rm", u.removeSnapshots)
	}
}

func BenchmarkWaitBesideManyFiles(b *testing.B) {
	for _, n := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				u, w := startWatched(b)
				paths := u.putBytes("/d", n)
				w.watch("rm of each", func() {
					u.each(n, func(i int) error { _, err := u.Delete(u.ctx, paths[i], client.DeleteOptions{}); return err })
				})
				w.watch("trash restore of each", func() {
					u.each(n, func(i int) error { return u.RestoreTrash(u.ctx, paths[i], client.RestoreOptions{}) })
				})
				w.watch("fsck", u.checkAll)
				u.each(n/20, func(i int) error { return u.CreateSnapshot(u.ctx, "/d", fmt.Sprint(i)) })
				w.watch(fmt.Sprintf("fsck with %d snapshots", n/20), u.checkAll)
			}
		})
	}
}
