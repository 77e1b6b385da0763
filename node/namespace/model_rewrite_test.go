package namespace_test

import (
	"maps"
	"path"
	"slices"
	"time"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// This file adds rewrites to the model.

func (m *machine) pathOfOpen(id wire.FileID) string {
	for p, f := range m.files {
		if f.writing == id {
			return p
		}
	}
	return ""
}

// Splice rewrites a file twice. It opens the file if that is closed.
func (m *machine) Splice(t *rapid.T) {
	m.skipAtLevel1(t)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(m.files)), func(p string) bool { return m.files[p].dir || m.files[p].target != "" })
	if len(paths) == 0 {
		t.Skip()
	}
	p := rapid.SampledFrom(paths).Draw(t, "path")
	file := m.files[p]
	if file.writing == 0 {
		m.open(t, p)
	}
	m.splice(t, p, false)
	m.followTrash()
	m.splice(t, p, rapid.IntRange(0, 3).Draw(t, "close") > 0)
}

func (m *machine) splice(t *rapid.T, p string, closing bool) {
	file := m.files[p]
	r := &wire.RewriteRequest{File: file.writing, If: m.stat(p).Unchanged(), Keep: file.size(), Close: closing}
	if rapid.Bool().Draw(t, "cut") {
		r.Keep = rapid.Int64Range(0, r.Keep).Draw(t, "keep")
	}
	var blocks, gone []wire.Block
	var offset, size int64
	endsWithPiece := false
	add := func(length int64) {
		block := m.store(length)
		r.Pieces = append(r.Pieces, wire.Piece{Offset: size, StoredBlock: *block})
		blocks, size, endsWithPiece = append(blocks, block.Block), size+length, true
		m.committed[block.ID] = true
	}
	for _, old := range file.blocks {
		kept := old
		kept.Length, offset = min(old.Length, r.Keep-offset), offset+old.Length
		stays := kept.Length > 0 && rapid.Bool().Draw(t, "stays")
		if stays {
			blocks, size, endsWithPiece = append(blocks, kept), size+kept.Length, false
		}
		for left := kept.Length; left > 0 && !stays; left -= blocks[len(blocks)-1].Length {
			add(max(rapid.Int64Range(1, left).Draw(t, "length"), min(left, 30)))
		}
		if !stays || kept != old {
			gone = append(gone, old)
		}
	}
	for range rapid.IntRange(0, 2).Draw(t, "more") {
		add(rapid.Int64Range(1, 100).Draw(t, "length"))
	}
	if rapid.IntRange(0, 3).Draw(t, "trash") == 0 {
		r.Trash = &wire.Disposal{}
	}
	outcome := try(m.client, namespace.Rewrite, r, nil)
	if *outcome.Status != withoutName(m.stat(p)) {
		t.Fatalf("the rewrite answered %+v, but the file is %+v", outcome.Status, m.stat(p))
	}
	if len(gone)+len(r.Pieces) > 0 {
		if r.Trash != nil && file.size() > 0 {
			m.trash = append(m.trash, modelDeletion{outcome.Trash, tree{p: file.clone()}})
		} else {
			m.keepForReaders(p, gone)
		}
		file.blocks, file.sealed, file.extendable, file.written, m.everShared = blocks, !endsWithPiece, endsWithPiece, false, true
	}
	if closing {
		file.writing = 0
	}
}

// keepForReaders keeps the blocks that the file at p has lost, unless a quota above it has no room.
func (m *machine) keepForReaders(p string, gone []wire.Block) {
	m.followTrash()
	parent := m.files[path.Dir(p)]
	for _, g := range m.ns.Guards(admin, 0).Guards {
		var kept int64
		for dir, files := range m.space.replaced {
			for _, file := range files {
				if m.lastWasIn(dir, m.files[g.Path]) {
					kept += m.coded.stored(file)
				}
			}
		}
		if g.Quota.Space > 0 && kept >= g.Quota.Space && m.lastWasIn(parent, m.files[g.Path]) {
			return
		}
	}
	m.replaced = append(m.replaced, gone...)
	m.space.replaced[parent] = append(m.space.replaced[parent], &modelFile{blocks: gone, replication: m.stat(p).Replication})
}

func withoutName(status wire.FileStatus) wire.FileStatus {
	status.Name = ""
	return status
}

// OutlastReaders lets the time pass for which replaced blocks are kept.
func (m *machine) OutlastReaders(t *rapid.T) {
	wait := m.ns.Policy().TokenLife + time.Minute
	if len(m.replaced) == 0 || m.waited+2*wait > m.ns.Policy().TrashPeriod { // the model's trash never expires
		t.Skip()
	}
	m.replaced, m.waited = nil, m.waited+wait
	clear(m.space.replaced)
	mustApply(m.harness, namespace.ExpireTrash, nameNode, &namespace.ExpireTrashRequest{ElapsedMillis: wait.Milliseconds()})
}
