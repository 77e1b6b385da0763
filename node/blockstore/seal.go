package blockstore

import "dfsctl/wire"

// Every structure on a volume is sealed: a magic whose last byte is its version, a body, and a
// CRC32C of both. The CRC starts from a seed, which ties the structure to the place it was made for.
const (
	magicBytes = 4
	sealBytes  = magicBytes + wire.ChecksumSize
)

// seal appends the checksum to a magic and a body.
func seal(magicAndBody []byte, seed wire.CRC) []byte {
	return order.AppendUint32(magicAndBody, uint32(seed.Update(magicAndBody)))
}

// unseal returns the body of the structure at the start of data, if it is whole.
func unseal(data []byte, magic string, bodyBytes int, seed wire.CRC) (body []byte, ok bool) {
	end := magicBytes + bodyBytes
	if bodyBytes < 0 || len(data) < end+wire.ChecksumSize || string(data[:magicBytes]) != magic {
		return nil, false
	}
	return data[magicBytes:end], seed.Update(data[:end]) == wire.CRC(order.Uint32(data[end:]))
}

// fold reduces a number to a seed.
func fold(n uint64) wire.CRC { return wire.CRC(n ^ n>>32) }
