package mount

import (
	"math/bits"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	largestPiece = 8 << 20
	// cellsPerFile bounds the blocks into which scattered writes can break a file, until its cells are of the largest size.
	cellsPerFile = 1024
)

// planPieces returns the blocks that a commit writes. The file had blocks that end at ends, was cut to keep, and now has
// size bytes. touches tells whether any byte of a range was written.
//
// A block that was written to is replaced whole. The file is seen as a row of cells, and no piece has both cells that were
// written to and others. So the places that a program keeps changing end up in small blocks, and the rest in large ones.
func planPieces(ends []int64, keep, size, blockSize int64, touches func(start, end int64) bool) (pieces []client.Span) {
	largest := min(largestPiece, blockSize)
	cell := min(max(int64(1)<<bits.Len64(uint64(size/cellsPerFile)), wire.MaxSmallBlock), largest)
	var lastWritten bool
	add := func(start, end int64) {
		for start < end {
			next := min(end, start-start%cell+cell)
			written := next > keep || touches(start, next)
			if last := len(pieces) - 1; last >= 0 && pieces[last].End == start && written == lastWritten && next-pieces[last].Start <= largest {
				pieces[last].End = next
			} else {
				pieces = append(pieces, client.Span{Start: start, End: next})
			}
			start, lastWritten = next, written
		}
	}
	var start int64
	for _, end := range ends {
		if end = min(end, keep); start >= keep {
			break
		}
		// A short last block is joined to what follows, or a file that grows slowly would have a block for each commit.
		if end == keep && size > keep && end-start < cell {
			add(start, size)
			return pieces
		} else if touches(start, end) {
			add(start, end)
		}
		start = end
	}
	add(keep, size)
	return pieces
}
