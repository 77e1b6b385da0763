package workload

import (
	"context"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// rewrite replaces one block of a file with two pieces. In the place of the last block they may be longer.
func (a *actor) rewrite(ctx context.Context, in *arena, n name) {
	var w *client.Writer
	path := in.pathOf(live, n)
	opened := a.do(in, call{verb: reopen, name: n}, func(c *call) (err error) {
		w, err = openWriter(ctx, a.client, path, c)
		return err
	})
	if opened.err != nil {
		return
	}
	defer w.Abort()
	r, err := a.client.Open(ctx, path)
	if err != nil {
		return
	}
	defer r.Close()
	bounds := append([]int64{0}, r.BlockEnds()...)
	if len(bounds) == 1 {
		return
	}
	i := a.random.IntN(len(bounds) - 1)
	start, end := bounds[i], bounds[i+1]
	if end == opened.size {
		end = max(end, start+min(int64(a.anyPiece().length), wire.MinBlockSize))
	}
	spans := []client.Span{{Start: start, End: end}}
	if middle := start + a.random.Int64N(end-start); middle > start {
		spans = []client.Span{{Start: start, End: middle}, {Start: middle, End: end}}
	}
	a.do(in, call{verb: rewrite, name: n, piece: a.pieceOf(int(end - start)), size: start}, func(c *call) error {
		_, err := w.Rewrite(client.Rewrite{
			Keep: opened.size, Pieces: spans, Source: placed{a.bytes.of(c.piece), start}, If: r.Status().Unchanged(), Close: true,
		})
		return err
	})
}

// placed is bytes at an offset of a file.
type placed struct {
	bytes  []byte
	offset int64
}

func (p placed) ReadAt(b []byte, offset int64) (int, error) {
	return copy(b, p.bytes[offset-p.offset:]), nil
}
