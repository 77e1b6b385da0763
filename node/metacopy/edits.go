package metacopy

import (
	"encoding/binary"

	"github.com/klauspost/compress/zstd"

	"dfsctl/node/journal"
	"dfsctl/wire"
)

// The constructors fail only for bad options.
func newCompressor() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(pieceBytes), zstd.WithLowerEncoderMem(true))
	return e
}

func decompress(compressed []byte) ([]byte, error) {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(8*wire.MaxPayloadBytes))
	defer d.Close()
	return d.DecodeAll(compressed, nil)
}

func appendEntry(edits []byte, entry journal.Entry) []byte {
	for _, n := range []uint64{uint64(entry.TxID), uint64(entry.Term), uint64(len(entry.Data))} {
		edits = binary.AppendUvarint(edits, n)
	}
	return append(edits, entry.Data...)
}

// eachEntry reads the content of a piece of edits.
func eachEntry(compressed []byte, visit func(journal.Entry) error) error {
	edits, err := decompress(compressed)
	for err == nil && len(edits) > 0 {
		var fields [3]uint64
		for i := range fields {
			var size int
			if fields[i], size = binary.Uvarint(edits); size <= 0 {
				return wire.Corrupt.Errorf("an edit is cut short")
			}
			edits = edits[size:]
		}
		entry, size := journal.Entry{TxID: wire.TxID(fields[0]), Term: wire.Term(fields[1])}, fields[2]
		if size > uint64(len(edits)) {
			return wire.Corrupt.Errorf("an edit is cut short")
		}
		if size > 0 {
			entry.Data, edits = edits[:size:size], edits[size:]
		}
		err = visit(entry)
	}
	return err
}
