package workload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// checker is the client that looks at the cluster once faults have stopped.
type checker struct{ *actor }

func (w *Workload) withChecker(work func(*checker) error) error {
	a, err := w.newActor(watcher, nil)
	if err != nil {
		return err
	}
	defer a.client.Close()
	if err := work(&checker{a}); err != nil {
		return fmt.Errorf("seed %d, round %d: %w", w.config.Seed, w.started, err)
	}
	return nil
}

// await repeats attempt until it succeeds, and fails with its last error when patience runs out. That also ends an
// attempt: a NameNode that waits for another node answers pings, and its client would wait for up to an hour.
func (c *checker) await(ctx context.Context, attempt func(context.Context) error) error {
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, c.config.Patience, fmt.Errorf("still, after %v without faults", c.config.Patience))
	defer cancel()
	var earlier error
	for {
		err := attempt(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return errors.Join(context.Cause(ctx), earlier, err) // err may say only that ctx has ended
		}
		earlier = err
		if !wait.Sleep(ctx, 100*time.Millisecond+time.Since(began)/8) {
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

// checkHistory adds a read of every file to each arena's history, and checks that.
func (c *checker) checkHistory(ctx context.Context) error {
	for _, r := range c.rounds {
		for _, in := range r.arenas {
			for v := range view(views) {
				if err := c.await(ctx, func(ctx context.Context) error { return c.readAll(ctx, in, v) }); err != nil {
					return fmt.Errorf("%w\n%s", err, in.history())
				}
			}
			c.summarize(ctx, in)
			if err := in.check(c.bytes); err != nil {
				return err
			}
		}
	}
	return nil
}

// readAll fails if something cannot be read. Whether what it reads is right is for the model to say.
func (c *checker) readAll(ctx context.Context, in *arena, v view) error {
	listing := c.list(ctx, in, v)
	if listing.fate() != answered {
		return fmt.Errorf("%s cannot be listed: %w", in.path(v), listing.err)
	}
	for n, seen := range listing.seen {
		if !seen.exists || seen.dir {
			continue
		}
		if r := c.read(ctx, in, v, name(n), 0); r.fate() != answered || r.cutShort != nil {
			return fmt.Errorf("acknowledged bytes cannot be read: %w", cmp.Or(r.err, r.cutShort))
		}
	}
	return nil
}

func (c *checker) deleteRound(ctx context.Context, i int) error {
	dir := c.rounds[i].dir
	c.rounds = slices.Delete(c.rounds, i, i+1)
	return c.await(ctx, func(ctx context.Context) error {
		snapshots, err := c.snapshots(ctx, dir)
		for _, s := range snapshots {
			err = cmp.Or(err, c.client.DeleteSnapshot(ctx, s.Dir, s.Name))
		}
		if err == nil {
			_, err = c.client.Delete(ctx, dir, client.DeleteOptions{Recursive: true, SkipTrash: true})
		}
		if _, missing := c.client.Stat(ctx, dir); errors.Is(missing, wire.NotFound) {
			return nil
		}
		return cmp.Or(err, error(wire.Exists.At(dir)))
	})
}

func (c *checker) snapshots(ctx context.Context, dir string) (all []wire.Snapshot, err error) {
	for s, err := range c.client.Snapshots(ctx, dir) {
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

// awaitHealth waits until the cluster has mended what it knows of, and then what a reread of every replica shows.
func (c *checker) awaitHealth(ctx context.Context) error {
	err := c.await(ctx, func(ctx context.Context) error {
		if _, err := c.client.EmptyTrash(ctx, "", 0); err != nil {
			return err
		}
		s, err := c.survey(ctx)
		if err != nil {
			return err
		}
		if err := s.judge(); err != nil {
			return err
		}
		if err := c.reread(ctx, s); err != nil {
			return err
		}
		if err = s.judge(); err == nil {
			c.countCoded(s)
		}
		return err
	})
	if err != nil {
		return err
	}
	var compared wire.CompareNamespacesReply
	err = c.await(ctx, func(ctx context.Context) (err error) {
		compared, err = client.QueryPatiently(ctx, c.client, wire.CompareNamespaces, &wire.Empty{})
		for _, h := range compared.Hashes {
			if h.Error != nil {
				return fmt.Errorf("%s gives no hash of its namespace: %w", h.Name, h.Error)
			}
		}
		return err
	})
	return cmp.Or(err, judgeHashes(compared))
}

func (c *checker) countCoded(s *survey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range s.blocks {
		if b.Coding != nil {
			c.totals.Coded++
		}
	}
}

// awaitWrite stores a file through a pipeline. Nothing else would notice a cluster that refuses every write.
func (c *checker) awaitWrite(ctx context.Context) error {
	path, data := c.rounds[len(c.rounds)-1].dir+"/afterwards", c.bytes.of(piece{length: wire.MaxPackedBlock + 1})
	options := (&call{replication: fullReplication, overwrite: true}).createOptions(true)
	return c.await(ctx, func(ctx context.Context) error {
		_, err := c.client.Put(ctx, path, bytes.NewReader(data), options)
		return err
	})
}

func judgeHashes(compared wire.CompareNamespacesReply) error {
	if len(compared.Hashes) == 0 || compared.Hashes[0].Hash == "" {
		return errors.New("there is no hash of the namespace to compare")
	}
	if slices.ContainsFunc(compared.Hashes, func(h wire.NamespaceHash) bool { return h.Hash != compared.Hashes[0].Hash }) {
		return fmt.Errorf("the members' namespaces differ at transaction %d: %v", compared.TxID, compared.Hashes)
	}
	return nil
}
