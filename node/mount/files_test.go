package mount_test

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/mount"
	"dfsctl/test/cluster"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestASmallFileWithItsAttributesCostsTwoEdits(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), admin)
	h.put("first", []byte("opens the session, and reserves block IDs"))
	// The NameNode logs edits of its own now and then, so the cheapest try counts.
	fewest := wire.FileVersion(100)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		before, handle := h.lastEdit(), h.create(name, 0o600)
		check(t, handle.Flush()) // as a shell's dup2 and close bring about
		check(t, handle.WriteAt([]byte("content"), 0))
		check(t, h.SetAttributes(h.node(name), mount.Changes{Mode: new(wire.Mode(0o444)), UID: new(uint32(4001)), ModTime: new(wire.Time(5000))}))
		check(t, h.SetAttributes(h.node(name), mount.Changes{Mode: new(wire.Mode(0o640))}))
		check(t, handle.Flush())
		if s, err := h.dfs.Stat(t.Context(), "/d/"+name); err != nil || s.Open || s.Size != 7 || s.Mode != 0o640 || s.Owner != "4001" || s.ModTime != 5000 {
			t.Fatalf("after the close, the cluster has %+v (%v)", s, err)
		}
		handle.Release()
		fewest = min(fewest, h.lastEdit()-before-1)
	}
	if fewest != 2 {
		t.Fatalf("a file took %d edits", fewest)
	}
}

func TestAppendsGrowOneBlock(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann)
	h.put("log", []byte("a"))
	for range 3 {
		handle := h.open("log", mount.Flags{Write: true})
		check(t, handle.Append([]byte("b")))
		check(t, handle.Sync())
		check(t, handle.Append([]byte("c")))
		h.close(handle)
	}
	if _, blocks, err := h.dfs.Locations(t.Context(), "/d/log"); err != nil || len(blocks) != 1 || string(h.stored("log")) != "abcbcbc" {
		t.Fatalf("%q is in %d blocks (%v)", h.stored("log"), len(blocks), err)
	}
}

func TestALogIsPublishedUnasked(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	h := newHost(t, c, ann, func(config *mount.Config, _ *client.Config) { config.PublishAfter = time.Millisecond })
	handle, follower := h.create("log", 0o666), newHost(t, c, ann)
	tail, want := follower.open("log", reading), ""
	for _, line := range []string{"one\n", "two\n"} {
		check(t, handle.Append([]byte(line)))
		want += line
		c.Await("the line", func() bool { return follower.Cached(follower.node("log")).Size == int64(len(want)) })
		follower.expectRead(tail, []byte(want))
	}
	h.close(handle)
}

func TestAFileStaysWritableWhateverItsMode(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann)
	for name, mode := range map[string]wire.Mode{"born read-only": 0o444, "made read-only": 0o644} {
		handle := h.create(name, mode)
		check(t, handle.WriteAt([]byte("one"), 0))
		check(t, handle.Flush())
		check(t, h.SetAttributes(h.node(name), mount.Changes{Mode: new(wire.Mode(0o444))}))
		check(t, handle.WriteAt([]byte("two"), 1))
		h.close(handle)
		expectBytes(t, h.stored(name), []byte("otwo"))
		_, err := h.Open(h.node(name), updating, mount.Caller{})
		h.expect(err, syscall.EACCES)
		check(t, h.SetAttributes(h.node(name), mount.Changes{ModTime: new(wire.Time(1))}))
	}
	check(t, h.Rename(h.root, "born read-only", h.root, "made read-only", true, mount.Caller{}))
	h.expect(h.SetAttributes(h.node("made read-only"), mount.Changes{UID: new(uint32(4001))}), syscall.EPERM)
}

func TestAChmodOfStoredContentTakesEffectAtOnce(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann)
	handle := h.create("f", 0o644)
	expectMode := func(want wire.Mode) {
		t.Helper()
		if status, err := h.dfs.Stat(t.Context(), "/d/f"); err != nil || status.Mode != want {
			t.Fatalf("the cluster has %+v (%v), want the mode %o", status, err, want)
		}
	}
	check(t, h.SetAttributes(h.node("f"), mount.Changes{Mode: new(wire.Mode(0o640))}))
	check(t, handle.WriteAt(noise(1, 3<<20), 0)) // which streams
	expectMode(0o640)
	check(t, h.SetAttributes(h.node("f"), mount.Changes{Mode: new(wire.Mode(0o600))}))
	expectMode(0o600)
	h.close(handle)
}

func TestAnOpenFileOutlivesItsName(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Policy: func(p *wire.Policy) { p.TrashPeriod = 0 }})
	h := newHost(t, c, ann)
	for name, remove := range map[string]func(name string) error{
		"unlinked": func(name string) error { return h.Remove(h.root, name, mount.Caller{}) },
		"replaced": func(name string) error {
			h.put("new", []byte("new"))
			return h.Rename(h.root, "new", h.root, name, true, mount.Caller{})
		},
	} {
		want, handle := noise(1, 3<<20), h.create(name, 0o666)
		n := h.node(name)
		check(t, handle.WriteAt(want, 0))
		check(t, handle.WriteAt([]byte("before"), 10))
		check(t, remove(name))
		if held := c.Status().Blocks.Total; held < 3 {
			t.Fatalf("%s: the cluster holds %d blocks", name, held)
		}
		check(t, handle.WriteAt(want[:2<<20], 3<<20))
		check(t, handle.Sync())
		want = slices.Concat(want[:10], []byte("before"), want[16:], want[:2<<20])
		h.expectRead(handle, want)
		if attr, err := h.Stat(n); err != nil || !attr.Gone || attr.Size != int64(len(want)) {
			t.Fatalf("%s: it is %+v (%v)", name, attr, err)
		}
		h.close(handle)
		c.Await("the blocks to be freed", func() bool { return c.Status().Blocks.Total <= 1 })
	}
	expectBytes(t, h.stored("replaced"), []byte("new"))
}

func TestAnOpenThatADeletionOvertakesReadsTheOldFileOrTriesAgain(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann)
	h.put("f", []byte("old"))
	h.put("g", []byte("new"))
	replaced, removed := h.node("f"), h.node("g")
	check(t, h.Rename(h.root, "g", h.root, "f", true, mount.Caller{}))
	handle, err := h.Open(replaced, reading, mount.Caller{})
	check(t, err)
	h.expectRead(handle, []byte("old"))
	check(t, h.Remove(h.root, "f", mount.Caller{}))
	_, err = h.Open(removed, reading, mount.Caller{})
	h.expect(err, syscall.ESTALE)
}

func TestAFileHasOneWriterInTheCluster(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	a, b := newHost(t, c, admin), newHost(t, c, admin)
	first, second := a.create("f", 0o666), a.open("f", updating)
	_, _, err := b.Create(b.root, "f", mount.Birth{}, mount.Flags{Exclusive: true})
	b.expect(err, syscall.EEXIST)
	check(t, first.WriteAt([]byte("one"), 0))
	a.close(first)
	_, err = b.Open(b.node("f"), updating, mount.Caller{})
	b.expect(err, syscall.EBUSY)
	old := b.open("f", reading)
	b.expectRead(old, []byte("one"))
	check(t, second.WriteAt([]byte("two"), 0))
	a.close(second)
	b.expectRead(old, []byte("one")) // from a block that has been replaced
	handle := b.open("f", updating)
	if b.expectRead(handle, []byte("two")); handle.Unchanged {
		t.Fatal("the kernel would keep its old pages")
	}
}

func TestAFileThatAnotherHostReplacedIsLookedUpAgain(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	a, b := newHost(t, c, admin), newHost(t, c, admin)
	a.put("f", []byte("old"))
	handle := a.open("f", reading)
	if handle.Release(); !handle.Unchanged {
		t.Fatal("the kernel would drop pages that are right")
	}
	stale := a.node("f")
	b.node("f")
	check(t, b.Rename(b.root, "f", b.root, "rotated", true, mount.Caller{}))
	b.put("f", []byte("new"))
	a.expectRead(a.open("rotated", reading), []byte("old"))
	for _, flags := range []mount.Flags{reading, replacing} {
		_, err := a.Open(stale, flags, mount.Caller{})
		a.expect(err, syscall.ESTALE)
	}
	a.expect(a.SetAttributes(stale, mount.Changes{Mode: new(wire.Mode(0o777))}), syscall.ESTALE)
	a.expect(a.Remove(a.root, "f", mount.Caller{}), syscall.ESTALE)
	a.expectRead(a.open("f", reading), []byte("new"))
}

func TestAQuotaIsNeverSilent(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	h := newHost(t, c, ann)
	setQuota := func(bytes int64) {
		check(t, c.Client().SetGuard(t.Context(), wire.SetGuardRequest{Path: "/d", Space: &bytes}))
	}
	setQuota(3 * 1000)
	if space, err := h.Space(); err != nil || space.Size != 1000 || space.Available != 1000 {
		t.Fatalf("df shows %+v (%v)", space, err)
	}
	small := h.create("small", 0o666)
	check(t, small.WriteAt(noise(1, 2000), 0))
	h.expect(small.Sync(), syscall.EDQUOT)
	h.expect(small.Flush(), syscall.EDQUOT)

	stream := h.create("stream", 0o666)
	err := stream.WriteAt(noise(2, 3<<20), 0)
	if err == nil {
		err = stream.Sync()
	}
	h.expect(err, syscall.EDQUOT)

	setQuota(1 << 30)
	h.close(small) // the spool has kept its bytes
	expectBytes(t, h.stored("small"), noise(1, 2000))
	h.expect(stream.Flush(), syscall.EDQUOT) // but these are lost
	h.expect(stream.WriteAt([]byte("more"), 0), syscall.EDQUOT)
	again := h.open("stream", updating)
	h.expectRead(again, nil)
	stream.Release()
	check(t, again.Append([]byte("again")))
	h.close(again)
	expectBytes(t, h.stored("stream"), []byte("again"))
}

func TestAFullClusterIsNeverSilent(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	h := newHost(t, c, ann)
	h.put("old", noise(1, 200_000))
	for _, node := range c.DataNodes {
		node.Fake().SetCapacity(100_000)
		node.Restart()
	}
	c.AwaitReady()
	for name, write := range map[string]func() (*mount.Handle, error){
		"small":     func() (*mount.Handle, error) { f := h.create("small", 0o666); return f, f.WriteAt(noise(2, 5000), 0) },
		"stream":    func() (*mount.Handle, error) { f := h.create("stream", 0o666); return f, f.WriteAt(noise(2, 3<<20), 0) },
		"rewritten": func() (*mount.Handle, error) { f := h.open("old", updating); return f, f.WriteAt(noise(2, 150_000), 5) },
	} {
		handle, err := write()
		if err = cmp.Or(err, handle.Flush()); h.Errno(err) != syscall.ENOSPC {
			t.Fatalf("%s: got %v", name, err)
		}
		handle.Release()
	}
	expectBytes(t, h.stored("old"), noise(1, 200_000))
	check(t, h.Remove(h.root, "old", mount.Caller{}))
}

func TestALostLeaseIsNeverSilent(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	var log strings.Builder
	h := newHost(t, c, admin, func(config *mount.Config, _ *client.Config) { config.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	h.put("f", []byte("old"))
	handle := h.open("f", updating)
	check(t, handle.WriteAt([]byte("new"), 0))
	_, err := c.Client().RecoverLease(t.Context(), "/d/f")
	check(t, err)
	h.expect(handle.Sync(), syscall.EIO)
	h.expect(handle.Flush(), syscall.EIO)
	if h.expectRead(h.open("f", reading), []byte("old")); !strings.Contains(log.String(), "/d/f") {
		t.Errorf("the log does not name the file: %s", &log)
	}
}

func TestWritesRideThroughAFailoverAndADeadDataNode(t *testing.T) {
	c := cluster.Start(t, cluster.Options{Standbys: 1, JournalNodes: 1})
	h := newHost(t, c, admin)
	want, handle := noise(1, 5<<19), h.create("f", 0o666)
	check(t, handle.WriteAt(want[:3<<19], 0))
	c.DataNodes[0].Kill()
	check(t, handle.WriteAt(want[3<<19:], 3<<19))
	check(t, handle.Sync())
	copy(want[100:], "changed")
	check(t, handle.WriteAt([]byte("changed"), 100))
	c.Active().Kill()
	h.close(handle)
	expectBytes(t, h.stored("f"), want)
}

func TestWithTheClusterAwayCallsFailAfterTheTimeoutAndTheSpoolIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // block IDs follow the date, and a bubble begins too early
		c := cluster.Start(t, cluster.Options{Memory: memnet.New(rand.New(rand.NewPCG(1, 1)), time.Millisecond)})
		h := newHost(t, c, admin, func(_ *mount.Config, options *client.Config) { options.Timeout = 2 * time.Second })
		h.put("f", []byte("old"))
		handle := h.open("f", updating)
		check(t, handle.WriteAt([]byte("n"), 0))
		c.NameNode.Stop()
		began := time.Now()
		if h.expect(handle.Sync(), syscall.EIO); time.Since(began) < 2*time.Second {
			t.Fatalf("the sync gave up after %v", time.Since(began))
		}
		c.NameNode.Start()
		c.AwaitReady()
		h.close(handle)
		expectBytes(t, h.stored("f"), []byte("nld"))
	})
}

func TestTheSpoolIsBoundedAndHasNoName(t *testing.T) {
	var spool string
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann, func(config *mount.Config, _ *client.Config) { config.SpoolSize, spool = 2<<20, config.SpoolDir })
	h.put("stream", noise(1, 3<<20))
	handle := h.open("stream", updating)
	h.expect(handle.Truncate(6<<20, mount.Caller{}), syscall.EFBIG)
	h.expect(handle.WriteAt([]byte("far"), 1<<62), syscall.EFBIG)
	for range 2 {
		check(t, handle.WriteAt(noise(2, 3<<19), 0))
		h.expect(handle.WriteAt(noise(2, 1<<20), 2<<20), syscall.ENOSPC)
		if names, err := os.ReadDir(spool); err != nil || len(names) > 0 {
			t.Fatalf("the spool's folder has %v (%v)", names, err)
		}
		check(t, handle.Sync())
	}
	check(t, h.Close())
	h.expect(handle.WriteAt([]byte("late"), 0), syscall.ENOTCONN)
	expectBytes(t, h.stored("stream"), slices.Concat(noise(2, 3<<19), noise(1, 3<<20)[3<<19:]))
}

func TestAnOpenThatWasInterruptedLeavesNoOldPagesInUse(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	a, b := newHost(t, c, ann), newHost(t, c, ann)
	a.put("f", []byte("old"))
	update := b.open("f", updating)
	check(t, update.WriteAt([]byte("new"), 0))
	b.close(update)
	for _, flags := range []mount.Flags{reading, replacing} {
		a.open("f", flags).Abandon()
		handle := a.open("f", reading)
		if handle.Release(); handle.Unchanged {
			t.Errorf("after an open with %+v that it never heard of, the kernel would keep its old pages", flags)
		}
	}
}

func TestAWriteThatItsReleaseOvertakesLeavesNoLease(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann)
	handle := h.create("f", 0o666)
	handle.Release()
	h.expect(handle.WriteAt([]byte("of a program that was killed"), 0), syscall.EBADF)
	if status, err := h.dfs.Stat(t.Context(), "/d/f"); err != nil || status.Open {
		t.Fatalf("the cluster has %+v (%v)", status, err)
	}
}

func TestAnySyncTellsOfALossThatNobodyHasHeardOf(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	h := newHost(t, c, ann)
	check(t, c.Client().SetGuard(t.Context(), wire.SetGuardRequest{Path: "/d", Space: new(int64(3))}))
	mapped := h.create("mapped", 0o666)
	earlier := h.open("mapped", reading)
	check(t, mapped.Flush())
	check(t, mapped.WriteAt([]byte("stored at munmap, after the close"), 0))
	mapped.Release()
	later := h.open("mapped", reading)
	h.expect(later.Sync(), syscall.EDQUOT)
	check(t, later.Sync())
	h.expect(earlier.Sync(), syscall.EDQUOT)

	closed := h.create("closed", 0o666)
	check(t, closed.WriteAt([]byte("too much"), 0))
	h.expect(closed.Flush(), syscall.EDQUOT)
	closed.Release()
	check(t, h.open("closed", reading).Sync())
}

func TestAVersionThatCouldNotBeFollowedIsNotTakenForTheOneAtHand(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	a, b := newHost(t, c, admin), newHost(t, c, admin)
	_, err := a.Mkdir(a.root, "dir", mount.Birth{Mode: 0o777})
	check(t, err)
	_, writer, err := b.Create(b.node("dir"), "f", mount.Birth{Mode: 0o666}, updating)
	check(t, err)
	check(t, writer.Append([]byte("one")))
	check(t, writer.Sync())
	n := a.node("dir", "f")
	reader, err := a.Open(n, reading, mount.Caller{})
	check(t, err)
	check(t, writer.Append([]byte("two")))
	b.close(writer)
	a.node("dir", "f") // which tells of the new version
	_, err = client.Change(t.Context(), b.dfs.Client, wire.Delete, &wire.DeleteRequest{Path: "/d/dir", Recursive: true})
	check(t, err)
	a.expectRead(reader, []byte("one"))
	last, err := b.dfs.LastCommand(t.Context())
	check(t, err)
	plan, err := b.dfs.PlanUndo(t.Context(), last)
	check(t, err)
	check(t, b.dfs.Restore(t.Context(), plan, func(r client.Restored) { check(t, r.Err) }))
	handle, err := a.Open(n, updating, mount.Caller{})
	check(t, err)
	check(t, handle.Append([]byte("three")))
	a.close(handle)
	expectBytes(t, a.stored("dir/f"), []byte("onetwothree"))
}

func TestAReaderMovesOnFromBlocksThatThereWasNoRoomToKeep(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	a, b := newHost(t, c, ann), newHost(t, c, ann)
	const size = 100_000
	check(t, c.Client().SetGuard(t.Context(), wire.SetGuardRequest{Path: "/d", Space: new(int64(3 * size))}))
	a.put("f", noise(0, size))
	rewrite := func(seed uint64) {
		handle := a.open("f", updating)
		check(t, handle.WriteAt(noise(seed, size), 0))
		a.close(handle)
	}
	rewrite(1)
	reader := b.open("f", reading)
	plain, err := b.dfs.Open(t.Context(), "/d/f")
	check(t, err)
	defer plain.Close()
	rewrite(2)
	c.Await("the old blocks to go", func() bool {
		_, err := plain.ReadAt(make([]byte, size), 0)
		return wire.KindOf(err) == wire.NotFound
	})
	b.expectRead(reader, noise(2, size))
}

func TestAnOpenFileStaysReadableWhateverItsMode(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann)
	h.put("f", []byte("content"))
	handle := h.open("f", reading)
	check(t, h.SetAttributes(h.node("f"), mount.Changes{Mode: new(wire.Mode(0))}))
	h.expectRead(handle, []byte("content"))
	_, err := h.Open(h.node("f"), reading, mount.Caller{})
	h.expect(err, syscall.EACCES)
}

func TestARenamedFileStaysOfUseLongerThanTheKeyOfItsTokens(t *testing.T) {
	const life = 300 * time.Millisecond
	c := cluster.Start(t, cluster.Options{Policy: func(p *wire.Policy) { p.TokenLife, p.TokenKeyPeriod = life, life }})
	h, want := newHost(t, c, ann), noise(1, 200_000)
	var handles []*mount.Handle
	for _, name := range []string{"read", "written"} {
		h.put(name, want)
		handles = append(handles, h.open(name, updating))
		_, err := handles[len(handles)-1].ReadAt(make([]byte, 1), 1)
		check(t, err)
		check(t, h.Rename(h.root, name, h.root, name+" later", true, mount.Caller{}))
	}
	_, blocks, err := h.dfs.Locations(t.Context(), "/d/read later")
	check(t, err)
	c.Await("the key to go", func() bool {
		_, err := client.Query(t.Context(), h.dfs.Client, wire.Relocate, &wire.RelocateRequest{Token: blocks[0].Token})
		return wire.KindOf(err) == wire.BadToken
	})
	h.expectRead(handles[0], want)
	check(t, handles[1].WriteAt([]byte("new"), 0))
	h.close(handles[1])
	expectBytes(t, h.stored("written later"), slices.Concat([]byte("new"), want[3:]))
}

func TestACodedFileIsReadAndRewrittenWithANodeDown(t *testing.T) {
	c := cluster.Start(t, cluster.Options{DataNodes: 4})
	h, want := newHost(t, c, admin), noise(1, 1<<20)
	h.put("f", want)
	check(t, h.dfs.SetStorage(t.Context(), "/d", wire.StorageRule{Storage: wire.Storage{Code: wire.ErasureCode{Data: 2, Parity: 2}}, Fields: wire.StorageCode}))
	var blocks []wire.LocatedBlock
	c.Await("the copies to go", func() bool {
		_, blocks, _ = h.dfs.Locations(t.Context(), "/d/f")
		return len(blocks) == 1 && len(blocks[0].Replicas) == 0
	})
	for _, fragment := range blocks[0].Coded.Fragments {
		if fragment.Index == 1 {
			c.Node(fragment.Node.Name).Stop()
		}
	}
	handle := h.open("f", mount.Flags{Write: true})
	h.expectRead(handle, want)
	copy(want[1000:], "changed")
	check(t, handle.WriteAt([]byte("changed"), 1000))
	h.close(handle)
	expectBytes(t, h.stored("f"), want)
}
