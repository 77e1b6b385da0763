package namespace

import (
	"crypto/sha256"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Many inodes have the same ACL or extended attributes, so each such value is stored once, and rows hold its number.
// A value counts the rows that refer to it, and goes at the end of the edit that leaves it none.

// valueID numbers an interned value. 0 is none, and no number is used twice.
type valueID uint64

// value is valid until the table is next written.
func (v *View) value(id valueID) []byte {
	var key [table.MaxNumberBytes]byte
	row, _ := v.values.Get(table.AppendNumber(key[:0], id))
	return row
}

func valueKey(value []byte) []byte {
	sum := sha256.Sum256(value)
	return sum[:]
}

// intern returns the number of a value, or 0 for an empty one.
func (ns *Namespace) intern(value []byte) valueID {
	if len(value) == 0 {
		return 0
	}
	key := valueKey(value)
	if row, found := ns.valueIDs.Get(key); found {
		id, _ := table.CutNumber[valueID](row)
		return id
	}
	ns.LastValue++
	ns.values.Put(numberKey(ns.LastValue), value)
	ns.valueIDs.Put(key, numberKey(ns.LastValue))
	ns.refer(ns.LastValue, 0) // it goes again unless a row takes it
	return ns.LastValue
}

// refer notes that a row that refers to a value has come or gone.
func (ns *Namespace) refer(id valueID, change int64) {
	if id == 0 {
		return
	}
	if ns.referred == nil {
		ns.referred = map[valueID]int64{}
	}
	ns.referred[id] += change
}

func (ns *Namespace) referFrom(n *inode, change int64) {
	xattrs, _ := n.xattrs()
	ns.refer(n.acl, change)
	ns.refer(xattrs, change)
}

// referFromPast is referFrom for a row of the past table.
func (ns *Namespace) referFromPast(key, row []byte, change int64) {
	if ns.LastValue != 0 && len(row) > 0 && !isDeparture(key) {
		var n inode
		n.decode(row)
		ns.referFrom(&n, change)
	}
}

func (ns *Namespace) referFromRights(all []rights, change int64) {
	for _, r := range all {
		ns.refer(r.acl, change)
	}
}

func (v *View) references(id valueID) int64 {
	row, _ := v.valueUses.Get(numberKey(id))
	return int64((&wire.Unpacker{Rest: row}).Uint())
}

// settleValues ends an edit, in the course of which an inode may have been in no row.
func (ns *Namespace) settleValues() {
	for id, change := range ns.referred {
		switch count := ns.references(id) + change; {
		case count <= 0:
			ns.valueIDs.Delete(valueKey(ns.value(id)))
			ns.values.Delete(numberKey(id))
			ns.valueUses.Delete(numberKey(id))
		case change != 0:
			ns.valueUses.Put(numberKey(id), appendUints(nil, uint64(count)))
		}
	}
	ns.referred = nil
}

func (ns *Namespace) deriveValueIDs() {
	for key, value := range ns.values.From(nil) {
		ns.valueIDs.Put(valueKey(value), key)
	}
}
