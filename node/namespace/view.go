package namespace

import (
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// View is the part of the namespace that grows with the number of files, and the ways to read it.
// Long reads use a frozen one, and so hold no lock.
type View struct {
	entries       table.Table // (directory, name) → inode
	directories   table.Table // directory → its parent, its name and the totals below it
	extents       table.Table // (file, end offset) → extent, for all blocks but a file's last
	blocks        table.Table // block → BlockInfo
	trash         table.Table // trash ID → deletion
	guards        table.Table // directory → guard
	past          table.Table // what snapshots need of entries that have changed
	commands      table.Table // a command's first item in the trash → command
	lastCommands  table.Table // user → the last command that put something in the trash
	latest        table.Table // file → its latest rights, for the snapshots
	removed       table.Table // (directory, snapshot) → nothing, until what the snapshot kept is pruned
	values        table.Table // number → an ACL, or extended attributes
	valueUses     table.Table // number → how many rows refer to the value
	trashAccounts table.Table // directory → what the trash holds of its tree
	schedules     table.Table // directory → Schedule
	codings       table.Table // block → its first fragment, and the fragments' CRCs
	reserved      rangeTable  // IDs for fragments that are being made → their block
	fragmentFates rangeTable  // IDs of fragments that nothing holds → their Fate, where the history tells another
	fragments     rangeTable  // a coding's IDs → its block; derived, and not stored
	storage       table.Table // directory → its storage rule
	trashByPath   table.Table // (path, item) → nothing; derived, and not stored
	trashClock    trashClock
	principals    []string // only ever appended to
	snapshots     snapshotIndex
	pastIndex     pastIndex
	level         wire.Level // 0 at level 1
	// at, if set, is the snapshot through which entries are seen.
	at *snapshot
}

type namedTable struct {
	name string
	*table.Table
}

// tables lists them in the order of an image. A new one goes at the end.
func (v *View) tables() []namedTable {
	return []namedTable{
		{"entries", &v.entries}, {"directories", &v.directories}, {"extents", &v.extents}, {"blocks", &v.blocks},
		{"trash", &v.trash}, {"guards", &v.guards}, {"past", &v.past},
		{"commands", &v.commands}, {"last_commands", &v.lastCommands}, {"latest", &v.latest}, {"removed", &v.removed},
		{"trash_accounts", &v.trashAccounts}, {"schedules", &v.schedules},
		{"values", &v.values}, {"value_uses", &v.valueUses},
		{"codings", &v.codings}, {"reserved", &v.reserved.Table}, {"fragment_fates", &v.fragmentFates.Table},
		{"storage", &v.storage},
	}
}

// Freeze returns a view that later edits do not change, in constant time.
func (v *View) Freeze() *View {
	frozen := &View{
		principals: v.principals, level: v.level, trashClock: v.trashClock,
		snapshots: v.snapshots.freeze(), pastIndex: v.pastIndex.freeze(), trashByPath: v.trashByPath.Freeze(),
		fragments: rangeTable{v.fragments.Freeze()},
	}
	copies := frozen.tables()
	for i, t := range v.tables() {
		*copies[i].Table = t.Freeze()
	}
	return frozen
}

func (v *View) child(parent wire.FileID, name string) (e entry, found bool) {
	var key keyBuffer
	row, _ := v.entries.Get(key.entry(parent, name))
	if v.at != nil {
		row = v.rowInSnapshot(parent, name, row)
	}
	e.parent, e.name = parent, name
	if len(row) > 0 {
		v.decode(&e.inode, row)
	}
	return e, len(row) > 0
}

// liveChild is child as the tree is now, even in a snapshot's view. Its ID is 0 if there is none.
func (v *View) liveChild(parent wire.FileID, name string) (n inode) {
	if row, found := v.entries.Get(new(keyBuffer).entry(parent, name)); found {
		n.decode(row)
	}
	return n
}

// decode reads an inode. Nothing in a snapshot has a writer.
func (v *View) decode(n *inode, row []byte) {
	n.decode(row)
	n.open = n.open && v.at == nil
}

func (v *View) root() entry {
	root, _ := v.child(0, "")
	return root
}

// children yields the entries of dir whose names sort after after. Both values are reused.
func (v *View) children(dir wire.FileID, after string) iter.Seq2[[]byte, *inode] {
	return v.childrenFrom(dir, after+"\x01") // the next possible name, as none has a NUL
}

// childrenFrom is children from the name first on.
func (v *View) childrenFrom(dir wire.FileID, first string) iter.Seq2[[]byte, *inode] {
	var rows iter.Seq2[[]byte, []byte] = func(yield func(name, row []byte) bool) {
		for key, row := range v.entries.From(new(keyBuffer).entry(dir, first)) {
			if parent, name := table.CutNumber[wire.FileID](key); parent != dir || !yield(name, row) {
				return
			}
		}
	}
	if v.at != nil {
		rows = v.rowsInSnapshot(dir, first, rows)
	}
	return func(yield func([]byte, *inode) bool) {
		var node inode
		for name, row := range rows {
			if v.decode(&node, row); !yield(name, &node) {
				return
			}
		}
	}
}

func (v *View) describe(n *inode, status *wire.FileStatus) {
	status.ID, status.Dir, status.Open = n.id, n.isDir(), n.open
	status.Size, status.Children = n.size, 0
	if n.isDir() {
		status.Size, status.Children = 0, n.size
	}
	status.Replication, status.BlockSize = n.replication, n.blockSize
	status.CodedBytes, status.FragmentBytes = n.coded.bytes, n.coded.stored
	status.Owner, status.Group, status.Mode = v.principals[n.owner], v.principals[n.group], n.mode
	status.ModTime, status.AccessTime = n.mtime, n.atime
	if v.rules().versioned {
		status.ChangeTime, status.Version, status.Target = n.ctime, n.version, n.tail.get(tagTarget)
		status.HasACL, status.ACLID, status.HasXattrs = n.acl != 0, wire.ACLID(n.acl), n.tail.get(tagXattrs) != ""
	}
	if n.isLink() {
		status.Size = int64(len(status.Target))
	}
}

func (v *View) status(e *entry) wire.FileStatus {
	status := wire.FileStatus{Name: e.name}
	v.describe(&e.inode, &status)
	return status
}
