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
