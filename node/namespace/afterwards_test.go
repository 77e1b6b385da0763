package namespace_test

import (
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// These tests change a file or its directory after a copy was kept, and then use the copy.

func TestAnUndoKeepsClosedWhatWasClosedSince(t *testing.T) {
	_, c := openCluster(t)
	c.put("/cut", 10)
	item := try(c, namespace.Truncate, &wire.TruncateRequest{Path: "/cut", Length: 9}, nil).Trash
	c.chmod("/cut", 0o600)
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/cut", ID: item, Swap: true}, nil)
	c.expectRights("/cut", "ann:supergroup 0600")

	c.put("/replaced", 10)
	item = try(c, namespace.Create, &wire.CreateRequest{Path: "/replaced", Overwrite: true, Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}}, nil).Trash
	try(c, namespace.RestoreTrash, &wire.RestoreTrashRequest{Path: "/replaced", ID: item, Swap: true}, nil)
	c.expectRights("/replaced", "ann:supergroup 0644")
}

func TestOthersCannotListTheTrashOfADirectoryThatWasClosedSince(t *testing.T) {
	_, c := openCluster(t)
	c.put("/hers/plans/f", 1)
	request := &wire.ListRequest{Path: "/hers/plans", Trash: c.remove("/hers/plans")}
	expectList := func(user *wire.Identity, kind error) {
		t.Helper()
		_, err := c.ns.List(user, request, new(wire.Listing))
		c.expect(err, kind)
	}
	expectList(bob, nil)
	c.chmod("/hers", 0o700)
	expectList(bob, wire.NotFound)
	expectList(ann, nil)
}

func TestAPinFromASnapshotKeepsItsCopiesWhenTheSnapshotGoes(t *testing.T) {
	_, c := openCluster(t)
	id := c.put("/d/f", 1)
	try(c, namespace.CreateSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "s"}, nil)
	try(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/d/f", Attributes: wire.Attributes{Replication: 1}}, nil)
	try(c, namespace.Pin, &wire.PinRequest{Path: "/d/.snapshot/s/f"}, nil)
	try(c, namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: "/d", Name: "s"}, nil)
	c.reclaim()
	if block, _ := c.ns.Block(id); block.Replication != c.ns.Policy().Replication {
		t.Fatalf("the pinned block is %+v", block)
	}
}
