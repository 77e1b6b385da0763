package wire

import (
	"encoding/binary"
	"hash/crc32"
)

// ChunkSize is how many bytes one checksum covers. Chunks are counted from the start of a block.
const ChunkSize = 4096

// ChecksumSize is how many bytes one checksum takes.
const ChecksumSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// CRC is a CRC32C.
type CRC uint32

// CRCOf returns the CRC32C of data.
func CRCOf(data []byte) CRC { return CRC(0).Update(data) }

// Update returns the CRC of the bytes behind c followed by data.
func (c CRC) Update(data []byte) CRC { return CRC(crc32.Update(uint32(c), castagnoli, data)) }

// Concat returns the CRC of the bytes behind c followed by the length bytes behind next.
func (c CRC) Concat(next CRC, length int64) CRC { return multiply(c, shiftBy(length)) ^ next }

// multiply multiplies two polynomials, in the CRC's reflected form, modulo the CRC's own.
func multiply(a, b CRC) (product CRC) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.Castagnoli&-(b&1)
	}
	return product
}

// shiftBy returns x to the power of 8*length: the factor that moves a CRC past length bytes.
func shiftBy(length int64) CRC {
	const one, xToThe8 = CRC(1 << 31), CRC(1 << 23)
	factor := one
	for square := xToThe8; length > 0; length >>= 1 {
		if length&1 != 0 {
			factor = multiply(factor, square)
		}
		square = multiply(square, square)
	}
	return factor
}

// Checksums holds one big-endian CRC32C for each chunk that a run of bytes touches. Where the run
// starts or ends inside a chunk, that checksum covers only the run's part of the chunk.
type Checksums []byte

// ChunksIn returns how many chunks the length bytes at offset touch.
func ChunksIn(offset, length int64) int64 {
	if length == 0 {
		return 0
	}
	return (offset+length-1)/ChunkSize - offset/ChunkSize + 1
}

// Len returns the number of checksums.
func (s Checksums) Len() int { return len(s) / ChecksumSize }

// At returns checksum i.
func (s Checksums) At(i int) CRC { return CRC(binary.BigEndian.Uint32(s[i*ChecksumSize:])) }

// Add appends one checksum.
func (s Checksums) Add(crc CRC) Checksums { return binary.BigEndian.AppendUint32(s, uint32(crc)) }

// Append appends the checksums of data, which lies at offset in its block.
func (s Checksums) Append(offset int64, data []byte) Checksums {
	for len(data) > 0 {
		n := min(len(data), int(ChunkSize-offset%ChunkSize))
		s = s.Add(CRCOf(data[:n]))
		offset, data = offset+int64(n), data[n:]
	}
	return s
}

// Verify returns a Corrupt error unless s are the checksums of data, which lies at offset in its block.
func (s Checksums) Verify(offset int64, data []byte) error {
	if want := ChunksIn(offset, int64(len(data))); int64(len(s)) != want*ChecksumSize {
		return Corrupt.Errorf("%d checksums came for %d chunks", s.Len(), want)
	}
	for i := 0; len(data) > 0; i++ {
		n := min(len(data), int(ChunkSize-offset%ChunkSize))
		if CRCOf(data[:n]) != s.At(i) {
			return Corrupt.Errorf("checksum mismatch in the chunk at offset %d", offset)
		}
		offset, data = offset+int64(n), data[n:]
	}
	return nil
}

// Whole returns the CRC of a block's first length bytes, given their checksums.
func (s Checksums) Whole(length int64) (crc CRC) {
	full, shift := int(length/ChunkSize), shiftBy(ChunkSize)
	for i := range full {
		crc = multiply(crc, shift) ^ s.At(i)
	}
	if rest := length % ChunkSize; rest > 0 {
		crc = crc.Concat(s.At(full), rest)
	}
	return crc
}
