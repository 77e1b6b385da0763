package namespace_test

import (
	"maps"
	"path"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// This file adds to the model what the trash and the snapshots hold of each directory.

type spaceModel struct {
	// parents has the directory that each one is in, or last was.
	parents map[*modelFile]*modelFile
	items   map[wire.TrashID]chargedItem
	// replaced has the blocks that are kept for readers of each directory's own files.
	replaced map[*modelFile][]*modelFile
}

type chargedItem struct {
	path string
	// dir is the directory that it was deleted from, or nil at level 1.
	dir *modelFile
}

func (m *machine) chargedTo(d modelDeletion, top *modelFile) bool {
	return m.lastWasIn(m.space.items[d.id].dir, top)
}

func (m *machine) lastWasIn(dir, top *modelFile) bool {
	for dir != nil && dir != top {
		dir = m.space.parents[dir]
	}
	return dir != nil
}

func (m *machine) spare(d modelDeletion) bool {
	var older, newer bool
	for _, other := range m.trash {
		if m.space.items[other.id].path == m.space.items[d.id].path {
			older, newer = older || other.id < d.id, newer || other.id > d.id
		}
	}
	return older && newer && m.space.items[d.id].dir != nil
}

func (m *machine) trashUse(dir *modelFile) (stored, spare int64) {
	for _, d := range m.trash {
		if !m.chargedTo(d, dir) {
			continue
		}
		size := d.files.summary("/", m.coded).Stored
		for _, f := range d.files {
			size += int64(len(f.target)) + f.labelBytes()
		}
		if stored += size; m.spare(d) {
			spare += size
		}
	}
	return stored, spare
}

// fullTrashes has the paths of the quotas whose trash stops writes.
func (m *machine) fullTrashes() map[string]bool {
	m.followTrash()
	full := map[string]bool{}
	for _, g := range m.ns.Guards(admin, 0).Guards {
		stored, spare := m.trashUse(m.files[g.Path])
		full[g.Path] = g.Quota.Space > 0 && stored-spare > g.Quota.Space
	}
	return full
}

// followTrash charges the model's new item, if it has one, and expires what that pushes out.
func (m *machine) followTrash() {
	if m.space.items == nil {
		m.space = spaceModel{map[*modelFile]*modelFile{}, map[wire.TrashID]chargedItem{}, map[*modelFile][]*modelFile{}}
	}
	for p, f := range m.files {
		if p != "/" {
			m.space.parents[f] = m.files[path.Dir(p)]
		}
	}
	if len(m.trash) == 0 {
		return
	}
	newest := m.trash[len(m.trash)-1]
	if _, known := m.space.items[newest.id]; known {
		return
	}
	top := slices.Min(slices.Collect(maps.Keys(newest.files)))
	if m.space.items[newest.id] = (chargedItem{path: top}); m.ns.Level() == wire.Level1 {
		return
	}
	m.space.items[newest.id] = chargedItem{top, m.files[path.Dir(top)]}
	for dir := top; dir != "/"; {
		dir = path.Dir(dir)
		for summary, _ := m.ns.Summarize(admin, dir); summary.Quota.Space > 0; {
			oldest := slices.IndexFunc(m.trash, func(d modelDeletion) bool { return m.chargedTo(d, m.files[dir]) && m.spare(d) })
			if stored, _ := m.trashUse(m.files[dir]); stored <= summary.Quota.Space || oldest < 0 {
				break
			}
			m.trash = slices.Delete(m.trash, oldest, oldest+1)
		}
	}
}

func (m *machine) compareTrashUse() {
	m.followTrash()
	items := m.harness.trash(admin, wire.ListTrashRequest{})
	if !slices.EqualFunc(items, m.trash, func(item wire.TrashItem, d modelDeletion) bool { return item.ID == d.id }) {
		m.t.Fatalf("the trash has %+v, want %+v", items, m.trash)
	}
	for p, f := range m.files {
		got, _ := m.ns.Summarize(admin, p)
		if want, _ := m.trashUse(f); got.Trash != want {
			m.t.Fatalf("the trash holds %d bytes of %s, want %d", got.Trash, p, want)
		}
	}
}

// Churn overwrites one file again and again, under a quota that a few versions fill.
func (m *machine) Churn(t *rapid.T) {
	p := m.somePath(t)
	if m.files.notClosedFile(p) != nil || m.files[p].target != "" || m.ns.Level() == wire.Level1 {
		t.Skip()
	}
	dir := m.someDirectory(t, func(f *modelFile) bool { return f == m.files["/"] || f == m.files[path.Dir(p)] })
	used, _ := m.ns.Summarize(admin, dir)
	try(m.client, namespace.SetGuard, &wire.SetGuardRequest{Path: dir, Space: new(used.Stored + used.Kept + rapid.Int64Range(1, 900).Draw(t, "room"))}, nil)
	for range rapid.IntRange(1, 5).Draw(t, "versions") {
		block, old := m.newBlock(t), m.files[p]
		m.discard(p, false, try(m.client, namespace.Create, &wire.CreateRequest{Path: p, Overwrite: true, Block: block}, nil))
		m.files[p], m.committed[block.ID] = &modelFile{mode: old.mode, eves: old.eves, replication: 3, blocks: []wire.Block{block.Block}}, true
	}
}

func (m *machine) EmptyTrashIn(t *rapid.T) {
	m.skipAtLevel1(t)
	dir, had := m.someDirectory(t, anyDirectory), len(m.trash)
	removed := try(m.client, namespace.EmptyTrash, &wire.EmptyTrashRequest{Path: dir}, nil).Removed
	if m.trash = slices.DeleteFunc(m.trash, func(d modelDeletion) bool { return m.chargedTo(d, m.files[dir]) }); removed != had-len(m.trash) {
		t.Fatalf("removed %d items, want %d", removed, had-len(m.trash))
	}
}

func (h *harness) storedBytes() (total int64) {
	for b := range h.ns.Blocks(0) {
		total += b.Stored()
	}
	return total
}

// compareUnique removes a snapshot from a copy of the namespace, and sees what that frees. They take turns.
func (m *machine) compareUnique() {
	reply, err := m.ns.Snapshots(admin, &wire.ListSnapshotsRequest{Path: "/", Unique: true})
	if m.expect(err, nil); len(reply.Snapshots) == 0 || m.ns.Level() == wire.Level1 {
		return
	}
	s := reply.Snapshots[len(m.log)%len(reply.Snapshots)]
	trial := m.restore(m.ns.Image(), len(m.log))
	try(trial.connect(admin), namespace.DeleteSnapshot, &wire.SnapshotRequest{Path: s.Dir, Name: s.Name}, nil)
	if trial.reclaim(); m.storedBytes()-trial.storedBytes() != s.Unique {
		m.t.Fatalf("removing %+v freed %d bytes", s, m.storedBytes()-trial.storedBytes())
	}
}

func newMachineWithFiles(t *rapid.T) *machine {
	m := newMachine(t, wire.Level1)
	m.finalize()
	for _, p := range []string{"/a/a/a", "/a/b", "/b/a"} {
		block := m.newBlock(t)
		try(m.client, namespace.Create, &wire.CreateRequest{Path: p, Block: block}, nil)
		m.files.graft(tree{"": {mode: 0o644, replication: 3, blocks: []wire.Block{block.Block}}}, "", p)
	}
	return m
}

// With fewer kinds of call, the trash and the snapshots grow larger than they do among all the others.
func TestTheTrashAndTheSnapshotsHoldWhatTheModelSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachineWithFiles(t)
		for range 2 {
			t.Repeat(map[string]func(*rapid.T){
				"": m.Check, "Create": m.Create, "Churn": m.Churn, "Rewrite": m.Rewrite, "Rename": m.Rename, "Delete": m.Delete, "Restore": m.Restore,
				"Snapshot": m.Snapshot, "DeleteSnapshot": m.DeleteSnapshot, "RestoreFromSnapshot": m.RestoreFromSnapshot,
				"SetAttributes": m.SetAttributes, "Pin": m.Pin, "Splice": m.Splice, "OutlastReaders": m.OutlastReaders, "EmptyTrashIn": m.EmptyTrashIn,
				"Recode": m.Recode,
			})
		}
		m.Restart(t)
	})
}
