package namespace

import (
	"bytes"
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

type snapshot struct {
	Root    wire.FileID `msgpack:"root"`
	ID      wire.TxID   `msgpack:"id"`
	Name    string      `msgpack:"name"`
	Created wire.Time   `msgpack:"created"`
	// NextFile is above the ID of everything in the snapshot.
	NextFile wire.FileID `msgpack:"next_file"`
	// Scheduled means that a schedule took it, and may remove it.
	Scheduled bool `msgpack:"scheduled,omitempty" level:"2"`
}

// snapshotIndex holds the snapshots. An image has them as a list.
type snapshotIndex struct {
	byRoot          table.Table // (directory, ID, newest first) → the snapshot
	byName          table.Table // (directory, name) → ID
	byID            table.Table // ID → directory
	counts          table.Table // directory → how many it has
	scheduled       table.Table // (directory, ID) → nothing
	scheduledCounts table.Table // directory → how many of those it has
	// nextFile is at least the NextFile of each.
	nextFile wire.FileID
}

func (x *snapshotIndex) freeze() snapshotIndex {
	return snapshotIndex{x.byRoot.Freeze(), x.byName.Freeze(), x.byID.Freeze(), x.counts.Freeze(), x.scheduled.Freeze(), x.scheduledCounts.Freeze(), x.nextFile}
}

func newestFirstKey(root wire.FileID, id wire.TxID) []byte {
	return table.AppendNumber(table.AppendNumber(make([]byte, 0, 2*table.MaxNumberBytes), root), ^id)
}

func (x *snapshotIndex) add(s snapshot) {
	x.byRoot.Put(newestFirstKey(s.Root, s.ID), append(appendUints(nil, uint64(s.Created), uint64(s.NextFile), uint64(flag(s.Scheduled, 1))), s.Name...))
	x.byName.Put(new(keyBuffer).entry(s.Root, s.Name), numberKey(s.ID))
	x.byID.Put(numberKey(s.ID), numberKey(s.Root))
	addToCount(&x.counts, numberKey(s.Root), +1)
	if s.Scheduled {
		x.scheduled.Put(pairKey(s.Root, s.ID), nil)
		addToCount(&x.scheduledCounts, numberKey(s.Root), +1)
	}
	x.nextFile = max(x.nextFile, s.NextFile)
}

func (x *snapshotIndex) remove(s snapshot) {
	x.byRoot.Delete(newestFirstKey(s.Root, s.ID))
	x.byName.Delete(new(keyBuffer).entry(s.Root, s.Name))
	x.byID.Delete(numberKey(s.ID))
	addToCount(&x.counts, numberKey(s.Root), -1)
	if s.Scheduled {
		x.scheduled.Delete(pairKey(s.Root, s.ID))
		addToCount(&x.scheduledCounts, numberKey(s.Root), -1)
	}
}

func (x *snapshotIndex) any() bool { return x.byID.Len() > 0 }

func (x *snapshotIndex) count(root wire.FileID) int64 { return countAt(&x.counts, numberKey(root)) }

func (x *snapshotIndex) countScheduled(root wire.FileID) int64 {
	return countAt(&x.scheduledCounts, numberKey(root))
}

func (x *snapshotIndex) oldestScheduled(root wire.FileID) snapshot {
	return x.firstScheduled(root, x.scheduled.From(numberKey(root)))
}

func (x *snapshotIndex) newestScheduled(root wire.FileID) snapshot {
	return x.firstScheduled(root, x.scheduled.Before(numberKey(root+1)))
}

// firstScheduled returns the snapshot of the first of some rows, or the zero value if that is not root's.
func (x *snapshotIndex) firstScheduled(root wire.FileID, rows iter.Seq2[[]byte, []byte]) (s snapshot) {
	for key := range rows {
		if found, rest := table.CutNumber[wire.FileID](key); found == root {
			id, _ := table.CutNumber[wire.TxID](rest)
			s = x.latest(root, id)
		}
		break
	}
	return s
}

// latest returns a directory's newest snapshot up to the transaction id, or the zero value.
func (x *snapshotIndex) latest(root wire.FileID, id wire.TxID) snapshot {
	for key, row := range x.byRoot.From(newestFirstKey(root, id)) {
		found, rest := table.CutNumber[wire.FileID](key)
		if found != root {
			break
		}
		inverted, _ := table.CutNumber[wire.TxID](rest)
		u := wire.Unpacker{Rest: row}
		created, nextFile, scheduled := wire.Time(u.Uint()), wire.FileID(u.Uint()), u.Uint() != 0
		return snapshot{root, ^inverted, string(u.Rest), created, nextFile, scheduled}
	}
	return snapshot{}
}

// named returns a directory's snapshot of that name.
func (x *snapshotIndex) named(root wire.FileID, name string) (s snapshot, found bool) {
	row, found := x.byName.Get(new(keyBuffer).entry(root, name))
	if id, _ := table.CutNumber[wire.TxID](row); found {
		s = x.latest(root, id)
	}
	return s, found
}

// of yields a directory's snapshots whose names sort after after, in that order.
func (x *snapshotIndex) of(root wire.FileID, after string) iter.Seq[snapshot] {
	return func(yield func(snapshot) bool) {
		for key, row := range x.byName.From(new(keyBuffer).entry(root, after+"\x00")) {
			if id, _ := table.CutNumber[wire.TxID](row); !bytes.HasPrefix(key, numberKey(root)) || !yield(x.latest(root, id)) {
				return
			}
		}
	}
}

// after yields the IDs and directories of the snapshots after one, oldest first.
func (x *snapshotIndex) after(after wire.TxID) iter.Seq2[wire.TxID, wire.FileID] {
	return func(yield func(wire.TxID, wire.FileID) bool) {
		for key, row := range x.byID.From(append(numberKey(after), 0)) {
			id, _ := table.CutNumber[wire.TxID](key)
			if root, _ := table.CutNumber[wire.FileID](row); !yield(id, root) {
				return
			}
		}
	}
}

// oldest returns the ID of the oldest snapshot of all, or none.
func (x *snapshotIndex) oldest(none wire.TxID) wire.TxID {
	for id := range x.after(0) {
		return id
	}
	return none
}

func countAt(counts *table.Table, key []byte) int64 {
	row, _ := counts.Get(key)
	return int64((&wire.Unpacker{Rest: row}).Uint())
}

// addToCount changes a row that is a count, and leaves none that is zero.
func addToCount(counts *table.Table, key []byte, change int64) {
	if count := countAt(counts, key) + change; count > 0 {
		counts.Put(key, appendUints(nil, uint64(count)))
	} else {
		counts.Delete(key)
	}
}
