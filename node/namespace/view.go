package namespace

import (
	"iter"
	"slices"
	"strings"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// View is the part of the namespace that grows with the number of files, and the ways to read it.
// Long reads use a frozen one, and so hold no lock.
type View struct {
	entries     table.Table // (directory, name) → inode
	directories table.Table // directory → its parent, its name and the totals below it
	extents     table.Table // (file, end offset) → extent, for all blocks but a file's last
	blocks      table.Table // block → BlockInfo
	trash       table.Table // trash ID → deletion
	guards      table.Table // directory → guard
	past        table.Table // what snapshots need of entries that have changed
	principals  []string    // only ever appended to
	snapshots   snapshotsByRoot
	// at, if set, is the snapshot through which entries are seen.
	at *snapshot
}

func (v *View) tables() []*table.Table {
	return []*table.Table{&v.entries, &v.directories, &v.extents, &v.blocks, &v.trash, &v.guards, &v.past}
}

// Freeze returns a view that later edits do not change, in constant time.
func (v *View) Freeze() *View {
	frozen := &View{principals: v.principals, snapshots: v.snapshots}
	copies := frozen.tables()
	for i, t := range v.tables() {
		*copies[i] = t.Freeze()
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

// place is how far a path leads.
type place struct {
	// dir is the deepest directory above the target that exists. It is zero for the root.
	dir entry
	// rest is the path below dir: one name, unless directories are missing.
	rest string
	// target is what the path names, if found.
	target entry
	found  bool
}

func (p *place) missingParents() int64 { return int64(strings.Count(p.rest, "/")) }

// resolve follows path as far as it exists, for a user who must be able to search each directory.
func (v *View) resolve(user *wire.Identity, path string) (place, error) {
	if err := wire.CheckPath(path); err != nil {
		return place{}, err
	}
	return v.descend(user, v.root(), path[1:], path)
}

// descend follows the relative path rest from top. Errors name path.
func (v *View) descend(user *wire.Identity, top entry, rest, path string) (place, error) {
	p := place{target: top, found: true}
	for rest != "" && p.found {
		if !p.target.dir {
			return p, wire.NotDirectory.Errorf("Is not a directory: %q is a file", p.target.name).At(path)
		}
		if err := v.require(user, &p.target, search, path); err != nil {
			return p, err
		}
		p.dir, p.rest = p.target, rest
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		p.target, p.found = v.child(p.dir.id, name)
	}
	return p, nil
}

// find is resolve for a path that must exist.
func (v *View) find(user *wire.Identity, path string) (place, error) {
	p, err := v.resolve(user, path)
	if err == nil && !p.found {
		err = wire.NotFound.At(path)
	}
	return p, err
}

// findFile is find for a file to which the user needs some access.
func (v *View) findFile(user *wire.Identity, path string, need access) (place, error) {
	p, err := v.find(user, path)
	if err != nil {
		return p, err
	}
	return p, v.requireFile(user, &p.target, need, path)
}

func (v *View) requireFile(user *wire.Identity, e *entry, need access, path string) error {
	if e.dir {
		return wire.IsDirectory.At(path)
	}
	return v.require(user, e, need, path)
}

// pathOf returns the path of the entry name in parent. For one in the trash, that is where it was.
// It is empty for an entry that is being freed or has no name yet.
func (v *View) pathOf(parent wire.FileID, name string) (path string, trashed bool) {
	var names []string
	for parent >= firstFileID {
		names = append(names, name)
		d, _ := v.directory(parent)
		parent, name = d.parent, string(d.name)
	}
	switch parent {
	case rootID:
		names = append(names, "/"+name)
	case trashID:
		row, _ := v.trash.Get([]byte(name))
		names = append(names, decodeDeletion(row).path)
	default:
		return "", false
	}
	slices.Reverse(names)
	return strings.Join(names, "/"), parent == trashID
}

// pathOfDirectory is pathOf for a directory's ID.
func (v *View) pathOfDirectory(id wire.FileID) string {
	if id == rootID {
		return "/"
	}
	d, _ := v.directory(id)
	path, _ := v.pathOf(d.parent, string(d.name))
	return path
}

func (v *View) describe(n *inode, status *wire.FileStatus) {
	status.ID, status.Dir, status.Open = n.id, n.dir, n.open
	status.Size, status.Children = n.size, 0
	if n.dir {
		status.Size, status.Children = 0, n.size
	}
	status.Replication, status.BlockSize = n.replication, n.blockSize
	status.Owner, status.Group, status.Mode = v.principals[n.owner], v.principals[n.group], n.mode
	status.ModTime, status.AccessTime = n.mtime, n.atime
}

func (v *View) status(e *entry) wire.FileStatus {
	status := wire.FileStatus{Name: e.name}
	v.describe(&e.inode, &status)
	return status
}
