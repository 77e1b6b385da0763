package namespace_test

import (
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func (c *client) claim(path string) wire.FileID {
	c.t.Helper()
	return try(c, namespace.Create, &wire.CreateRequest{Path: path, Kind: wire.CreateStream, Provisional: true}, nil).File.ID
}

func TestAProvisionalFileVanishesUnlessItIsClosed(t *testing.T) {
	root, c := openCluster(t)
	closed, cut, moved, buried := c.claim("/d/closed"), c.claim("/d/cut"), c.claim("/d/moved"), c.claim("/gone/buried")
	try(c, namespace.Create, &wire.CreateRequest{Path: "/d/cut"}, wire.Busy)
	try(c, namespace.Commit, &wire.CommitRequest{File: closed, Block: c.store(5), Close: true}, nil)
	part := c.store(7)
	try(c, namespace.Commit, &wire.CommitRequest{File: cut, Block: part}, nil)
	try(c, namespace.Abandon, &wire.AbandonRequest{File: cut}, nil)
	c.expectFate(part.ID, namespace.Garbage)

	try(c, namespace.Commit, &wire.CommitRequest{File: moved, Block: c.store(3)}, nil)
	try(root, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "s"}, nil)
	try(c, namespace.Rename, &wire.RenameRequest{From: "/d/moved", To: "/moved"}, nil)
	try(c, namespace.Delete, &wire.DeleteRequest{Path: "/gone", Recursive: true}, nil)
	try(c, namespace.Commit, &wire.CommitRequest{File: buried, Close: true}, wire.LeaseLost)
	mustApply(c.harness, namespace.CloseSession, nameNode, &wire.SessionRequest{Session: c.session})
	if sum, _ := c.ns.Summarize(admin, "/"); sum.Files != 1 || sum.Bytes != 5 || len(c.trash(admin, wire.ListTrashRequest{})) != 1 {
		t.Fatalf("the root holds %+v, and the trash %+v", sum, c.trash(admin, wire.ListTrashRequest{}))
	}
	if kept := root.stat("/d/.snapshot/s/moved"); kept.Size != 3 {
		t.Fatalf("the snapshot has %+v", kept)
	}
}

func TestAProvisionalFileCanBeReplaced(t *testing.T) {
	_, c := openCluster(t)
	first := c.claim("/f")
	try(c, namespace.Create, &wire.CreateRequest{Path: "/f", Overwrite: true, Block: c.store(4)}, nil)
	try(c, namespace.Commit, &wire.CommitRequest{File: first, Close: true}, wire.LeaseLost)
	try(c, namespace.Abandon, &wire.AbandonRequest{File: first}, nil)
	if c.stat("/f").Size != 4 {
		t.Fatal("the replacement is gone")
	}
}

func TestOnlyAnEmptyProvisionalFileOfOnesOwnIsTakenOver(t *testing.T) {
	root, c := openCluster(t)
	second, file := c.connect(ann), c.claim("/f")
	takeOver := func(by *client, path string, want error) {
		t.Helper()
		try(by, namespace.Append, &wire.AppendRequest{Path: path, TakeOver: true}, want)
	}
	takeOver(root, "/f", wire.Busy)
	takeOver(c, "/f", wire.Busy)
	takeOver(second, "/f", nil)
	try(c, namespace.Abandon, &wire.AbandonRequest{File: file}, nil)
	try(second, namespace.Commit, &wire.CommitRequest{File: file, Block: second.store(2)}, nil)
	takeOver(c, "/f", wire.Changed)
	try(second, namespace.Abandon, &wire.AbandonRequest{File: file}, nil)
	takeOver(c, "/f", wire.NotFound)

	try(c, namespace.Create, &wire.CreateRequest{Path: "/stream", Kind: wire.CreateStream}, nil)
	takeOver(second, "/stream", wire.Changed)
}
