package namespace

import (
	"iter"
	"slices"
	"strings"

	"dfsctl/wire"
)

// RestoreFromSnapshot returns one entry to its state in a snapshot. A client does that for each that
// differs, so that no edit takes as long as a tree is large.
var RestoreFromSnapshot = define("restore_from_snapshot", (*txn).restoreFromSnapshot).since(wire.Level2)

func (t *txn) restoreFromSnapshot(r *wire.RestoreFromSnapshotRequest) error {
	dir, below, _ := wire.CutSnapshot(r.Path)
	name, rest, _ := strings.Cut(below, "/")
	if name == "" {
		return wire.Invalid.Errorf("the path is not inside a snapshot").At(r.Path)
	}
	path := dir
	if rest != "" {
		path = wire.JoinPath(dir, rest)
	}
	if _, err := t.findOwnDirectory(dir); err != nil {
		return err
	}
	in, from, _, err := t.openEntry(t.user, r.Path)
	if err != nil {
		return err
	}
	old := from.target
	if !old.isDir() {
		if err := in.require(t.user, &old, read, r.Path); err != nil {
			return err
		}
	}
	// Only its owner may undo what was done to an entry's rights.
	latest := in.latestRights(&old)
	latest.mode &^= (wire.Setuid | wire.Setgid) &^ old.mode // they were not set for this content
	if !t.owns(t.user, &inode{rights: latest}) {
		old.rights = latest
	}
	to, err := t.resolve(t.user, path)
	if err := to.meets(r.If, path, err); err != nil {
		return err
	}
	if to.found && to.target.kind == old.kind && (old.isDir() || t.sameContent(&to.target.inode, &old.inode)) {
		return t.restoreAttributes(to.target, &old.inode, path)
	}
	if err := t.requireRestorable(&to, path, &old.inode); err != nil {
		return err
	}
	restored := old.inode
	if old.isDir() {
		restored.id, restored.size = t.newFileID(), 0
	} else {
		restored = t.clone(in, old.inode)
		if !isAdmin(t.user) {
			t.dropCapability(&restored)
		}
	}
	if !t.owns(t.user, &inode{rights: latest}) || !t.owns(t.user, &from.target.inode) { // nor may a new owner undo the chown
		restored.rights = t.noMoreOpen(latest, &from.target.inode)
	}
	if to.found {
		t.discard(&to, restored.id, false)
	}
	t.replicateFile(&restored)
	t.link(&to.dir, to.rest, restored)
	t.Restored = true
	return nil
}

// noMoreOpen narrows later rights, which were not set for what old holds, so that they show it to nobody new.
func (v *View) noMoreOpen(later rights, old *inode) rights {
	need := read
	if old.isDir() {
		need = search
	}
	later.mode &^= v.beyond(later, need, old.rights, need) & (0o011 * wire.Mode(need))
	return later
}

func (t *txn) sameContent(a, b *inode) bool {
	if a.size != b.size || a.last != b.last || a.tail.with(tagXattrs, "") != b.tail.with(tagXattrs, "") {
		return false
	}
	next, stop := iter.Pull2(t.extentsFrom(b, 0))
	defer stop()
	for _, x := range t.extentsFrom(a, 0) {
		if _, y, _ := next(); x != y {
			return false
		}
	}
	return true
}

func (t *txn) restoreAttributes(e entry, old *inode, path string) error {
	owner := t.owns(t.user, &e.inode)
	xs := t.replacingXattrs(&e.inode, slices.DeleteFunc(t.xattrsOf(old), func(x wire.Xattr) bool { return !t.maySetXattr(x.Name) }))
	restored := e.inode
	t.setXattrs(&restored, xs)
	same := e.rights == old.rights && e.tail == restored.tail
	switch {
	case same && (e.mtime == old.mtime || !owner):
		return nil
	case !owner:
		return t.notOwner(&e.inode, path)
	case e.owner != old.owner && !isAdmin(t.user):
		return wire.Denied.Errorf("Permission denied: only an administrator may change an owner").At(path)
	}
	if err := firstError(errorAt(xs.Check(), path), t.requireRoom(path, xattrGrowth(&e, xs.Bytes()))); err != nil {
		return err
	}
	t.Restored = !same || !e.isDir()
	e.rights, e.mtime, e.atime, e.tail = old.rights, old.mtime, old.atime, restored.tail
	t.noteRights(&e.inode)
	t.store(e)
	return nil
}

// requireRestorable lets an owner put an entry in a directory whatever its mode, which may itself have just been restored.
func (t *txn) requireRestorable(to *place, path string, old *inode) error {
	var err error
	switch {
	case to.missingParents() > 0:
		return wire.NotFound.Errorf("No such file or directory: its parent does not exist").At(path)
	case to.found && to.target.isDir():
		return wire.IsDirectory.At(path)
	case t.owns(t.user, &to.dir.inode):
	case to.found:
		err = t.requireUnlink(t.user, to, path)
	default:
		err = t.requireEntryWriter(t.user, &to.dir, path)
	}
	weight := totals{directories: 1, xattrs: old.xattrBytes()}
	if !old.isDir() {
		weight = t.weight(old)
	}
	return firstError(err, t.requireClosed(&to.target, path), t.requireRoomToRestore(path, t.arriving(to, weight)))
}
