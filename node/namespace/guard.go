package namespace

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// SetGuard changes a directory's quota or protection.
var SetGuard = define("set_guard", (*txn).setGuard)

// guard is a row of the guards table.
type guard struct {
	protected bool
	wire.Quota
}

func decodeGuard(row []byte) guard {
	u := wire.Unpacker{Rest: row}
	return guard{u.Uint() != 0, wire.Quota{Names: int64(u.Uint()), Space: int64(u.Uint())}}
}

func (v *View) guard(dir wire.FileID) guard {
	row, _ := v.guards.Get(numberKey(dir))
	return decodeGuard(row)
}

func (t *txn) setGuard(r *wire.SetGuardRequest) error {
	dir, err := t.findOwnDirectory(r.Path)
	if err != nil {
		return err
	}
	// Protection is against mistakes, and a script that could lift it would be none.
	if !isAdmin(t.user) && (r.Names != nil || r.Space != nil || r.Protected != nil && !*r.Protected) {
		return wire.Denied.Errorf("Permission denied: only an administrator may set a quota or end a protection").At(r.Path)
	}
	before := t.guard(dir.id)
	g := before
	if r.Protected != nil {
		g.protected = *r.Protected
	}
	if r.Names != nil {
		g.Names = *r.Names
	}
	if r.Space != nil {
		g.Space = *r.Space
	}
	if g.Names < 0 || g.Space < 0 {
		return wire.Invalid.Errorf("a quota cannot be negative").At(r.Path)
	}
	t.charge(dir.id, +1, totals{protected: int64(flag(g.protected, 1)) - int64(flag(before.protected, 1))})
	if g == (guard{}) {
		t.guards.Delete(numberKey(dir.id))
	} else {
		t.guards.Put(numberKey(dir.id), appendUints(nil, uint64(flag(g.protected, 1)), uint64(g.Names), uint64(g.Space)))
	}
	return nil
}

func (t *txn) findOwnDirectory(path string) (entry, error) {
	p, err := t.find(t.user, path)
	switch {
	case err != nil:
	case !p.target.isDir():
		err = wire.NotDirectory.At(path)
	case p.staged:
		err = wire.Invalid.Errorf("its tree must be published first").At(path)
	case !t.owns(t.user, &p.target.inode):
		err = t.notOwner(&p.target.inode, path)
	}
	return p.target, err
}

// requireUnguarded refuses to move a tree with a protected directory, or to delete one with that or a snapshot.
func (t *txn) requireUnguarded(n *inode, path string, deleting bool) error {
	switch below := t.weight(n); {
	case below.protected > 0:
		return wire.Guarded.Errorf("it is or holds a protected directory; see `dfsctl protect ls`").At(path)
	case below.snapshots > 0 && deleting:
		return wire.Guarded.Errorf("it is or holds a directory with snapshots; see `dfsctl snapshot ls`").At(path)
	}
	return nil
}

// requireRoom refuses an edit whose charges, taken together, would take a directory further over its quota,
// or make one grow whose trash is too large.
func (t *txn) requireRoom(path string, changes ...charge) error {
	quotas := t.chargesOnQuotas(changes...)
	if err := t.requireWithinQuotas(path, quotas); err != nil {
		return err
	}
	return t.requireTrashRoomToGrow(path, quotas)
}

// requireRoomToRestore is requireRoom for what the cluster holds already, which a large trash does not stop.
func (t *txn) requireRoomToRestore(path string, change charge) error {
	return t.requireWithinQuotas(path, t.chargesOnQuotas(change))
}

// quotaCharge is the sum of an edit's charges on a directory with a quota. If they come through a stage, it has that too.
type quotaCharge struct {
	charge
	stage wire.FileID
}

func (t *txn) chargesOnQuotas(changes ...charge) (quotas []quotaCharge) {
	if t.guards.Len() == 0 {
		return nil
	}
	var merged charges
	for _, c := range changes {
		merged.add(c)
	}
	indexes := map[wire.FileID]int{}
	for _, c := range merged.list {
		t.futureLineage(c.dir, func(dir, stage wire.FileID) bool {
			if i, met := indexes[dir]; met {
				quotas[i].totals = quotas[i].plus(+1, c.totals)
			} else if t.guard(dir).Quota != (wire.Quota{}) {
				staged, _ := t.directory(stage) // which the directory will have to take too
				indexes[dir], quotas = len(quotas), append(quotas, quotaCharge{charge{dir, c.plus(+1, staged.totals)}, stage})
			}
			return true
		})
	}
	return quotas
}

func spellSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// spellUploading explains the names that no listing shows.
func spellUploading(tree totals) string {
	if tree.uploading == 0 {
		return ""
	}
	return fmt.Sprintf(", counting %d for unfinished multipart uploads and their parts", tree.uploading)
}

func (t *txn) requireWithinQuotas(path string, quotas []quotaCharge) error {
	for _, c := range quotas {
		tree := t.weight(&inode{id: c.dir, kind: wire.KindDirectory})
		quota, more, used := t.guard(c.dir).Quota, c.quotaUse(), tree.quotaUse()
		switch {
		case quota.Names > 0 && more.Names > 0 && used.Names+more.Names > quota.Names:
			return wire.OverQuota.Errorf("The NameSpace quota of %s is exceeded: it allows %d files and directories, and has %d%s; %s, %s",
				t.nameQuota(c.dir, path), quota.Names, used.Names, spellUploading(tree), deleteSomething, askForMore).At(path)
		case quota.Space > 0 && more.Space > 0 && used.Space+more.Space > quota.Space:
			dir := t.nameQuota(c.dir, path)
			return wire.OverQuota.Errorf("The DiskSpace quota of %s is exceeded: it allows %s with replicas and snapshots, has %s and would need %s more; %s, %s",
				dir, spellSize(quota.Space), spellSize(used.Space), spellSize(more.Space), t.howToFreeSpace(dir, tree), askForMore).At(path)
		}
	}
	return nil
}

const deleteSomething, askForMore = "delete something there", "or ask an administrator for more"

// howToFreeSpace advises on a full tree. To delete a file frees nothing while a snapshot holds it.
func (v *View) howToFreeSpace(dir string, tree totals) string {
	see := "(see `dfsctl snapshot ls " + dir + "`)"
	if dir == unlisted {
		see = "(see `dfsctl snapshot ls`)"
	}
	switch {
	case !v.rules().snapshotAdvice:
	case tree.kept > 0:
		return "snapshots alone hold " + spellSize(tree.kept) + " of it, so remove some " + see
	case tree.snapshots > 0:
		return deleteSomething + " and any snapshots that hold it " + see
	}
	return deleteSomething
}

// nameQuota gives the directory's path, unless the request had none and the user may not list it.
func (t *txn) nameQuota(dir wire.FileID, requested string) string {
	if _, visible := t.ListablePath(t.user, dir); !visible && requested == "" {
		return unlisted
	}
	return t.pathOfDirectory(dir)
}

// arriving returns the charge for putting something at p, in place of what is there and with any missing parents.
func (t *txn) arriving(p *place, what totals) charge {
	what.directories += p.missingParents()
	if p.found {
		what = what.plus(-1, t.weight(&p.target.inode))
	}
	return charge{p.dir.id, what}
}

// leaving returns the charge for taking p's target away.
func (t *txn) leaving(p *place) charge {
	return charge{p.dir.id, totals{}.plus(-1, t.weight(&p.target.inode))}
}

// growing returns the charge for adding bytes to a file.
func growing(file *entry, bytes int64) charge {
	return charge{file.parent, totals{stored: bytes * int64(file.replication)}}
}

// Guards returns a page of the guarded directories that the user may list.
func (v *View) Guards(user *wire.Identity, after wire.FileID) (reply wire.ListGuardsReply) {
	size := 0
	for key, row := range v.guards.From(numberKey(after + 1)) {
		id, _ := table.CutNumber[wire.FileID](key)
		path, visible := v.ListablePath(user, id)
		if !visible {
			continue
		}
		g := decodeGuard(row)
		reply.Guards = append(reply.Guards, wire.GuardedDirectory{
			Path: path, Protected: g.protected, Quota: g.Quota, Used: v.weight(&inode{id: id, kind: wire.KindDirectory}).quotaUse(),
			Trash: v.trashAccount(id).stored,
		})
		if size += len(path); pageFull(len(reply.Guards), size) {
			reply.Next = id
			break
		}
	}
	return reply
}
