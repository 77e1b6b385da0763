package namespace_test

import (
	"maps"
	"path"
	"slices"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// This file adds what level 2 has to the model: versions, conditions, paths from IDs, pins and shared blocks.

func (m *machine) finalize() {
	mustApply(m.harness, namespace.RaiseLevel, nameNode, &namespace.RaiseLevelRequest{Level: wire.Level2})
	clear(m.versions)
	m.firstTrashAtLevel2 = m.ns.NextTrash
	for p := range m.files {
		if s, _ := m.ns.Stat(admin, p); s.Version != 0 || s.ChangeTime != s.ModTime {
			m.t.Fatalf("%s starts level 2 as %+v", p, s)
		}
	}
}

func (m *machine) skipAtLevel1(t *rapid.T) {
	if m.ns.Level() == wire.Level1 {
		t.Skip()
	}
}

// compareVersion checks that whatever differs from the last look has a higher version.
func (m *machine) compareVersion(now wire.FileStatus) {
	now = now.WithoutCoding()
	was, seen := m.versions[now.ID]
	m.versions[now.ID] = now
	switch {
	case m.ns.Level() == wire.Level1:
		if now.Version != 0 || now.ChangeTime != 0 {
			m.t.Fatalf("%+v has a version at level 1", now)
		}
	case seen && now != was && (now.Version <= was.Version || now.ChangeTime <= was.ChangeTime):
		m.t.Fatalf("%+v became %+v", was, now)
	}
}

// fewestCopies is the replication that a new holder of a file's blocks can count on.
func (m *machine) fewestCopies(file *modelFile) int {
	if m.ns.Level() == wire.Level1 {
		return 1
	}
	return min(file.replication, m.ns.Policy().Replication)
}

// requireKept checks a block of a snapshot's or a pin's file.
func (m *machine) requireKept(file *modelFile, b wire.Block) {
	if info, _ := m.ns.Block(b.ID); !info.Covers(b) || info.Replication < file.copies {
		m.t.Fatalf("a holder needs %d copies of %+v, but the block is %+v", file.copies, b, info)
	}
}

func (m *machine) heldElsewhere(file *modelFile, id wire.BlockID) bool {
	others := append(slices.AppendSeq(m.everyFile(), maps.Values(m.pins)), &modelFile{blocks: m.replaced})
	for _, dir := range m.everyFile() {
		for _, snapshot := range dir.snapshots {
			others = slices.AppendSeq(others, maps.Values(snapshot))
		}
	}
	return slices.ContainsFunc(others, func(other *modelFile) bool {
		return other != file && slices.ContainsFunc(other.blocks, func(b wire.Block) bool { return b.ID == id })
	})
}

func (m *machine) Pin(t *rapid.T) {
	m.skipAtLevel1(t)
	all := maps.Clone(m.files)
	for dir, f := range m.files {
		for name, snapshot := range f.snapshots {
			for p, kept := range snapshot {
				all[path.Join(dir, wire.SnapshotDir, name, p)] = kept
			}
		}
	}
	p := rapid.SampledFrom(slices.Sorted(maps.Keys(all))).Draw(t, "path")
	file, want := all[p], first(all[p].followed(), when(all[p].dir, wire.IsDirectory))
	if outcome := try(m.client, namespace.Pin, &wire.PinRequest{Path: p}, want); want == nil {
		m.pins[outcome.Pin], m.everShared = &modelFile{blocks: slices.Clone(file.blocks), copies: file.copies}, true
		if m.files[p] != nil {
			m.pins[outcome.Pin].copies = m.fewestCopies(file)
		}
	}
}

func (m *machine) Unpin(t *rapid.T) {
	if len(m.pins) == 0 {
		t.Skip()
	}
	pin := rapid.SampledFrom(slices.Sorted(maps.Keys(m.pins))).Draw(t, "pin")
	try(m.client, namespace.Unpin, &wire.UnpinRequest{Pin: pin}, nil)
	delete(m.pins, pin)
}

// Rewrite cuts a file's end off and adds other blocks, which forks its rows if a copy holds the old ones.
func (m *machine) Rewrite(t *rapid.T) {
	p := m.somePath(t)
	if m.files.notClosedFile(p) != nil {
		t.Skip()
	}
	file := m.files[p]
	m.truncate(p, rapid.Int64Range(0, file.size()).Draw(t, "length"))
	id := try(m.client, namespace.Append, &wire.AppendRequest{Path: p}, nil).File.ID
	for range rapid.IntRange(1, 4).Draw(t, "blocks") {
		block := m.newBlock(t)
		try(m.client, namespace.Commit, &wire.CommitRequest{File: id, Block: block}, nil)
		file.blocks, file.sealed = append(file.blocks, block.Block), false
	}
	try(m.client, namespace.Commit, &wire.CommitRequest{File: id, Close: true}, nil)
}

// ChangeIf changes a mode through the ID of the file's directory, on a condition that may be out of date.
func (m *machine) ChangeIf(t *rapid.T) {
	m.skipAtLevel1(t)
	p := m.somePath(t)
	if m.files[p] == nil || m.files[p].target != "" {
		t.Skip()
	}
	dir, _ := m.ns.Stat(admin, path.Dir(p))
	status, _ := m.ns.Stat(admin, p)
	r := &wire.SetAttributesRequest{Path: wire.PathIn(dir.ID, path.Base(p)), Attributes: wire.Attributes{Mode: new(wire.Mode(0o750))}, If: status.Unchanged()}
	try(m.client, namespace.SetAttributes, r, nil)
	m.files[p].mode, r.Mode = 0o750, new(wire.Mode(0))
	try(m.client, namespace.SetAttributes, r, wire.Changed)
}

func (f *modelFile) clone() *modelFile {
	return &modelFile{labels: f.labels, dir: f.dir, target: f.target, mode: f.mode, eves: f.eves, replication: f.replication, blocks: slices.Clone(f.blocks), sealed: true, cloned: true}
}

func (m *machine) RestoreFromSnapshot(t *rapid.T) {
	m.skipAtLevel1(t)
	dir := m.someDirectory(t, func(f *modelFile) bool { return len(f.snapshots) > 0 })
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(m.files[dir].snapshots))).Draw(t, "name")
	below := rapid.SampledFrom(slices.Sorted(maps.Keys(m.files[dir].snapshots[name]))).Draw(t, "path")
	p, old := path.Join(dir, below), m.files[dir].snapshots[name][below]
	live := m.files[p]
	sameBlock := func(a, b wire.Block) bool { return a.ID == b.ID && a.Length == b.Length }
	same := live != nil && live.dir == old.dir && live.target == old.target && slices.EqualFunc(live.blocks, old.blocks, sameBlock)
	want := first(m.files.blocked(p), when(m.files[path.Dir(p)] == nil, wire.NotFound))
	if live != nil && !same {
		want = first(when(live.dir, wire.IsDirectory), when(live.writing != 0, wire.Busy))
	}
	outcome := try(m.client, namespace.RestoreFromSnapshot, &wire.RestoreFromSnapshotRequest{Path: path.Join(dir, wire.SnapshotDir, name, below)}, want)
	switch {
	case want != nil:
	case same:
		live.mode, live.eves, live.labels = old.mode, old.eves, old.labels
	default:
		m.discard(p, false, outcome)
		m.files[p], m.everShared = old.clone(), true
	}
}

// closedLike takes all rights from the group, and from the others, if they may read with mode but not with other.
func closedLike(mode, other wire.Mode) wire.Mode {
	for read, all := range map[wire.Mode]wire.Mode{0o040: 0o070, 0o004: 0o007} {
		if mode&read != 0 && other&read == 0 {
			mode &^= all
		}
	}
	return mode
}
