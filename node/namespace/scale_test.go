package namespace_test

import (
	"fmt"
	"strings"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// addBlocks commits blocks of one byte to an open file, and closes it.
func (c *client) addBlocks(file wire.FileID, blocks int) {
	for i := range blocks {
		try(c, namespace.Commit, &wire.CommitRequest{File: file, Block: c.store(1), Close: i == blocks-1}, nil)
	}
}

func (c *client) stream(path string) wire.FileID {
	return try(c, namespace.Create, &wire.CreateRequest{Path: path, Kind: wire.CreateStream}, nil).File.ID
}

func (c *client) putBlocks(path string, blocks int) { c.addBlocks(c.stream(path), blocks) }

func (c *client) appendBlock(path string) {
	c.addBlocks(try(c, namespace.Append, &wire.AppendRequest{Path: path}, nil).File.ID, 1)
}

func (c *client) snapshot(dir string, name int) {
	try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: dir, Name: fmt.Sprint(name)}, nil)
}

// reclaimAll frees in batches of the NameNode's size, and returns how many it took.
func (h *harness) reclaimAll() (edits int) {
	for ; h.ns.ReclaimDue(); edits++ {
		mustApply(h, namespace.Reclaim, nameNode, &namespace.ReclaimRequest{Entries: 1024})
	}
	return edits
}

func (h *harness) snapshots() (all []wire.Snapshot) {
	for page, more := (wire.ListSnapshotsReply{}), true; more; more = page.Next != 0 {
		var err error
		page, err = h.ns.Snapshots(admin, &wire.ListSnapshotsRequest{Path: "/", After: page.Next})
		h.expect(err, nil)
		all = append(all, page.Snapshots...)
	}
	return all
}

// removeSnapshots removes them all, oldest first, and frees what each kept before it goes on.
func (c *client) removeSnapshots() {
	for _, s := range c.snapshots() {
		try(c, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: s.Dir, Name: s.Name}, nil)
		c.reclaimAll()
	}
}

func (h *harness) leases(user *wire.Identity) (listed, pages int) {
	for page, more := (wire.ListLeasesReply{}), true; more; more = page.Next != 0 {
		h.locked(func() { page = h.ns.Leases(user, page.Next) })
		listed, pages = listed+len(page.Leases), pages+1
	}
	return listed, pages
}

func (c *client) close() (edits int) {
	for more := true; more; edits++ {
		more = mustApply(c.harness, namespace.CloseSession, c.user, &wire.SessionRequest{Session: c.session}).More
	}
	return edits
}

func deepPath(levels int) string { return strings.Repeat("/d", levels) }

func TestCheckingSnapshotsTakesStepsOnlyForWhatChanged(t *testing.T) {
	const files, blocks, snapshots = 500, 500, 200
	c := newHarness(t).connect(admin)
	for i := range files {
		c.put(fmt.Sprintf("/d/%d/f", i), 1)
	}
	c.putBlocks("/d/long", blocks)
	for i := range snapshots {
		c.snapshot("/d", i)
	}
	if steps := (keptCheck{onlyKept: true, pageSize: 100}).run(c.harness, admin).steps; steps > snapshots {
		t.Errorf("an unchanged tree took %d steps", steps)
	}
	for i := range snapshots {
		c.snapshot("/d", snapshots+i)
		c.appendBlock("/d/long")
	}
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/d/long", SkipTrash: true}, nil)
	check := keptCheck{onlyKept: true, since: true, pageSize: 100}.run(c.harness, admin)
	if len(check.found) != blocks+snapshots-1 || check.steps > blocks+6*snapshots {
		t.Errorf("it found %d blocks in %d steps", len(check.found), check.steps)
	}
}

func TestRemovingASnapshotDoesNotSearchWhatOthersKeep(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/d/f", 1)
	c.snapshot("/d", 0)
	for i := range 5000 {
		c.put(fmt.Sprint("/d/", i), 1)
	}
	c.snapshot("/d", 1)
	c.appendBlock("/d/f")
	try(c, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "1"}, nil)
	if edits := c.reclaimAll(); edits != 1 || c.stat("/d/.snapshot/0/f").Size != 1 {
		t.Errorf("it took %d edits, and left %+v", edits, c.stat("/d/.snapshot/0/f"))
	}
}

func TestASessionThatHoldsMuchIsListedAndEndedInBatches(t *testing.T) {
	const each = 3000
	c := newHarness(t).connect(admin)
	block := c.put("/pinned", 1)
	for i := range each {
		for j := range 3 {
			c.stream(fmt.Sprint("/open/", j, "/", i))
		}
		try(c, namespace.Pin, &wire.PinRequest{Path: "/pinned"}, nil)
		try(c, namespace.OpenStage, &wire.OpenStageRequest{Path: "/tree"}, nil)
	}
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/pinned", SkipTrash: true}, nil)
	if listed, _ := c.leases(admin); listed != 3*each {
		t.Errorf("%d leases are listed", listed)
	}
	if listed, pages := c.leases(eve); listed != 0 || pages < 2 {
		t.Errorf("another user is shown %d leases, in %d pages", listed, pages)
	}
	if edits := c.close(); edits < 5*each/256 {
		t.Errorf("it ended in %d edits", edits)
	}
	if listed, _ := c.leases(admin); listed != 0 || c.ns.SessionsOf(admin.Name) != 0 {
		t.Errorf("the session or %d of its leases are left", listed)
	}
	c.expectFate(block, namespace.Garbage)
}

func TestAConcatFromTooManyDeepDirectoriesIsRefused(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/target", 1)
	var apart, together []string
	for i := range 40 {
		apart, together = append(apart, fmt.Sprint(deepPath(900), "/", i, "/f")), append(together, fmt.Sprint(deepPath(900), "/f", i))
		c.put(apart[i], 1)
		c.put(together[i], 1)
	}
	try(c, namespace.Concat, &wire.ConcatRequest{Target: "/target", Sources: apart}, wire.Invalid)
	try(c, namespace.Concat, &wire.ConcatRequest{Target: "/target", Sources: together}, nil)
	if size := c.stat("/target").Size; size != 41 {
		t.Errorf("the target has %d bytes", size)
	}
}

func TestADeepDirectoryFollowsAChangeOfRule(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put(deepPath(50)+"/f", 1)
	for _, dir := range []string{"/", "/d"} {
		try(c, namespace.SetPlacement, &wire.SetPlacementRequest{Path: dir, Together: true}, nil)
		for range 2 {
			if rule := c.ns.RuleOf(c.stat(deepPath(50)).ID); rule.Dir != c.stat(dir).ID {
				t.Fatalf("the rule is %+v, want that of %s", rule, dir)
			}
		}
	}
}

func TestALongFileThatOnlyASnapshotHoldsIsFreedInBatches(t *testing.T) {
	const blocks = 10_000
	for _, deleted := range []bool{true, false} {
		c := newHarness(t).connect(admin)
		c.putBlocks("/d/f", blocks)
		c.snapshot("/d", 0)
		c.appendBlock("/d/f")
		left := int64(blocks + 1)
		if deleted {
			c.destroy("/d/f")
			left = 0
		}
		try(c, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "0"}, nil)
		for c.ns.TakeEffects(); c.ns.ReclaimDue(); {
			mustApply(c.harness, namespace.Reclaim, nameNode, &namespace.ReclaimRequest{Entries: 1024})
			if touched := len(c.ns.TakeEffects().Blocks); touched > blocks/2 {
				t.Fatalf("one edit let go of %d blocks", touched)
			}
			c.expect(c.ns.RecountHolders(), nil)
			c.ns = c.restore(c.ns.Image(), 0).ns
		}
		if c.ns.BlockCount() != left {
			t.Errorf("%d blocks are left, want %d", c.ns.BlockCount(), left)
		}
	}
}
