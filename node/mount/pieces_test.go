package mount

import (
	"slices"
	"testing"

	"dfsctl/wire/client"
)

func TestPiecesAreSmallWhereAFileWasWrittenAndLargeElsewhere(t *testing.T) {
	const k, m = 1 << 10, 1 << 20
	for name, c := range map[string]struct {
		ends       []int64
		keep, size int64
		written    client.Span
		// want has the offset at which the pieces start, and then the end of each.
		want []int64
	}{
		"a page of a large block":  {[]int64{20 * m, 30 * m}, 30 * m, 30 * m, client.Span{Start: m, End: m + 4*k}, []int64{0, m, m + 64*k, 9*m + 64*k, 17*m + 64*k, 20 * m}},
		"the same page again":      {[]int64{m, m + 64*k, 9 * m}, 9 * m, 9 * m, client.Span{Start: m, End: m + 4*k}, []int64{m, m + 64*k}},
		"a page of a huge file":    {[]int64{16 * m, 1 << 40}, 1 << 40, 1 << 40, client.Span{End: 4 * k}, []int64{0, 8 * m, 16 * m}},
		"many small blocks":        {[]int64{64 * k, 128 * k, 192 * k}, 192 * k, 192 * k, client.Span{End: 192 * k}, []int64{0, 192 * k}},
		"a hole after a short end": {[]int64{m, m + 10}, m + 10, m + 500, client.Span{}, []int64{m, m + 500}},
		"a hole after a cut":       {[]int64{m, 2 * m}, m / 2, 10 * m, client.Span{}, []int64{m / 2, 8*m + m/2, 10 * m}},
	} {
		pieces := planPieces(c.ends, c.keep, c.size, 128*m, func(start, end int64) bool { return max(start, c.written.Start) < min(end, c.written.End) })
		var want []client.Span
		for i := range c.want[1:] {
			want = append(want, client.Span{Start: c.want[i], End: c.want[i+1]})
		}
		if !slices.Equal(pieces, want) {
			t.Errorf("%s: got %v, want %v", name, pieces, want)
		}
	}
}
