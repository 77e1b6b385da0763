package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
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
	guest  bool
	// listPage, if set, is so small that listings take several calls.
	listPage int
	// wantsLane has its next read open a lane, which later ones then use.
	wantsLane bool
	// witness is the NameNode at which the actor peeks.
	witness wire.Endpoint
}

func (w *Workload) newActor(number int, r *round) (*actor, error) {
	config := w.config.Connect(number)
	a := &actor{Workload: w, number: number, random: w.random(number), round: r, guest: r != nil && number == watcher}
	if a.guest {
		config.Credentials = w.config.Guest
	}
	if a.oneIn(3) {
		a.listPage = 1 + a.random.IntN(names-1)
	}
	config.ListPage, a.wantsLane = a.listPage, r != nil && a.oneIn(4)
	var err error
	if a.client, err = client.New(config); err != nil {
		return nil, err
	}
	a.witness = wire.Endpoint{Address: config.NameNodes[number%len(config.NameNodes)], Role: wire.RoleNameNode}
	return a, nil
}

// do makes a call by running work, and records it in the arena.
func (a *actor) do(in *arena, c call, work func(c *call) error) *call {
	c.client, c.guest, c.from, c.start = a.number, a.guest, time.Since(a.began), a.clock.Add(1)
	c.err = work(&c)
	if c.end == 0 {
		c.end = a.clock.Add(1)
	}
	c.to = time.Since(a.began)
	a.record(in, &c)
	return &c
}

func (a *actor) record(in *arena, c *call) {
	in.record(c)
	a.count(c)
}

// pathOf often leads through the arena's link.
func (a *actor) pathOf(in *arena, v view, n name) string {
	path := in.pathOf(v, n)
	if a.oneIn(4) && in.link != "" {
		return in.link + strings.TrimPrefix(path, in.dir)
	}
	return path
}

// change makes a change that is one call of the library.
func (a *actor) change(ctx context.Context, in *arena, c call) *call {
	path, other, skipTrash := a.pathOf(in, live, c.name), a.pathOf(in, live, c.other), a.oneIn(2) && !c.kept
	return a.do(in, c, func(c *call) (err error) {
		switch c.verb {
		case mkdir:
			return a.client.Mkdir(ctx, path, 0o755)
		case put:
			_, err = a.client.Put(ctx, path, bytes.NewReader(a.bytes.of(c.piece)), c.createOptions(skipTrash))
		case truncate:
			c.item, err = a.client.TruncateWith(ctx, path, c.size, client.TruncateOptions{SkipTrash: skipTrash})
		case concat:
			return a.client.Concat(ctx, path, other)
		case rename:
			return a.client.Rename(ctx, path, other, client.RenameOptions{Overwrite: c.overwrite, SkipTrash: skipTrash})
		case remove:
			c.item, err = a.client.Delete(ctx, path, client.DeleteOptions{SkipTrash: skipTrash})
		case restore:
			return a.client.RestoreTrash(ctx, in.pathOf(live, c.name), client.RestoreOptions{ID: c.item})
		case bar:
			return a.client.ModifyACL(ctx, in.dir, wire.ACL{{Kind: wire.ACLUser, Name: Guest.Name}})
		case admit:
			return a.client.RemoveACL(ctx, in.dir)
		case setStorage:
			if c.rule.Fields == 0 {
				return a.client.ClearStorage(ctx, in.dir, wire.AllStorageFields)
			}
			return a.client.SetStorage(ctx, in.dir, c.rule)
		case limit:
			return a.client.SetGuard(ctx, wire.SetGuardRequest{Path: in.dir, Names: &c.quota.Names, Space: &c.quota.Space})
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
		status, err := a.client.Stat(ctx, a.pathOf(in, v, n))
		if err == nil {
			c.seen[n] = sightOf(status)
		}
		return err
	})
}

// peekPatience is longer than a standby waits to catch up.
const peekPatience = 300 * time.Millisecond

// peek asks the witness, whatever its state. The library would use standbys only after many reads, and then only fit ones.
func (a *actor) peek(ctx context.Context, in *arena, n name) *call {
	ctx, cancel := context.WithCancel(ctx) // a deadline would end the connection
	defer cancel()
	defer time.AfterFunc(peekPatience, cancel).Stop()
	return a.do(in, call{verb: peek, name: n}, func(c *call) error {
		status, err := client.CallNode(ctx, a.client, a.witness, wire.Stat, &wire.PathRequest{Path: in.pathOf(live, n)})
		if err == nil {
			c.seen[n] = sightOf(status)
		} else if !errors.Is(err, wire.NotFound) {
			return wire.Unavailable.Errorf("%v", err)
		}
		return err
	})
}

func (a *actor) summarize(ctx context.Context, in *arena) {
	a.do(in, call{verb: summarize}, func(c *call) (err error) {
		c.sum, err = a.client.Summarize(ctx, in.dir)
		return err
	})
}

// read reads a file from a share of its size on.
func (a *actor) read(ctx context.Context, in *arena, v view, n name, skip float64) *call {
	return a.do(in, call{verb: read, view: v, name: n}, func(c *call) error {
		r, err := a.open(ctx, in, c)
		if err != nil {
			return err
		}
		defer r.Close()
		if c.got.offset = int64(skip * float64(r.Status().Size)); a.round != nil && a.oneIn(3) {
			a.pause(ctx) // for its blocks to be cut, replaced, coded or moved meanwhile
		}
		if a.wantsLane && r.Status().Size > 0 {
			a.wantsLane = false
			return c.sip(r)
		}
		return c.drain(r)
	})
}

func (a *actor) open(ctx context.Context, in *arena, c *call) (*client.Reader, error) {
	r, err := a.client.Open(ctx, a.pathOf(in, c.view, c.name))
	if err == nil {
		c.end, c.seen[c.name] = a.clock.Add(1), sightOf(r.Status()) // a reader sees the file as it was when opened
	}
	return r, err
}

// drain reads the rest of the call's file, from the offset that it has.
func (c *call) drain(r *client.Reader) error {
	if _, err := r.Seek(c.got.offset, io.SeekStart); err != nil {
		return err
	}
	if _, c.cutShort = r.WriteTo(&c.got); c.cutShort == nil && c.got.offset+c.got.length != r.Status().Size {
		return wire.Invalid.Errorf("the read ended without an error after %d of %d bytes", c.got.offset+c.got.length, r.Status().Size)
	}
	return nil
}

// sips are more reads in a row than a client needs to open a lane to a DataNode.
const sips = 300

// sip reads the same few bytes of the call's file over and over, with a call to a DataNode each time. All must agree.
func (c *call) sip(r *client.Reader) error {
	var first []byte
	for range sips {
		data := make([]byte, min(100, r.Status().Size-c.got.offset))
		if _, c.cutShort = r.ReadAt(data, c.got.offset); c.cutShort != nil {
			return nil
		}
		if first == nil {
			first = data
			_, _ = c.got.Write(data)
		} else if !bytes.Equal(data, first) {
			return wire.Invalid.Errorf("the bytes at %d have changed under a reader", c.got.offset)
		}
	}
	return nil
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
	if link := in.dir + ".link"; a.client.Symlink(ctx, in.dir, link, client.SymlinkOptions{}) == nil {
		in.link = link
	}
	if owner == shared && a.round.arenaOf(shared) != nil {
		return a.round.arenaOf(shared) // another writer was quicker
	}
	a.round.add(owner, in)
	if owner != shared && len(a.config.Codes) > 0 {
		a.store(ctx, in)
	}
	return in
}
