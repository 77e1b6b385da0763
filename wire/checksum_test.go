package wire

import (
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func drawBytes(t *rapid.T, least int) []byte {
	size := rapid.IntRange(0, 5).Draw(t, "chunks")*ChunkSize + rapid.IntRange(-2, ChunkSize).Draw(t, "rest")
	data := make([]byte, max(size, least))
	must(rand.NewChaCha8([32]byte{rapid.Byte().Draw(t, "seed")}).Read(data))
	return data
}

func reference(data []byte) CRC { return CRC(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))) }

func TestCombinedChecksumsEqualTheCRCOfTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := drawBytes(t, 0)
		cut := rapid.IntRange(0, len(data)).Draw(t, "cut")
		want := reference(data)
		for name, got := range map[string]CRC{
			"Update": CRCOf(data[:cut]).Update(data[cut:]),
			"Concat": CRCOf(data[:cut]).Concat(CRCOf(data[cut:]), int64(len(data)-cut)),
			"Whole":  Checksums(nil).Append(0, data).Whole(int64(len(data))),
		} {
			if got != want {
				t.Fatalf("%s gave %08x, want %08x", name, got, want)
			}
		}
	})
}

func TestChecksumsFollowTheBlocksChunksAndCatchAnyFlip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data, offset := drawBytes(t, 1), rapid.Int64Range(0, 3*ChunkSize).Draw(t, "offset")
		sums := Checksums(nil).Append(offset, data)
		if first := data[:min(int64(len(data)), ChunkSize-offset%ChunkSize)]; sums.At(0) != reference(first) {
			t.Fatal("the first checksum does not end at a chunk's end")
		}
		if err := sums.Verify(offset, data); err != nil {
			t.Fatal(err)
		}
		if err := sums[:len(sums)-1].Verify(offset, data); !errors.Is(err, Corrupt) {
			t.Fatalf("too few checksums gave %v", err)
		}
		data[rapid.IntRange(0, len(data)-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		if err := sums.Verify(offset, data); !errors.Is(err, Corrupt) {
			t.Fatalf("a flipped bit gave %v", err)
		}
	})
}
