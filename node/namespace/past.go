package namespace

import (
	"bytes"
	"slices"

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
func (ns *Namespace) watchers(dir wire.FileID) (newest []snapshot) {
	if len(ns.snapshots) == 0 {
		return nil
	}
	add := func(s snapshot) {
		i := slices.IndexFunc(newest, func(other snapshot) bool { return other.Root == s.Root })
		switch {
		case dir >= s.NextFile:
		case i < 0:
			newest = append(newest, s)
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
			ns.past.Put(departureKey(dir, s.Root), numberKey(s.ID))
		}
	}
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
		ns.past.Put(at.key(), row)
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

// prune drops some of the versions and departures that no snapshot needs any more, going on from PruneFrom.
func (ns *Namespace) prune(budget int) {
	type row struct{ key, value []byte }
	var needless []row
	var kept pastKey // the last that is needed
	var previous pastKey
	from := ns.PruneFrom
	ns.PruneFrom = nil
	for key, value := range ns.past.From(from) {
		var at pastKey
		var needed bool
		if key[0] == 0 {
			needed = ns.snapshots.latest(parseDeparture(key, value)).ID != 0
		} else {
			at = parsePastKey(key)
			if !kept.sameEntry(at) {
				kept = pastKey{}
			}
			// It serves the snapshots after the version before it, up to its own.
			if needed = ns.snapshots.latest(at.root, at.id).ID > kept.id; needed {
				kept = at
			}
		}
		// A batch ends between entries, so that the next knows each version's predecessor.
		if budget--; budget < 0 && (at.root == 0 || !previous.sameEntry(at)) {
			ns.PruneFrom = bytes.Clone(key)
			break
		}
		if previous = at; !needed {
			needless = append(needless, row{bytes.Clone(key), bytes.Clone(value)})
		}
	}
	freed := 0
	for _, r := range needless {
		if r.key[0] != 0 && freed >= blocksPerEdit && ns.rules().shortBatches {
			ns.PruneFrom = parsePastKey(r.key).entryKey()
			return
		}
		ns.past.Delete(r.key)
		if r.key[0] != 0 && len(r.value) > 0 {
			var n inode
			n.decode(r.value)
			freed += 1 + ns.release(&n, bySnapshot)
		}
	}
}

func (v pastKey) sameEntry(other pastKey) bool {
	return v.root == other.root && v.parent == other.parent && v.name == other.name
}
