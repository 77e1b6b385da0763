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
// The table also holds pins, which keep a directory under a snapshot after it has been moved or deleted.

// version is the key of an entry's old state. The row is an inode, or empty if there was no entry.
// The snapshot's own directory has no parent and no name.
type version struct {
	root, parent wire.FileID
	name         string
	id           wire.TxID
}

func (v version) directoryKey() []byte {
	return table.AppendNumber(table.AppendNumber(nil, v.root), v.parent)
}

// entryKey starts the keys of all the entry's versions. No name has a NUL, so they sort by name.
func (v version) entryKey() []byte { return append(append(v.directoryKey(), v.name...), 0) }

func (v version) key() []byte { return table.AppendNumber(v.entryKey(), v.id) }

func parseVersion(key []byte) (v version) {
	v.root, key = table.CutNumber[wire.FileID](key)
	v.parent, key = table.CutNumber[wire.FileID](key)
	name, id, _ := bytes.Cut(key, []byte{0})
	v.name = string(name)
	v.id, _ = table.CutNumber[wire.TxID](id)
	return v
}

// pastRow returns the entry's first version at or after at.id.
func (v *View) pastRow(at version) (row []byte, found bool) {
	for key, row := range v.past.From(at.key()) {
		return row, bytes.HasPrefix(key, at.entryKey())
	}
	return nil, false
}

// pinKey has a root of 0, which no version has. The row is the newest snapshot that may hold dir.
func pinKey(dir, root wire.FileID) []byte {
	return table.AppendNumber(version{parent: dir}.directoryKey(), root)
}

func parsePin(key, row []byte) (root wire.FileID, id wire.TxID) {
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
		pins := version{parent: above}.directoryKey()
		for key, row := range ns.past.From(pins) {
			if !bytes.HasPrefix(key, pins) {
				break
			}
			add(ns.snapshots.latest(parsePin(key, row)))
		}
	}
	return newest
}

// pin keeps a directory that is about to leave its place under the snapshots that hold it there.
func (ns *Namespace) pin(dir wire.FileID) {
	for _, s := range ns.watchers(dir) {
		if s.Root != dir {
			ns.past.Put(pinKey(dir, s.Root), numberKey(s.ID))
		}
	}
}

// preserve saves an entry that is about to change, for the snapshots that still see it as it is. old.id is 0 if there is none.
func (ns *Namespace) preserve(old *entry) {
	for _, s := range ns.watchers(old.parent) {
		at := version{s.Root, old.parent, old.name, s.ID}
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

// keep returns a copy of an inode with a list of blocks of its own, and holds those blocks for root's snapshots.
func (ns *Namespace) keep(n inode, root wire.FileID) inode {
	var extents []extent
	for _, x := range ns.extentsFrom(&n, 0) {
		extents = append(extents, x)
	}
	if len(extents) > 1 {
		n.list = ns.NextFile
		ns.NextFile++
	}
	if !n.dir {
		n.size = 0
	}
	for _, x := range extents {
		ns.push(&n, x)
		ns.updateBlock(x.block, func(b *BlockInfo) {
			if b.keepers++; b.keepers == 1 {
				b.keptFor = root
			}
		})
	}
	return n
}

// letGo undoes keep.
func (ns *Namespace) letGo(n inode) {
	for _, x := range ns.cut(&n, 0) {
		b, _ := ns.Block(x.block)
		if b.keepers--; b.keepers == 0 && b.OnlyKept {
			ns.charge(b.keptFor, -1, b.keptWeight())
			ns.dropBlock(b.ID)
		} else {
			ns.putBlock(b)
		}
	}
}

// prune drops some of the versions and pins that no snapshot needs any more, going on from PruneFrom.
func (ns *Namespace) prune(budget int) {
	type row struct{ key, value []byte }
	var needless []row
	var kept version // the last that is needed
	var previous version
	from := ns.PruneFrom
	ns.PruneFrom = nil
	for key, value := range ns.past.From(from) {
		var at version
		var needed bool
		if key[0] == 0 {
			needed = ns.snapshots.latest(parsePin(key, value)).ID != 0
		} else {
			at = parseVersion(key)
			if !kept.sameEntry(at) {
				kept = version{}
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
	for _, r := range needless {
		ns.past.Delete(r.key)
		if r.key[0] != 0 && len(r.value) > 0 {
			var n inode
			n.decode(r.value)
			ns.letGo(n)
		}
	}
}

func (v version) sameEntry(other version) bool {
	return v.root == other.root && v.parent == other.parent && v.name == other.name
}
