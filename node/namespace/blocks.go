package namespace

import (
	"cmp"
	"encoding/binary"
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// BlockInfo is what a block's replicas must cover, and how many there should be.
type BlockInfo struct {
	wire.Block
	Replication int
	// Open means that a writer may be extending the block.
	Open bool
	// Dir is the directory that the block's file is in, or last was, which decides its placement.
	Dir wire.FileID
	// OnlyKept means that only snapshots hold the block.
	OnlyKept bool

	// keepers counts the old versions of files that snapshots hold it in. While it is
	// OnlyKept, it counts against the quota of the directory keptFor.
	keepers uint64
	keptFor wire.FileID
}

func (b *BlockInfo) keptWeight() totals { return totals{kept: b.Length * int64(b.Replication)} }

const (
	blockOpen = 1 << iota
	blockOnlyKept
	blockFlagBits = iota
)

func decodeBlock(id wire.BlockID, row []byte) BlockInfo {
	u := wire.Unpacker{Rest: row}
	block := wire.Block{ID: id, Stamp: wire.Stamp(u.Uint()), Length: int64(u.Uint())}
	packed := u.Uint()
	return BlockInfo{
		Block: block, Replication: int(packed >> blockFlagBits), Open: packed&blockOpen != 0, OnlyKept: packed&blockOnlyKept != 0,
		Dir: wire.FileID(u.Uint()), keepers: u.Uint(), keptFor: wire.FileID(u.Uint()),
	}
}

// Block describes a block that a file, a snapshot, the trash or an upload holds.
func (v *View) Block(id wire.BlockID) (info BlockInfo, held bool) {
	row, held := v.blocks.Get(numberKey(id))
	if held {
		info = decodeBlock(id, row)
	}
	return info, held
}

// Blocks yields the blocks that are held, from the ID from.
func (v *View) Blocks(from wire.BlockID) iter.Seq[BlockInfo] {
	return func(yield func(BlockInfo) bool) {
		for key, row := range v.blocks.From(numberKey(from)) {
			if id, _ := table.CutNumber[wire.BlockID](key); !yield(decodeBlock(id, row)) {
				return
			}
		}
	}
}

// BlockCount returns how many blocks are held.
func (v *View) BlockCount() int64 { return int64(v.blocks.Len()) }

func (ns *Namespace) putBlock(b BlockInfo) {
	flags := flag(b.Open, blockOpen) | flag(b.OnlyKept, blockOnlyKept)
	row := appendUints(make([]byte, 0, 6*binary.MaxVarintLen64), uint64(b.Stamp), uint64(b.Length), uint64(b.Replication)<<blockFlagBits|uint64(flags), uint64(b.Dir))
	if b.keepers > 0 {
		row = appendUints(row, b.keepers, uint64(b.keptFor))
	}
	ns.blocks.Put(numberKey(b.ID), row)
	ns.effects.Blocks = append(ns.effects.Blocks, b.ID)
}

// updateBlock changes a held block. It does nothing for an empty file's ID of 0.
func (ns *Namespace) updateBlock(id wire.BlockID, change func(*BlockInfo)) {
	if b, held := ns.Block(id); held {
		before := b
		if change(&b); b != before {
			ns.putBlock(b)
		}
	}
}

// releaseBlock lets go of a block that its file no longer has, unless a snapshot does.
func (ns *Namespace) releaseBlock(id wire.BlockID) {
	b, _ := ns.Block(id)
	if b.keepers == 0 {
		ns.dropBlock(id)
		return
	}
	b.OnlyKept = true
	ns.putBlock(b)
	ns.charge(b.keptFor, +1, b.keptWeight())
}

func (ns *Namespace) dropBlock(id wire.BlockID) {
	ns.blocks.Delete(numberKey(id))
	ns.effects.Blocks = append(ns.effects.Blocks, id)
}

func extentKey(file *inode, end int64) []byte {
	return table.AppendNumber(table.AppendNumber(make([]byte, 0, 2*table.MaxNumberBytes), cmp.Or(file.list, file.id)), end)
}

// extentsFrom yields a file's blocks and their offsets, from the one that holds the byte at offset.
func (v *View) extentsFrom(file *inode, offset int64) iter.Seq2[int64, extent] {
	return func(yield func(int64, extent) bool) {
		lastOffset := file.size - file.last.length
		if offset < lastOffset && !file.dir {
			for key, row := range v.extents.From(extentKey(file, offset+1)) {
				id, rest := table.CutNumber[wire.FileID](key)
				end, _ := table.CutNumber[int64](rest)
				// An edit may have pushed further blocks, and not yet stored the inode.
				if id != cmp.Or(file.list, file.id) || end > lastOffset {
					break
				}
				if x := decodeExtent(row); !yield(end-x.length, x) {
					return
				}
			}
		}
		if offset < file.size && !file.dir {
			yield(lastOffset, file.last)
		}
	}
}

// push makes x the file's last block.
func (ns *Namespace) push(file *inode, x extent) {
	if file.size > 0 {
		ns.extents.Put(extentKey(file, file.size), appendUints(nil, uint64(file.last.block), uint64(file.last.length)))
	}
	file.last, file.sealed = x, false
	file.size += x.length
}

// cut takes from a file the block that holds the byte at offset and all later ones, and returns
// them. The caller pushes or releases each.
func (ns *Namespace) cut(file *inode, offset int64) (taken []extent) {
	for _, x := range ns.extentsFrom(file, offset) {
		taken = append(taken, x)
	}
	for range taken {
		ns.pop(file)
	}
	return taken
}

// pop undoes push.
func (ns *Namespace) pop(file *inode) {
	file.size -= file.last.length
	row, _ := ns.extents.Get(extentKey(file, file.size))
	file.last = decodeExtent(row)
	if file.size > 0 {
		ns.extents.Delete(extentKey(file, file.size))
	}
}

func decodeExtent(row []byte) extent {
	u := wire.Unpacker{Rest: row}
	return extent{wire.BlockID(u.Uint()), int64(u.Uint())}
}
