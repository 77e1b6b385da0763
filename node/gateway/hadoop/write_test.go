package hadoop

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
)

func TestWhatWasFlushedOutlivesAPowerCut(t *testing.T) {
	s := start(t, cluster.Options{})
	ann := s.as("ann")
	// The flushes end in a file's first packet, inside a chunk, with a full packet, and past the end of a real block.
	flushes := map[path][]int{"/ann/small": {1000}, "/ann/log": {1000, 24, 5000}, "/ann/full": {64 << 10}, "/ann/long": {10, 700_000, 700_000}}
	streams := map[path]*stream{}
	for name, sizes := range flushes {
		w := s.openBlock(ann, ann.create(name))
		for _, size := range sizes {
			if w.mustFlush(random(size)); !bytes.Equal(s.content(string(name)), w.written) {
				t.Fatalf("a new reader of %s does not see the %d bytes that were flushed", name, len(w.written))
			}
		}
		streams[name] = w
	}
	s.PowerCut(rand.New(rand.NewPCG(1, 1)), s.Nodes()...)
	s.stop()
	for _, node := range s.Nodes() {
		node.Start()
	}
	s.AwaitReady()
	for name, w := range streams {
		if !bytes.Equal(s.content(string(name)), w.written) {
			t.Errorf("%s has lost what was flushed", name)
		}
	}
}

func TestAKilledWritersFileIsClosedWithWhatItFlushed(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann := s.as("ann")
	w := s.openBlock(ann, ann.create("/ann/log"))
	w.mustFlush([]byte("kept"))
	w.send(w.packet([]byte("torn"), false)[:20])
	w.Close()
	if s.awaitClosed("/ann/log"); string(s.content("/ann/log")) != "kept" {
		t.Errorf("the file has %q", s.content("/ann/log"))
	}
}

func TestASilentWritersLeaseEnds(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1}, func(c *Config) { c.LeaseLife = 50 * time.Millisecond })
	ann := s.as("ann")
	file := ann.create("/ann/f")
	s.awaitClosed("/ann/f")
	fails(ann, "addBlock", addBlockRequest{writerName, file}, "LeaseExpiredException")
}

func TestLeasesLastWhileRenewedOrConnected(t *testing.T) {
	files, before := newOpenFiles(&testMeter{}), time.Now().Add(-time.Minute)
	renewed, connected := &openFile{id: 1, ctx: t.Context(), holder: holder{client: "a"}}, &openFile{id: 2, ctx: t.Context(), holder: holder{client: "b"}}
	for _, f := range []*openFile{renewed, connected} {
		files.add(f)
		files.byHolder[f.holder].renewed = before.Add(-time.Minute)
	}
	files.renew(renewed.holder)
	connected.connected.Store(true)
	if files.expire(before); len(files.byID) != 2 {
		t.Errorf("%d files are left", len(files.byID))
	}
}

func TestARecoveredWriterIsFencedOff(t *testing.T) {
	s := start(t, cluster.Options{})
	ann := s.as("ann")
	file := ann.create("/ann/wal")
	old := s.openBlock(ann, file)
	old.mustFlush([]byte("old "))
	fails(ann, "append", appendRequest{"/ann/wal", "another"}, "AlreadyBeingCreatedException")
	fails(ann, "addBlock", addBlockRequest{"another", file}, "LeaseExpiredException")
	fails(s.as("bob"), "complete", completeRequest{Client: writerName, File: file}, "LeaseExpiredException")
	must[just[bool]](ann, "recoverLease", pathRequest{"/ann/wal"})
	if reply := must[appendReply](ann, "append", appendRequest{"/ann/wal", writerName}); reply.Status.Length != 4 {
		t.Errorf("the append is at %d", reply.Status.Length)
	}
	if old.hflush([]byte("late ")) {
		t.Error("the old writer could still flush")
	}
	next := s.openBlock(ann, file)
	next.mustFlush([]byte("new"))
	must[just[bool]](ann, "complete", completeRequest{writerName, next.end(), file})
	if got := string(s.content("/ann/wal")); got != "old new" {
		t.Errorf("the file has %q", got)
	}
}

func TestAFailedWriteTellsWhy(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	check(t, s.admin.SetGuard(t.Context(), wire.SetGuardRequest{Path: "/ann", Space: new(int64(100))}))
	ann := s.as("ann")
	file := ann.create("/ann/f")
	w := s.openBlock(ann, file)
	if w.hflush(random(1000)) {
		t.Fatal("bytes beyond the quota were acknowledged")
	}
	fails(ann, "getAdditionalDatanode", additionalRequest{w.block.Block, writerName}, "DSQuotaExceededException")
	fails(ann, "complete", completeRequest{Client: writerName, File: file}, "DSQuotaExceededException")
}

func TestBadPacketsStoreNothing(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann := s.as("ann")
	for name, bad := range map[path]func(*stream) []byte{
		"/ann/damaged": func(w *stream) []byte { p := w.packet([]byte("more"), false); p[len(p)-1] ^= 1; return p },
		"/ann/gap":     func(w *stream) []byte { w.packet(random(2000), false); return w.packet([]byte("more"), false) },
		"/ann/huge":    func(*stream) []byte { return []byte{0x7f, 0, 0, 0, 0, 25} },
	} {
		w := s.openBlock(ann, ann.create(name))
		w.mustFlush([]byte("sound"))
		if w.send(bad(w)); w.await() {
			t.Errorf("the packet for %s was acknowledged", name)
		}
		if s.awaitClosed(string(name)); string(s.content(string(name))) != "sound" {
			t.Errorf("%s has %q", name, s.content(string(name)))
		}
	}
	file := ann.create("/ann/short")
	w := s.openBlock(ann, file)
	w.mustFlush([]byte("four"))
	last := w.end()
	last.Length++
	fails(ann, "complete", completeRequest{writerName, last, file}, "IllegalArgumentException")
}

func TestAStoppingGatewayLetsWritersFinish(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1}, func(c *Config) { c.StopGrace = time.Hour })
	ann := s.as("ann")
	file := ann.create("/ann/f")
	s.beginStop()
	s.Await("new files to be refused", func() bool {
		_, err := call[empty](ann, "create", createRequest{Path: "/ann/f", Flags: createFlag})
		return err != nil && strings.HasSuffix(err.Error(), errStopping.Error())
	})
	w := s.openBlock(ann, file)
	w.mustFlush([]byte("in time"))
	must[just[bool]](ann, "complete", completeRequest{writerName, w.end(), file})
	if s.stop(); string(s.content("/ann/f")) != "in time" {
		t.Errorf("the file has %q", s.content("/ann/f"))
	}
}

func TestPacketsShareCommits(t *testing.T) {
	var p pace
	full := &packetHeader{Length: 63 << 10}
	firstDue := func() (waiting int) {
		for waiting = 1; !p.isDue(full, waiting); waiting++ {
		}
		return waiting
	}
	for _, step := range []struct{ pausedAt, want int }{{0, Window / 2}, {1, Window / 2}, {1, Window / 2}, {81, Window / 2}, {81, 40}} {
		if p.paused(step.pausedAt); firstDue() != step.want {
			t.Errorf("after a pause at %d, a commit is due after %d packets, not %d", step.pausedAt, firstDue(), step.want)
		}
	}
	for _, flush := range []packetHeader{{Length: 60 << 10}, {Length: full.Length, Sync: true}, {Last: true}} {
		if !p.isDue(&flush, 1) {
			t.Errorf("%+v must wait", flush)
		}
	}
}

func TestAnAppendToASnapshotLeavesTheWriterAlone(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann := s.as("ann")
	file := ann.create("/ann/log")
	must[just[bool]](ann, "complete", completeRequest{Client: writerName, File: file})
	must[just[string]](ann, "createSnapshot", snapshotRequest{Dir: "/ann", Name: "monday"})
	must[appendReply](ann, "append", appendRequest{"/ann/log", writerName})
	w := s.openBlock(ann, file)
	must[empty](ann, "createSymlink", symlinkRequest{Target: ".snapshot/monday/log", Path: "/ann/link"})
	for _, name := range []path{"/ann/.snapshot/monday/log", "/ann/link"} {
		if _, err := call[empty](s.as("bob"), "append", appendRequest{name, "his"}); err == nil {
			t.Errorf("%s was opened for writing", name)
		}
	}
	w.mustFlush([]byte("still hers"))
}

func TestARevokedTokenStopsItsWriter(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	loaded, id := s.issue("ann")
	ann := s.login(loaded)
	w := s.openBlock(ann, ann.create("/ann/log"))
	w.mustFlush([]byte("before"))
	check(t, s.admin.RevokeToken(t.Context(), id))
	if w.hflush([]byte("after")) || string(s.content("/ann/log")) != "before" {
		t.Errorf("the flush was acknowledged, or the file has %q", s.content("/ann/log"))
	}
}

func TestWhatIsDeletedOrReplacedGoesToTheTrash(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann, want := s.as("ann"), []string{"/ann/created", "/ann/cut", "/ann/deleted", "/ann/renamed"}
	for _, name := range want {
		file := ann.create(path(name))
		w := s.openBlock(ann, file)
		w.mustFlush([]byte("old"))
		if name != "/ann/created" { // that one is taken from its writer
			must[just[bool]](ann, "complete", completeRequest{writerName, w.end(), file})
		}
	}
	must[just[fileStatus]](ann, "create", createRequest{Path: "/ann/created", Client: writerName, Flags: createFlag | overwriteFlag})
	must[just[bool]](ann, "truncate", truncateRequest{"/ann/cut", 1})
	must[just[bool]](ann, "delete", deleteRequest{Path: "/ann/deleted"})
	must[empty](ann, "rename2", renameRequest{"/ann/cut", "/ann/renamed", true})
	var got []string
	for item, err := range s.admin.Trash(t.Context()) {
		if check(t, err); item.Bytes == 3 {
			got = append(got, item.Path)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the trash has the old bytes of %v", got)
	}
}
