package namespace

import (
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// totals is what a directory has below it. Every directory's are kept current, so that quotas,
// and moving or sizing a tree, take no longer for a large tree than for a small one.
type totals struct {
	directories, files int64
	// stored is the bytes of copies and fragments, and kept the same of blocks that only snapshots hold.
	bytes, stored, kept int64
	// protected and snapshots count those of the directory itself too.
	protected, snapshots int64
	// xattrs is the bytes of extended attributes, also of the directory itself, and of the targets of links.
	xattrs int64
	// uploading counts the multipart uploads that the tree pays for, and their parts.
	uploading int64
}

func (t *totals) fields() [7]*int64 {
	return [...]*int64{&t.directories, &t.files, &t.bytes, &t.stored, &t.kept, &t.protected, &t.snapshots}
}

// plus returns t with sign times other added.
func (t totals) plus(sign int64, other totals) totals {
	theirs := other.fields()
	for i, field := range t.fields() {
		*field += sign * *theirs[i]
	}
	t.xattrs += sign * other.xattrs
	t.uploading += sign * other.uploading
	return t
}

func (t totals) quotaUse() wire.Quota {
	return wire.Quota{Names: t.directories + t.files + t.uploading, Space: t.stored + t.kept + t.xattrs}
}

// directory is a row of the directories table.
type directory struct {
	parent wire.FileID
	totals
	// name is valid until the table is next written.
	name []byte
}

// These are no directory's ID. A row may start with either or both, in this order, each followed by its total.
const (
	hasUploadingTotal = uint64(firstFileID - 2)
	hasXattrTotal     = uint64(firstFileID - 1)
)

func directoryHead(u *wire.Unpacker) (parent wire.FileID, uploading, xattrs int64) {
	first := u.Uint()
	if first == hasUploadingTotal {
		uploading, first = int64(u.Uint()), u.Uint()
	}
	if first == hasXattrTotal {
		xattrs, first = int64(u.Uint()), u.Uint()
	}
	return wire.FileID(first), uploading, xattrs
}

// parentOf decodes only the start of a directory's row.
func parentOf(row []byte) wire.FileID {
	parent, _, _ := directoryHead(&wire.Unpacker{Rest: row})
	return parent
}

func (v *View) directory(id wire.FileID) (d directory, found bool) {
	row, found := v.directories.Get(numberKey(id))
	u := wire.Unpacker{Rest: row}
	d.parent, d.uploading, d.xattrs = directoryHead(&u)
	for _, field := range d.fields() {
		*field = int64(u.Uint())
	}
	d.name = u.Rest
	return d, found
}

func (v *View) directoryEntry(id wire.FileID) entry {
	d, _ := v.directory(id)
	e, _ := v.child(d.parent, string(d.name))
	return e
}

func (ns *Namespace) putDirectory(id wire.FileID, d directory) {
	row := make([]byte, 0, 2*table.MaxNumberBytes*len(d.fields())+wire.MaxNameBytes)
	if d.uploading != 0 {
		row = appendUints(row, hasUploadingTotal, uint64(d.uploading))
	}
	if d.xattrs != 0 {
		row = appendUints(row, hasXattrTotal, uint64(d.xattrs))
	}
	row = appendUints(row, uint64(d.parent))
	for _, field := range d.fields() {
		row = appendUints(row, uint64(*field))
	}
	ns.directories.Put(numberKey(id), append(row, d.name...))
}

// lineage yields dir and then each directory above it.
func (v *View) lineage(dir wire.FileID) iter.Seq[wire.FileID] {
	return func(yield func(wire.FileID) bool) {
		for dir != 0 && yield(dir) {
			d, _ := v.directory(dir)
			dir = d.parent
		}
	}
}

// within reports whether dir is top, or lies below it.
func (v *View) within(dir, top wire.FileID) bool {
	for above := range v.lineage(dir) {
		if above == top {
			return true
		}
	}
	return false
}

// InTree reports whether a directory has a path, and so is not in the trash.
func (v *View) InTree(dir wire.FileID) bool { return v.within(dir, rootID) }

// weight returns what an inode adds to the totals of the directories above it.
func (v *View) weight(n *inode) totals {
	if n.isLink() {
		return totals{files: 1, xattrs: int64(len(n.tail.get(tagTarget)))}
	}
	if !n.isDir() {
		return totals{files: 1, bytes: n.size, stored: n.stored(), xattrs: n.xattrBytes()}
	}
	d, _ := v.directory(n.id)
	d.directories++
	return d.totals
}

// charge is a change to the totals of a directory and of those above it.
type charge struct {
	dir wire.FileID
	totals
}

// charges has one for each directory, in the order in which they first came.
type charges struct {
	list    []charge
	indexes map[wire.FileID]int
}

func (cs *charges) add(c charge) {
	if i, found := cs.indexes[c.dir]; found {
		cs.list[i].totals = cs.list[i].plus(+1, c.totals)
		return
	}
	if cs.indexes == nil {
		cs.indexes = map[wire.FileID]int{}
	}
	cs.indexes[c.dir], cs.list = len(cs.list), append(cs.list, c)
}

func (cs *charges) pop() charge {
	last := cs.list[len(cs.list)-1]
	cs.list = cs.list[:len(cs.list)-1]
	delete(cs.indexes, last.dir)
	return last
}

// charge notes a change for settle, so that an edit that touches many directories climbs the tree once.
func (ns *Namespace) charge(dir wire.FileID, sign int64, change totals) {
	ns.charges.add(charge{dir, totals{}.plus(sign, change)})
}

func (ns *Namespace) settle() {
	ns.settleHeights()
	for len(ns.charges.list) > 0 {
		c := ns.charges.pop()
		if c.totals == (totals{}) {
			continue
		}
		if d, found := ns.directory(c.dir); found {
			d.totals = d.plus(+1, c.totals)
			if d.parent == trashID {
				ns.chargeItem(d.name, c.inTrash())
			}
			ns.putDirectory(c.dir, d)
			ns.charge(d.parent, +1, c.totals)
		}
	}
	ns.settleTrash()
}

// Totals sums up the tree, and returns too the bytes that the trash stores.
func (v *View) Totals() (tree wire.Summary, trashStored int64) {
	trash, _ := v.directory(trashID)
	return v.weight(&inode{id: rootID, kind: wire.KindDirectory}).summary(), trash.stored
}

func (t totals) summary() wire.Summary {
	return wire.Summary{Directories: t.directories, Files: t.files, Bytes: t.bytes, Stored: t.stored, Kept: t.kept, Attributes: t.xattrs, Uploading: t.uploading}
}
