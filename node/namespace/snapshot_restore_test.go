package namespace_test

import (
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestOldContentComesBackNoMoreOpenThanItWas(t *testing.T) {
	root, c := newTeam(t)
	root.chmod("/team", 0o755)
	try(root, namespace.Create, &wire.CreateRequest{Path: "/team/f", Block: root.store(1), Attributes: wire.Attributes{Mode: new(wire.Mode(0o600)), ACL: root.parse("u::rw,g::-,u:olga:r,o::-")}}, nil)
	root.chmod("/team/f", 0o640)
	c.snapshot("/team", 1)
	try(root, namespace.Truncate, &wire.TruncateRequest{Path: "/team/f"}, nil)
	root.chmod("/team/f", 0o644)
	c.expectReader(eve, "/team/.snapshot/1/f", wire.Denied)
	try(c, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: "/team/.snapshot/1/f"}, nil)
	c.expectReader(eve, "/team/f", wire.Denied)
	c.expectReader(olga, "/team/f", nil)
}

func TestARestoreDoesNotUndoAChown(t *testing.T) {
	root, c := newTeam(t)
	root.put("/team/program", 1)
	root.chmod("/team/program", 0o4755)
	c.snapshot("/team", 1)
	try(root, namespace.SetAttributes, &wire.SetAttributesRequest{Path: "/team/program", Attributes: wire.Attributes{Owner: olga.Name}}, nil)
	c.destroy("/team/program")
	try(c, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: "/team/.snapshot/1/program"}, nil)
	if s := c.stat("/team/program"); s.Owner != olga.Name || s.Mode != 0o755 {
		t.Fatalf("it belongs to %s, with mode %04o", s.Owner, s.Mode)
	}
}
