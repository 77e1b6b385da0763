package workload

import (
	"context"
	"io"
)

// Gateway reaches the same files through other protocols, as an administrator. Its errors have kinds, as the library's do.
type Gateway interface {
	// Put makes or replaces a file in one step.
	Put(ctx context.Context, path string, data []byte) error
	// Open returns a file's bytes, and how many there are. It does not find a directory.
	Open(ctx context.Context, path string) (body io.ReadCloser, size int64, err error)
}

func (a *actor) usesGateway() bool { return a.config.Gateway != nil && !a.guest && a.oneIn(3) }

func (a *actor) upload(ctx context.Context, in *arena, c call) {
	c.gateway, c.overwrite = true, true
	a.do(in, c, func(c *call) error { return a.config.Gateway.Put(ctx, in.pathOf(live, c.name), a.bytes.of(c.piece)) })
}

func (a *actor) download(ctx context.Context, in *arena, v view, n name) {
	a.do(in, call{verb: read, view: v, name: n, gateway: true}, func(c *call) error {
		body, size, err := a.config.Gateway.Open(ctx, in.pathOf(v, n))
		if err != nil {
			return err
		}
		defer body.Close()
		c.seen[n] = sight{exists: true, open: true, size: size} // it may be open, for all that a gateway tells
		_, c.cutShort = io.Copy(&c.got, body)
		return nil
	})
}
