package workload

import (
	"context"
	"io"

	"dfsctl/wire"
)

// Protocol is another way than the library's to the same files, as an administrator.
// Its errors have kinds, as the library's do: NoAnswer leaves a change in doubt, and Unavailable says that nothing was done.
type Protocol struct {
	Name string
	// Put makes or replaces a file in one step.
	Put func(ctx context.Context, path string, data []byte) error
	// Open returns a file's bytes, and how many there are. It does not find a directory.
	Open func(ctx context.Context, path string) (body io.ReadCloser, size int64, err error)
	// OpensAtomically says that Open returns the file of one moment, even while others replace or change it.
	OpensAtomically bool
	// Append may be nil. If it fails, the file may get any first part of data.
	Append func(ctx context.Context, path string, data []byte) error
	// AppendsWhole says that an Append which fails is taken back, although a part of it may have shown.
	AppendsWhole bool
	// Edit may be nil. It overwrites bytes within one page of a file, in one step.
	Edit func(ctx context.Context, path string, offset int64, data []byte) error
}

// pageSize is the most that the kernel is sure to pass to a mount as one write.
const pageSize = 4 << 10

// kinds are those of the calls that the protocol can make.
func (p *Protocol) kinds() (kinds []string) {
	for v, can := range map[verb]bool{put: true, read: true, reopen: p.Append != nil, rewrite: p.Edit != nil} {
		if can {
			kinds = append(kinds, (&call{verb: v, through: p.Name}).kind())
		}
	}
	return kinds
}

// anyProtocol returns one of the protocols, or the zero one for the library.
func (a *actor) anyProtocol() Protocol {
	if len(a.protocols) == 0 || a.guest || a.oneIn(2) {
		return Protocol{}
	}
	return pickOne(a.random, a.protocols...)
}

func (a *actor) putThrough(ctx context.Context, p Protocol, in *arena, c call) {
	c.through, c.overwrite = p.Name, true
	a.do(in, c, func(c *call) error { return p.Put(ctx, in.pathOf(live, c.name), a.bytes.of(c.piece)) })
}

// appendThrough adds a piece to a closed file of that size.
func (a *actor) appendThrough(ctx context.Context, p Protocol, in *arena, n name, size int64, x piece) {
	done := a.do(in, call{verb: reopen, through: p.Name, name: n, size: size, piece: x, whole: p.AppendsWhole}, func(*call) error {
		return p.Append(ctx, in.pathOf(live, n), a.bytes.of(x))
	})
	if done.err == nil {
		a.do(in, call{verb: synced, through: p.Name, name: n, size: size + int64(x.length), piece: x}, func(*call) error { return nil })
	}
}

// editThrough overwrites a few bytes of a closed file of that size.
func (a *actor) editThrough(ctx context.Context, p Protocol, in *arena, n name, size int64) {
	offset := a.random.Int64N(size)
	x := a.pieceOf(1 + a.random.IntN(int(min(size-offset, pageSize-offset%pageSize))))
	a.do(in, call{verb: rewrite, through: p.Name, name: n, size: offset, piece: x}, func(*call) error {
		return p.Edit(ctx, in.pathOf(live, n), offset, a.bytes.of(x))
	})
}

func (a *actor) readThrough(ctx context.Context, p Protocol, in *arena, v view, n name) {
	a.do(in, call{verb: read, through: p.Name, view: v, name: n}, func(c *call) error {
		body, size, err := p.Open(ctx, in.pathOf(v, n))
		if err != nil {
			return err
		}
		defer body.Close()
		c.seen[n] = sight{exists: true, open: true, size: size} // it may be open, for all that a protocol tells
		if _, c.cutShort = io.Copy(&c.got, body); c.cutShort == nil && c.got.length != size {
			return wire.Invalid.Errorf("the read ended without an error after %d of %d bytes", c.got.length, size)
		}
		return nil
	})
}
