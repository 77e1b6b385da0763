package workload

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"

	"dfsctl/wire"
)

const poolSize = 2 * wire.MinBlockSize

// pool is the seeded bytes of which all files are made.
type pool []byte

func newPool(seed uint64) pool {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	p := make(pool, poolSize)
	_, _ = rand.NewChaCha8(key).Read(p)
	return p
}

// piece is a run of the pool.
type piece struct{ start, length uint32 }

func (p pool) of(x piece) []byte { return p[x.start:][:x.length] }

// content is a file's pieces. It is a string so that states can be compared with ==.
type content string

const pieceSize = 8

func (c content) plus(x piece) content {
	return c + content(binary.BigEndian.AppendUint64(nil, uint64(x.start)<<32|uint64(x.length)))
}

// pieces yields each piece with its offset in the file.
func (c content) pieces(yield func(int64, piece) bool) {
	for offset := int64(0); c != ""; c = c[pieceSize:] {
		packed := binary.BigEndian.Uint64([]byte(c[:pieceSize]))
		x := piece{uint32(packed >> 32), uint32(packed)}
		if !yield(offset, x) {
			return
		}
		offset += int64(x.length)
	}
}

func (c content) size() (size int64) {
	for _, x := range c.pieces {
		size += int64(x.length)
	}
	return size
}

// slice returns the bytes from one offset up to another.
func (c content) slice(from, to int64) (part content) {
	for offset, x := range c.pieces {
		if first, end := max(from-offset, 0), min(to-offset, int64(x.length)); first < end {
			part = part.plus(piece{x.start + uint32(first), uint32(end - first)})
		}
	}
	return part
}

// sum is not CRC32C, so that it does not share the blind spots of the checksums under test.
func (p pool) sum(c content) (sum uint32) {
	for _, x := range c.pieces {
		sum = crc32.Update(sum, crc32.IEEETable, p.of(x))
	}
	return sum
}

// excerpt stands for the bytes that a read returned.
type excerpt struct {
	offset, length int64
	sum            uint32
}

func (e *excerpt) Write(b []byte) (int, error) {
	e.length += int64(len(b))
	e.sum = crc32.Update(e.sum, crc32.IEEETable, b)
	return len(b), nil
}
