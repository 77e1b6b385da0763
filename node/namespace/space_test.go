package namespace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func (c *client) overwrite(path string, length int64, want error) {
	c.t.Helper()
	try(c, namespace.Create, &wire.CreateRequest{Path: path, Overwrite: true, Block: c.store(length)}, want)
}

// makeQ gives the directory /q a quota of space.
func (c *client) makeQ(space int64) {
	const dir = "/q"
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: dir, Mode: 0o777, Parents: true}, nil)
	try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: dir, Space: &space}, nil)
}

func (c *client) expectTrashSizes(want ...int64) {
	c.t.Helper()
	var got []int64
	for _, item := range c.trash(admin, wire.ListTrashRequest{}) {
		got = append(got, item.Bytes)
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("the trash has items of %v bytes, want %v", got, want)
	}
}

func TestALowerQuotaAndAnUndoExpireNothing(t *testing.T) {
	c := newHarness(t).connect(admin)
	for size := range int64(5) {
		c.overwrite("/q/f", 10+size, nil)
	}
	c.makeQ(3 * 30)
	c.expectTrashSizes(10, 11, 12, 13)
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/q/f", ID: c.ns.NextTrash - 1, Swap: true}, nil)
	c.expectTrashSizes(10, 11, 12, 14)
	c.overwrite("/q/f", 15, nil)
	c.expectTrashSizes(10, 13)
}

func TestLevel1KeepsEveryVersionAndChargesNone(t *testing.T) {
	c := newHarnessAt(t, wire.Level1).connect(admin)
	c.makeQ(3 * 20)
	for size := range int64(4) {
		c.overwrite("/q/f", 10+size, nil)
	}
	mustApply(c.harness, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2})
	for size := range int64(3) {
		c.overwrite("/q/f", 14+size, nil)
	}
	c.expectTrashSizes(10, 11, 12, 15)
}

func TestAbandonedTreesAreHeldToTheQuotaOfTheirGoal(t *testing.T) {
	h := newHarness(t)
	h.connect(admin).makeQ(3 * 25)
	for size := range int64(4) {
		c := h.connect(admin)
		stage := try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/q/tree"}, nil).File.ID
		c.put(wire.PathIn(stage, wire.StagedTree+"/f"), 10+size)
		mustApply(h, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: c.session})
	}
	h.connect(admin).expectTrashSizes(10, 13)
}

func TestAFullTrashStopsWritesButNoDeleteOrRestore(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.makeQ(3 * 25)
	c.put("/q/kept", 1)
	c.put("/outside", 1)
	for _, name := range []string{"/q/a", "/q/b"} {
		c.put(name, 20)
		try(c, namespace.Delete, &wire.DeleteRequest{Path: name}, nil)
	}
	c.overwrite("/q/kept", 1, wire.OverQuota)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/outside", To: "/q/in"}, wire.OverQuota)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/q/kept", To: "/q/renamed"}, nil)
	try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/q/renamed"}, nil)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/q"}, wire.NotEmpty)
	tree := try(c, namespace.Delete, &wire.DeleteRequest{Path: "/q", Recursive: true}, nil).Trash
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/q", ID: tree, To: "/it's"}, nil)
	_, err := call(c, namespace.Create, &wire.CreateRequest{Path: "/it's/new", Kind: wire.CreateUpload})
	if c.expect(err, wire.OverQuota); !strings.Contains(err.Error(), "`dfsctl trash empty --in DIR`") {
		t.Fatalf("the refusal is %q", err)
	}
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/q/a", ID: c.ns.FindInTrash(admin, "/q/a"), To: "/it's/a"}, nil)
	c.put("/it's/new", 1)
}

func (h *harness) runSchedules(take bool) {
	for _, s := range slices.Collect(h.ns.Schedules(0)) {
		mustApply(h, namespace.RunSchedule, nameNode, &namespace.RunScheduleRequest{Dir: s.Dir, Revision: s.Revision, Take: take})
	}
}

func (h *harness) expectSnapshots(scheduled, others int) {
	h.t.Helper()
	all := h.snapshots()
	total := len(all)
	if got := len(slices.DeleteFunc(all, func(s wire.Snapshot) bool { return !s.Scheduled })); got != scheduled || total != scheduled+others {
		h.t.Fatalf("%d of %d snapshots are a schedule's, want %d and %d others", got, total, scheduled, others)
	}
}

func TestAScheduleExpiresOnlyItsOwnAndPausesThatAfterARestore(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/d/f", 1)
	c.snapshot("/d", 1)
	schedule := func(keep int64) {
		try(c, namespace.SetSchedule, &wire.SetScheduleRequest{Path: "/d", Every: time.Hour, Keep: keep}, nil)
	}
	schedule(3)
	try(c, namespace.RenameSnapshot, &wire.SnapshotRequest{Path: "/d", Name: c.snapshots()[1].Name, To: "auto-kept"}, nil)
	for range 5 { // within one second, so that the names would be the same
		c.runSchedules(true)
	}
	c.expectSnapshots(3, 2)

	newest := c.snapshots()[4]
	outdated := slices.Collect(c.ns.Schedules(0))[0]
	try(c, namespace.SetSchedule, &wire.SetScheduleRequest{Path: "/d", Off: true}, nil)
	schedule(2)
	mustApply(c.harness, namespace.RunSchedule, nameNode, &namespace.RunScheduleRequest{Dir: outdated.Dir, Revision: outdated.Revision, Take: true})
	c.expectSnapshots(3, 2)
	c.runSchedules(false)
	if c.expectSnapshots(2, 2); c.snapshots()[3] != newest {
		t.Fatalf("the newest snapshot was %+v, and there are %+v", newest, c.snapshots())
	}

	h := c.restore(c.ns.Image(), len(c.log))
	mustApply(h, namespace.Restored, nameNode, &wire.Empty{})
	h.runSchedules(true)
	h.runSchedules(false)
	h.expectSnapshots(3, 2)
	h.runSchedules(true)
	h.expectSnapshots(2, 2)
}

func TestAScheduleRestsInTheTrashAndGoesWithItsDirectory(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/d/f", 1)
	try(c, namespace.SetSchedule, &wire.SetScheduleRequest{Path: "/d", Every: time.Hour, Keep: 3}, nil)
	c.removeSnapshots()
	id := try(c, namespace.Delete, &wire.DeleteRequest{Path: "/d", Recursive: true}, nil).Trash
	c.runSchedules(true)
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/d", ID: id, To: "/e"}, nil)
	c.expectSnapshots(0, 0)
	c.runSchedules(true)
	c.expectSnapshots(1, 0)
	c.removeSnapshots()
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/e", Recursive: true, SkipTrash: true}, nil)
	if c.reclaimAll(); len(slices.Collect(c.ns.Schedules(0))) > 0 {
		t.Fatal("the schedule outlives its directory")
	}
}

func TestListingChangesTakesStepsOnlyForWhatChanged(t *testing.T) {
	c := newHarness(t).connect(admin)
	for i := range 3000 {
		c.put(fmt.Sprint("/d/", i%10, "/", i), 1)
	}
	c.snapshot("/d", 1)
	c.overwrite("/d/7/7", 2, nil)
	c.snapshot("/d", 2)
	for i := range 3000 {
		c.overwrite(fmt.Sprint("/d/", i%10, "/", i), 3, nil)
	}
	count := func(from, to string) (entries, pages int) {
		r := &wire.ListChangesRequest{Path: "/d", From: from, To: to}
		for ; pages == 0 || len(r.Cursor) > 0; pages++ {
			reply, err := c.ns.Changes(admin, r)
			c.expect(err, nil)
			r.Cursor, entries = reply.Cursor, entries+len(reply.To)
		}
		return entries, pages
	}
	if entries, pages := count("1", "2"); entries != 2 || pages != 1 {
		t.Errorf("one change came as %d entries in %d pages", entries, pages)
	}
	if entries, pages := count("2", ""); entries < 3010 || entries > 3030 || pages != 3 {
		t.Errorf("3,000 changes came as %d entries in %d pages", entries, pages)
	}
}

func TestAReplacementUnderManySnapshotsLooksAtFewVersionsAndKeepsThemClosed(t *testing.T) {
	c, asAnn := openCluster(t)
	c.put("/d/f", 1)
	snapshots := 0
	replace := func(times int) func() {
		return func() {
			for range times {
				snapshots++
				c.snapshot("/d", snapshots)
				c.overwrite("/d/f", 1, nil)
			}
		}
	}
	replace(40)()
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/d/f", Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}}, nil)
	early := testing.AllocsPerRun(1, replace(100))
	replace(1000)()
	if late := testing.AllocsPerRun(1, replace(100)); late > 1.5*early {
		t.Errorf("100 replacements took %v allocations at first, and %v under %d snapshots", early, late, snapshots)
	}
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/d/f"}, nil)
	for name := 1; name <= 40; name++ {
		_, err := c.ns.Locate(asAnn.user, &wire.LocateRequest{Path: fmt.Sprint("/d/.snapshot/", name, "/f")}, 1)
		c.expect(err, wire.Denied)
	}
}

func TestTheTrashOfADeepDirectoryIsEmptiedInBatches(t *testing.T) {
	c := newHarness(t).connect(admin)
	const items = 100
	for range items + 1 {
		c.overwrite(deepPath(wire.MaxPathDepth), 1, nil)
	}
	removed, edits := 0, 0
	for r := (&wire.EmptyTrashRequest{}); edits == 0 || r.After != 0; edits++ {
		outcome := try(c, namespace.EmptyTrash, r, nil)
		r.After, removed = outcome.Trash, removed+outcome.Removed
	}
	if c.expect(c.ns.RecountHolders(), nil); removed != items || edits < 3 {
		t.Fatalf("%d edits removed %d items", edits, removed)
	}
}

func TestChosenItemsOfADeepDirectoryAreDestroyedInBatches(t *testing.T) {
	c := newHarness(t).connect(admin)
	for range 101 {
		c.overwrite(deepPath(wire.MaxPathDepth), 1, nil)
	}
	var items []wire.TrashID
	for id := wire.TrashID(1); id < c.ns.NextTrash; id++ {
		items = append(items, id)
	}
	outcome := try(c, namespace.EmptyTrash, &wire.EmptyTrashRequest{Items: items}, nil)
	if outcome.Removed > len(items)/2 || outcome.Trash != items[outcome.Removed-1] {
		t.Fatalf("one edit removed %d items, and ended at %d", outcome.Removed, outcome.Trash)
	}
}

func TestVersionsInADeepDirectoryExpireEarlyInBatches(t *testing.T) {
	c := newHarness(t).connect(admin)
	path := "/q" + deepPath(wire.MaxPathDepth-1)
	for range 100 {
		c.overwrite(path, 1, nil)
	}
	c.makeQ(3 * 5)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: path}, nil)
	if left := len(c.trash(admin, wire.ListTrashRequest{})); left < 50 || left == 100 {
		t.Fatalf("one deletion left %d of 100 items", left)
	}
}

func TestAnotherUsersVersionsDoNotMakeADeletionExpireEarly(t *testing.T) {
	root := newHarness(t).connect(admin)
	root.makeQ(3 * 100)
	root.chmod("/q", 0o1777)
	one, other := root.connect(olga), root.connect(eve)
	putAndDelete := func(c *client, size int64) {
		c.put("/q/report", size)
		try(c, namespace.Delete, &wire.DeleteRequest{Path: "/q/report"}, nil)
	}
	putAndDelete(other, 1)
	putAndDelete(one, 2)
	for size := range int64(3) {
		putAndDelete(other, 50+size)
	}
	root.expectTrashSizes(1, 2, 52)
	root.expect(root.ns.RecountHolders(), nil)
}

func TestOverwritesInAStageCannotOutgrowTheQuotaOfItsGoal(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.makeQ(3 * 25)
	file := wire.PathIn(try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/q/tree"}, nil).File.ID, wire.StagedTree+"/f")
	for range 4 {
		c.overwrite(file, 10, nil)
	}
	c.overwrite(file, 10, wire.OverQuota)
}

func TestASummaryCountsAllThatAQuotaDoes(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.makeQ(1000)
	c.put("/q/f", 10)
	c.symlink("12345", "/q/link")
	c.setfattr("/q", "user.a", "bc", nil)
	c.snapshot("/q", 1)
	for _, path := range []string{"/q", "/q/.snapshot/1"} {
		summary, err := c.ns.Summarize(admin, path)
		if c.expect(err, nil); summary.Space() != c.ns.Guards(admin, 0).Guards[0].Used.Space || summary.Space() != 3*10+5+8 {
			t.Errorf("%s has %+v", path, summary)
		}
	}
}

func TestOneUserCannotTakeAllSchedules(t *testing.T) {
	h := newHarness(t)
	root, owner, other := h.connect(admin), h.connect(ann), h.connect(bob)
	schedule := func(c *client, dir string, keep int64, want error) {
		t.Helper()
		try(c, namespace.SetSchedule, &wire.SetScheduleRequest{Path: dir, Every: time.Second, Keep: keep}, want)
	}
	for i := range 101 {
		owner.put(fmt.Sprintf("/user/ann/%d/f", i), 1)
	}
	schedule(owner, "/user/ann/0", 1, nil)
	root.removeSnapshots()
	try(owner, namespace.Delete, &wire.DeleteRequest{Path: "/user/ann/0", Recursive: true}, nil)
	for i := 1; i < 100; i++ {
		schedule(owner, fmt.Sprint("/user/ann/", i), 1, nil)
	}
	schedule(owner, "/user/ann/100", 1, wire.OverQuota)
	schedule(owner, "/user/ann/1", 2, nil)
	other.put("/user/bob/f", 1)
	schedule(other, "/user/bob", 1, nil)
	schedule(root, "/user/ann/100", 1, nil)
}

func TestAFullQuotaNamesTheSnapshotsThatHoldItsSpace(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/q/f", 10)
	c.makeQ(1)
	expect := func(advice string) {
		t.Helper()
		if _, err := call(c, namespace.Create, &wire.CreateRequest{Path: "/q/g", Block: c.store(1)}); !strings.Contains(fmt.Sprint(err), advice) {
			t.Fatalf("the refusal is %v, and lacks %q", err, advice)
		}
	}
	expect("; delete something there, or ask")
	c.snapshot("/q", 1)
	expect("any snapshots that hold it (see `dfsctl snapshot ls /q`)")
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/q/f", SkipTrash: true}, nil)
	c.reclaimAll()
	expect("remove some (see `dfsctl snapshot ls /q`)")
}
