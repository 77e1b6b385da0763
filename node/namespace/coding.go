package namespace

import (
	"encoding/binary"

	"dfsctl/node/table"
	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// Edits that change the form in which a block is stored. None changes a file's version, times or ETag, and no quota refuses one.
var (
	// CodeBlock records fragments that have been stored and verified under reserved IDs. The block's copies are then surplus.
	// That is not so for a copy with a tail (see MayHaveTail), which the fragments lack.
	CodeBlock = define("code_block", (*txn).codeBlock).since(wire.Level2)
	// DecodeBlock makes a block's fragments garbage at once, so its copies must have been made and verified.
	DecodeBlock = define("decode_block", (*txn).decodeBlock).since(wire.Level2)
	// AdoptCoding records verified fragments that lost edits made. If the block had others, those become Foreign.
	AdoptCoding = define("adopt_coding", (*txn).adoptCoding).since(wire.Level2)
)

// DecodeBlockRequest names the coding too, so that it does nothing to a later one.
type DecodeBlockRequest struct {
	Block wire.BlockID `msgpack:"block"`
	First wire.BlockID `msgpack:"first"`
}

// Coding returns how a block is coded, if it is.
func (v *View) Coding(id wire.BlockID) (c wire.Coding, coded bool) {
	row, coded := v.codings.Get(numberKey(id))
	if !coded {
		return c, false
	}
	b, _ := v.Block(id)
	u := wire.Unpacker{Rest: row}
	c = b.shape()
	c.First, c.Block.Stamp = id+wire.BlockID(u.Int()), b.Stamp+wire.Stamp(u.Uint())
	c.CRCs = make([]wire.CRC, len(u.Rest)/wire.ChecksumSize)
	for i := range c.CRCs {
		c.CRCs[i] = wire.CRC(binary.BigEndian.Uint32(u.Rest[i*wire.ChecksumSize:]))
	}
	return c, true
}

// CodedCount returns how many of the held blocks are coded.
func (v *View) CodedCount() int64 { return int64(v.codings.Len()) }

// SavedByCodes returns how much more the coded blocks would take as copies.
func (ns *Namespace) SavedByCodes() int64 { return ns.saved }

// FragmentOf returns the block that has a fragment with this ID, and the fragment's index.
func (v *View) FragmentOf(id wire.BlockID) (block wire.BlockID, index int, ok bool) {
	ids, value, ok := v.fragments.find(id)
	if !ok {
		return 0, 0, false
	}
	return wire.BlockID(value), int(id - ids.First), true
}

// fragmentInfo describes a held fragment as a block of which one replica is wanted.
func (v *View) fragmentInfo(id wire.BlockID) (BlockInfo, bool) {
	block, index, held := v.FragmentOf(id)
	if !held {
		return BlockInfo{}, false
	}
	b, _ := v.Block(block)
	shape := b.shape()
	shape.First = id - wire.BlockID(index)
	return BlockInfo{Block: shape.Fragment(index), Replication: 1, Dir: b.Dir, OnlyKept: b.OnlyKept}, true
}

// putCoding gives a block that has none a coding, which covers it.
func (ns *Namespace) putCoding(c *wire.Coding) {
	b, _ := ns.Block(c.Block.ID)
	row := binary.AppendUvarint(binary.AppendVarint(nil, int64(c.First-b.ID)), uint64(c.Block.Stamp-b.Stamp))
	for _, crc := range c.CRCs {
		row = binary.BigEndian.AppendUint32(row, uint32(crc))
	}
	ns.codings.Put(numberKey(b.ID), row)
	ns.fragments.put(c.IDs(), uint64(b.ID))
	ns.reform(b.ID, c.Code, c.Block.Length)
	ns.touchFragments(c.IDs())
}

// dropCoding lets go of a block's fragments, which then have the given fate. The caller changes or frees the block.
func (ns *Namespace) dropCoding(id wire.BlockID, fate Fate) {
	c, _ := ns.Coding(id)
	ns.codings.Delete(numberKey(id))
	ns.fragments.remove(c.IDs())
	ns.decideFragments(c.IDs(), fate)
}

func (ns *Namespace) reform(id wire.BlockID, code wire.ErasureCode, length int64) {
	ns.updateBlock(id, func(b *BlockInfo) {
		before := b.keptWeight()
		if b.Code, b.CodedLength = code, length; b.OnlyKept {
			ns.charge(b.keptFor, +1, b.keptWeight().plus(-1, before))
		}
	})
	ns.ReweighAfter = ns.LastEdit
}

// CheckCodable returns the error with which coding a block, as the caller has seen it, would be refused.
func (ns *Namespace) CheckCodable(block wire.Block) error {
	switch b, held := ns.Block(block.ID); {
	case !held:
		return wire.NotFound.Errorf("no file holds %v", block.ID)
	case b.Coded():
		return wire.Exists.Errorf("%v is coded already", b.ID)
	case b.Open || ns.mayGrow(b.ID):
		return wire.Busy.Errorf("%v is open for writing", b.ID)
	case b.Block != block:
		return wire.Changed.Errorf("%v has changed", b.ID)
	}
	return nil
}

// hasCoding reports whether a block's fragments start at first. An edit that was logged twice finds that.
func (v *View) hasCoding(block, first wire.BlockID) bool {
	of, index, held := v.FragmentOf(first)
	return held && of == block && index == 0
}

func (t *txn) codeBlock(c *wire.Coding) error {
	if t.hasCoding(c.Block.ID, c.First) {
		return nil
	}
	if err := firstError(erasure.Check(*c), t.CheckCodable(c.Block)); err != nil {
		return err
	}
	if ids, block, _ := t.reserved.find(c.First); ids != c.IDs() || wire.BlockID(block) != c.Block.ID {
		return wire.Stale.Errorf("%v is not reserved for the fragments of %v", c.First, c.Block.ID)
	}
	t.reserved.remove(c.IDs())
	t.putCoding(c)
	return nil
}

func (t *txn) decodeBlock(r *DecodeBlockRequest) error {
	if !t.hasCoding(r.Block, r.First) {
		return wire.Changed.Errorf("%v no longer has those fragments", r.Block)
	}
	t.dropCoding(r.Block, Garbage)
	t.reform(r.Block, wire.ErasureCode{}, 0)
	return nil
}

// CheckAdoptable returns the error with which AdoptCoding would be refused.
func (ns *Namespace) CheckAdoptable(c *wire.Coding) error {
	if err := erasure.Check(*c); err != nil {
		return err
	}
	switch b, held := ns.Block(c.Block.ID); {
	case !held:
		return wire.NotFound.Errorf("no file holds %v", c.Block.ID)
	case !ns.Inherited(b.ID):
		return wire.Invalid.Errorf("%v is newer than any lost edit", b.ID)
	case b.Open:
		return wire.Busy.Errorf("%v is open for writing", b.ID)
	case !c.Block.Covers(b.Block):
		return wire.Stale.Errorf("the fragments hold an older or shorter %v", b.ID)
	}
	for id := c.First; id < c.IDs().End(); id++ {
		fate, _ := ns.Fate(id)
		if ids, _, decided := ns.fragmentFates.find(id); fate != Foreign || decided && ids != c.IDs() {
			return wire.Invalid.Errorf("%v is not a fragment that lost edits made", id)
		}
	}
	return nil
}

func (t *txn) adoptCoding(c *wire.Coding) error {
	if t.hasCoding(c.Block.ID, c.First) {
		return nil
	}
	if err := t.CheckAdoptable(c); err != nil {
		return err
	}
	if b, _ := t.Block(c.Block.ID); b.Coded() {
		t.dropCoding(b.ID, Foreign) // they may yet prove to be the better set
	}
	t.fragmentFates.remove(c.IDs())
	t.putCoding(c)
	return nil
}

// noteWriter follows a file's entry as it is stored or, with open false, replaced.
func (ns *Namespace) noteWriter(file *inode, open bool) {
	switch {
	case !file.open || file.sealed || file.size == 0:
	case open:
		ns.growable.Put(growableKey(file), nil)
	default:
		ns.growable.Delete(growableKey(file))
	}
}

func growableKey(file *inode) []byte { return table.AppendNumber(numberKey(file.last.block), file.id) }

// mayGrow reports whether a writer has the right to reopen a block, even if it has not used that yet.
func (ns *Namespace) mayGrow(id wire.BlockID) bool {
	for key := range ns.growable.From(numberKey(id)) {
		found, _ := table.CutNumber[wire.BlockID](key)
		return found == id
	}
	return false
}

func (ns *Namespace) deriveCodings() {
	for key := range ns.codings.From(nil) {
		id, _ := table.CutNumber[wire.BlockID](key)
		c, _ := ns.Coding(id)
		ns.fragments.put(c.IDs(), uint64(id))
		b, _ := ns.Block(id)
		ns.saved += b.Saved()
	}
	for _, lease := range ns.leases {
		file := ns.liveChild(lease.Parent, lease.Name)
		ns.noteWriter(&file, true)
	}
}
