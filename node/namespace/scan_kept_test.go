package namespace_test

import (
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// keptCheck goes through the snapshots as fsck does.
type keptCheck struct {
	onlyKept, since bool
	pageSize        int
	// found has where each block that only snapshots hold was first met.
	found map[wire.BlockID]string
	// steps counts the directories, files and blocks that were met.
	steps int64
}

func (k keptCheck) run(h *harness, user *wire.Identity) keptCheck {
	k.found = map[wire.BlockID]string{}
	checked := map[string]wire.TxID{}
	for page, more := (wire.ListSnapshotsReply{}), true; more; more = page.Next != 0 {
		page, _ = h.ns.Snapshots(user, &wire.ListSnapshotsRequest{Path: "/", After: page.Next})
		for _, s := range page.Snapshots {
			if k.scan(h, user, &wire.CheckTreeRequest{Path: s.Path(), OnlyKept: k.onlyKept, Since: checked[s.Dir]}) && k.since {
				checked[s.Dir] = s.ID
			}
		}
	}
	return k
}

func (k *keptCheck) scan(h *harness, user *wire.Identity, r *wire.CheckTreeRequest) (allowed bool) {
	for more := true; more; more = len(r.Cursor) > 0 {
		scan, err := h.ns.Scan(user, r, k.pageSize, func(file *namespace.ScannedFile) bool {
			k.steps++
			for offset, id := range file.Blocks() {
				k.steps++
				if block, _ := h.ns.Block(id); block.OnlyKept && k.found[id] == "" {
					k.found[id] = fmt.Sprint(file.Describe().Path, " at ", offset)
				}
			}
			return true
		})
		if err != nil {
			h.expect(err, wire.Denied)
			return false
		}
		r.Cursor, k.steps = scan.Cursor, k.steps+scan.Directories
	}
	return true
}

// compareKeptScans requires that the short cuts find what a scan of every snapshot does, and in the same places.
func (h *harness) compareKeptScans() {
	for _, user := range []*wire.Identity{admin, eve} {
		want := keptCheck{pageSize: 100}.run(h, user).found
		for _, since := range []bool{false, true} {
			if got := (keptCheck{onlyKept: true, since: since, pageSize: 2}).run(h, user).found; !maps.Equal(got, want) {
				h.t.Fatalf("with since %v, %s finds %v, want %v", since, user.Name, got, want)
			}
		}
	}
}

// Unlike the model's, these histories are mostly snapshots, and moves in and out of them.
func TestCheckingOnlyTheChangesFindsWhatCheckingEverySnapshotDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newHarnessAt(t, rapid.SampledFrom([]wire.Level{wire.Level1, wire.Level2}).Draw(t, "level")).connect(admin)
		dirs := rapid.SampledFrom([]string{"/s", "/s/a", "/s/b", "/s/a/b", "/out", "/out/a"})
		file := func() string { return dirs.Draw(t, "dir") + rapid.SampledFrom([]string{"/f", "/g"}).Draw(t, "file") }
		snapshot := func() *wire.SnapshotRequest {
			return &wire.SnapshotRequest{Path: rapid.SampledFrom([]string{"/s", "/s", "/s/a"}).Draw(t, "root"), Name: fmt.Sprint(rapid.IntRange(0, 7).Draw(t, "name"))}
		}
		for _, path := range []string{"/s/f", "/s/a/f", "/s/a/b/f", "/out/a/f"} {
			c.putBlocks(path, 3)
		}
		for range 60 { // any of these may be refused
			switch rapid.IntRange(0, 11).Draw(t, "step") {
			case 0, 1, 2:
				_, _ = call(c, namespace.CreateSnapshot, snapshot())
			case 3:
				_, _ = call(c, namespace.DeleteSnapshot, snapshot())
			case 4:
				_, _ = call(c, namespace.Create, &wire.CreateRequest{Path: file(), Block: c.store(1), Overwrite: true, SkipTrash: true})
			case 5:
				if opened, err := call(c, namespace.Append, &wire.AppendRequest{Path: file()}); err == nil {
					c.addBlocks(opened.File.ID, 2)
				}
			case 6:
				_, _ = call(c, namespace.Truncate, &wire.TruncateRequest{Path: file(), Length: rapid.Int64Range(0, 3).Draw(t, "length"), SkipTrash: true})
			case 7:
				_, _ = call(c, namespace.Rename, &wire.RenameRequest{From: dirs.Draw(t, "from"), To: dirs.Draw(t, "to")})
			case 8:
				_, _ = call(c, namespace.Delete, &wire.DeleteRequest{Path: dirs.Draw(t, "dir"), Recursive: true, SkipTrash: true})
			case 9:
				mode := rapid.SampledFrom([]wire.Mode{0o700, 0o755}).Draw(t, "mode")
				_, _ = call(c, namespace.SetAttributes, &wire.SetAttributesRequest{Path: dirs.Draw(t, "dir"), Attributes: wire.Attributes{Mode: &mode}})
			case 10:
				mustApply(c.harness, namespace.Reclaim, nameNode, &namespace.ReclaimRequest{Entries: rapid.IntRange(1, 20).Draw(t, "entries")})
			case 11:
				mustApply(c.harness, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: rapid.SampledFrom([]wire.Level{1, 1, 1, 2}).Draw(t, "to")})
			}
		}
		c.compareKeptScans()
		before := keptCheck{pageSize: 100}.run(c.harness, admin).found
		c.reclaim()
		c.compareKeptScans()
		after := keptCheck{pageSize: 100}.run(c.harness, admin).found
		for id := range before {
			if after[id] != before[id] {
				t.Fatalf("pruning took %v from %s", id, before[id])
			}
		}
		c.expect(c.ns.RecountHolders(), nil)
		c.removeSnapshots()
		c.expect(c.ns.RecountHolders(), nil)
	})
}
