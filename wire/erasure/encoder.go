package erasure

import (
	"slices"

	"dfsctl/wire"
)

// Encoder works out a block's fragments from its data shards, one stripe after another.
type Encoder struct {
	coding wire.Coding
	offset int64
	// checksums are the block's, as its writer made them.
	checksums wire.Checksums
}

// NewEncoder starts on a coding that has passed CheckLayout. It ignores the CRCs.
func NewEncoder(c wire.Coding) *Encoder {
	c.CRCs = make([]wire.CRC, c.Code.Fragments())
	return &Encoder{coding: c, checksums: make(wire.Checksums, wire.ChunksIn(0, c.Block.Length)*wire.ChecksumSize)}
}

// Add takes the next stripe, which is whole chunks and has every data shard. It computes the parity shards afresh,
// and returns the checksums of each shard.
func (e *Encoder) Add(s Stripe) ([]wire.Checksums, error) {
	c := e.coding
	s[c.Code.Data:].Release()
	if err := s.Rebuild(c.Code, c.Code.Data, len(s)); err != nil {
		return nil, err
	}
	length, all := len(s[0].B), make([]wire.Checksums, len(s))
	for i, shard := range s {
		all[i] = make(wire.Checksums, 0, length/wire.ChunkSize*wire.ChecksumSize).Append(0, shard.B)
		c.CRCs[i] = c.CRCs[i].Concat(all[i].Whole(int64(length)), int64(length))
		if start, size := InBlock(c, i, e.offset, length); i < c.Code.Data && size > 0 {
			full := size / wire.ChunkSize
			at := e.checksums[start/wire.ChunkSize*wire.ChecksumSize:][:0]
			// The writer's last checksum covers no padding.
			append(at, all[i][:full*wire.ChecksumSize]...).Append(0, shard.B[full*wire.ChunkSize:size])
		}
	}
	e.offset += int64(length)
	// Parity that went wrong before it got its checksums would pass every later scan.
	return all, s.checkParity(c.Code)
}

// Coding returns the coding with the CRCs of the stripes so far.
func (e *Encoder) Coding() wire.Coding { return e.coding }

// Trailer returns what follows a fragment's shard, once all stripes are added.
func (e *Encoder) Trailer(index int) []byte {
	if index < e.coding.Code.Data {
		return Descriptor(e.coding, index)
	}
	return slices.Concat(e.checksums, Descriptor(e.coding, index))
}

// CheckCRC returns a Corrupt error unless crc is the one that was logged for a shard.
func CheckCRC(c wire.Coding, index int, crc wire.CRC) error {
	if crc != c.CRCs[index] {
		return wire.Corrupt.Errorf("fragment %d of %v comes out with CRC %08x, but had %08x when it was coded; run `dfsctl fsck --verify`",
			index, c.Block.ID, uint32(crc), uint32(c.CRCs[index]))
	}
	return nil
}
