package namespace

import (
	"strings"

	"dfsctl/wire"
)

// Edits of the tree's shape.
var (
	Mkdir  = define("mkdir", (*txn).mkdir)
	Rename = define("rename", (*txn).rename)
	Delete = define("delete", (*txn).delete)
)

const (
	defaultDirMode  wire.Mode = 0o755
	defaultFileMode wire.Mode = 0o644
	homeMode        wire.Mode = 0o700
	homes                     = "user"
)

// store and erase are the only writes to the entries table. They keep snapshots, totals and versions right.
func (ns *Namespace) store(e entry) {
	if ns.rules().versioned {
		e.ctime, e.version = ns.now, ns.VersionBase+wire.FileVersion(ns.LastEdit)
	}
	old, existed := ns.child(e.parent, e.name)
	ns.preserve(&old)
	if !existed || !e.isDir() {
		ns.charge(e.parent, +1, ns.weight(&e.inode))
	}
	if existed && !e.isDir() {
		ns.charge(e.parent, -1, ns.weight(&old.inode))
	}
	if existed && e.isDir() && e.tail != old.tail {
		ns.charge(e.id, +1, totals{xattrs: e.xattrBytes() - old.xattrBytes()})
	}
	if e.acl != old.acl || e.tail != old.tail {
		ns.referFrom(&e.inode, +1)
		ns.referFrom(&old.inode, -1)
	}
	ns.noteWriter(&old.inode, false)
	ns.noteWriter(&e.inode, true)
	var key keyBuffer
	var row [maxInodeBytes]byte
	ns.entries.Put(key.entry(e.parent, e.name), e.appendTo(row[:0]))
}

func (ns *Namespace) erase(e *entry) {
	old, _ := ns.child(e.parent, e.name)
	ns.preserve(&old)
	ns.noteSuccessor(&old)
	if old.isDir() {
		ns.noteDeparture(old.id)
		ns.settle() // its totals go with it
		ns.countSubdirectory(e.parent, ns.height(old.id), -1)
	}
	ns.charge(e.parent, -1, ns.weight(&old.inode))
	ns.referFrom(&old.inode, -1)
	ns.noteWriter(&old.inode, false)
	var key keyBuffer
	ns.entries.Delete(key.entry(e.parent, e.name))
}

// attach stores an inode at a new place, and updates what points back at it.
func (ns *Namespace) attach(parent wire.FileID, name string, n inode) entry {
	e := entry{parent, name, n}
	ns.store(e)
	if n.isDir() {
		d, known := ns.directory(n.id)
		if !known && n.tail != "" {
			ns.charge(n.id, +1, totals{xattrs: n.xattrBytes()})
		}
		ns.putDirectory(n.id, directory{parent, d.totals, []byte(name)})
		ns.moveTrashAccount(n.id, parent)
		ns.watched = nil
		ns.countSubdirectory(parent, ns.height(n.id), +1)
	} else if n.open {
		ns.leases[n.id].Parent, ns.leases[n.id].Name = parent, name
	}
	return e
}

// link puts an inode in dir.
func (t *txn) link(dir *entry, name string, n inode) entry {
	if t.recount(dir, +1); n.isLink() {
		n.mode = linkMode // whatever a restore would take from a file's
	}
	if !n.isDir() {
		shared := t.heldByOthersBelow(&n)
		for offset, x := range t.extentsFrom(&n, 0) {
			t.updateBlock(x.block, func(b *BlockInfo) { b.Dir, b.sharedRow = dir.id, offset < shared })
		}
	} else if n.size > 0 && (len(t.placements) > 0 || t.changesStorage(n.id, dir.id)) {
		t.effects.Rules = true
	}
	return t.attach(dir.id, name, n)
}

// unlink takes an entry out of dir. The caller links it elsewhere, or discards it.
func (t *txn) unlink(dir, e *entry) {
	t.recount(dir, -1)
	t.erase(e)
}

// recount rereads dir first, because one edit may hold several copies of it.
func (t *txn) recount(dir *entry, change int64) {
	*dir, _ = t.child(dir.parent, dir.name)
	dir.size += change
	dir.mtime = t.now
	t.store(*dir)
}

func (t *txn) newInode(kind wire.FileKind, mode wire.Mode) inode {
	return inode{id: t.newFileID(), kind: kind, rights: rights{owner: t.principal(t.user.Name), mode: mode}, mtime: t.now, atime: t.now}
}

func (t *txn) makeDir(parent *entry, name string, b *birth) entry {
	n := t.newInode(wire.KindDirectory, 0)
	t.inherit(&n, parent.rights, b)
	if parent.id == rootID && name == homes && !isAdmin(t.user) {
		n.rights = rights{owner: parent.owner, group: parent.group, mode: defaultDirMode} // whoever comes first must not own everyone's homes
	}
	if b.implied {
		n.imply()
	}
	return t.link(parent, name, n)
}

// belowNewHome returns what p's path has below the user's home directory, if the home is missing.
// A home appears on first use, whatever the permissions above it.
func (t *txn) belowNewHome(p *place) (below string, missing bool) {
	below, inHome := strings.CutPrefix(p.path+"/", "/"+homes+"/"+t.user.Name+"/")
	below = strings.TrimSuffix(below, "/")
	return below, inHome && !p.staged && len(p.rest) > len(below)
}

// requireLink refuses unless the user may make the missing path p, and with parents any missing directories.
func (t *txn) requireLink(p *place, path string, parents bool) error {
	below, newHome := t.belowNewHome(p)
	if !newHome {
		below = p.rest
	}
	if !parents && strings.Contains(below, "/") {
		return wire.NotFound.Errorf("No such file or directory: its parent does not exist").At(path)
	}
	if newHome {
		return nil
	}
	return t.requireEntryWriter(t.user, &p.dir, path)
}

// makeParents makes the directories that p lacks, so that p.rest is one name.
func (t *txn) makeParents(p *place, umask wire.Umask) { t.makeParentsAs(p, nil, umask) }

// makeParentsAs gives the directories the rights that they once had, if there are any.
func (t *txn) makeParentsAs(p *place, former []rights, umask wire.Umask) {
	for i := range p.missingParents() {
		var name string
		name, p.rest, _ = strings.Cut(p.rest, "/")
		switch {
		case former != nil:
			dir := t.newInode(wire.KindDirectory, 0)
			dir.rights = former[i]
			p.dir = t.link(&p.dir, name, dir)
		case t.rules().keptPrivate && p.dir.parent == rootID && p.dir.name == homes && name == t.user.Name:
			p.dir = t.makeDir(&p.dir, name, &birth{Attributes: wire.Attributes{Mode: new(homeMode)}})
		default:
			p.dir = t.makeDir(&p.dir, name, &birth{umask: umask, onTheWay: true, implied: p.implied})
		}
	}
}

func (t *txn) mkdir(r *wire.MkdirRequest) error {
	p, err := t.resolve(t.user, r.Path)
	if r.Object && err == nil {
		err = p.asObject(r.Path)
	}
	switch {
	case err != nil:
		return err
	case p.found && p.target.isDir() && r.Object && (r.Parents || !p.target.isObject()):
		t.mark(&p, r.Path)
		return nil
	case p.found && p.target.isDir() && r.Parents:
		return nil
	case p.target.isLink() && r.Parents:
		return notFollowed(&p.target, r.Path)
	case p.found:
		return wire.Exists.At(r.Path)
	}
	b := birthOfDir(r)
	if err := firstError(t.checkBirth(b, wire.KindDirectory, p.dir.group, r.Path), t.requireLink(&p, r.Path, r.Parents || r.Object),
		t.requireRoom(r.Path, t.arriving(&p, totals{directories: 1, xattrs: b.xattrBytes()}))); err != nil {
		return err
	}
	t.makeParents(&p, r.Umask)
	b.implied = r.Object
	if dir := t.makeDir(&p.dir, p.rest, b); r.Object {
		t.setMarked(dir, true)
	}
	return nil
}

func (t *txn) rename(r *wire.RenameRequest) error {
	t.forcing = r.Force
	t.disposeAs(r.Disposal)
	from, err := t.findEntry(t.user, r.From)
	if err := from.meets(r.If, r.From, err); err != nil {
		return err
	}
	if err := firstError(t.requireUnlink(t.user, &from, r.From), t.requireUnguarded(&from.target.inode, r.From, false)); err != nil {
		return err
	}
	to, err := t.resolve(t.user, r.To)
	if t.intoItself(r, from.target.id, &to) {
		return wire.Invalid.Errorf("it cannot be moved onto or into itself").At(r.From)
	}
	if err := to.meets(r.IfReplaced, r.To, err); err != nil {
		return err
	}
	if to.found {
		err = t.requireReplace(&to, r.To, from.target.isDir(), r.Overwrite)
	} else {
		err = t.requireLink(&to, r.To, false)
	}
	if err := firstError(err, t.requireArrival(&to, r.To, &from.target.inode, from.path), t.requireRoom(r.To, t.leaving(&from), t.arriving(&to, t.weight(&from.target.inode)))); err != nil {
		return err
	}
	t.clear(&to, from.target.id, r.SkipTrash, "")
	t.unlink(&from.dir, &from.target)
	t.link(&to.dir, to.rest, from.target.inode)
	return nil
}

// intoItself reports whether a rename's destination, as far as it could be followed, is or lies in what is moved.
func (t *txn) intoItself(r *wire.RenameRequest, moved wire.FileID, to *place) bool {
	if !t.rules().pathsFromIDs {
		return intoItselfAtLevel1(r)
	}
	return to.target.id == moved || t.within(to.dir.id, moved)
}

// requireReplace refuses unless a new file, or directory, may take the place of p's target.
func (t *txn) requireReplace(p *place, path string, withDir, overwrite bool) error {
	old := &p.target
	switch {
	case old.isDir() && !withDir:
		return wire.IsDirectory.At(path)
	case !overwrite:
		return wire.Exists.At(path)
	case withDir && !old.isDir():
		return wire.NotDirectory.At(path)
	case old.isDir() && old.size > 0:
		return wire.NotEmpty.At(path)
	}
	need := write
	if t.forcing {
		need = 0
	}
	busy := t.requireClosed(old, path)
	if t.isProvisional(old) {
		busy = nil
	}
	return firstError(t.requireUnlink(t.user, p, path), t.require(t.user, old, need, path), busy, t.requireUnguarded(&old.inode, path, true))
}

// clear readies p for a new entry: it discards the old one, or makes the missing parents.
func (t *txn) clear(p *place, successor wire.FileID, skipTrash bool, umask wire.Umask) {
	if p.found {
		t.discard(p, successor, skipTrash)
	} else {
		t.makeParents(p, umask)
	}
}

func (t *txn) delete(r *wire.DeleteRequest) error {
	p, err := t.findEntry(t.user, r.Path)
	if err := p.meets(r.If, r.Path, err); err != nil {
		return err
	}
	if r.Object != 0 || r.IfETag != "" {
		return t.deleteObject(&p, r)
	}
	if r.Only != 0 && r.Only != p.target.id {
		return wire.NotFound.Errorf("it has been replaced meanwhile, and was left alone").At(r.Path)
	}
	if err := firstError(t.requireUnlink(t.user, &p, r.Path), t.requireUnguarded(&p.target.inode, r.Path, true)); err != nil {
		return err
	}
	if p.target.isDir() && p.target.size > 0 && !r.Recursive {
		return wire.NotEmpty.At(r.Path)
	}
	t.disposeAs(r.Disposal)
	t.discard(&p, 0, r.SkipTrash)
	return nil
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
