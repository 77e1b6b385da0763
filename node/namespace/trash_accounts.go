package namespace

import (
	"fmt"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// An item of the trash is charged to the directory that it was deleted from, and to all above that.
// The charges follow a directory that moves. Those of a deleted directory stay where it last was, so its
// account outlives it. What was deleted at level 1 is charged to nobody.

// trashAccount is a row of the trash_accounts table. Only a directory with items at or below it has one.
type trashAccount struct {
	parent wire.FileID
	trashUse
}

// trashUse is what the trash holds of a tree.
type trashUse struct {
	// stored is the bytes of copies and fragments, and spare the part of it that may expire early.
	items, stored, spare int64
	// replaced is the bytes that are kept for the readers of rewritten files. Each set of them counts among items.
	replaced int64
}

// inTrash is what a tree with these totals is charged for once it is deleted.
func (t totals) inTrash() int64 { return t.stored + t.xattrs }

func (u trashUse) plus(sign int64, other trashUse) trashUse {
	return trashUse{u.items + sign*other.items, u.stored + sign*other.stored, u.spare + sign*other.spare, u.replaced + sign*other.replaced}
}

// trashAccount returns a directory's account, or else an empty one under its parent.
func (v *View) trashAccount(dir wire.FileID) (a trashAccount) {
	if row, found := v.trashAccounts.Get(numberKey(dir)); found {
		u := wire.Unpacker{Rest: row}
		return trashAccount{wire.FileID(u.Uint()), trashUse{int64(u.Uint()), int64(u.Uint()), int64(u.Uint()), int64(u.Uint())}}
	}
	if d, _ := v.directory(dir); hasPath(d.parent) {
		a.parent = d.parent
	}
	return a
}

// hasPath reports whether a directory is none of those that hold the trash, the stages and the like.
func hasPath(dir wire.FileID) bool { return dir == rootID || dir >= firstFileID }

func (ns *Namespace) putTrashAccount(dir wire.FileID, a trashAccount) {
	if a.items == 0 {
		ns.trashAccounts.Delete(numberKey(dir))
	} else {
		ns.trashAccounts.Put(numberKey(dir), appendOptional(nil, uint64(a.parent), uint64(a.items), uint64(a.stored), uint64(a.spare), uint64(a.replaced)))
	}
}

// levelsPerEdit bounds the accounts through which a batch of items climbs.
const levelsPerEdit = 1 << 15

// trashBatch counts the items that one edit has dealt with, up to a limit, and the directories above them.
type trashBatch struct{ limit, items, levels int }

func (b *trashBatch) add(d *deletion) { b.items, b.levels = b.items+1, b.levels+len(d.above) }

func (b *trashBatch) full() bool { return b.items >= b.limit || b.levels > levelsPerEdit }

type trashCharge struct {
	dir wire.FileID
	trashUse
}

// chargeTrash notes a change for settleTrash, so that a run of items from one directory climbs the tree once.
func (ns *Namespace) chargeTrash(dir wire.FileID, sign int64, change trashUse) {
	if last := len(ns.trashCharges) - 1; last < 0 || ns.trashCharges[last].dir != dir {
		ns.trashCharges = append(ns.trashCharges, trashCharge{dir: dir})
	}
	c := &ns.trashCharges[len(ns.trashCharges)-1]
	c.trashUse = c.plus(sign, change)
}

func (ns *Namespace) settleTrash() {
	for _, c := range ns.trashCharges {
		for dir := c.dir; dir != 0 && c.trashUse != (trashUse{}); {
			a := ns.trashAccount(dir)
			a.trashUse = a.plus(+1, c.trashUse)
			ns.putTrashAccount(dir, a)
			dir = a.parent
		}
	}
	ns.trashCharges = ns.trashCharges[:0]
}

// moveTrashAccount takes a directory's charges along to its new parent.
func (ns *Namespace) moveTrashAccount(dir, parent wire.FileID) {
	if ns.trashAccounts.Len() == 0 || !hasPath(parent) {
		return
	}
	ns.settleTrash()
	a := ns.trashAccount(dir)
	if a.items == 0 || a.parent == parent {
		return
	}
	ns.putTrashAccount(dir, trashAccount{parent, a.trashUse})
	ns.replaceSpare(a.parent, ns.oldestSpare(dir), 0)
	ns.replaceSpare(parent, 0, ns.oldestSpare(dir))
	ns.chargeTrash(a.parent, -1, a.trashUse)
	ns.chargeTrash(parent, +1, a.trashUse)
	ns.settleTrash()
}

// chargeItem follows a change of the bytes that the item with a name in the trash's directory stores.
func (ns *Namespace) chargeItem(name []byte, stored int64) {
	id, _ := table.CutNumber[wire.TrashID](name)
	d, _ := ns.deletion(id)
	change := trashUse{stored: stored}
	if ns.isSpare(&d) {
		change.spare = stored
	}
	ns.chargeTrash(d.parent, +1, change)
}

// chargedWithin returns a test of whether an item is charged to top.
func (v *View) chargedWithin(top wire.FileID) func(*deletion) bool {
	known := map[wire.FileID]bool{0: false, top: true}
	return func(d *deletion) bool {
		var climbed []wire.FileID
		for dir := d.parent; ; dir = v.trashAccount(dir).parent {
			if within, found := known[dir]; found {
				for _, below := range climbed {
					known[below] = within
				}
				return within
			}
			climbed = append(climbed, dir)
		}
	}
}

// verifyTrashAccounts refuses accounts from which a climb would never end.
func (v *View) verifyTrashAccounts() error {
	reachedFrom := map[wire.FileID]wire.FileID{}
	for key := range v.trashAccounts.From(nil) {
		start, _ := table.CutNumber[wire.FileID](key)
		dir := start
		for ; dir != 0 && reachedFrom[dir] == 0; dir = v.trashAccount(dir).parent {
			reachedFrom[dir] = start
		}
		if dir != 0 && reachedFrom[dir] == start {
			return fmt.Errorf("the trash's account of directory %d is inside itself", dir)
		}
	}
	return nil
}
