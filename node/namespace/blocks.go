package namespace

import (
	"encoding/binary"
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// holder is a class of those that keep a block or an extent from being freed.
type holder uint8

const (
	// byFile is a file in the tree, in the trash, in an upload or in a pin.
	byFile holder = iota
	// bySnapshot is an old version of a file that a snapshot sees.
	bySnapshot
)

// holders counts them by class.
type holders [2]uint64

func (h holders) total() uint64 { return h[byFile] + h[bySnapshot] }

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
	// Code is zero for a block that is stored as copies. A coded block keeps its Replication, in case it goes back to those.
	Code wire.ErasureCode
	// CodedLength is how many bytes the fragments hold. It is above Length once the file has been cut.
	CodedLength int64
	Written     WriteTime

	// holders counts the extents that name the block. One extent may serve many files.
	holders holders
	// keptFor is the directory whose quota pays for the block while it is OnlyKept.
	keptFor wire.FileID
	// lowered, if not 0, is the replication that the block's file asks for and gets once no snapshot needs more.
	lowered int
	// cut means that a file has cut the block while it had other holders.
	cut bool
	// sharedRow means that, when the block got its Dir, a copy or a snapshot held it through the same extent.
	sharedRow bool
}

// Coded reports whether the block is stored as fragments.
func (b *BlockInfo) Coded() bool { return !b.Code.IsZero() }

// Wasteful reports whether a coded block has been cut to half or less, so that it pays to go back to copies and then perhaps code it again.
func (b *BlockInfo) Wasteful() bool { return b.Coded() && b.Length <= b.CodedLength/2 }

// shape is as much of the block's coding as decides the lengths of its fragments.
func (b *BlockInfo) shape() wire.Coding {
	return wire.Coding{Code: b.Code, Block: wire.Block{ID: b.ID, Length: b.CodedLength}}
}

// Stored is the bytes that the block's copies, or its fragments, take.
func (b *BlockInfo) Stored() int64 {
	if b.Coded() {
		return b.shape().Stored()
	}
	return b.Length * int64(b.Replication)
}

// Saved is how much more the block would take as copies than it does.
func (b *BlockInfo) Saved() int64 { return b.Length*int64(b.Replication) - b.Stored() }

func (b *BlockInfo) keptWeight() totals { return totals{kept: b.Stored()} }

const (
	blockOpen = 1 << iota
	blockOnlyKept
	blockFlagBits = iota
)

// writtenShift puts a block's time of writing above its flags and its replication.
const writtenShift = blockFlagBits + 10

func decodeBlock(id wire.BlockID, row []byte) BlockInfo {
	u := wire.Unpacker{Rest: row}
	block := wire.Block{ID: id, Stamp: wire.Stamp(u.Uint()), Length: int64(u.Uint())}
	packed := u.Uint()
	b := BlockInfo{
		Block: block, Replication: int(packed % (1 << writtenShift) >> blockFlagBits), Open: packed&blockOpen != 0, OnlyKept: packed&blockOnlyKept != 0,
		Dir: wire.FileID(u.Uint()), Written: WriteTime(packed >> writtenShift),
	}
	if len(u.Rest) > 0 {
		b.holders[bySnapshot], b.keptFor, b.holders[byFile], b.lowered = u.Uint(), wire.FileID(u.Uint()), u.Uint(), int(u.Uint())
	}
	if len(u.Rest) > 0 {
		marks := u.Uint()
		b.cut, b.sharedRow = marks&1 != 0, marks&2 != 0
		b.Code = wire.ErasureCode{Data: int(u.Uint()), Parity: int(u.Uint())}
		if beyond := int64(u.Uint()); b.Coded() {
			b.CodedLength = b.Length + beyond
		}
	}
	if !b.OnlyKept {
		b.holders[byFile]++ // the row counts those after the first
	}
	return b
}

// Block describes a block that something holds.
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

// putBlock stores b in place of before, which is zero for a new block.
func (ns *Namespace) putBlock(b, before BlockInfo) {
	ns.saved += b.Saved() - before.Saved()
	flags := flag(b.Open, blockOpen) | flag(b.holders[byFile] == 0, blockOnlyKept)
	row := appendUints(make([]byte, 0, 8*binary.MaxVarintLen64), uint64(b.Stamp), uint64(b.Length), uint64(b.Written)<<writtenShift|uint64(b.Replication)<<blockFlagBits|uint64(flags), uint64(b.Dir))
	if b.holders[bySnapshot] == 0 {
		b.keptFor = 0
	}
	row = appendOptional(row, b.holders[bySnapshot], uint64(b.keptFor), max(b.holders[byFile], 1)-1, uint64(b.lowered),
		uint64(flag(b.cut, 1)|flag(b.sharedRow, 2)), uint64(b.Code.Data), uint64(b.Code.Parity), uint64(max(b.CodedLength-b.Length, 0)))
	ns.blocks.Put(numberKey(b.ID), row)
	ns.effects.Blocks = append(ns.effects.Blocks, b.ID)
}

// updateBlock changes a held block. It does nothing for an empty file's ID of 0.
func (ns *Namespace) updateBlock(id wire.BlockID, change func(*BlockInfo)) {
	if b, held := ns.Block(id); held {
		before := b
		if change(&b); b != before {
			ns.putBlock(b, before)
		}
	}
}

// holdBlock adds a holder. For a snapshot's, root is the snapshot's directory.
func (ns *Namespace) holdBlock(id wire.BlockID, by holder, root wire.FileID) {
	ns.updateBlock(id, func(b *BlockInfo) {
		switch b.holders[by]++; {
		case b.holders[by] > 1:
		case by == bySnapshot:
			b.keptFor = root
		default:
			ns.charge(b.keptFor, -1, b.keptWeight())
		}
	})
}

// releaseBlock takes a holder away. A block without any is garbage.
func (ns *Namespace) releaseBlock(id wire.BlockID, by holder) {
	b, held := ns.Block(id)
	if !held {
		return
	}
	before := b
	switch b.holders[by]--; {
	case b.holders.total() == 0:
		if b.OnlyKept {
			ns.charge(b.keptFor, -1, b.keptWeight())
		}
		if b.Coded() {
			ns.dropCoding(id, ns.history.fateOnceFreed(id))
			ns.saved -= b.Saved()
		}
		ns.blocks.Delete(numberKey(id))
		ns.effects.Blocks = append(ns.effects.Blocks, id)
		return
	case by == byFile && b.holders[byFile] == 0:
		b.lowered = 0
		ns.charge(b.keptFor, +1, b.keptWeight())
	case b.holders[bySnapshot] == 0 && b.lowered != 0:
		b.Replication, b.lowered = b.lowered, 0
	}
	if b.cut && b.Coded() && b.holders.total() == 1 {
		ns.ReweighAfter = ns.LastEdit
	}
	ns.putBlock(b, before)
}

// replicate gives a block the replication that one of its files asks for. A block with another holder
// keeps the copies that it has, up to the cluster's default. inSharedExtent says that another file
// holds it through the same extent.
func (ns *Namespace) replicate(b *BlockInfo, replication int, inSharedExtent bool) {
	otherFiles := inSharedExtent || b.holders[byFile] > 1
	least := 0
	if ns.rules().holdersKeepCopies && (otherFiles || b.holders[bySnapshot] > 0) {
		least = min(b.Replication, ns.Policy().Replication)
	}
	b.Replication, b.lowered = max(replication, least), 0
	if replication < least && !otherFiles {
		b.lowered = replication
	}
}
