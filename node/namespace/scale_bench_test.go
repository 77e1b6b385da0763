package namespace_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// scenario makes n of something, and tries the calls that bear on it, each in a step.
type scenario struct {
	name string
	n    int
	run  func(c *client, n int, step stepFunc)
}

type stepFunc func(name string, work func())

var scenarios = []scenario{
	{"depth", wire.MaxPathDepth - 2, deepTree},
	{"nested_snapshots", wire.MaxPathDepth - 2, nestedSnapshots},
	{"level1_depth", 400_000, treeFromLevel1},
	{"blocks", 20_000, longFile},
	{"snapshots", 10_000, manySnapshots},
	{"directories", 100_000, manyGuardedDirectories},
	{"concat", wire.MaxPage, manySources},
	{"leases", 100_000, manyLeases},
	{"sessions", 10 * wire.MaxSessions, manySessions},
	{"pins", wire.MaxPins, manyPins},
	{"trash", 200_000, fullTrash},
	{"tokens", wire.MaxAccessTokens, manyTokens},
}

// BenchmarkScale runs each scenario at a quarter of its size and in full. For each step it prints the
// longest that another caller would have waited, and the whole time. Work that is linear grows by 4.
// Times are the thread's processor time, so that a busy machine distorts them little.
func BenchmarkScale(b *testing.B) {
	for _, s := range scenarios {
		b.Run(s.name, func(b *testing.B) {
			var small, large []timing
			for b.Loop() {
				small, large = s.measure(b, s.n/4), s.measure(b, s.n)
			}
			var longest time.Duration
			for i, t := range large {
				fmt.Printf("%-17s %-22s longest %7.1f ms  total %8.1f ms  grew %5.1f\n", s.name, t.step,
					t.longest.Seconds()*1000, t.total.Seconds()*1000, float64(t.total)/float64(small[i].total))
				longest = max(longest, t.longest)
			}
			b.ReportMetric(longest.Seconds()*1000, "longest-ms")
		})
	}
}

type timing struct {
	step           string
	longest, total time.Duration
}

func threadTime(work func()) time.Duration {
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before)
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}

// unmarked spares each edit the cost of Helper.
type unmarked struct{ *testing.B }

func (unmarked) Helper() {}

func (s scenario) measure(b *testing.B, n int) (timings []timing) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	level := wire.NewestLevel
	if s.name == "level1_depth" {
		level = wire.Level1
	}
	c := newHarnessAt(unmarked{b}, level).connect(admin)
	c.chmod("/", 0o777)
	s.run(c, n, func(name string, work func()) {
		t := timing{step: name}
		c.timed = func(work func()) {
			t.longest = max(t.longest, threadTime(work))
			c.ns.TakeEffects()
		}
		t.total, c.timed = threadTime(work), nil
		timings = append(timings, t)
	})
	return timings
}

func times(n int, work func(i int)) func() {
	return func() {
		for i := range n {
			work(i)
		}
	}
}

func (h *harness) checkpoint() {
	var image *namespace.Image
	h.locked(func() { image = h.ns.Image() })
	_, err := image.WriteTo(io.Discard)
	h.expect(err, nil)
}

func (h *harness) fsck() {
	check := keptCheck{onlyKept: true, since: true, pageSize: 8192}.run(h, admin)
	check.scan(h, admin, &wire.CheckTreeRequest{Path: "/"})
}

func (h *harness) du() {
	_, err := h.ns.Summarize(eve, "/")
	h.expect(err, nil)
}

func (h *harness) guards() {
	for page := h.ns.Guards(eve, 0); page.Next != 0; {
		page = h.ns.Guards(eve, page.Next)
	}
}

func (c *client) limit(dir string) {
	try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: dir, Names: new(int64(1 << 40))}, nil)
}

func (c *client) move(from, to string) {
	try(c, namespace.Rename, &wire.RenameRequest{From: from, To: to}, nil)
}

func (c *client) destroy(path string) {
	try(c, namespace.Delete, &wire.DeleteRequest{Path: path, Recursive: true, SkipTrash: true}, nil)
	c.reclaimAll()
}

func deepTree(c *client, n int, step stepFunc) {
	bottom := deepPath(n)
	c.snapshot("/", 0)
	c.limit("/")
	step("mkdir -p", func() { try(c, namespace.Mkdir, &wire.MkdirRequest{Path: bottom, Mode: 0o755, Parents: true}, nil) })
	c.snapshot("/", 1)
	step("open 500 files", times(500, func(i int) { c.stream(fmt.Sprint(bottom, "/", i)) }))
	c.snapshot("/", 2)
	step("lease ls", func() { c.leases(admin) })
	step("close the session", func() { c.close() })
	c = c.connect(admin)
	step("mv", func() { c.move("/d", "/e"); c.move("/e", "/d") })
	step("fsck", c.fsck)
	step("du", c.du)
	step("rm 500 files", times(500, func(i int) { c.remove(fmt.Sprint(bottom, "/", i)) }))
	step("rm -r", func() { c.destroy("/d") })
	step("trash restore 500", times(500, func(i int) { c.undelete(fmt.Sprint(bottom, "/", i), nil) }))
	step("snapshot rm", c.removeSnapshots)
}

// Every directory on the way down has a snapshot and a quota, so each call has as much to do as it is deep.
func nestedSnapshots(c *client, n int, step stepFunc) {
	bottom := deepPath(n)
	c.put(bottom+"/f", 1)
	for i := range n {
		c.snapshot(deepPath(i+1), 0)
		c.limit(deepPath(i + 1))
	}
	step("mkdir", func() { try(c, namespace.Mkdir, &wire.MkdirRequest{Path: bottom + "/sub"}, nil) })
	step("rm", func() { c.destroy(bottom + "/f") })
}

func treeFromLevel1(c *client, n int, step stepFunc) {
	c.put("/deep/f", 1)
	deepest := c.stat("/deep").ID
	nest(c, n)
	step("finalize", func() {
		mustApply(c.harness, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2})
	})
	step("stat by ID", func() { c.locked(func() { _, _ = c.ns.Stat(eve, wire.PathIn(deepest, "f")) }) })
	step("fsck", c.fsck)
	step("du", c.du)
	step("checkpoint", c.checkpoint)
	step("load", func() { c.restore(c.ns.Image(), 0) })
	step("meta image", func() {
		for range c.ns.Walk() {
			continue
		}
	})
	step("rm -r", func() { c.destroy("/deep") })
}

func longFile(c *client, n int, step stepFunc) {
	step("write", func() { c.putBlocks("/d/f", n) })
	step("snapshot and append", times(n/20, func(i int) { c.snapshot("/d", i); c.appendBlock("/d/f") }))
	step("fsck", c.fsck)
	step("mv", func() { c.move("/d/f", "/f"); c.move("/f", "/d/f") })
	step("setrep", func() {
		try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/d/f", Attributes: wire.Attributes{Replication: 4}}, nil)
	})
	step("pin in a snapshot", func() {
		try(c, namespace.Unpin, &wire.UnpinRequest{Pin: try(c, namespace.Pin, &wire.PinRequest{Path: "/d/.snapshot/0/f"}, nil).Pin}, nil)
		c.reclaimAll()
	})
	step("concat", func() {
		c.put("/d/g", 1)
		try(c, namespace.Concat, &wire.ConcatRequest{Target: "/d/g", Sources: []string{"/d/f"}}, nil)
	})
	step("snapshot restore", func() {
		try(c, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: "/d/.snapshot/0/f"}, nil)
	})
	step("truncate 0", func() { try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/d/f"}, nil) })
	step("rm", func() {
		try(c, namespace.EmptyTrash, &wire.EmptyTrashRequest{}, nil)
		c.destroy("/d/g")
	})
	step("fsck of what is kept", c.fsck)
	step("snapshot rm", c.removeSnapshots)
}

func manySnapshots(c *client, n int, step stepFunc) {
	times(n, func(i int) { c.put(fmt.Sprint("/d/", i/100, "/", i), 1) })()
	step("create", times(n, func(i int) { c.snapshot("/d", i) }))
	step("fsck", c.fsck)
	step("create and rm a file", times(n, func(i int) { c.snapshot("/d", n+i); c.destroy(fmt.Sprint("/d/", i/100, "/", i)) }))
	step("fsck of what is kept", c.fsck)
	step("snapshot ls", func() { c.snapshots() })
	step("ls .snapshot", func() {
		for r, more := (&wire.ListRequest{Path: "/d/.snapshot"}), true; more; {
			var listing wire.Listing
			c.locked(func() { page, _ := c.ns.List(eve, r, &listing); more = page.More })
			c.expect(wire.ParseListing(listing.Payload, func(s *wire.FileStatus) bool { r.After = s.Name; return true }), nil)
		}
	})
	step("checkpoint", c.checkpoint)
	step("snapshot rm, oldest", func() {
		for i := range n / 10 {
			try(c, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: "/d", Name: fmt.Sprint(i)}, nil)
			c.reclaimAll()
		}
	})
	step("snapshot rm, the rest", c.removeSnapshots)
	step("create and put -f", times(n, func(i int) {
		c.snapshot("/d", i)
		try(c, namespace.Create, &wire.CreateRequest{Path: "/d/f", Overwrite: true}, nil)
	}))
}

func manyGuardedDirectories(c *client, n int, step stepFunc) {
	dir := func(i int) string { return fmt.Sprint("/d/", i) }
	times(n, func(i int) { c.put(dir(i)+"/f", 1) })()
	step("snapshot create", times(n, func(i int) { c.snapshot(dir(i), 0) }))
	step("quota set", times(n, func(i int) { c.limit(dir(i)) }))
	step("chmod", times(n, func(i int) { c.chmod(dir(i)+"/f", 0o600) }))
	step("snapshot ls", func() { c.snapshots() })
	step("quota ls", c.guards)
	step("fsck", c.fsck)
	step("checkpoint", c.checkpoint)
	step("snapshot rm", c.removeSnapshots)
	step("placement set", times(n/10, func(i int) {
		try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: dir(i), Together: true}, nil)
	}))
	step("rules", func() { c.locked(func() { c.ns.Rules() }) })
}

func manySources(c *client, n int, step stepFunc) {
	c.put("/target", 1)
	c.limit("/")
	concat := func(name string, path func(i int) string) {
		sources := make([]string, n)
		for i := range sources {
			sources[i] = path(i)
			c.put(sources[i], 1)
		}
		c.snapshot("/", len(c.log))
		step(name, func() { try(c, namespace.Concat, &wire.ConcatRequest{Target: "/target", Sources: sources}, nil) })
	}
	concat("a directory each", func(i int) string { return fmt.Sprint(deepPath(6), "/", i, "/f") })
	concat("one deep directory", func(i int) string { return fmt.Sprint(deepPath(400), "/", i) })
}

func manyLeases(c *client, n int, step stepFunc) {
	step("open", times(n, func(i int) { c.stream(fmt.Sprint("/d/", i/100, "/", i)) }))
	step("lease ls", func() { c.leases(admin) })
	step("lease ls by another", func() { c.leases(eve) })
	step("checkpoint", c.checkpoint)
	step("close the session", func() { c.close() })
}

func manySessions(c *client, n int, step stepFunc) {
	step("open", times(n, func(int) { c.connect(ann).store(1) }))
	step("checkpoint", c.checkpoint)
	step("leave answers", times(n, func(i int) {
		mustApply(c.harness, namespace.Mkdir, admin, &wire.MkdirRequest{CallID: wire.CallID{Session: c.session, Seq: c.seq + 1 + uint64(i)}, Path: "/d", Parents: true})
	}))
	step("checkpoint with them", c.checkpoint)
}

func manyPins(c *client, n int, step stepFunc) {
	c.putBlocks("/f", 100)
	step("pin", times(n, func(int) { try(c, namespace.Pin, &wire.PinRequest{Path: "/f"}, nil) }))
	step("open stages", times(n/4, func(int) { try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/tree"}, nil) }))
	step("reserve ranges", times(n/20, func(int) { try(c, namespace.Reserve, &wire.ReserveRequest{Count: wire.MaxRangeSize}, nil) }))
	step("close the session", func() { c.close() })
}

func fullTrash(c *client, n int, step stepFunc) {
	path := func(i int) string { return fmt.Sprint("/d/", i/100, "/", i) }
	times(n, func(i int) { c.put(path(i), 1) })()
	step("rm", times(n, func(i int) { c.remove(path(i)) }))
	step("trash ls by another", func() { c.trash(eve, wire.ListTrashRequest{}) })
	step("trash restore", times(n/2, func(i int) { c.undelete(path(i), nil) }))
	step("trash empty", func() {
		for r, more := (&wire.EmptyTrashRequest{}), true; more; more = r.After != 0 {
			r.After = try(c, namespace.EmptyTrash, r, nil).Trash
		}
	})
}

func manyTokens(c *client, n int, step stepFunc) {
	step("issue", times(n, func(i int) {
		digest := sha256.Sum256(fmt.Append(nil, i))
		try(c, namespace.IssueToken, &namespace.TokenOrder{IssueTokenRequest: wire.IssueTokenRequest{
			Digest: digest[:], TokenHolder: wire.TokenHolder{User: "ann"}, Life: time.Hour,
		}}, nil)
	}))
	step("checkpoint", c.checkpoint)
}
