package fsck

import "dfsctl/wire"

// Total returns the sum that Progress reaches on a tree: its bytes when verifying, and otherwise its files.
func (o *Options) Total(tree wire.Summary) int64 {
	if o.Verify {
		return tree.Bytes
	}
	return tree.Files
}

// Diverges reports whether the check found replicas that differ. The NameNode remembers all else that
// verifying finds, so only then must a later check verify again.
func (r *Report) Diverges() bool {
	return r.Faults[wire.FaultDivergent]+r.Trash.Faults[wire.FaultDivergent] > 0
}

// RepairLeft counts the faults that repair has yet to fix, in the trash too.
func (r *Report) RepairLeft() int64 { return r.Repairable + r.Trash.Repairable }
