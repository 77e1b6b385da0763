package namespace

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
	"dfsctl/wire/pattern"
)

// A directory's deleted files may take as much again as its quota of space. An item is spare while the
// trash has an older and a newer one that the same user deleted at its path, and spare items expire early to
// keep to that limit. So nobody can make another's only deletion spare by deleting files of the same name.
//
// The spares table has each spare item under its directory, and each directory's oldest under the one above.
// So the oldest of any tree is one lookup away.

// expiredEarlyPerEdit bounds the items that one deletion pushes out. The next deletions see to the rest.
const expiredEarlyPerEdit = 256

func (ns *Namespace) oldestSpare(dir wire.FileID) (id wire.TrashID) {
	for key := range ns.spares.From(numberKey(dir)) {
		if found, rest := table.CutNumber[wire.FileID](key); found == dir {
			id, _ = table.CutNumber[wire.TrashID](rest)
		}
		break
	}
	return id
}

// replaceSpare lists one item under dir in the place of another. Either may be 0.
func (ns *Namespace) replaceSpare(dir wire.FileID, old, next wire.TrashID) {
	for ; dir != 0 && old != next; dir = ns.trashAccount(dir).parent {
		oldest := ns.oldestSpare(dir)
		if ns.spares.Delete(pairKey(dir, old)); next != 0 {
			ns.spares.Put(pairKey(dir, next), nil)
		}
		old, next = oldest, ns.oldestSpare(dir)
	}
}

func (ns *Namespace) isSpare(d *deletion) bool {
	_, spare := ns.spares.Get(pairKey(d.parent, d.id))
	return spare
}

// versionsBytes is how much of a version's key stands for its user and path.
const versionsBytes = 16

// versionKey is d's key in trashVersions. A digest spares the memory of another copy of each path.
func (d *deletion) versionKey() []byte {
	digest := sha256.Sum256([]byte(d.path + "\x00" + d.user))
	return table.AppendNumber(digest[:versionsBytes], d.id)
}

// versionsAround returns the next older and the next newer item with d's user and path, or 0.
func (ns *Namespace) versionsAround(d *deletion) (older, newer wire.TrashID) {
	own := d.versionKey()
	first := func(rows iter.Seq2[[]byte, []byte]) (id wire.TrashID) {
		for key := range rows {
			if rest, same := bytes.CutPrefix(key, own[:versionsBytes]); same {
				id, _ = table.CutNumber[wire.TrashID](rest)
			}
			break
		}
		return id
	}
	return first(ns.trashVersions.Before(own)), first(ns.trashVersions.From(append(own, 0)))
}

func (ns *Namespace) liesBetweenVersions(d *deletion) bool {
	older, newer := ns.versionsAround(d)
	return d.parent != 0 && older != 0 && newer != 0
}

// markVersionsAround follows the coming or going of an item, which may make its neighbours spare or end that.
func (ns *Namespace) markVersionsAround(d *deletion) {
	older, newer := ns.versionsAround(d)
	if (older == 0) == (newer == 0) {
		return
	}
	neighbour, _ := ns.deletion(max(older, newer))
	if spare := ns.liesBetweenVersions(&neighbour); spare != ns.isSpare(&neighbour) {
		top := ns.deleted(&neighbour)
		if change := (trashUse{spare: ns.weight(&top.inode).inTrash()}); spare {
			ns.replaceSpare(neighbour.parent, 0, neighbour.id)
			ns.chargeTrash(neighbour.parent, +1, change)
		} else {
			ns.replaceSpare(neighbour.parent, neighbour.id, 0)
			ns.chargeTrash(neighbour.parent, -1, change)
		}
	}
}

func (ns *Namespace) deriveSpares() {
	for d := range ns.deletions(0) {
		if ns.liesBetweenVersions(&d) {
			ns.replaceSpare(d.parent, 0, d.id)
		}
	}
}

// chargeNewItem charges a new item, which took n.
func (t *txn) chargeNewItem(d *deletion, n *inode) {
	if !t.rules().trashInQuotas {
		return
	}
	t.chargeTrash(d.parent, +1, trashUse{items: 1, stored: t.weight(n).inTrash()})
	t.markVersionsAround(d)
	t.settleTrash() // while its directories are in place
	if !t.undoing { // an undo must not push out what it has yet to bring back
		t.trashedFrom = append(t.trashedFrom, d.parent)
	}
}

// refundItem undoes chargeNewItem, once the item has left the index of versions.
func (ns *Namespace) refundItem(d *deletion, n *inode) {
	if !ns.rules().trashInQuotas {
		return
	}
	change := trashUse{items: 1, stored: ns.weight(n).inTrash()}
	if ns.isSpare(d) {
		ns.replaceSpare(d.parent, d.id, 0)
		change.spare = change.stored
	}
	ns.chargeTrash(d.parent, -1, change)
	ns.markVersionsAround(d)
}

// expireEarly ends an edit that put something in the trash. The innermost quota comes first, since what it frees counts for all.
func (t *txn) expireEarly() {
	from, batch := t.trashedFrom, trashBatch{limit: expiredEarlyPerEdit}
	if t.trashedFrom = from[:0]; len(from) == 0 || t.guards.Len() == 0 {
		return
	}
	t.settle()
	for _, dir := range from {
		for ; dir != 0; dir = t.trashAccount(dir).parent {
			t.expireSpares(dir, &batch)
		}
	}
}

// expireSpares expires the oldest spare items below dir, as far as its quota needs and the batch allows.
func (t *txn) expireSpares(dir wire.FileID, batch *trashBatch) {
	allowed := t.guard(dir).Space
	for excess := t.trashAccount(dir).stored - allowed; allowed > 0 && excess > 0 && !batch.full(); {
		d, found := t.deletion(t.oldestSpare(dir))
		if !found {
			break
		}
		top := t.deleted(&d)
		excess -= t.weight(&top.inode).inTrash()
		batch.add(&d)
		t.expire(&d)
	}
	t.settleTrash()
}

// requireTrashRoomToCreate is requireTrashRoom for a file with content, even if it is no larger than one that it replaces.
func (t *txn) requireTrashRoomToCreate(r *wire.CreateRequest, p *place) error {
	if t.trashAccounts.Len() == 0 || r.Kind == wire.CreateWhole && r.Block == nil {
		return nil
	}
	return t.requireTrashRoom(r.Path, t.chargesOnQuotas(charge{dir: p.dir.id}))
}

// requireTrashRoomToGrow is requireTrashRoom for those of the quotas whose use of space would rise.
func (t *txn) requireTrashRoomToGrow(path string, quotas []quotaCharge) error {
	return t.requireTrashRoom(path, slices.DeleteFunc(quotas, func(c quotaCharge) bool { return c.quotaUse().Space <= 0 }))
}

// plainPath is one that a shell takes as it is.
var plainPath = pattern.Lazy(`^/[\pL\pN/._=@+,:%-]*$`)

// requireTrashRoom refuses a write while the trash of one of the quotas is too large, even without its spare items.
func (t *txn) requireTrashRoom(path string, quotas []quotaCharge) error {
	for _, c := range quotas {
		used := t.trashAccount(c.dir)
		used.stored += t.trashAccount(c.stage).stored // none of which expires early until the stage ends
		if limit := t.guard(c.dir).Space; limit > 0 && used.stored-used.spare > limit {
			name, argument := t.nameQuota(c.dir, path), "DIR"
			if plainPath().MatchString(name) {
				argument = name
			}
			return wire.OverQuota.Errorf("The DiskSpace quota of %s is exceeded: its deleted files may take %s of the trash, and take %s; "+
				"`dfsctl trash empty --in %s` destroys those that you deleted or, for an administrator, all",
				name, spellSize(limit), spellSize(used.stored), argument).At(path)
		}
	}
	return nil
}
