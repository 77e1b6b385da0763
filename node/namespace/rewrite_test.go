package namespace_test

import (
	"bytes"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// openThreeBlocks leaves a file of 30 bytes open at path.
func (c *client) openThreeBlocks(path string) (file wire.FileID, blocks []wire.BlockID) {
	file = try(c, namespace.Create, &wire.CreateRequest{Path: path, Kind: wire.CreateStream}, nil).File.ID
	for range 3 {
		block := c.store(10)
		try(c, namespace.Commit, &wire.CommitRequest{File: file, Block: block}, nil)
		blocks = append(blocks, block.ID)
	}
	return file, blocks
}

func (c *client) piece(offset, length int64) wire.Piece {
	return wire.Piece{Offset: offset, StoredBlock: *c.store(length)}
}

func TestARefusedRewriteChangesNothing(t *testing.T) {
	c := newHarness(t).connect(admin)
	file, blocks := c.openThreeBlocks("/d/f")
	try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: "/d", Space: new(int64(100))}, nil)
	before := c.stat("/d/f")
	twice, lonely, restamped := c.piece(0, 10), c.piece(0, 10), c.piece(0, 10)
	lonely.Nodes = holders[:1]
	restamped.Stamp++
	for name, refused := range map[string]struct {
		request wire.RewriteRequest
		kind    wire.Kind
	}{
		"another version":    {wire.RewriteRequest{If: &wire.Condition{ID: file, Version: new(before.Version - 1)}}, wire.Changed},
		"another ID":         {wire.RewriteRequest{If: &wire.Condition{ID: file + 1}}, wire.Changed},
		"too much kept":      {wire.RewriteRequest{Keep: 31}, wire.Invalid},
		"less than nothing":  {wire.RewriteRequest{Keep: -1}, wire.Invalid},
		"a negative offset":  {wire.RewriteRequest{Keep: 30, Pieces: []wire.Piece{c.piece(-1, 11)}}, wire.Invalid},
		"a block's head":     {wire.RewriteRequest{Keep: 30, Pieces: []wire.Piece{c.piece(10, 5)}}, wire.Invalid},
		"a block's tail":     {wire.RewriteRequest{Keep: 30, Pieces: []wire.Piece{c.piece(15, 5)}}, wire.Invalid},
		"a gap":              {wire.RewriteRequest{Keep: 20, Pieces: []wire.Piece{c.piece(21, 5)}}, wire.Invalid},
		"an overlap":         {wire.RewriteRequest{Pieces: []wire.Piece{c.piece(0, 5), c.piece(4, 5)}}, wire.Invalid},
		"a block twice":      {wire.RewriteRequest{Pieces: []wire.Piece{twice, {Offset: 10, StoredBlock: twice.StoredBlock}}}, wire.Invalid},
		"a committed block":  {wire.RewriteRequest{Pieces: []wire.Piece{{StoredBlock: wire.StoredBlock{Block: wire.Block{ID: blocks[2], Stamp: 1, Length: 10}, Nodes: holders}}}}, wire.LeaseLost},
		"one copy":           {wire.RewriteRequest{Pieces: []wire.Piece{lonely}}, wire.Unavailable},
		"an unissued stamp":  {wire.RewriteRequest{Pieces: []wire.Piece{restamped}}, wire.Stale},
		"beyond the quota":   {wire.RewriteRequest{Keep: 30, Pieces: []wire.Piece{c.piece(30, 4)}}, wire.OverQuota},
		"another attribute ": {wire.RewriteRequest{Attributes: wire.Attributes{Replication: 1}}, wire.Invalid},
	} {
		refused.request.File = file
		if _, err := call(c, namespace.Rewrite, &refused.request); wire.KindOf(err) != refused.kind || c.stat("/d/f") != before {
			t.Errorf("%s: got %v and %+v, want %s", name, err, c.stat("/d/f"), refused.kind)
		}
	}
	try(c.connect(admin), namespace.Rewrite, &wire.RewriteRequest{File: file}, wire.LeaseLost)
	upload := try(c, namespace.Create, &wire.CreateRequest{Path: "/upload", Kind: wire.CreateUpload}, nil).File.ID
	try(c, namespace.Rewrite, &wire.RewriteRequest{File: upload}, wire.Invalid)
}

func TestAWriterWhoIsNotTheOwnerSetsOnlyTimes(t *testing.T) {
	c := newHarness(t).connect(admin)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/f", ExactMode: true, Attributes: wire.Attributes{Mode: new(wire.Setuid | 0o666)}}, nil)
	try(c, namespace.Create, &wire.CreateRequest{Path: "/closed"}, nil)
	writer := c.connect(eve)
	file := try(writer, namespace.Append, &wire.AppendRequest{Path: "/f"}, nil).File.ID
	try(writer, namespace.Rewrite, &wire.RewriteRequest{File: file, Attributes: wire.Attributes{Mode: new(wire.Mode(0o777))}}, wire.Denied)
	times := wire.Attributes{ModTime: new(wire.Time(5))}
	if s := try(writer, namespace.Rewrite, &wire.RewriteRequest{File: file, Pieces: []wire.Piece{writer.piece(0, 1)}, Attributes: times}, nil).Status; s.ModTime != 5 || s.Mode != 0o666 {
		t.Fatalf("the file is %+v", s)
	}
	try(writer, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/closed", Attributes: times, Force: true}, wire.Denied)
	try(writer, namespace.Rename, &wire.RenameRequest{From: "/f", To: "/closed", Overwrite: true, Force: true}, wire.Denied)
}

func TestReplacedBlocksStayForTheirReadersAndTheirPins(t *testing.T) {
	c := newHarness(t).connect(admin)
	file, blocks := c.openThreeBlocks("/f")
	try(c, namespace.Rewrite, &wire.RewriteRequest{File: file, Keep: 30, Pieces: []wire.Piece{c.piece(0, 10)}}, nil)
	pin := try(c, namespace.Pin, &wire.PinRequest{Path: "/f"}, nil).Pin
	try(c, namespace.Rewrite, &wire.RewriteRequest{File: file, Keep: 30, Pieces: []wire.Piece{c.piece(10, 10)}}, nil)
	expectHeld := func(wait time.Duration, first, second bool) {
		t.Helper()
		c.now += wire.Time(1000 * time.Hour.Milliseconds()) // the date counts for nothing
		mustApply(c.harness, namespace.ExpireTrash, nameNode, &namespace.ExpireTrashRequest{ElapsedMillis: wait.Milliseconds()})
		for i, want := range []bool{first, second} {
			if _, held := c.ns.Block(blocks[i]); held != want || c.ns.Dispensable()[blocks[i]] != want {
				t.Fatalf("block %d: held is %v, want %v", i, held, want)
			}
		}
	}
	expectHeld(c.ns.Policy().TokenLife-time.Second, true, true)
	expectHeld(2*time.Second, false, true)
	try(c, namespace.Unpin, &wire.UnpinRequest{Pin: pin}, nil)
	expectHeld(0, false, false)
}

func TestABusyFileKeepsOnlySoManyReplacedBlocks(t *testing.T) {
	for name, limit := range map[string]struct {
		quota, length int64
		kept          int
	}{"within a quota": {300, 10, 10}, "without one": {0, 128 << 20, 11}} {
		c := newHarness(t).connect(admin)
		file := try(c, namespace.Create, &wire.CreateRequest{Path: "/d/a/f", Kind: wire.CreateStream}, nil).File.ID
		try(c, namespace.SetGuard, &wire.SetGuardRequest{Path: "/d", Space: &limit.quota}, nil)
		rewriteOften := func() {
			t.Helper()
			for range 20 {
				try(c, namespace.Rewrite, &wire.RewriteRequest{File: file, Pieces: []wire.Piece{c.piece(0, limit.length)}}, nil)
			}
			if kept := len(c.ns.Dispensable()); kept != limit.kept {
				t.Fatalf("%s: %d blocks are kept, want %d", name, kept, limit.kept)
			}
		}
		rewriteOften()
		try(c, namespace.Rename, &wire.RenameRequest{From: "/d/a", To: "/d/b"}, nil)
		rewriteOften()
		mustApply(c.harness, namespace.ExpireTrash, nameNode, &namespace.ExpireTrashRequest{ElapsedMillis: 2 * c.ns.Policy().TokenLife.Milliseconds()})
		rewriteOften()
	}
}

func TestTheTrashGroupsASessionsDeletionsByProcess(t *testing.T) {
	c := newHarness(t).connect(admin)
	for i, how := range []wire.Disposal{{Process: 1, Command: "rm"}, {Process: 2, Command: "vim", Brief: true}, {Process: 1, Command: "rm"}} {
		c.put("/f", 1)
		try(c, namespace.Delete, &wire.DeleteRequest{Path: "/f", Disposal: &how}, nil)
		if image := c.ns.Image(); i == 1 {
			if *c.harness = *c.restore(image, len(c.log)); !bytes.Equal(c.bytesOf(image), c.bytesOf(c.ns.Image())) {
				t.Fatal("the image changed on loading")
			}
		}
	}
	items := c.trash(admin, wire.ListTrashRequest{})
	if items[0].Command != items[2].Command || items[0].Command == items[1].Command || items[2].CommandText != "rm" || items[1].CommandText != "vim" {
		t.Fatalf("the trash has %+v", items)
	}
	for i, want := range []time.Duration{c.ns.Policy().TrashPeriod, time.Hour} {
		if stays := items[i].Expires.Std().Sub(items[i].Deleted.Std()); stays != want {
			t.Errorf("item %d stays for %v, want %v", i, stays, want)
		}
	}
}

func TestAPauseBeginsANewCommand(t *testing.T) {
	for name, r := range map[string]wire.DeleteRequest{
		"process": {Disposal: &wire.Disposal{Process: 1, Command: "bash"}}, "objects": {Object: wire.FileObject},
	} {
		c := newHarness(t).connect(admin)
		for _, pause := range []wire.Time{0, 9_000, 9_000, 11_000} {
			c.now += pause
			c.put("/b/f", 1)
			try(c, namespace.Delete, &wire.DeleteRequest{Path: "/b/f", Object: r.Object, Disposal: r.Disposal}, nil)
		}
		if items := c.trash(admin, wire.ListTrashRequest{}); items[2].Command != items[0].ID || items[3].Command != items[3].ID {
			t.Errorf("%s: the trash has %+v", name, items)
		}
	}
}
