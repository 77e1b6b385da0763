package namespace_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// This file adds erasure coding to the model.

// codings has the last coding of each block, unless it went back to copies.
type codings map[wire.BlockID]wire.Coding

func (cs codings) stored(f *modelFile) (stored int64) {
	for _, b := range f.blocks {
		if c, coded := cs[b.ID]; coded {
			stored += c.Stored()
		} else {
			stored += b.Length * int64(f.replication)
		}
	}
	return stored
}

// Recode codes some blocks, or turns them back into copies.
func (m *machine) Recode(t *rapid.T) {
	m.skipAtLevel1(t)
	for _, b := range slices.Collect(m.ns.Blocks(0)) {
		c, coded := m.coded[b.ID]
		switch {
		case !rapid.Bool().Draw(t, "recode"):
		case coded:
			m.decode(c)
			delete(m.coded, b.ID)
		case m.hasWriter(b.ID):
			_, err := apply(m.harness, namespace.ReserveFragments, nameNode, &namespace.ReserveFragmentsRequest{Block: b.Block, Code: smallCode})
			m.expect(err, wire.Busy)
		default:
			m.coded[b.ID] = m.codeAs(b.ID, wire.ErasureCode{Data: rapid.IntRange(2, 3).Draw(t, "data"), Parity: 1})
		}
	}
}

func (m *machine) hasWriter(id wire.BlockID) bool {
	return slices.ContainsFunc(m.everyFile(), func(f *modelFile) bool {
		return f.writing != 0 && !f.sealed && len(f.blocks) > 0 && f.blocks[len(f.blocks)-1].ID == id
	})
}

// followCoding searches only when a NameNode would. All other edits must leave nothing to find.
func (m *machine) followCoding() {
	if m.reweighed != m.ns.ReweighAfter {
		m.reweighed = m.ns.ReweighAfter
		m.reweigh()
	}
	if late := m.reweigh(); late > 0 {
		m.t.Fatalf("%d files were misweighed, and nothing told of it", late)
	}
}

func (m *machine) compareCodings() {
	for _, id := range slices.Sorted(maps.Keys(m.coded)) {
		want := m.coded[id]
		if _, held := m.ns.Block(id); !held {
			m.expectFragments(want, namespace.Garbage)
			delete(m.coded, id)
		} else if got, _ := m.ns.Coding(id); !reflect.DeepEqual(got, want) {
			m.t.Fatalf("the coding is %+v, want %+v", got, want)
		} else {
			m.expectFragments(want, namespace.Held)
		}
	}
	if m.ns.CodedCount() != int64(len(m.coded)) {
		m.t.Fatalf("%d blocks are coded, want %d", m.ns.CodedCount(), len(m.coded))
	}
	var saved int64
	for id, c := range m.coded {
		b, _ := m.ns.Block(id)
		saved += b.Length*int64(b.Replication) - c.Stored()
	}
	if m.ns.SavedByCodes() != saved {
		m.t.Fatalf("the codes save %d bytes, want %d", m.ns.SavedByCodes(), saved)
	}
}

// Here files change while their records are out of date, which Check otherwise prevents.
func TestTotalsCatchUpWithCodingWhateverHappensMeanwhile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachineWithFiles(t)
		t.Repeat(map[string]func(*rapid.T){
			"": func(*rapid.T) { m.followTrash(); m.reclaim() }, "Recode": m.Recode, "Rewrite": m.Rewrite, "Splice": m.Splice, "Concat": m.Concat,
			"Rename": m.Rename, "Delete": m.Delete, "Restore": m.Restore, "SetAttributes": m.SetAttributes, "Pin": m.Pin, "EmptyTrash": m.EmptyTrash,
			"Snapshot": m.Snapshot, "DeleteSnapshot": m.DeleteSnapshot, "RestoreFromSnapshot": m.RestoreFromSnapshot,
		})
		m.Check(t)
		m.Restart(t)
	})
}
