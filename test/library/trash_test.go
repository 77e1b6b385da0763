package library

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (u user) undo(ctx context.Context, report func(client.Restored)) error {
	u.t.Helper()
	command, err := u.LastCommand(ctx)
	check(u.t, err)
	plan, err := u.PlanUndo(ctx, command)
	check(u.t, err)
	return u.Restore(ctx, plan, report)
}

func (u user) wantSummary(path string, files, bytes int64) {
	u.t.Helper()
	if got, err := u.Summarize(u.ctx, path); err != nil || got.Files != files || got.Bytes != bytes {
		u.t.Fatalf("%s has %+v, %v; want %d files of %d bytes", path, got, err, files, bytes)
	}
}

func TestUndoUnwindsEveryVersionAndFinishesAfterAnInterrupt(t *testing.T) {
	c, u := start(t, cluster.Options{})
	const files = 200
	slip := newUser(t, c, func(config *client.Config) { config.Command = "a slip" })
	u.put("/d/deep/f", random(1))
	for size := 2; size < 5; size++ {
		slip.putWith("/d/deep/f", random(size), client.CreateOptions{Overwrite: true})
	}
	for i := range files {
		u.put(fmt.Sprint("/d/", i), nil)
		_, err := slip.Delete(u.ctx, fmt.Sprint("/d/", i), client.DeleteOptions{})
		check(t, err)
	}

	ctx, interrupt := context.WithCancel(u.ctx)
	defer interrupt()
	hurried := newUser(t, c)
	wantError(t, hurried.undo(ctx, func(client.Restored) { interrupt() }), wire.Unavailable)
	check(t, hurried.Close())
	// A call that was under way at the interrupt may still beat this run to an item.
	check(t, u.undo(u.ctx, func(client.Restored) {}))
	u.wantSummary("/d", files+1, 1)
	check(t, u.undo(u.ctx, func(r client.Restored) { t.Errorf("one more undo did %+v", r) }))
}

func TestRestoreAtLevel1BringsBackWhatWasBelow(t *testing.T) {
	_, u := start(t, cluster.Options{Level: wire.Level1})
	for _, path := range []string{"/d/sub/a", "/d/b", "/d.other", "/tree/in/c"} {
		u.put(path, random(1))
	}
	for _, path := range []string{"/d/sub/a", "/d/sub", "/d/b", "/d", "/d.other", "/tree"} {
		_, err := u.Delete(u.ctx, path, client.DeleteOptions{Recursive: true})
		check(t, err)
	}
	tree, err := u.TrashTree(u.ctx)
	check(t, err)
	plan, err := tree.PlanRestore(u.ctx, client.RestorePath{Path: "/d"}, client.RestorePath{Path: "/tree/in/c"})
	check(t, err)
	check(t, u.Restore(u.ctx, plan, func(r client.Restored) { check(t, r.Err) }))
	u.wantSummary("/", 3, 3)
}

func TestRestoreReportsBothOfTwoPathsThatWantOneName(t *testing.T) {
	_, u := start(t, cluster.Options{})
	u.put("/d/a", random(1))
	u.put("/d/b", random(1))
	_, err := u.Delete(u.ctx, "/d", client.DeleteOptions{Recursive: true})
	check(t, err)
	tree, err := u.TrashTree(u.ctx)
	check(t, err)
	plan, err := tree.PlanRestore(u.ctx, client.RestorePath{Path: "/d/a", To: "/x"}, client.RestorePath{Path: "/d/b", To: "/x"})
	check(t, err)
	var results []client.Restored
	check(t, u.Restore(u.ctx, plan, func(r client.Restored) { results = append(results, r) }))
	if len(results) != 2 {
		t.Fatalf("got %+v, want a result for each path", results)
	}
	check(t, results[0].Err)
	wantError(t, results[1].Err, wire.Exists)
	check(t, u.RestoreTrash(u.ctx, results[1].Path, client.RestoreOptions{To: "/y"}))
	u.wantSummary("/", 2, 2)
}

func TestRemoveFromTrashGoesOnWhereAnEditEnded(t *testing.T) {
	_, u := start(t, cluster.Options{})
	dir := strings.Repeat("/d", wire.MaxPathDepth-1)
	var items []wire.TrashID
	for range 40 {
		u.put(dir+"/f", nil)
		id, err := u.Delete(u.ctx, dir+"/f", client.DeleteOptions{})
		check(t, err)
		items = append(items, id)
	}
	if removed, err := u.RemoveFromTrash(u.ctx, items...); err != nil || removed != len(items) {
		t.Fatalf("%d of %d items were removed: %v", removed, len(items), err)
	}
}
