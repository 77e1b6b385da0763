package namespace_test

import (
	"fmt"
	"strings"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func (h *harness) stat(path string) wire.FileStatus {
	h.t.Helper()
	status, err := h.ns.Stat(admin, path)
	h.expect(err, nil)
	return status
}

func TestAPathFromAnIDFollowsItsDirectoryAndNeedsEveryAncestor(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/secret/open/f", 1)
	top, open := c.stat("/secret").ID, c.stat("/secret/open").ID
	try(c, namespace.Rename, &wire.RenameRequest{From: "/secret", To: "/hidden"}, nil)
	_, err := c.ns.Stat(eve, wire.PathIn(open, "f"))
	c.expect(err, nil)

	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: wire.PathIn(top, ""), Attributes: wire.Attributes{Mode: new(wire.Mode(0o700))}}, nil)
	_, err = c.ns.Stat(eve, wire.PathIn(open, "f"))
	if c.expect(err, wire.Denied); strings.Contains(err.Error(), "hidden") {
		t.Errorf("the refusal names the place: %v", err)
	}

	try(c, namespace.Rename, &wire.RenameRequest{From: "/hidden", To: wire.PathIn(open, "loop")}, wire.Invalid)
	try(c, namespace.Rename, &wire.RenameRequest{From: wire.PathIn(top, ""), To: "/hidden"}, wire.Invalid)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: wire.PathIn(open, strings.Repeat("d/", wire.MaxPathDepth-2)+"d"), Parents: true}, wire.Invalid)

	try(c, namespace.Delete, &wire.DeleteRequest{Path: wire.PathIn(open, ""), Recursive: true}, nil)
	try(c, namespace.Mkdir, &wire.MkdirRequest{Path: "/hidden/open"}, nil)
	if items := c.trash(admin, wire.ListTrashRequest{}); items[0].Path != "/hidden/open" {
		t.Errorf("the trash has %+v", items)
	}
	for _, id := range []wire.FileID{0, 2, 3, 4, 5, open, 1 << 40} {
		_, err = c.ns.Stat(admin, wire.PathIn(id, ""))
		c.expect(err, wire.NotFound)
	}
}

func TestEveryChangeHonoursItsCondition(t *testing.T) {
	c := newHarness(t).connect(admin)
	c.put("/f", 10)
	c.put("/g", 10)
	stale := c.stat("/f").Unchanged()
	upload := try(c, namespace.Create, &wire.CreateRequest{Path: "/f", Kind: wire.CreateUpload, Overwrite: true, If: stale}, nil).File
	try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/f", Length: 9, If: stale}, nil)
	before := c.stat("/f")
	for _, condition := range []*wire.Condition{stale, c.stat("/g").SameFile(), {}} {
		try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/f", If: condition}, wire.Changed)
		try(c, namespace.Delete, &wire.DeleteRequest{Path: "/f", If: condition}, wire.Changed)
		try(c, namespace.Delete, &wire.DeleteRequest{Path: "/missing", If: condition}, wire.Changed)
		try(c, namespace.Append, &wire.AppendRequest{Path: "/f", If: condition}, wire.Changed)
		try(c, namespace.Pin, &wire.PinRequest{Path: "/f", If: condition}, wire.Changed)
		try(c, namespace.Concat, &wire.ConcatRequest{Target: "/f", Sources: []string{"/g"}, If: condition}, wire.Changed)
		try(c, namespace.Create, &wire.CreateRequest{Path: "/f", Overwrite: true, If: condition}, wire.Changed)
		try(c, namespace.Rename, &wire.RenameRequest{From: "/f", To: "/h", If: condition}, wire.Changed)
		try(c, namespace.Rename, &wire.RenameRequest{From: "/g", To: "/f", Overwrite: true, IfReplaced: condition}, wire.Changed)
	}
	try(c, namespace.Commit, &wire.CommitRequest{File: upload.ID, Close: true}, wire.Changed)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/f", If: before.Unchanged()}, nil)
}

func TestAPinNeedsTheRightToReadAndEndsWithItsSession(t *testing.T) {
	c := newHarness(t).connect(admin)
	block, reader := c.put("/f", 10), c.connect(eve)
	pin := try(reader, namespace.Pin, &wire.PinRequest{Path: "/f"}, nil).Pin
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/f", Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}}, nil)
	try(reader, namespace.Pin, &wire.PinRequest{Path: "/f"}, wire.Denied)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/f", SkipTrash: true}, nil)
	try(c, namespace.Unpin, &wire.UnpinRequest{Pin: pin}, nil) // another session's
	c.expectFate(block, namespace.Held)
	mustApply(c.harness, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: reader.session})
	c.expectFate(block, namespace.Garbage)
}

func TestASnapshotsVersionCostsWhatChanged(t *testing.T) {
	const blocks, rounds = 2000, 100
	c := newHarness(t).connect(admin)
	grow := func(id wire.FileID, count int) {
		for i := range count {
			try(c, namespace.Commit, &wire.CommitRequest{File: id, Block: c.store(10), Close: i == count-1}, nil)
		}
	}
	grow(try(c, namespace.Create, &wire.CreateRequest{Path: "/d/f", Kind: wire.CreateStream}, nil).File.ID, blocks)
	var start int
	for i := range rounds + 1 {
		try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/d", Name: fmt.Sprint(i)}, nil)
		try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/d/f", Length: c.stat("/d/f").Size - 15}, nil)
		if grow(try(c, namespace.Append, &wire.AppendRequest{Path: "/d/f"}, nil).File.ID, 3); i == 0 {
			start = len(c.bytesOf(c.ns.Image()))
		}
	}
	if each := (len(c.bytesOf(c.ns.Image())) - start) / rounds; each > 1000 {
		t.Errorf("each round added %d bytes", each)
	}
	c.expect(c.ns.RecountHolders(), nil)
}

func TestAPlainFileCostsLittleMoreThanAtLevel1(t *testing.T) {
	const files = 5000
	size := func(level wire.Level) int {
		c := newHarnessAt(t, level).connect(admin)
		c.txid += 100_000_000 // a version takes four bytes, as in an old cluster
		for i := range files {
			// A copy that keeps its source's time needs most room for its change time.
			try(c, namespace.Create, &wire.CreateRequest{Path: fmt.Sprint("/d/", i), Block: c.store(1), Attributes: wire.Attributes{ModTime: new(c.now - 1e10)}}, nil)
		}
		return len(c.bytesOf(c.ns.Image()))
	}
	const forInode, forBlockAge = 10, 5
	if more := size(wire.Level2) - size(wire.Level1); more > (forInode+forBlockAge)*files {
		t.Errorf("%d files take %d bytes more", files, more)
	}
}
