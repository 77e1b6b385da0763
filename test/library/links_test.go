package library

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) link(target, path string) {
	u.t.Helper()
	check(u.t, u.Symlink(u.ctx, target, path, client.SymlinkOptions{Parents: true}))
}

func (u user) wantLink(path, want string) {
	u.t.Helper()
	target, err := u.Readlink(u.ctx, path)
	if check(u.t, err); target != want {
		u.t.Fatalf("%s leads to %q, want %q", path, target, want)
	}
}

func (u user) tryPut(path string, options client.CreateOptions) error {
	_, err := u.Put(u.ctx, path, strings.NewReader("tried"), options)
	return err
}

func errorOf[T any](_ T, err error) error { return err }

var overwriting = client.CreateOptions{Overwrite: true}

func TestCallsFollowTheLastLinkAsInPOSIX(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/v1/file", []byte("one"))
	u.link("v1", "/dir")
	u.link("../dir/file", "/v1/link")
	u.link("new", "/v1/dangling")

	u.wantContent("/dir/link", []byte("one"))
	if got := u.stat("/dir/link"); got.Name != "link" || got.ID != u.stat("/v1/file").ID {
		t.Fatalf("stat gave %+v", got)
	}
	u.finish(u.reopen("/dir/link"), []byte(" two"))
	check(t, u.Truncate(u.ctx, "/dir/link", 5))
	u.wantContent("/v1/file", []byte("one t"))
	check(t, u.SetAttributes(u.ctx, "/dir/link", wire.Attributes{Owner: "ann"}))
	check(t, u.SetAttributes(client.NoFollowLast(u.ctx), "/dir/link", wire.Attributes{Owner: "admin", Group: "ops"}))
	if own, err := u.Lstat(u.ctx, "/dir/link"); err != nil || own.Group != "ops" || u.stat("/v1/file").Owner != "ann" {
		t.Fatalf("the link is %+v (%v), and the file %+v", own, err, u.stat("/v1/file"))
	}
	wantError(t, u.SetAttributes(client.NoFollowLast(u.ctx), "/dir/link", wire.Attributes{Mode: new(wire.Mode(0))}), wire.Invalid)

	large := random(200 * kib)
	u.putWith("/dir/link", large, client.CreateOptions{Overwrite: true, If: u.stat("/dir/link").Unchanged()})
	u.wantContent("/v1/file", large)
	check(t, u.open("/dir/link").Pin())
	wantError(t, u.tryPut("/dir/dangling", client.CreateOptions{}), wire.Exists, "`/dir/dangling'")
	wantError(t, u.tryPut("/dir/dangling/below", overwriting), wire.NotFound)
	wantError(t, u.MkdirAll(u.ctx, "/dir/dangling", 0o755), wire.Exists)
	wantError(t, u.Mkdir(u.ctx, "/dir", 0o755), wire.Exists)
	check(t, u.MkdirAll(u.ctx, "/dir", 0o755))
	check(t, u.tryPut("/dir/dangling", overwriting))
	wantError(t, u.Concat(u.ctx, "/dir/file", "/dir/dangling"), wire.IsLink)
	check(t, u.Concat(u.ctx, "/dir/link", "/dir/new"))
	u.wantContent("/v1/file", append(large, "tried"...))

	check(t, u.Rename(u.ctx, "/dir/link", "/dir/moved", client.RenameOptions{}))
	check(t, errorOf(u.Delete(u.ctx, "/dir/moved", client.DeleteOptions{})))
	check(t, errorOf(u.Delete(u.ctx, "/dir", client.DeleteOptions{Recursive: true})))
	u.stat("/v1/file")
	check(t, u.RestoreTrash(u.ctx, "/v1/moved", client.RestoreOptions{}))
	u.wantLink("/v1/moved", "../dir/file")
}

func TestALinkReplacesAnEntryInOneStep(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/current", []byte("a file"))
	wantError(t, u.Symlink(u.ctx, "v1", "/current", client.SymlinkOptions{}), wire.Exists)
	check(t, u.Symlink(u.ctx, "v1\xff", "/current", client.SymlinkOptions{Overwrite: true, Attributes: wire.Attributes{ModTime: new(wire.Time(7))}}))
	if own, err := u.Lstat(u.ctx, "/current"); err != nil || own.Target != "v1\xff" || own.Size != 3 || own.ModTime != 7 {
		t.Fatalf("the link is %+v (%v)", own, err)
	}
	check(t, u.RestoreTrash(u.ctx, "/current", client.RestoreOptions{To: "/old"}))
	u.wantContent("/old", []byte("a file"))
	for _, target := range []string{"", "a\x00", strings.Repeat("x", wire.MaxTargetBytes+1)} {
		wantError(t, u.Symlink(u.ctx, target, "/bad", client.SymlinkOptions{}), wire.Invalid)
	}
}

func TestNoFollowIsNeverLedElsewhere(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/real/file", []byte("real"))
	u.link("real", "/dir")
	u.link("real/file", "/file")
	walker := u
	walker.ctx = client.NoFollow(u.ctx)
	wantError(t, errorOf(walker.Stat(walker.ctx, "/dir/file")), wire.IsLink)
	wantError(t, errorOf(walker.Open(walker.ctx, "/file")), wire.IsLink)
	wantError(t, errorOf(walker.Delete(walker.ctx, "/dir/file", client.DeleteOptions{})), wire.IsLink)
	wantError(t, walker.tryPut("/dir/new", overwriting), wire.IsLink)
	if status, _, err := walker.StatList(walker.ctx, "/dir"); err != nil || !status.IsLink() {
		t.Fatalf("the listing is of %+v (%v)", status, err)
	}
	if sum, err := walker.Summarize(walker.ctx, "/dir"); err != nil || sum.Files != 1 || sum.Directories != 0 {
		t.Fatalf("the summary is %+v (%v)", sum, err)
	}
	check(t, walker.tryPut("/file", overwriting))
	if got := walker.stat("/file"); got.IsLink() || got.Mode != 0o644 {
		t.Fatalf("the file that replaced a link is %+v", got)
	}
	u.wantContent("/real/file", []byte("real"))
}

func TestAStageIsPublishedThroughALink(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/table/schema", []byte("schema"))
	u.link("table", "/alias")
	stage, err := u.Stage(u.ctx, "/alias/day")
	check(t, err)
	defer stage.Close()
	u.link("../../schema", stage.Path()+"/sub/schema")
	u.link("sub", stage.Path()+"/here")
	u.put(stage.Path()+"/here/part", []byte("part"))
	u.wantContent(stage.Path()+"/here/schema", []byte("schema"))
	check(t, stage.Publish(u.ctx))
	u.wantContent("/table/day/sub/part", []byte("part"))
	u.wantContent("/table/day/here/schema", []byte("schema"))
}

func TestADirectoryOfLongLinksIsListed(t *testing.T) {
	_, u := start(t, cluster.Options{})
	const links = wire.MaxPayloadBytes/wire.MaxTargetBytes + 10
	target := strings.Repeat("x", wire.MaxTargetBytes)
	for i := range links {
		u.link(target, fmt.Sprint("/links/", i))
	}
	listed := 0
	for entry, err := range u.List(u.ctx, "/links") {
		if check(t, err); entry.Target == target {
			listed++
		}
	}
	if listed != links {
		t.Fatalf("%d of %d links were listed", listed, links)
	}
}

func TestFSReadsLinks(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/top/dir/file", []byte("content"))
	u.link("dir/file", "/top/link")
	u.link("top", "/alias")
	files := u.FS(u.ctx, "/alias")
	check(t, fstest.TestFS(files, "dir/file", "link"))
	if target, err := fs.ReadLink(files, "link"); err != nil || target != "dir/file" {
		t.Fatalf("the link leads to %q (%v)", target, err)
	}
}

func TestLinksNeedLevel2(t *testing.T) {
	_, u := start(t, cluster.Options{Level: wire.Level1})
	wantError(t, u.Symlink(u.ctx, "a", "/b", client.SymlinkOptions{}), wire.Incompatible, "upgrade finalize")
	u.ctx = client.NoFollow(u.ctx)
	u.putWith("/file", nil, overwriting)
	check(t, errorOf(u.Lstat(u.ctx, "/file")))
	check(t, errorOf(u.Resolve(u.ctx, "/file")))
}

func (u user) restoreSnapshot(dir, name string) *client.SnapshotPlan {
	u.t.Helper()
	plan, err := u.PlanSnapshotRestore(u.ctx, dir, name)
	check(u.t, err)
	check(u.t, u.RestoreSnapshot(u.ctx, plan, func(change client.SnapshotChange) { check(u.t, change.Err) }))
	return plan
}

func (u user) wantDiff(from, to string, want ...string) {
	u.t.Helper()
	differences, err := u.Diff(u.ctx, from, to)
	check(u.t, err)
	var got []string
	for _, d := range differences {
		if d.Path != "." {
			got = append(got, string(d.Kind)+" "+d.Path)
		}
	}
	if !slices.Equal(got, want) {
		u.t.Fatalf("the differences are %q, want %q", got, want)
	}
}

func TestASnapshotWithLinksIsComparedAndRestored(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/outside/file", []byte("outside"))
	u.put("/data/dir/file", []byte("inside"))
	u.put("/data/file", []byte("file"))
	for _, name := range []string{"gone", "kept", "moved", "retargeted", "was link"} {
		u.link("/outside", "/data/"+name)
	}
	u.link("data", "/alias")
	check(t, u.CreateSnapshot(u.ctx, "/alias", "monday"))
	for _, name := range []string{"dir", "file", "gone", "retargeted", "was link"} {
		check(t, errorOf(u.Delete(u.ctx, "/data/"+name, client.DeleteOptions{Recursive: true})))
	}
	check(t, u.Rename(u.ctx, "/data/moved", "/data/new name", client.RenameOptions{}))
	u.link("/outside", "/data/dir")
	u.link("/outside/file", "/data/file")
	u.link("/nowhere", "/data/retargeted")
	u.put("/data/was link", []byte("12345678"))
	u.wantDiff("/alias/.snapshot/monday", "/alias", "deleted dir", "created dir", "deleted file", "created file", "deleted gone",
		"renamed moved", "deleted retargeted", "created retargeted", "deleted was link", "created was link")

	if plan := u.restoreSnapshot("/alias", "monday"); plan.Exposed > 0 {
		t.Fatalf("the restore exposes %q", plan.SomeExposed)
	}
	u.wantDiff("/data/.snapshot/monday", "/data")
	u.wantContent("/data/dir/file", []byte("inside"))
	u.wantContent("/outside/file", []byte("outside"))
	u.wantLink("/data/retargeted", "/outside")
	if plan := u.restoreSnapshot("/data", "monday"); len(plan.Changes) > 0 {
		t.Fatalf("a second restore makes the changes %+v", plan.Changes)
	}
}

func TestAnUndoIsNotLedAstrayByALink(t *testing.T) {
	_, u := start(t, cluster.Options{})
	undo := func() (err error) {
		command, err := u.LastCommand(u.ctx)
		check(t, err)
		plan, err := u.PlanUndo(u.ctx, command)
		check(t, err)
		check(t, u.Restore(u.ctx, plan, func(r client.Restored) { err = r.Err }))
		return err
	}
	u.put("/v1/file", nil)
	u.put("/v2/file", nil)
	u.link("v1", "/current")
	check(t, u.Symlink(u.ctx, "v2", "/current", client.SymlinkOptions{Overwrite: true}))
	check(t, undo())
	u.wantLink("/current", "v1")

	u.put("/private/secret", nil)
	check(t, errorOf(u.Delete(u.ctx, "/private", client.DeleteOptions{Recursive: true})))
	u.link("v2", "/private")
	wantError(t, undo(), wire.Exists)
	wantError(t, u.RestoreTrash(u.ctx, "/private/secret", client.RestoreOptions{To: "/private/secret"}), wire.IsLink)
	u.wantAbsent("/v2/secret")
}

func TestAChangeThroughALinkIsMadeOnceWhenRepliesAreLost(t *testing.T) {
	c, u := start(t, cluster.Options{}, timeout(4*time.Second))
	u.put("/real/file", nil)
	u.link("real", "/alias")
	mend := c.Network.Break(cluster.DropReplies, u.Name, c.NameNode.Name)
	defer time.AfterFunc(300*time.Millisecond, mend).Stop()
	check(t, u.Rename(u.ctx, "/alias/file", "/alias/moved", client.RenameOptions{}))
	u.stat("/real/moved")
}
