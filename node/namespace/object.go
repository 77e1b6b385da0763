package namespace

import (
	"dfsctl/wire"
)

// CopyObject makes a file that shares the blocks of another.
var CopyObject = define("copy_object", (*txn).copyObject).since(wire.Level2)

// An object store has no directories. One that is made for an object is implied, and goes with its last object.
// It stays once it is given anything that it would lack if it were made again, such as a narrower mode or a quota.

// imply marks a new directory, with the rights that it is born with.
func (n *inode) imply() { n.tail = n.tail.with(tagImplied, string(n.rights.appendTo(nil))) }

func (ns *Namespace) isImplied(dir *entry) bool {
	born := dir.tail.get(tagImplied)
	return born != "" && born == string(dir.rights.appendTo(nil)) && dir.parent != rootID && !ns.hasSettings(dir)
}

// hasSettings reports whether a directory has been given anything besides its rights.
func (ns *Namespace) hasSettings(dir *entry) bool {
	_, placed := ns.placements[dir.id]
	_, scheduled := ns.schedules.Get(numberKey(dir.id))
	return placed || scheduled || ns.storageRule(dir.id).Fields != 0 ||
		dir.xattrBytes() > 0 || ns.guard(dir.id) != guard{} || ns.snapshots.count(dir.id) > 0
}

func (n *inode) isMarked() bool { return n.tail.get(tagMarked) != "" }

// isObject reports whether a directory has a key of its own.
func (n *inode) isObject() bool { return n.size == 0 || n.isMarked() }

// lastingDirectory returns the deepest directory above p that does not go with its last object.
func (ns *Namespace) lastingDirectory(p *place) wire.FileID {
	dir := p.dir
	for ns.isImplied(&dir) {
		dir = ns.directoryEntry(dir.parent)
	}
	return dir.id
}

// asObject readies the place of a new object, whose directory at the top must exist.
func (p *place) asObject(path string) error {
	if p.implied = true; p.dir.id <= rootID {
		return wire.NotFound.Errorf("No such file or directory: an object needs a directory at the top").At(path)
	}
	return nil
}

// mark makes an object of the directory at p, if the user could have made it. Clients
// mark all the directories above their own, and must not be refused for those.
func (t *txn) mark(p *place, path string) {
	if t.requireEntryWriter(t.user, &p.dir, path) == nil && !p.target.isMarked() {
		t.setMarked(p.target, true)
	}
}

func (t *txn) setMarked(dir entry, marked bool) {
	if dir.tail = dir.tail.with(tagMarked, ""); marked {
		dir.tail = dir.tail.with(tagMarked, "\x01")
	}
	t.store(dir)
}

// StatObject describes an object.
func (v *View) StatObject(user *wire.Identity, path string) (wire.Object, error) {
	v, p, _, err := v.open(user, path)
	switch e := &p.target; {
	case err != nil:
	case e.isDir() && !e.isObject():
		err = wire.NotFound.At(path)
	default:
		err = v.require(user, e, read, path)
	}
	if err != nil {
		return wire.Object{}, err
	}
	return wire.Object{Status: v.status(&p.target), ObjectInfo: v.objectInfo(user, &p.target)}, nil
}

// objectInfo describes an entry that the user may read.
func (v *View) objectInfo(user *wire.Identity, e *entry) wire.ObjectInfo {
	info := wire.ObjectInfo{ETag: wire.ETag(v.appendETag(make([]byte, 0, 64), user, e)), Xattrs: v.visibleXattrs(user, &e.inode)}
	if d, size := e.storedDigests(); size == e.size {
		info.Digests = &d
	}
	return info
}

// copyObject shares blocks only with a file that the user may write, since each holder has a say in their replication.
func (t *txn) copyObject(r *wire.CopyObjectRequest) error {
	in, from, _, err := t.open(t.user, r.From)
	if err := firstError(err, in.requireFile(t.user, &from.target, read, r.From)); err != nil {
		return err
	}
	source := &from.target
	creation := &wire.CreateRequest{
		Path: r.To, Object: true, Overwrite: r.Overwrite, IfETag: r.IfETag,
		Attributes: wire.Attributes{Replication: source.replication, Xattrs: &r.Xattrs},
	}
	to, err := t.placeFor(creation, source.inode)
	if err != nil {
		return err
	}
	if r.If.Check(source.id, source.version, r.From) != nil || in.at != nil || !t.permits(t.user, source, write) || t.RuleOf(from.dir.id).Dir != t.RuleOf(to.dir.id).Dir ||
		t.StorageOf(from.dir.id) != t.StorageOf(to.dir.id) {
		return nil
	}
	file := t.clone(in, source.inode)
	file.rights, file.mtime, file.atime = rights{owner: t.principal(t.user.Name)}, t.now, t.now
	file.tail = tail("").with(tagDigests, source.tail.get(tagDigests)).with(tagSpliced, source.tail.get(tagSpliced))
	copied := t.publish(&to, creation, file)
	copied.mode = t.limitReaders(copied.rights, source.rights)
	t.store(copied)
	t.File = &wire.OpenFile{ID: file.id}
	return nil
}
