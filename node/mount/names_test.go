package mount_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/mount"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestWhatAProcessDeletesOrReplacesCanBeUndone(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	maker, h := newHost(t, c, ann), newHost(t, c, ann)
	names := []string{"removed", "renamed over", "truncated"}
	for _, name := range append(names, "by another") {
		maker.put(name, []byte(name))
		h.node(name)
	}
	script, editor := mount.Caller{Process: 1, Command: "script"}, mount.Caller{Process: 2, Command: "editor"}
	check(t, h.Remove(h.root, "removed", script))
	check(t, h.Remove(h.root, "by another", editor))
	h.put("temporary", []byte("temporary"))
	check(t, h.Remove(h.root, "temporary", editor))
	h.put("new", []byte("new"))
	check(t, h.Rename(h.root, "new", h.root, "renamed over", true, script))
	inode := h.Cached(h.node("truncated")).Inode
	handle, err := h.Open(h.node("truncated"), replacing, script)
	check(t, err)
	check(t, handle.WriteAt([]byte("new"), 0))
	expectBytes(t, h.stored("truncated"), []byte("truncated"))
	if h.close(handle); h.Cached(h.node("truncated")).Inode != inode {
		t.Error("O_TRUNC changed the inode's number")
	}
	for item, err := range h.dfs.Trash(t.Context()) {
		check(t, err)
		if brief := item.Expires.Std().Sub(item.Deleted.Std()) < 2*time.Hour; brief != (item.Path == "/d/temporary") {
			t.Errorf("the trash has %+v", item)
		}
	}
	last, err := h.dfs.LastCommand(t.Context())
	check(t, err)
	plan, err := h.dfs.PlanUndo(t.Context(), last)
	if check(t, err); plan.CommandText != "script" || len(plan.Steps) != len(names) {
		t.Fatalf("the undo would be %+v", plan)
	}
	check(t, h.dfs.Restore(t.Context(), plan, func(r client.Restored) { check(t, r.Err) }))
	for _, name := range names {
		h.expectRead(h.open(name, reading), []byte(name))
	}
}

func (h *host) list(l *mount.Listing, position uint64, most int) (entries []mount.Entry) {
	h.t.Helper()
	for before := -1; len(entries) > before && len(entries) < most; {
		before = len(entries)
		check(h.t, l.Seek(position))
		l.Read(position, func(e mount.Entry) bool {
			if len(entries) < most {
				entries, position = append(entries, e), e.Next
			}
			return len(entries) < most
		})
	}
	return entries
}

func TestAListingAnswersLookupsUntilTheDirectoryChanges(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	h := newHost(t, c, admin)
	newHost(t, c, admin).put("f", []byte("content"))
	l, err := h.List(h.root)
	check(t, err)
	mend := c.Network.Isolate(cluster.Cut, h.dfs.Name)
	attr := h.list(l, 0, 10)[2].Lookup()
	if again, err := h.Stat(h.Node(attr.Node)); err != nil || again.Size != 7 || again.Valid == 0 {
		t.Fatalf("without the cluster, the stat gave %+v (%v)", again, err)
	}
	mend()
	check(t, h.Remove(h.root, "f", mount.Caller{}))
	if h.list(l, 2, 10)[0].Lookup != nil {
		t.Error("an old page would bring the deleted name back")
	}
	if entries := h.list(l, 0, 10); len(entries) != 2 {
		t.Errorf("after a rewind, the directory has %v", entries)
	}
	if h.Forget(attr.Node, 1); h.Node(attr.Node) != nil {
		t.Error("a node was kept that the kernel has forgotten")
	}
}

func TestALongListingCanBeSought(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes thousands of edits")
	}
	h := newHost(t, cluster.Start(t, cluster.Options{}), admin, func(config *mount.Config, _ *client.Config) { config.CacheFor = time.Nanosecond })
	want := []string{".", ".."}
	var making errgroup.Group
	making.SetLimit(256)
	for i := range wire.MaxPage + 10 {
		name := fmt.Sprintf("%05d", i)
		want = append(want, name)
		making.Go(func() error { return h.dfs.Symlink(t.Context(), "target", "/d/"+name, client.SymlinkOptions{}) })
	}
	check(t, making.Wait())
	l, err := h.List(h.root)
	check(t, err)
	for _, position := range []int{0, wire.MaxPage + 5, 1, wire.MaxPage + 1, 7, len(want)} {
		if !slices.EqualFunc(h.list(l, uint64(position), 2*len(want)), want[position:], func(e mount.Entry, name string) bool { return e.Name == name }) {
			t.Errorf("the listing from %d is wrong", position)
		}
	}
	for _, name := range want[2:12] {
		h.node(name)
	}
	dropped := 0
	if h.Surplus(4, func(mount.NodeID, string) { dropped++ }); dropped != 7 {
		t.Errorf("%d of 11 nodes would be dropped to leave 4", dropped)
	}
}

func TestSnapshotsAndReadOnlyMountsRefuseChanges(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	h := newHost(t, c, admin)
	h.put("f", []byte("content"))
	check(t, h.dfs.CreateSnapshot(t.Context(), "/d", "s"))
	if h.Cached(h.node("f")).Inode == h.Cached(h.node(wire.SnapshotDir, "s", "f")).Inode {
		t.Error("cp and diff would take the snapshot's file for the live one")
	}
	for _, way := range []struct {
		*host
		path []string
	}{
		{h, []string{wire.SnapshotDir, "s"}},
		{newHost(t, c, admin, func(config *mount.Config, _ *client.Config) { config.ReadOnly = true }), nil},
		{newHost(t, c, admin, func(config *mount.Config, _ *client.Config) { config.Root = "/d/.snapshot/s" }), nil},
	} {
		dir, file := way.node(way.path...), way.node(append(way.path, "f")...)
		handle, err := way.Open(file, reading, mount.Caller{})
		check(t, err)
		way.expectRead(handle, []byte("content"))
		_, opening := way.Open(file, replacing, mount.Caller{})
		_, making := way.Mkdir(dir, "new", mount.Birth{})
		for _, err := range []error{
			opening, making, way.Remove(dir, "f", mount.Caller{}), way.Rename(dir, "f", way.root, "g", true, mount.Caller{}),
			way.SetAttributes(file, mount.Changes{Mode: new(wire.Mode(0))}), way.SetXattr(file, "user.a", nil, client.XattrOptions{}), way.Access(file, wire.MayWrite),
		} {
			way.expect(err, syscall.EROFS)
		}
	}
}

func TestASharedMountGivesLocalUsersWhatTheyMake(t *testing.T) {
	c := cluster.Start(t, cluster.Options{})
	share := func(config *mount.Config, _ *client.Config) { config.Shared = true }
	h := newHost(t, c, admin, share)
	_, handle, err := h.Create(h.root, "f", mount.Birth{Caller: mount.Caller{UID: 4001}, Mode: wire.Setgid | 0o755}, mount.Flags{})
	check(t, err)
	h.close(handle)
	status, err := h.dfs.Stat(t.Context(), "/d/f")
	if uid, gid := h.Owners.Of(&status); err != nil || uid != 4001 || gid == 1000 || status.Mode != 0o755 {
		t.Fatalf("the file is %+v (%v), and is shown as %d:%d", status, err, uid, gid)
	}
	if uid, _ := newHost(t, c, wire.Identity{Name: "root", Role: wire.RoleUser}, share).Owners.Of(&wire.FileStatus{Owner: "root"}); uid != 0 {
		t.Fatalf("the files of an identity that has a local account are shown as %d's", uid)
	}
}

func TestAnACLKeepsNamesThatTheHostDoesNotKnow(t *testing.T) {
	h := newHost(t, cluster.Start(t, cluster.Options{}), ann)
	for _, name := range []string{"from", "to"} {
		_, err := h.Mkdir(h.root, name, mount.Birth{Mode: 0o777, Umask: 0o077})
		check(t, err)
	}
	acl, err := wire.ParseACL("u::rwx,u:no-such-user:r--,u:4001:-w-,g::---,g:no-such-group:rwx,m::rwx,o::---,d:u::rwx,d:g::r-x,d:o::r--")
	check(t, err)
	check(t, h.dfs.SetACL(t.Context(), "/d/from", acl))
	names, err := h.XattrNames(h.node("from"), mount.Caller{})
	check(t, err)
	for _, name := range names {
		value, err := h.Xattr(h.node("from"), name)
		check(t, err)
		check(t, h.SetXattr(h.node("to"), name, value, client.XattrOptions{}))
		h.expect(h.SetXattr(h.node("to"), name, value[1:], client.XattrOptions{}), syscall.EINVAL)
	}
	want, _ := h.dfs.ACL(t.Context(), "/d/from")
	if got, err := h.dfs.ACL(t.Context(), "/d/to"); err != nil || !slices.Equal(got, want) || len(got) != len(acl) {
		t.Fatalf("the copy is %v (%v), want %v", got, err, want)
	}
	if attr, _, err := h.Create(h.node("to"), "f", mount.Birth{Mode: 0o666, Umask: 0o077}, mount.Flags{}); err != nil || attr.Mode != 0o644 {
		t.Fatalf("under the default ACL, a file has the mode %o (%v)", attr.Mode, err)
	}
	for _, name := range names {
		check(t, h.RemoveXattr(h.node("to"), name))
	}
	if attr, err := h.Stat(h.node("to")); err != nil || attr.HasACL || attr.Mode != 0o700 {
		t.Fatalf("without its ACL, it is %+v (%v)", attr, err)
	}
}
