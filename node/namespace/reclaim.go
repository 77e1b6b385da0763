package namespace

import "dfsctl/wire"

// Reclaim frees a batch of the entries in deleted trees and snapshots, so that no edit holds the namespace for long.
var Reclaim = define("reclaim", (*txn).reclaim)

// ReclaimRequest states the batch's size, so that changing it never changes what an old log means.
type ReclaimRequest struct {
	Entries int `msgpack:"entries"`
}

// destroy frees an inode that is in no directory. A tree is left to Reclaim.
func (t *txn) destroy(n inode) {
	switch {
	case !n.dir:
		t.endLease(&n)
		t.releaseBlocks(&n)
	case n.size == 0:
		t.directories.Delete(numberKey(n.id))
		t.guards.Delete(numberKey(n.id))
		delete(t.rules, n.id)
	default:
		t.attach(doomedID, numberName(n.id), n)
	}
}

func (t *txn) releaseBlocks(file *inode) {
	for _, x := range t.cut(file, 0) {
		t.releaseBlock(x.block)
	}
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
	return len(ns.PruneFrom) > 0 || len(ns.someChildren(doomedID, 1)) > 0
}

func (t *txn) reclaim(r *ReclaimRequest) error {
	for budget := min(r.Entries, wire.MaxPage); budget > 0; {
		doomed := t.someChildren(doomedID, 1)
		if len(doomed) == 0 {
			if len(t.PruneFrom) > 0 {
				t.prune(budget)
			}
			break
		}
		dir := doomed[0]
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
