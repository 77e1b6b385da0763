package namespace

// Shared reports whether a block may belong to more than the one file whose directory decides its storage.
// It errs towards yes: a snapshot above the file counts even if it is older than the block, and a copy of
// the file may count until the file next moves.
func (ns *Namespace) Shared(b BlockInfo) bool {
	return b.holders.total() > 1 || b.sharedRow || b.OnlyKept || ns.snapshots.any() && len(ns.findWatchers(b.Dir)) > 0
}

// heldByOthersBelow returns the offset up to which another file or a snapshot has the same rows.
// The blocks there have one holder each, and cannot tell by themselves.
func (ns *Namespace) heldByOthersBelow(file *inode) int64 {
	if !ns.rules().sharedRows {
		return 0
	}
	return ns.endOfLastRow(file, func(h holders) bool { return h.total() > 1 })
}
