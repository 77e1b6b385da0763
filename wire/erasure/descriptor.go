package erasure

import (
	"bytes"
	"encoding/binary"

	"dfsctl/wire"
)

const (
	descriptorMagic = "dfr\x01"
	// descriptorBody is how much of a descriptor its own checksum covers.
	descriptorBody = wire.DescriptorSize - wire.ChecksumSize
)

var order = binary.BigEndian

// Descriptor returns the last bytes of a fragment. c has passed Check.
func Descriptor(c wire.Coding, index int) []byte {
	b := append(make([]byte, 0, wire.DescriptorSize), descriptorMagic...)
	b = append(b, byte(c.Code.Data), byte(c.Code.Parity), byte(index), 0)
	for _, field := range [...]uint64{uint64(c.Block.ID), uint64(c.Block.Stamp), uint64(c.Block.Length), uint64(c.First)} {
		b = order.AppendUint64(b, field)
	}
	for _, crc := range c.CRCs {
		b = order.AppendUint32(b, uint32(crc))
	}
	b = b[:descriptorBody]
	return order.AppendUint32(b, uint32(wire.CRCOf(b)))
}

// ParseDescriptor returns the coding in the last bytes of a replica. It fails as Corrupt unless they describe that very replica.
func ParseDescriptor(replica wire.Block, b []byte) (wire.Coding, error) {
	if len(b) == wire.DescriptorSize {
		fields := b[len(descriptorMagic):]
		c, index := wire.Coding{Code: wire.ErasureCode{Data: int(fields[0]), Parity: int(fields[1])}}, int(fields[2])
		fields = fields[4:]
		c.Block = wire.Block{ID: wire.BlockID(order.Uint64(fields)), Stamp: wire.Stamp(order.Uint64(fields[8:])), Length: int64(order.Uint64(fields[16:]))}
		c.First = wire.BlockID(order.Uint64(fields[24:]))
		if CheckLayout(c) == nil && index < c.Code.Fragments() && c.Fragment(index) == replica {
			for i := range c.Code.Fragments() {
				c.CRCs = append(c.CRCs, wire.Checksums(fields[32:]).At(i))
			}
			if bytes.Equal(b, Descriptor(c, index)) {
				return c, nil
			}
		}
	}
	return wire.Coding{}, wire.Corrupt.Errorf("%v does not end in its own descriptor", replica.ID)
}
