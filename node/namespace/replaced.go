package namespace

import (
	"dfsctl/node/table"
	"dfsctl/wire"
)

// The blocks that a rewrite replaces stay for a while in a hidden file, so that readers can finish. That file is
// charged like an item of the trash, but refuses no write: where too much is kept already, readers go without.

// leastReplacedRoom is what a directory may keep for readers, however little its files take.
const leastReplacedRoom = 4 << 30

// keepForReaders takes the blocks that a file in dir has lost.
func (t *txn) keepForReaders(dir wire.FileID, blocks inode) {
	if !t.hasRoomForReplaced(dir) {
		t.destroy(blocks)
		return
	}
	t.attach(replacedID, numberName(uint64(t.newDeadline(t.Policy().TokenLife)))+numberName(blocks.id)+numberName(dir), blocks)
	t.chargeTrash(dir, +1, t.replacedUse(&blocks))
	t.settleTrash()
}

func (t *txn) hasRoomForReplaced(dir wire.FileID) bool {
	for _, c := range t.chargesOnQuotas(charge{dir: dir}) {
		if limit := t.guard(c.dir).Space; limit > 0 && t.trashAccount(c.dir).replaced+t.trashAccount(c.stage).replaced >= limit {
			return false
		}
	}
	tree, _ := t.directory(dir)
	return t.trashAccount(dir).replaced < max(tree.stored, leastReplacedRoom)
}

func (v *View) replacedUse(blocks *inode) trashUse {
	return trashUse{items: 1, replaced: v.weight(blocks).stored}
}

// splitReplacedName returns when a set of replaced blocks is due, and the directory that it is charged to.
func splitReplacedName(name []byte) (deadline wire.Time, dir wire.FileID) {
	deadline, name = table.CutNumber[wire.Time](name)
	_, name = table.CutNumber[wire.FileID](name)
	dir, _ = table.CutNumber[wire.FileID](name)
	return deadline, dir
}

// dueReplaced returns up to limit of the sets of replaced blocks whose readers have had their time, by the trash's clock.
func (v *View) dueReplaced(clock wire.Time, limit int) (due []entry) {
	for name, blocks := range v.children(replacedID, "") {
		if deadline, _ := splitReplacedName(name); deadline > clock || len(due) >= limit {
			break
		}
		due = append(due, entry{replacedID, string(name), *blocks})
	}
	return due
}

func (t *txn) freeReplaced() {
	levels := 0
	for _, blocks := range t.dueReplaced(t.trashClock.Now, wire.MaxPage) {
		_, dir := splitReplacedName([]byte(blocks.name))
		t.chargeTrash(dir, -1, t.replacedUse(&blocks.inode))
		t.erase(&blocks)
		t.destroy(blocks.inode)
		for ; dir != 0; dir = t.trashAccount(dir).parent {
			levels++
		}
		if levels > levelsPerEdit {
			break
		}
	}
	t.settleTrash()
}
