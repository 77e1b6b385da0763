package namespace

import (
	"cmp"
	"iter"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// A file's inode has its last block. The earlier ones are rows of the extents table, each of which
// holds the one before it. So a copy of a file, in a snapshot, the trash or a pin, holds one row
// and shares all that lie before it, and costs the same however long the file is.
//
// Rows are keyed by a list and the offset at which they end. A file whose next row is taken, because
// a copy still holds what it has cut off, goes on in a new list.

// extent is a block as one file holds it. The zero value is no block.
type extent struct {
	block  wire.BlockID
	length int64
}

// position is the key of a row. One that ends at 0 is no row.
type position struct {
	list wire.FileID
	end  int64
}

func (p position) key() []byte {
	return table.AppendNumber(table.AppendNumber(make([]byte, 0, 2*table.MaxNumberBytes), p.list), p.end)
}

// tip is the position of the block before a file's last.
func (n *inode) tip() position { return position{cmp.Or(n.list, n.id), n.size - n.last.length} }

func (n *inode) setList(list wire.FileID) {
	if n.list = list; list == n.id || n.size == n.last.length {
		n.list = 0
	}
}

type extentRow struct {
	position
	extent
	// holders is stored only if there are several.
	holders holders
	// previous is the list of the row before, if that is another.
	previous wire.FileID
}

func (r *extentRow) before() position { return position{cmp.Or(r.previous, r.list), r.end - r.length} }

func decodeExtentRow(at position, row []byte) extentRow {
	u := wire.Unpacker{Rest: row}
	return extentRow{at, extent{wire.BlockID(u.Uint()), int64(u.Uint())}, holders{u.Uint(), u.Uint()}, wire.FileID(u.Uint())}
}

// extentRow reads a row that the caller reached through a holder of the class by.
func (v *View) extentRow(at position, by holder) extentRow {
	row, _ := v.extents.Get(at.key())
	r := decodeExtentRow(at, row)
	if r.holders.total() == 0 {
		r.holders[by] = 1
	}
	if r.length <= 0 { // only in damaged metadata, where a walk back must still end
		r.length = at.end
	}
	return r
}

func (ns *Namespace) putExtentRow(r extentRow) {
	switch r.holders.total() {
	case 0:
		ns.extents.Delete(r.key())
		return
	case 1:
		r.holders = holders{}
	}
	row := appendUints(make([]byte, 0, 5*table.MaxNumberBytes), uint64(r.block), uint64(r.length))
	ns.extents.Put(r.key(), appendOptional(row, r.holders[byFile], r.holders[bySnapshot], uint64(r.previous)))
}

// rowsAfter yields the rows of a list that end after a position.
func (v *View) rowsAfter(at position) iter.Seq[extentRow] {
	return func(yield func(extentRow) bool) {
		for key, row := range v.extents.From(position{at.list, at.end + 1}.key()) {
			list, rest := table.CutNumber[wire.FileID](key)
			end, _ := table.CutNumber[int64](rest)
			if list != at.list || !yield(decodeExtentRow(position{list, end}, row)) {
				return
			}
		}
	}
}

func (v *View) firstRowAfter(at position) (r extentRow, found bool) {
	for r = range v.rowsAfter(at) {
		return r, true
	}
	return r, false
}

// runs returns where a file's rows end in each of its lists, from the list that has offset.
func (v *View) runs(file *inode, offset int64) []position {
	runs := []position{file.tip()}
	for run := runs[0]; run.list != file.id; runs = append(runs, run) {
		first, _ := v.firstRowAfter(position{list: run.list})
		before := first.before()
		if first.previous == 0 || before.end <= offset || before.end >= run.end {
			break
		}
		run = before
	}
	slices.Reverse(runs)
	return runs
}

// extentsFrom yields a file's blocks and their offsets, from the one that holds the byte at offset.
func (v *View) extentsFrom(file *inode, offset int64) iter.Seq2[int64, extent] {
	return func(yield func(int64, extent) bool) {
		if file.kind != wire.KindFile || offset >= file.size {
			return
		}
		if offset < file.tip().end {
			for _, run := range v.runs(file, offset) {
				for r := range v.rowsAfter(position{run.list, offset}) {
					if r.end > run.end {
						break
					}
					if !yield(r.end-r.length, r.extent) {
						return
					}
				}
			}
		}
		yield(file.tip().end, file.last)
	}
}

// commonStart returns the offset up to which two files have the same rows.
func (v *View) commonStart(a, b *inode) (offset int64) {
	if a.kind != wire.KindFile || b.kind != wire.KindFile {
		return 0
	}
	ofA, ofB := v.runs(a, 0), v.runs(b, 0)
	for i := 0; i < min(len(ofA), len(ofB)) && ofA[i].list == ofB[i].list; i++ {
		if offset = min(ofA[i].end, ofB[i].end); ofA[i].end != ofB[i].end {
			break
		}
	}
	return offset
}

// sharedBelow returns the offset up to which another file has the same rows.
func (v *View) sharedBelow(file *inode) int64 {
	return v.endOfLastRow(file, func(h holders) bool { return h[byFile] > 1 })
}

// endOfLastRow returns where the last of a file's rows ends whose holders pass a test, or 0.
func (v *View) endOfLastRow(file *inode, passes func(holders) bool) int64 {
	at := file.tip()
	for at.end > 0 {
		r := v.extentRow(at, byFile)
		if passes(r.holders) {
			break
		}
		at = r.before()
	}
	return at.end
}

// push makes x the file's last block. The caller's hold on the block becomes the file's.
func (ns *Namespace) push(file *inode, x extent) {
	if file.size > 0 {
		tip := file.tip()
		r := extentRow{position: position{tip.list, file.size}, extent: file.last, holders: holders{byFile: 1}}
		if _, taken := ns.firstRowAfter(tip); taken {
			r.list = ns.newFileID()
			if file.list = r.list; tip.end > 0 {
				r.previous = tip.list
			}
		}
		ns.putExtentRow(r)
	}
	file.last, file.sealed = x, false
	file.size += x.length
}

// pop undoes push, for a holder of the class by. A snapshot's version must be the last row's only one of its class.
func (ns *Namespace) pop(file *inode, by holder) {
	tip := file.tip()
	file.size, file.last, file.list = tip.end, extent{}, 0
	if tip.end == 0 {
		return
	}
	r := ns.extentRow(tip, by)
	file.last = r.extent
	file.setList(r.before().list)
	// The row's holds become the file's, unless another file needs the row.
	if r.holders[by]--; r.holders[by] > 0 {
		ns.hold(file, by, 0)
	}
	ns.putExtentRow(r)
}

// cut takes from a file the block that holds the byte at offset and all later ones, and returns
// them. The caller pushes or releases each.
func (ns *Namespace) cut(file *inode, offset int64) (taken []extent) {
	for _, x := range ns.extentsFrom(file, offset) {
		taken = append(taken, x)
	}
	for range taken {
		ns.pop(file, byFile)
	}
	return taken
}

// hold counts one more holder of all the blocks of a file that is in no snapshot's past.
// For a snapshot's hold, root is the snapshot's directory.
func (ns *Namespace) hold(file *inode, by holder, root wire.FileID) {
	if file.kind != wire.KindFile {
		return
	}
	ns.holdBlock(file.last.block, by, root)
	for at := file.tip(); at.end > 0; {
		r := ns.extentRow(at, byFile)
		r.holders[by]++
		if ns.putExtentRow(r); r.holders[by] > 1 {
			return
		}
		ns.holdBlock(r.block, by, root)
		at = r.before()
	}
}

// release undoes hold, and returns the number of rows that it went through.
func (ns *Namespace) release(file *inode, by holder) (rows int) {
	if file.kind != wire.KindFile {
		return 0
	}
	ns.releaseBlock(file.last.block, by)
	for at := file.tip(); at.end > 0; rows++ {
		r := ns.extentRow(at, by)
		r.holders[by]--
		if ns.putExtentRow(r); r.holders[by] > 0 {
			break
		}
		ns.releaseBlock(r.block, by)
		at = r.before()
	}
	return rows
}

// clone returns a new closed file with the blocks and attributes of one that is seen through a view.
// It is sealed, so that at most one of a block's files can ever extend it.
func (ns *Namespace) clone(in *View, file inode) inode {
	clone := file
	clone.id, clone.open = ns.newFileID(), false
	if in.at == nil {
		clone.setList(file.tip().list)
		ns.hold(&clone, byFile, 0)
	} else { // its rows may be a snapshot's, which hold cannot tell
		clone.list = 0
		for _, x := range ns.copyExtents(&file, &clone) {
			ns.holdBlock(x.block, byFile, 0)
			ns.updateBlock(x.block, func(b *BlockInfo) { b.lowered = 0 }) // the clone needs the snapshot's copies
		}
	}
	clone.sealed = true
	return clone
}

// copyExtents gives to rows of its own for the blocks of from. The caller holds each block.
func (ns *Namespace) copyExtents(from, to *inode) (extents []extent) {
	for _, x := range ns.extentsFrom(from, 0) {
		extents = append(extents, x)
	}
	to.size, to.last = 0, extent{}
	for _, x := range extents {
		ns.push(to, x)
	}
	return extents
}
