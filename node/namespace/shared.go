package namespace

// Shared reports whether a block may belong to more than the one file whose directory decides its storage.
// It errs towards yes: a snapshot above the file counts even if it is older than the block.
func (ns *Namespace) Shared(b BlockInfo) bool {
	return b.holders.total() > 1 || b.OnlyKept || ns.snapshots.any() && len(ns.findWatchers(b.Dir)) > 0
}
