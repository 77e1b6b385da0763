package erasure

import "dfsctl/wire"

// CheckLayout returns an Invalid error unless c's code, block and IDs are possible.
func CheckLayout(c wire.Coding) error {
	switch err := c.Code.Check(); {
	case err != nil:
		return err
	case c.Block.Length < 1 || c.Block.Length > wire.MaxBlockSize || c.Block.Stamp < wire.FirstStamp || c.Block.Stamp == wire.FragmentStamp:
		return wire.Invalid.Errorf("%v cannot be coded with stamp %d and %d bytes", c.Block.ID, c.Block.Stamp, c.Block.Length)
	case c.IDs().End() < c.First || c.IDs().Contains(c.Block.ID):
		return wire.Invalid.Errorf("the fragments of %v cannot begin at %v", c.Block.ID, c.First)
	}
	return nil
}

// Check is CheckLayout for a coding that must have its CRCs too.
func Check(c wire.Coding) error {
	err := CheckLayout(c)
	if err == nil && len(c.CRCs) != c.Code.Fragments() {
		return wire.Invalid.Errorf("the coding of %v has %d CRCs for %d fragments", c.Block.ID, len(c.CRCs), c.Code.Fragments())
	}
	return err
}

// Locate returns the data shard that has the block's byte at offset, and the byte's offset in that shard.
func Locate(c wire.Coding, offset int64) (index int, inShard int64) {
	shard := c.ShardLength()
	return int(offset / shard), offset % shard
}

// InBlock returns where a range of a data shard starts in the block, and how much of it is the block's and not padding.
func InBlock(c wire.Coding, index int, offset int64, length int) (start int64, size int) {
	start = int64(index)*c.ShardLength() + offset
	return start, int(min(max(c.Block.Length-start, 0), int64(length)))
}

// ChecksumAt returns where a parity fragment has the checksum of the block's chunk that starts at offset.
func ChecksumAt(c wire.Coding, offset int64) int64 {
	return c.ShardLength() + offset/wire.ChunkSize*wire.ChecksumSize
}

// PrefixCRC returns the CRC of as many of the block's first length bytes as the logged CRCs tell: whole shards, or the whole block.
func PrefixCRC(c wire.Coding, length int64) (crc wire.CRC, known int64) {
	shard := c.ShardLength()
	for i := 0; known+shard <= length; i++ {
		crc, known = crc.Concat(c.CRCs[i], shard), known+shard
	}
	if known == length || length != c.Block.Length {
		return crc, known
	}
	// To move a CRC past this many bytes leaves it as it was. So moving it by that less the padding moves it back.
	const period = 1<<31 - 1
	padding := known + shard - length
	last := (c.CRCs[known/shard] ^ wire.CRCOf(make([]byte, padding))).Concat(0, period-padding)
	return crc.Concat(last, length-known), length
}
