package namespace

import (
	"errors"
	"fmt"
	"maps"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// RecountHolders counts the holders of every row and block afresh, and the heights, and returns the first difference.
func (ns *Namespace) RecountHolders() error {
	blocks, rows := map[wire.BlockID]holders{}, map[position]holders{}
	holdBlock := func(id wire.BlockID, by holder) {
		h := blocks[id]
		h[by]++
		blocks[id] = h
	}
	hold := func(row []byte, by holder) {
		var n inode
		if n.decode(row); len(row) == 0 || n.kind != wire.KindFile || n.size == 0 {
			return
		}
		holdBlock(n.last.block, by)
		for at := n.tip(); at.end > 0; {
			h, r := rows[at], ns.extentRow(at, by)
			h[by]++
			if rows[at] = h; h[by] > 1 {
				return
			}
			holdBlock(r.block, by)
			at = r.before()
		}
	}
	for _, row := range ns.entries.From(nil) {
		hold(row, byFile)
	}
	for _, row := range ns.past.From(numberKey(rootID)) {
		hold(row, bySnapshot)
	}
	for key, row := range ns.extents.From(nil) {
		list, rest := table.CutNumber[wire.FileID](key)
		end, _ := table.CutNumber[int64](rest)
		r := decodeExtentRow(position{list, end}, row)
		if counted := rows[r.position]; counted.total() == 0 || counted != r.holders && (counted.total() != 1 || r.holders.total() != 0) {
			return fmt.Errorf("the row %+v has the holders %v", r, counted)
		}
	}
	derived := &Namespace{View: *ns.Freeze()}
	derived.deriveHeights()
	if !maps.Equal(rowsOf(&ns.heights), rowsOf(&derived.heights)) || ns.trashByPath.Len() != ns.trash.Len() {
		return fmt.Errorf("the heights are %q, want %q; or the trash's index is wrong", rowsOf(&ns.heights), rowsOf(&derived.heights))
	}
	derived.pastIndex = pastIndex{}
	derived.derivePastIndex()
	if x, want := &ns.pastIndex, &derived.pastIndex; !maps.Equal(rowsOf(&x.bySnapshot), rowsOf(&want.bySnapshot)) || !maps.Equal(rowsOf(&x.places), rowsOf(&want.places)) {
		return errors.New("the index of the past is wrong")
	}
	if !ns.snapshots.any() && !ns.ReclaimDue() && ns.past.Len()+ns.latest.Len() > 0 {
		return fmt.Errorf("%d rows of the past and %d latest rights outlive the snapshots", ns.past.Len(), ns.latest.Len())
	}
	if err := ns.recountTrash(); err != nil {
		return err
	}
	var kept int64
	for b := range ns.Blocks(0) {
		if b.holders != blocks[b.ID] {
			return fmt.Errorf("the block %+v has the holders %v", b, blocks[b.ID])
		}
		if b.OnlyKept && ns.within(b.keptFor, rootID) {
			kept += b.keptWeight().kept
		}
	}
	if tree, _ := ns.Totals(); len(rows) != ns.extents.Len() || len(blocks) != ns.blocks.Len() || tree.Kept != kept {
		return fmt.Errorf("%d rows, %d blocks and %d kept bytes are held, but there are %d, %d and %d",
			len(rows), len(blocks), kept, ns.extents.Len(), ns.blocks.Len(), tree.Kept)
	}
	return ns.recountValues()
}

func rowsOf(t *table.Table) map[string]string {
	rows := map[string]string{}
	for key, row := range t.From(nil) {
		rows[string(key)] = string(row)
	}
	return rows
}
