package namespace

import (
	"bytes"
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// pastIndex is derived from the past table, and is not stored. With it, removing or checking a
// snapshot takes as long as the changes around that snapshot are many.
type pastIndex struct {
	bySnapshot table.Table // (snapshot's directory, snapshot, key in the past table) → nothing
	places     table.Table // (snapshot's directory, directory, parent, name) → how many versions have it there
}

func (x *pastIndex) freeze() pastIndex { return pastIndex{x.bySnapshot.Freeze(), x.places.Freeze()} }

func pairKey[N ~uint64](root wire.FileID, n N) []byte { return table.AppendNumber(numberKey(root), n) }

func isDeparture(key []byte) bool { return len(key) > 0 && key[0] == 0 }

// count adds a row of the past table, or with a change of -1 takes it out.
func (x *pastIndex) count(key, row []byte, change int64) {
	var at pastKey
	if isDeparture(key) {
		at.root, at.id = parseDeparture(key, row)
	} else if at = parsePastKey(key); len(row) > 0 && row[0]&flagDir != 0 && at.parent != 0 {
		var dir inode
		dir.decode(row)
		addToCount(&x.places, append(table.AppendNumber(pairKey(at.root, dir.id), at.parent), at.name...), change)
	}
	if indexKey := append(pairKey(at.root, at.id), key...); change > 0 {
		x.bySnapshot.Put(indexKey, nil)
	} else {
		x.bySnapshot.Delete(indexKey)
	}
}

// from yields the keys of the rows that are saved for root, each after its snapshot's ID, from the ID first on.
func (x *pastIndex) from(root wire.FileID, first wire.TxID) iter.Seq2[wire.TxID, []byte] {
	return func(yield func(wire.TxID, []byte) bool) {
		for key := range x.bySnapshot.From(pairKey(root, first)) {
			found, rest := table.CutNumber[wire.FileID](key)
			if found != root || !yield(table.CutNumber[wire.TxID](rest)) {
				return
			}
		}
	}
}

// placesOf yields the parents and names that a directory has in the versions saved for root.
func (x *pastIndex) placesOf(root, dir wire.FileID) iter.Seq2[wire.FileID, []byte] {
	return func(yield func(wire.FileID, []byte) bool) {
		prefix := pairKey(root, dir)
		for key := range x.places.From(prefix) {
			if rest, found := bytes.CutPrefix(key, prefix); !found || !yield(table.CutNumber[wire.FileID](rest)) {
				return
			}
		}
	}
}

// putPast and takePast are the only writes to the past table.
func (ns *Namespace) putPast(key, row []byte) {
	ns.takePast(key)
	ns.past.Put(key, row)
	ns.referFromPast(key, row, +1)
	ns.pastIndex.count(key, row, +1)
}

func (ns *Namespace) takePast(key []byte) []byte {
	row, found := ns.past.Get(key)
	if row = bytes.Clone(row); found {
		ns.past.Delete(key)
		ns.referFromPast(key, row, -1)
		ns.pastIndex.count(key, row, -1)
	}
	return row
}

func (ns *Namespace) derivePastIndex() {
	for key, row := range ns.past.From(nil) {
		ns.pastIndex.count(key, row, +1)
	}
}
