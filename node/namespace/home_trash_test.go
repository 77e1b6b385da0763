package namespace_test

import (
	"slices"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestAHomesTrashGoesToTheClustersInTwoSteps(t *testing.T) {
	root, c := openCluster(t)
	const dir = "/user/ann/.Trash"
	c.put("/old", 5)
	c.put(dir+"/Current/data/first", 3)
	c.put(dir+"/stray", 1)
	c.put(dir+"/kept/f", 1)
	try(root, namespace.SetGuard, &wire.SetGuardRequest{Path: dir + "/kept", Protected: new(true)}, nil)
	c.put("/live/f", 1)
	try(root, namespace.Symlink, &wire.SymlinkRequest{Path: "/user/bob/.Trash", Target: "/live", Parents: true}, nil)
	sweep := func(before wire.Time, wantDue []string, wantInTrash int) {
		t.Helper()
		due, _ := c.ns.HomeTrashDue("", before)
		for _, user := range []string{"ann", "bob"} {
			mustApply(c.harness, namespace.SweepHomeTrash, &wire.Identity{Name: user, Role: wire.RoleAdmin}, &namespace.SweepHomeTrashRequest{Before: before})
		}
		if items := c.trash(ann, wire.ListTrashRequest{}); !slices.Equal(due, wantDue) || len(items) != wantInTrash {
			t.Fatalf("%v were due, and the trash has %+v", due, items)
		}
	}
	sweep(c.stat(dir).AccessTime-1, nil, 0)

	// What is moved in at the last moment stays for a whole step, however old it is.
	before := c.now
	c.now += 10_000
	try(c, namespace.Rename, &wire.RenameRequest{From: "/old", To: dir + "/Current/old"}, nil)
	sweep(before, []string{"ann"}, 1)
	sweep(before, nil, 1)
	if sum, _ := c.ns.Summarize(admin, dir); sum.Bytes != 9 {
		t.Fatalf(".Trash holds %+v", sum)
	}
	sweep(c.now, []string{"ann"}, 2)
	if sum, _ := c.ns.Summarize(admin, "/"); sum.Bytes != 2 {
		t.Fatalf("more or less than the protected and the linked directory is left: %+v", sum)
	}
}
