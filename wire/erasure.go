package wire

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The limits of an erasure code.
const (
	MaxDataFragments   = 20
	MaxParityFragments = 8
)

// FragmentStamp is the stamp of every fragment. It is above any that a writer is given, so no file's block can pass for
// a fragment, and no fragment can be reopened.
const FragmentStamp Stamp = math.MaxUint64

// ErasureCode cuts a block into Data fragments and adds Parity more. Any Data of them give the block back.
// The zero value means copies.
type ErasureCode struct {
	Data   int `msgpack:"data,omitempty"`
	Parity int `msgpack:"parity,omitempty"`
}

// ParseErasureCode reads a code such as "6+3", or "none".
func ParseErasureCode(text string) (ErasureCode, error) {
	if strings.EqualFold(strings.TrimSpace(text), "none") {
		return ErasureCode{}, nil
	}
	data, parity, _ := strings.Cut(text, "+")
	k, badData := strconv.Atoi(strings.TrimSpace(data))
	m, badParity := strconv.Atoi(strings.TrimSpace(parity))
	if badData != nil || badParity != nil {
		return ErasureCode{}, Invalid.Errorf("%q is not a code; give the numbers of data and parity fragments, such as 6+3, or none", text)
	}
	code := ErasureCode{k, m}
	return code, code.Check()
}

// Check returns an Invalid error unless blocks can be coded so.
func (c ErasureCode) Check() error {
	if c.Data < 2 || c.Data > MaxDataFragments || c.Parity < 1 || c.Parity > MaxParityFragments {
		return Invalid.Errorf("a code has 2 to %d data fragments and 1 to %d parity fragments, not %d+%d", MaxDataFragments, MaxParityFragments, c.Data, c.Parity)
	}
	return nil
}

// IsZero reports whether the code stands for copies.
func (c ErasureCode) IsZero() bool { return c == ErasureCode{} }

// Fragments is how many fragments a block has.
func (c ErasureCode) Fragments() int { return c.Data + c.Parity }

func (c ErasureCode) String() string {
	if c.IsZero() {
		return "none"
	}
	return fmt.Sprintf("%d+%d", c.Data, c.Parity)
}

// Coding says how one block was cut into fragments. Each fragment has a block ID of its own, and is stored as a replica.
// It holds its shard, then the block's checksums if it is parity, and last a descriptor, which repeats the Coding.
type Coding struct {
	Code ErasureCode `msgpack:"code"`
	// Block is as it was when it was coded. A file may since have been cut to less of it.
	Block Block `msgpack:"block"`
	// First is the ID of fragment 0. The others follow it, data before parity.
	First BlockID `msgpack:"first"`
	// CRCs are those of the shards, by index.
	CRCs []CRC `msgpack:"crcs,omitempty"`
}

// ShardLength is how many of the block's bytes each data fragment holds. Zeros fill up the last ones.
func (c Coding) ShardLength() int64 {
	data := int64(c.Code.Data)
	return (ChunksIn(0, c.Block.Length) + data - 1) / data * ChunkSize
}

// DescriptorSize is how many bytes at the end of a fragment say what it is.
const DescriptorSize = 192

// IDs are the fragments' block IDs.
func (c Coding) IDs() BlockRange { return BlockRange{First: c.First, Count: c.Code.Fragments()} }

// Fragment returns a fragment as a DataNode stores it.
func (c Coding) Fragment(index int) Block {
	length := c.ShardLength() + DescriptorSize
	if index >= c.Code.Data {
		length += ChunksIn(0, c.Block.Length) * ChecksumSize
	}
	return Block{ID: c.First + BlockID(index), Stamp: FragmentStamp, Length: length}
}

// ReadGrant allows reading each of the fragments, of which the last is the longest.
func (c Coding) ReadGrant() Grant {
	return Grant{Blocks: c.IDs(), Length: c.Fragment(c.Code.Fragments() - 1).Length}
}

// Stored is the bytes that all the fragments take.
func (c Coding) Stored() int64 {
	return int64(c.Code.Data)*c.Fragment(0).Length + int64(c.Code.Parity)*c.Fragment(c.Code.Data).Length
}
