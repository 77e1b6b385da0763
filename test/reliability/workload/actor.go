package workload

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// actor is one client, which makes one call at a time and records it.
type actor struct {
	*Workload
	number int
	client *client.Client
	random *rand.Rand
	round  *round
	made   int // arenas
}

func (w *Workload) newActor(number int, r *round) (*actor, error) {
	c, err := client.New(w.config.Connect(number))
	return &actor{Workload: w, number: number, client: c, random: w.random(number), round: r}, err
}

// do makes a call by running work, and records it in the arena.
func (a *actor) do(in *arena, c call, work func(c *call) error) *call {
	c.client, c.from, c.start = a.number, time.Since(a.began), a.clock.Add(1)
	c.err = work(&c)
	if c.end == 0 {
		c.end = a.clock.Add(1)
	}
	c.to = time.Since(a.began)
	in.record(&c)
	a.count(&c)
	return &c
}

// change makes a change that is one call of the library.
func (a *actor) change(ctx context.Context, in *arena, c call) *call {
	path, other, skipTrash := in.pathOf(live, c.name), in.pathOf(live, c.other), a.oneIn(2)
	return a.do(in, c, func(c *call) (err error) {
		switch c.verb {
		case mkdir:
			return a.client.Mkdir(ctx, path, 0o755)
		case put:
			_, err = a.client.Put(ctx, path, bytes.NewReader(a.bytes.of(c.piece)), c.createOptions(skipTrash))
		case truncate:
			return a.client.Truncate(ctx, path, c.size)
		case concat:
			return a.client.Concat(ctx, path, other)
		case rename:
			return a.client.Rename(ctx, path, other, client.RenameOptions{Overwrite: c.overwrite, SkipTrash: skipTrash})
		case remove:
			_, err = a.client.Delete(ctx, path, client.DeleteOptions{SkipTrash: skipTrash})
		case setReplication:
			return a.client.SetAttributes(ctx, path, wire.Attributes{Replication: c.replication})
		case snapshot:
			return a.client.CreateSnapshot(ctx, in.dir, c.view.String())
		case dropSnapshot:
			return a.client.DeleteSnapshot(ctx, in.dir, c.view.String())
		}
		return err
	})
}

func (c *call) createOptions(skipTrash bool) client.CreateOptions {
	return client.CreateOptions{
		Attributes: wire.Attributes{Replication: c.replication}, BlockSize: wire.MinBlockSize,
		Overwrite: c.overwrite, SkipTrash: skipTrash,
	}
}

func (a *actor) stat(ctx context.Context, in *arena, v view, n name) *call {
	return a.do(in, call{verb: stat, view: v, name: n}, func(c *call) error {
		status, err := a.client.Stat(ctx, in.pathOf(v, n))
		if err == nil {
			c.seen[n] = sightOf(status)
		}
		return err
	})
}

func (a *actor) list(ctx context.Context, in *arena, v view) *call {
	return a.do(in, call{verb: list, view: v}, func(c *call) error {
		for status, err := range a.client.List(ctx, in.path(v)) {
			if err != nil {
				return err
			}
			n := name(status.Name[0] - 'a')
			if n >= names || n.String() != status.Name || c.seen[n].exists {
				return wire.Invalid.Errorf("the listing has a stray entry %q", status.Name)
			}
			c.seen[n] = sightOf(status)
		}
		return nil
	})
}

// read reads a file from a share of its size on.
func (a *actor) read(ctx context.Context, in *arena, v view, n name, skip float64) *call {
	return a.do(in, call{verb: read, view: v, name: n}, func(c *call) error {
		r, err := a.client.Open(ctx, in.pathOf(v, n))
		if err != nil {
			return err
		}
		defer r.Close()
		c.end = a.clock.Add(1) // a reader sees the file as it was when opened
		size := r.Status().Size
		c.seen[n], c.got.offset = sightOf(r.Status()), int64(skip*float64(size))
		if _, err := r.Seek(c.got.offset, io.SeekStart); err != nil {
			return err
		}
		if _, c.cutShort = r.WriteTo(&c.got); c.cutShort == nil && c.got.offset+c.got.length != size {
			return wire.Invalid.Errorf("the read ended without an error after %d of %d bytes", c.got.offset+c.got.length, size)
		}
		return nil
	})
}

// arenaOf returns owner's current arena, which it makes if need be, or nil if the cluster does not let it.
func (a *actor) arenaOf(ctx context.Context, owner int) *arena {
	if in := a.round.arenaOf(owner); in != nil {
		return in
	}
	a.made++
	in := &arena{dir: fmt.Sprintf("%s/%d-%d", a.round.dir, a.number, a.made)}
	if a.client.MkdirAll(ctx, in.dir, 0o755) != nil {
		return nil
	}
	if owner == shared && a.round.arenaOf(shared) != nil {
		return a.round.arenaOf(shared) // another writer was quicker
	}
	a.round.add(owner, in)
	return in
}
