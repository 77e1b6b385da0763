package namespace

import (
	"bytes"

	"dfsctl/wire"
)

// removal plays through, without changing anything, what pruning a snapshot would let go of.
type removal struct {
	view *View
	// rows and blocks count the holders that have let go.
	rows   map[position]uint64
	blocks map[wire.BlockID]uint64
	freed  int64
	steps  int
}

// unique returns the stored bytes that removing only s would free, and the steps that finding them took.
func (v *View) unique(s snapshot) (freed int64, steps int) {
	r := removal{view: v, rows: map[position]uint64{}, blocks: map[wire.BlockID]uint64{}}
	heir, seenBy := v.snapshots.latest(s.Root, s.ID-1).ID, s.ID
	for id, key := range v.pastIndex.from(s.Root, s.ID) {
		// The versions of snapshots that are gone may still be s's.
		if id != seenBy && v.snapshots.latest(s.Root, id).ID != s.ID {
			break
		}
		if seenBy, r.steps = id, r.steps+1; isDeparture(key) {
			continue
		}
		if version := parsePastKey(key); v.sees(s.ID, version) && !v.sees(heir, version) {
			var n inode
			row, _ := v.past.Get(key)
			if n.decode(row); len(row) > 0 && n.kind == wire.KindFile {
				r.release(&n)
			}
		}
	}
	return r.freed, r.steps
}

// sees reports whether a version is its entry's first at or after the snapshot id, which may be 0 for none.
func (v *View) sees(id wire.TxID, version pastKey) bool {
	for first := range v.past.From(pastKey{version.root, version.parent, version.name, id}.key()) {
		return id != 0 && bytes.Equal(first, version.key())
	}
	return false
}

// release follows Namespace.release.
func (r *removal) release(file *inode) {
	r.releaseBlock(file.last.block)
	for at := file.tip(); at.end > 0; r.steps++ {
		row := r.view.extentRow(at, bySnapshot)
		if r.rows[at]++; r.rows[at] != row.holders[bySnapshot] {
			return
		}
		r.releaseBlock(row.block)
		at = row.before()
	}
}

func (r *removal) releaseBlock(id wire.BlockID) {
	b, held := r.view.Block(id)
	if !held {
		return
	}
	if b.holders[bySnapshot] > 1 {
		if r.blocks[id]++; r.blocks[id] != b.holders[bySnapshot] {
			return
		}
	}
	if b.OnlyKept {
		r.freed += b.keptWeight().kept
	} else if b.lowered != 0 && !b.Coded() {
		r.freed += b.Length * int64(b.Replication-b.lowered)
	}
}
