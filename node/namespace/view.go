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
	entries    table.Table // (directory, name) → inode
	parents    table.Table // directory → (parent, name)
	extents    table.Table // (file, end offset) → extent, for all blocks but a file's last
	blocks     table.Table // block → BlockInfo
	trash      table.Table // trash ID → deletion
	principals []string    // only ever appended to
}

func (v *View) tables() []*table.Table {
	return []*table.Table{&v.entries, &v.parents, &v.extents, &v.blocks, &v.trash}
}

// Freeze returns a view that later edits do not change, in constant time.
func (v *View) Freeze() *View {
	frozen := &View{principals: v.principals}
	copies := frozen.tables()
	for i, t := range v.tables() {
		*copies[i] = t.Freeze()
	}
	return frozen
}

func (v *View) child(parent wire.FileID, name string) (e entry, found bool) {
	var key keyBuffer
	row, found := v.entries.Get(key.entry(parent, name))
	e.parent, e.name = parent, name
	if found {
		e.decode(row)
	}
	return e, found
}

func (v *View) root() entry {
	root, _ := v.child(0, "")
	return root
}

// children yields the entries of dir whose names sort after after. Both values are reused.
func (v *View) children(dir wire.FileID, after string) iter.Seq2[[]byte, *inode] {
	return v.childrenFrom(dir, after+"\x00")
}

// childrenFrom is children from the name first on.
func (v *View) childrenFrom(dir wire.FileID, first string) iter.Seq2[[]byte, *inode] {
	return func(yield func([]byte, *inode) bool) {
		var node inode
		for key, row := range v.entries.From(new(keyBuffer).entry(dir, first)) {
			parent, name := table.CutNumber[wire.FileID](key)
			if parent != dir {
				return
			}
			node.decode(row)
			if !yield(name, &node) {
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

func (p *place) parentMissing() bool { return strings.Contains(p.rest, "/") }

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
	if p.target.dir {
		return p, wire.IsDirectory.At(path)
	}
	return p, v.require(user, &p.target, need, path)
}

// pathOf returns the path of the entry name in parent. For one in the trash, that is where it was.
// It is empty for an entry that is being freed or has no name yet.
func (v *View) pathOf(parent wire.FileID, name string) (path string, trashed bool) {
	var names []string
	for parent >= firstFileID {
		names = append(names, name)
		row, _ := v.parents.Get(numberKey(parent))
		var rest []byte
		parent, rest = table.CutNumber[wire.FileID](row)
		name = string(rest)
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
