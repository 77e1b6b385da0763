package namespace

import (
	"bytes"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// A snapshot is the live tree, but for the entries that have changed since. Before an entry first
// changes after a snapshot, its old state goes into the past table under that snapshot's ID. So an
// entry's state in snapshot S is its first version at or after S, and the live one if there is none.
//
// The table also holds departures, which keep a directory under a snapshot after it has been moved or deleted.

// pastKey is the key of an entry's old state, or version. The row is an inode, or empty if there was no entry.
// The snapshot's own directory has no parent and no name.
type pastKey struct {
	root, parent wire.FileID
	name         string
	id           wire.TxID
}

func (v pastKey) directoryKey() []byte {
	return table.AppendNumber(table.AppendNumber(nil, v.root), v.parent)
}

// entryKey starts the keys of all the entry's versions. No name has a NUL, so they sort by name.
func (v pastKey) entryKey() []byte { return append(append(v.directoryKey(), v.name...), 0) }

func (v pastKey) key() []byte { return table.AppendNumber(v.entryKey(), v.id) }

func parsePastKey(key []byte) (v pastKey) {
	v.root, key = table.CutNumber[wire.FileID](key)
	v.parent, key = table.CutNumber[wire.FileID](key)
	name, id, _ := bytes.Cut(key, []byte{0})
	v.name = string(name)
	v.id, _ = table.CutNumber[wire.TxID](id)
	return v
}

// pastRow returns the entry's first version at or after at.id.
func (v *View) pastRow(at pastKey) (row []byte, found bool) {
	for key, row := range v.past.From(at.key()) {
		return row, bytes.HasPrefix(key, at.entryKey())
	}
	return nil, false
}

// departureKey has a root of 0, which no version has. The row is the newest snapshot that may hold dir.
func departureKey(dir, root wire.FileID) []byte {
	return table.AppendNumber(pastKey{parent: dir}.directoryKey(), root)
}

func parseDeparture(key, row []byte) (root wire.FileID, id wire.TxID) {
	_, key = table.CutNumber[wire.FileID](key)
	_, key = table.CutNumber[wire.FileID](key)
	root, _ = table.CutNumber[wire.FileID](key)
	id, _ = table.CutNumber[wire.TxID](row)
	return root, id
}

// watchers returns, for each directory with snapshots, the newest that may hold dir.
func (ns *Namespace) watchers(dir wire.FileID) []snapshot {
	if !ns.snapshots.any() || dir >= ns.snapshots.nextFile {
		return nil
	}
	newest, known := ns.watched[dir]
	if !known {
		if newest = ns.findWatchers(dir); ns.watched == nil {
			ns.watched = map[wire.FileID][]snapshot{}
		}
		ns.watched[dir] = newest
	}
	return newest
}

func (ns *Namespace) findWatchers(dir wire.FileID) (newest []snapshot) {
	indexes := map[wire.FileID]int{}
	add := func(s snapshot) {
		switch i, listed := indexes[s.Root]; {
		case dir >= s.NextFile:
		case !listed:
			indexes[s.Root], newest = len(newest), append(newest, s)
		case s.ID > newest[i].ID:
			newest[i] = s
		}
	}
	for above := range ns.lineage(dir) {
		add(ns.snapshots.latest(above, ns.LastEdit))
		departures := pastKey{parent: above}.directoryKey()
		for key, row := range ns.past.From(departures) {
			if !bytes.HasPrefix(key, departures) {
				break
			}
			add(ns.snapshots.latest(parseDeparture(key, row)))
		}
	}
	return newest
}

// noteDeparture keeps a directory that is about to leave its place under the snapshots that hold it there.
func (ns *Namespace) noteDeparture(dir wire.FileID) {
	for _, s := range ns.watchers(dir) {
		if s.Root != dir {
			ns.putPast(departureKey(dir, s.Root), numberKey(s.ID))
		}
	}
	ns.watched = nil
}

// preserve saves an entry that is about to change, for the snapshots that still see it as it is. old.id is 0 if there is none.
func (ns *Namespace) preserve(old *entry) {
	for _, s := range ns.watchers(old.parent) {
		at := pastKey{s.Root, old.parent, old.name, s.ID}
		if _, saved := ns.pastRow(at); saved {
			continue
		}
		var row []byte
		if old.id != 0 {
			kept := ns.keep(old.inode, s.Root)
			row = kept.appendTo(nil)
		}
		ns.putPast(at.key(), row)
	}
}

// keep holds the blocks of an inode for root's snapshots, and returns the inode as they store it.
func (ns *Namespace) keep(n inode, root wire.FileID) inode {
	if !ns.rules().sharedExtents {
		return ns.keepAtLevel1(n, root)
	}
	ns.hold(&n, bySnapshot, root)
	return n
}

// prune goes through some of the rows that were saved for the first of the removed snapshots.
// Each passes to the snapshot before, if that needs it, and is dropped otherwise.
func (t *txn) prune(budget int) {
	for ; budget > 0 && t.freed < blocksPerEdit && t.removed.Len() > 0; budget-- {
		root, removed := t.firstRemoved()
		var key []byte
		var heir snapshot
		for id, saved := range t.pastIndex.from(root, removed) {
			if heir = t.snapshots.latest(root, id); heir.ID != id {
				key = bytes.Clone(saved)
			}
			break
		}
		switch {
		case key == nil:
			t.removed.Delete(pairKey(root, removed))
		case !isDeparture(key):
			t.passOn(parsePastKey(key), heir.ID)
		case heir.ID != 0:
			t.putPast(key, numberKey(heir.ID))
		default:
			t.takePast(key)
		}
	}
}

func (v *View) firstRemoved() (root wire.FileID, id wire.TxID) {
	for key := range v.removed.From(nil) {
		root, key = table.CutNumber[wire.FileID](key)
		id, _ = table.CutNumber[wire.TxID](key)
		break
	}
	return root, id
}

// passOn gives a version to the snapshot heir, unless that is 0 or sees an older one.
func (t *txn) passOn(version pastKey, heir wire.TxID) {
	inherited, needed := pastKey{version.root, version.parent, version.name, heir}, t.sees(heir, version)
	row := t.takePast(version.key())
	if needed {
		t.putPast(inherited.key(), row)
		return
	}
	var n inode
	if n.decode(row); len(row) > 0 && n.kind == wire.KindFile {
		if t.freeBlocks(&n, bySnapshot); n.size > 0 { // no snapshot sees the rest, which waits for the next batch
			t.putPast(version.key(), n.appendTo(nil))
		}
	}
}
