package namespace

import "dfsctl/wire"

// Reclaim frees a batch of the entries in deleted trees and snapshots, so that no edit holds the namespace for long.
var Reclaim = define("reclaim", (*txn).reclaim)

// ReclaimRequest states the batch's size, so that changing it never changes what an old log means.
type ReclaimRequest struct {
	Entries int `msgpack:"entries"`
}

// blocksPerEdit bounds the blocks of long files that one edit frees.
const blocksPerEdit = 4096

// destroy frees an inode that is in no directory. A tree, or the rest of a long file, is left to Reclaim.
func (t *txn) destroy(n inode) {
	switch {
	case !n.isDir():
		t.endLease(&n)
		if t.freeBlocks(&n, byFile); n.size > 0 {
			t.attach(pendingDeletionID, numberName(n.id), n)
		}
	case n.size == 0:
		t.directories.Delete(numberKey(n.id))
		t.guards.Delete(numberKey(n.id))
		t.schedules.Delete(numberKey(n.id))
		t.storage.Delete(numberKey(n.id))
		delete(t.placements, n.id)
	default:
		t.attach(pendingDeletionID, numberName(n.id), n)
	}
}

// freeBlocks lets go of a file's blocks from its end, as far as this edit may.
func (t *txn) freeBlocks(file *inode, by holder) {
	file.coded = codedPart{} // what is left of it counts for nobody
	for ; t.rules().shortBatches && file.tip().end > 0 && t.extentRow(file.tip(), by).holders[by] == 1; t.freed++ {
		if t.freed >= blocksPerEdit {
			return
		}
		last := file.last.block
		t.pop(file, by)
		t.releaseBlock(last, by)
	}
	t.release(file, by)
	file.size = 0
}

// someChildren returns up to limit of a directory's entries.
func (v *View) someChildren(dir wire.FileID, limit int) (entries []entry) {
	for name, child := range v.children(dir, "") {
		if entries = append(entries, entry{dir, string(name), *child}); len(entries) >= limit {
			break
		}
	}
	return entries
}

// ReclaimDue reports whether Reclaim has work.
func (ns *Namespace) ReclaimDue() bool {
	return len(ns.PruneFrom) > 0 || ns.removed.Len() > 0 || len(ns.needlessRights(1)) > 0 || len(ns.someChildren(pendingDeletionID, 1)) > 0
}

func (t *txn) reclaim(r *ReclaimRequest) error {
	for budget := min(r.Entries, wire.MaxPage); budget > 0 && t.freed < blocksPerEdit; {
		pending := t.someChildren(pendingDeletionID, 1)
		if len(pending) == 0 {
			switch {
			case len(t.PruneFrom) > 0:
				t.pruneAtLevel1(budget)
			case t.removed.Len() > 0:
				t.prune(budget)
			default:
				t.pruneRights(budget)
			}
			break
		}
		dir := pending[0]
		for _, child := range t.someChildren(dir.id, budget) {
			t.erase(&child)
			t.destroy(child.inode)
			dir.size--
			budget--
		}
		t.erase(&dir)
		t.destroy(dir.inode)
	}
	return nil
}
