package namespace

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"dfsctl/wire"
)

// in returns the view through a snapshot, and the snapshot's directory.
func (v *View) in(s snapshot) (*View, entry) {
	past := *v
	past.at = &s
	top, _ := past.child(0, "")
	top.name = s.Name
	return &past, top
}

// open is find for a read, whose path may lead into a snapshot. It returns the view in which to go on.
// DIR/.snapshot itself is a copy of DIR, whose entries snapshotEntries yields.
func (v *View) open(user *wire.Identity, path string) (in *View, p place, snapshotDir bool, err error) {
	in, p, snapshotDir, err = v.openEntry(user, path)
	return in, p, snapshotDir, p.unlessLink(path, err)
}

// openEntry is open for a call that may be about a link itself.
func (v *View) openEntry(user *wire.Identity, path string) (in *View, p place, snapshotDir bool, err error) {
	dirPath, below, through := wire.CutSnapshot(path)
	if !through {
		p, err = v.findEntry(user, path)
		return v, p, false, err
	}
	if err = wire.CheckReadPath(path); err != nil {
		return v, p, false, err
	}
	if p, err = v.find(user, dirPath); err != nil {
		return v, p, false, wire.AsError(err).At(path)
	}
	dir := &p.target
	if !dir.isDir() {
		return v, p, false, wire.NotDirectory.At(path)
	}
	if err = v.require(user, dir, search, path); err != nil {
		return v, p, false, err
	}
	name, rest, _ := strings.Cut(below, "/")
	s, found := v.snapshots.named(dir.id, name)
	switch count := v.snapshots.count(dir.id); {
	case name == "" && count > 0:
		dir.name, dir.size = wire.SnapshotDir, count
		return v, p, true, nil
	case !found:
		return v, p, false, wire.NotFound.At(path)
	}
	in, top := v.in(s)
	if p, err = in.descend(user, top, rest, path); err == nil && !p.found {
		err = wire.NotFound.At(path)
	}
	return in, p, false, err
}

// snapshotEntries yields the snapshots of dir whose names sort after after, as directories.
func (v *View) snapshotEntries(dir wire.FileID, after string) iter.Seq2[[]byte, *inode] {
	return func(yield func([]byte, *inode) bool) {
		for s := range v.snapshots.of(dir, after) {
			if _, top := v.in(s); !yield([]byte(s.Name), &top.inode) {
				return
			}
		}
	}
}

// rowInSnapshot returns an entry's row as the view's snapshot has it, given its live row. Either is empty for no entry.
func (v *View) rowInSnapshot(parent wire.FileID, name string, live []byte) []byte {
	if row, changed := v.pastRow(pastKey{v.at.Root, parent, name, v.at.ID}); changed {
		return row
	}
	return live
}

// rowsInSnapshot merges a directory's live rows, which start at the name first, with its past ones.
func (v *View) rowsInSnapshot(dir wire.FileID, first string, live iter.Seq2[[]byte, []byte]) iter.Seq2[[]byte, []byte] {
	prefix := pastKey{root: v.at.Root, parent: dir}.directoryKey()
	// changedFrom returns the first name with a version, or "".
	changedFrom := func(name string) string {
		for key := range v.past.From(append(slices.Clip(prefix), name...)) {
			if bytes.HasPrefix(key, prefix) {
				return parsePastKey(key).name
			}
			break
		}
		return ""
	}
	return func(yield func(name, row []byte) bool) {
		changed := changedFrom(first)
		yieldChanged := func(liveRow []byte) bool {
			name := changed
			changed = changedFrom(name + "\x01")
			row := v.rowInSnapshot(dir, name, liveRow)
			return len(row) == 0 || yield([]byte(name), row)
		}
		for name, row := range live {
			for changed != "" && changed < string(name) {
				if !yieldChanged(nil) {
					return
				}
			}
			if changed == string(name) {
				if !yieldChanged(row) {
					return
				}
			} else if !yield(name, row) {
				return
			}
		}
		for changed != "" && yieldChanged(nil) {
			continue
		}
	}
}
