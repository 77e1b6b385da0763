package namespace_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

var (
	ann = &wire.Identity{Name: "ann", Role: wire.RoleUser, Groups: []string{"dev"}}
	bob = &wire.Identity{Name: "bob", Role: wire.RoleUser, Groups: []string{"dev"}}
	eve = &wire.Identity{Name: "eve", Role: wire.RoleUser}
)

func TestBadPathsChangeNothing(t *testing.T) {
	c := newHarness(t).connect(admin)
	for _, path := range []string{
		"", "relative", "/a//b", "/a/", "/a/../b", "/a/.snapshot", "/a/\x00",
		"/a/" + strings.Repeat("n", 256), strings.Repeat("/a", 1001),
	} {
		try(c, namespace.Mkdir, &wire.MkdirRequest{Path: path, Parents: true}, wire.Invalid)
		try(c, namespace.Create, &wire.CreateRequest{Path: path}, wire.Invalid)
	}
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/", Recursive: true}, wire.Invalid)
	if left, _ := c.ns.Totals(); left != (wire.Summary{Directories: 1}) {
		t.Fatalf("%+v was left", left)
	}
	try(c, namespace.Create, &wire.CreateRequest{Path: strings.Repeat("/a", 999) + "/" + strings.Repeat("n", 255)}, nil)
}

func TestCommitsAreCheckedAgainstRangesStampsAndCopies(t *testing.T) {
	h := newHarness(t)
	writer, rival := h.connect(admin), h.connect(admin)
	used := writer.put("/f", 10)
	stored := func(id wire.BlockID, stamp wire.Stamp, length int64, nodes ...wire.NodeName) *wire.StoredBlock {
		return &wire.StoredBlock{Block: wire.Block{ID: id, Stamp: stamp, Length: length}, Nodes: nodes}
	}
	try(writer, namespace.Create, &wire.CreateRequest{Path: "/g", Block: stored(used, 1, 10, holders...)}, wire.LeaseLost)
	try(writer, namespace.Create, &wire.CreateRequest{Path: "/g", Block: rival.store(10)}, wire.LeaseLost)
	try(writer, namespace.Create, &wire.CreateRequest{Path: "/g", Block: stored(used+1, 1, 10, "dn1", "dn1", "dn9")}, wire.Unavailable)

	file := try(writer, namespace.Append, &wire.AppendRequest{Path: "/f"}, nil).File.ID
	try(rival, namespace.Append, &wire.AppendRequest{Path: "/f"}, wire.Busy)
	try(rival, namespace.Commit, &wire.CommitRequest{File: file, Close: true}, wire.LeaseLost)
	try(writer, namespace.Commit, &wire.CommitRequest{File: file, Block: stored(used, 1, 20, holders...)}, wire.Stale)
	older := try(writer, namespace.Restamp, &wire.RestampRequest{File: file, Block: used}, nil).Stamp
	newer := try(writer, namespace.Restamp, &wire.RestampRequest{File: file, Block: used}, nil).Stamp
	try(writer, namespace.Commit, &wire.CommitRequest{File: file, Block: stored(used, older, 20, holders...)}, wire.Stale)
	try(writer, namespace.Commit, &wire.CommitRequest{File: file, Block: stored(used, newer, 9, holders...)}, wire.Invalid)
	try(writer, namespace.Commit, &wire.CommitRequest{File: file, Block: stored(used, newer, 20, holders...)}, nil)

	mustApply(h, namespace.Recover, nameNode, &namespace.RecoverRequest{File: file, Session: writer.session})
	try(writer, namespace.Commit, &wire.CommitRequest{File: file, Block: stored(used, newer, 30, holders...)}, wire.LeaseLost)
	if open := try(rival, namespace.Append, &wire.AppendRequest{Path: "/f"}, nil).File; open.Size != 20 {
		t.Fatalf("the file has %d bytes after recovery, want the committed 20", open.Size)
	}
	mustApply(h, namespace.Recover, nameNode, &namespace.RecoverRequest{File: file, Session: writer.session})
	h.expect(h.ns.CheckHeld(rival.session, file), nil)
}

func TestOnlyProvenGarbageIsGarbage(t *testing.T) {
	h := newHarness(t)
	c := h.connect(admin)
	deleted, uncommitted := c.put("/f", 1), c.store(1).ID
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/f"}, nil)
	h.expectFate(deleted, namespace.Held)
	mustApply(h, namespace.ExpireTrash, nameNode, &namespace.ExpireTrashRequest{ElapsedMillis: h.ns.Policy().TrashPeriod.Milliseconds()})
	h.expectFate(deleted, namespace.Garbage)
	h.expectFate(uncommitted, namespace.Pending)

	mustApply(h, namespace.Activate, nameNode, &wire.Empty{})
	skipped := c.free.End()
	later := h.connect(admin).put("/g", 1)
	h.expectFate(uncommitted, namespace.Pending)
	mustApply(h, namespace.CloseSession, c.user, &wire.SessionRequest{Session: c.session})
	h.expectFate(uncommitted, namespace.Garbage)
	for _, id := range []wire.BlockID{0, deleted - 1, skipped, later - 1, later + 5} {
		h.expectFate(id, namespace.Foreign)
	}
}

func TestRolledBackMetadataIsNoticedAndCondemnsNothing(t *testing.T) {
	h := newHarness(t)
	c := h.connect(admin)
	upload := try(c, namespace.Create, &wire.CreateRequest{Path: "/upload", Kind: wire.CreateUpload}, nil).File.ID
	var lost []wire.BlockID
	for range 7 { // more than a range, so that some are in a closed one
		block := c.store(1)
		try(c, namespace.Commit, &wire.CommitRequest{File: upload, Block: block}, nil)
		lost = append(lost, block.ID)
	}
	kept := c.put("/kept", 1)
	old, markInOld := h.restore(h.ns.Image(), len(h.log)), h.ns.Mark()
	try(c, namespace.Commit, &wire.CommitRequest{File: upload, Close: true}, nil)
	markJustAfter := h.ns.Mark()
	for i := range 8 {
		lost = append(lost, c.put(fmt.Sprint("/f", i), 1))
	}

	old.now = h.now + 1000
	mustApply(old, namespace.Activate, nameNode, &wire.Empty{})
	if !old.ns.Knows(markInOld) || old.ns.Knows(markJustAfter) || old.ns.Knows(h.ns.Mark()) {
		t.Fatal("the old copy misjudges which marks it has passed")
	}
	mustApply(old, namespace.NoteRollback, nameNode, &namespace.Rollback{Node: "dn1", Seen: h.ns.Mark()})
	operator := old.connect(admin)
	if try(operator, namespace.SetSafeMode, &wire.SetSafeModeRequest{}, nil); old.ns.SafeMode.Rollback == nil {
		t.Fatal("safe mode ended without force")
	}
	forced := &wire.SetSafeModeRequest{Force: true}
	try(operator, namespace.SetSafeMode, forced, nil)
	old = old.restore(old.ns.Image(), len(old.log))
	if old.ns.SafeMode.Rollback != nil || !old.ns.Knows(h.ns.Mark()) || old.ns.Epoch <= h.ns.Epoch {
		t.Fatal("the rollback was not accepted")
	}
	for _, id := range lost {
		old.expectFate(id, namespace.Foreign)
	}
	try(old.connect(admin), namespace.Delete, &wire.DeleteRequest{Path: "/kept", SkipTrash: true}, nil)
	old.expectFate(kept, namespace.Garbage)
	if fresh := old.connect(admin).put("/new", 1); fresh <= lost[len(lost)-1] {
		t.Fatalf("%v was issued again", fresh)
	}
}

func TestPermissions(t *testing.T) {
	h := newHarness(t)
	root, owner, member, stranger := h.connect(admin), h.connect(ann), h.connect(bob), h.connect(eve)
	set := func(c *client, path string, a wire.Attributes, kind error) {
		t.Helper()
		try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: a}, kind)
	}
	try(owner, namespace.Mkdir, &wire.MkdirRequest{Path: "/team"}, wire.Denied)
	try(root, namespace.Mkdir, &wire.MkdirRequest{Path: "/team", Mode: 0o770}, nil)
	set(root, "/team", wire.Attributes{Owner: "ann", Group: "dev"}, nil)
	owner.put("/team/f", 1)
	if s, _ := h.ns.Stat(bob, "/team/f"); s.Owner != "ann" || s.Group != "dev" {
		t.Fatalf("the new file is %s:%s", s.Owner, s.Group)
	}
	_, err := h.ns.Stat(eve, "/team/missing")
	h.expect(err, wire.Denied)
	_, err = h.ns.Summarize(eve, "/")
	h.expect(err, wire.Denied)
	try(member, namespace.Append, &wire.AppendRequest{Path: "/team/f"}, wire.Denied)
	try(member, namespace.Create, &wire.CreateRequest{Path: "/team/f", Overwrite: true}, wire.Denied)
	set(member, "/team/f", wire.Attributes{Mode: new(wire.Mode(0o666))}, wire.Denied)
	set(owner, "/team/f", wire.Attributes{Owner: "bob"}, wire.Denied)
	set(owner, "/team/f", wire.Attributes{Group: "ops"}, wire.Denied)
	set(owner, "/team/f", wire.Attributes{Mode: new(wire.Mode(0o600))}, nil)
	_, err = h.ns.Locate(bob, &wire.LocateRequest{Path: "/team/f"}, 1)
	h.expect(err, wire.Denied)

	set(owner, "/team", wire.Attributes{Mode: new(0o770 | wire.Sticky)}, nil)
	try(member, namespace.Delete, &wire.DeleteRequest{Path: "/team/f"}, wire.Denied)
	h.expect(h.ns.CheckTreeRemovable(bob, "/team"), wire.Denied)
	h.expect(h.ns.CheckTreeRemovable(ann, "/team"), nil)
	deletion := try(owner, namespace.Delete, &wire.DeleteRequest{Path: "/team/f"}, nil).Trash
	try(member, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/team/f", ID: deletion}, wire.NotFound)
	if len(h.trash(bob, wire.ListTrashRequest{})) != 0 || try(member, namespace.EmptyTrash, &wire.EmptyTrashRequest{}, nil).Removed != 0 {
		t.Fatal("one user reached another's trash")
	}

	try(stranger, namespace.Mkdir, &wire.MkdirRequest{Path: "/user/eve/in", Mode: 0o755}, nil)
	try(stranger, namespace.Mkdir, &wire.MkdirRequest{Path: "/user/ann", Parents: true}, wire.Denied)
	owner.put("/user/ann/f", 1)

	stranger.session = owner.session
	try(stranger, namespace.Mkdir, &wire.MkdirRequest{Path: "/user/eve/x"}, wire.SessionExpired)
}

func TestAnEditThatIsNotUnderstoodStops(t *testing.T) {
	h := newHarness(t)
	known, err := namespace.Activate.Encode(h.now, nameNode, &wire.Empty{})
	h.expect(err, nil)
	for name, data := range map[string]string{
		"unknown edit":  strings.Replace(string(known), "activate", "activatx", 1),
		"unknown field": string(known[:len(known)-1]) + "\x81\xa1x\x01",
		"cut short":     string(known[:12]),
	} {
		if _, err := h.ns.Apply(99, []byte(data)); err == nil {
			t.Errorf("%s: applied", name)
		}
	}
}

func TestWhatOnlyASnapshotKeepsCountsAgainstTheQuotaAndCannotBeChanged(t *testing.T) {
	h := newHarness(t)
	root, owner := h.connect(admin), h.connect(ann)
	block := owner.put("/user/ann/f", 100)
	try(owner, namespace.SetGuard, &wire.SetGuardRequest{Path: "/user/ann", Space: new(int64(0))}, wire.Denied)
	try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: "/user/ann", Space: new(int64(500))}, nil)
	try(h.connect(bob), namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/user/ann", Name: "s"}, wire.Denied)
	try(owner, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/user/ann", Name: "a/b"}, wire.Invalid)
	try(owner, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/user/ann", Name: "s"}, nil)
	try(owner, namespace.Delete, &wire.DeleteRequest{Path: "/user/ann/.snapshot/s/f"}, wire.Invalid)
	try(owner, namespace.Delete, &wire.DeleteRequest{Path: "/user/ann/f", SkipTrash: true}, nil)
	try(owner, namespace.Create, &wire.CreateRequest{Path: "/user/ann/g", Block: owner.store(100)}, wire.OverQuota)

	try(owner, namespace.RenameSnapshot, &wire.SnapshotRequest{Path: "/user/ann", Name: "s", To: "old"}, nil)
	if sum, err := h.ns.Summarize(ann, "/user/ann/.snapshot"); err != nil || sum.Bytes != 100 {
		t.Fatalf("the snapshots hold %+v (%v)", sum, err)
	}
	try(owner, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/user/ann", Attributes: wire.Attributes{Mode: new(wire.Mode(0o700))}}, nil)
	_, err := h.ns.Stat(bob, "/user/ann/.snapshot/old/f")
	h.expect(err, wire.Denied)
	if seen, _ := h.ns.Snapshots(bob, &wire.ListSnapshotsRequest{Path: "/"}); len(seen.Snapshots)+len(h.ns.Guards(bob, 0).Guards) > 0 {
		t.Fatal("a user was shown a directory that is closed to them")
	}

	h.expectFate(block, namespace.Held)
	try(owner, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: "/user/ann", Name: "old"}, nil)
	h.reclaim()
	h.expectFate(block, namespace.Garbage)
	owner.put("/user/ann/g", 100)
}

// BenchmarkSnapshotOfAMillionFiles takes one, and changes one file under it.
func BenchmarkSnapshotOfAMillionFiles(b *testing.B) {
	c := newHarness(b).connect(admin)
	for i := range 1_000_000 {
		c.put(fmt.Sprintf("/data/d%05d/part-%011d.dat", i/1000, i), 4096)
		c.log = c.log[:0]
		c.ns.TakeEffects()
	}
	b.ReportAllocs()
	for b.Loop() {
		snapshot := &wire.SnapshotRequest{Path: "/data", Name: "s"}
		try(c, namespace.CreateSnapshot, snapshot, nil)
		try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/data/d00000/part-00000000000.dat"}, nil)
		try(c, namespace.DeleteSnapshot, snapshot, nil)
		c.reclaim()
	}
}

// BenchmarkSmallFiles reports the namespace's memory for files with one block and a 20-byte name.
func BenchmarkSmallFiles(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	c, before, i := newHarness(b).connect(admin), heap(), 0
	for ; b.Loop(); i++ {
		c.put(fmt.Sprintf("/data/d%05d/part-%011d.dat", i/1000, i), 4096)
		c.log = c.log[:0]
		c.ns.TakeEffects()
	}
	b.ReportMetric((heap()-before)/float64(i), "bytes/file")
	runtime.KeepAlive(c)
}

func TestAnImageLoadsHoweverLargeItsRecords(t *testing.T) {
	c := newHarness(t).connect(admin)
	_, err := call(c, namespace.Mkdir, &wire.MkdirRequest{Path: strings.Repeat("n", 2<<20)})
	if c.expect(err, wire.Invalid); len(err.Error()) > 1000 {
		t.Errorf("the session remembers an answer of %d bytes", len(err.Error()))
	}
	goal := wire.BalancerGoal{Threshold: 10}
	mustApply(c.harness, namespace.Enroll, nameNode, &wire.Node{Name: wire.NodeName(strings.Repeat("n", 60))})
	for range 50_000 {
		goal.Include = append(goal.Include, wire.NodeName(strings.Repeat("n", 60)))
	}
	try(c, namespace.StartBalancer, &wire.StartBalancerRequest{Goal: goal}, nil)
	if restored := c.restore(c.ns.Image(), len(c.log)); len(restored.ns.Balancer.Goal.Include) != len(goal.Include) {
		t.Fatalf("the image has %d of the goal's nodes", len(restored.ns.Balancer.Goal.Include))
	}
}

func TestOnlyLevel1NeedsNamesInUTF8(t *testing.T) {
	for level, want := range map[wire.Level]error{wire.Level1: wire.Invalid, wire.Level2: nil} {
		c := newHarnessAt(t, level).connect(admin)
		try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/a/\xff", Parents: true}, want)
		try(c, namespace.Create, &wire.CreateRequest{Path: "/b/\xff"}, want)
	}
}
