package metacopy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"dfsctl/node/journal"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	// interval is the time between batches.
	interval = time.Second
	// replaceAfter is how long a holder may fail before another node is preferred, and avoidFor how long that lasts.
	replaceAfter = 3 * time.Second
	avoidFor     = time.Minute
	// overdueAfter is how far a copy may fall behind before the operator is told.
	overdueAfter = 30 * time.Second
)

// State is the namespace at one moment.
type State struct {
	Position
	Order   wire.Order
	Revoked wire.Revocations
	// Image is the transaction of the newest image.
	Image wire.TxID
	// MayCopy is false at format level 1, and while the history may have been rolled back.
	MayCopy bool
}

// Source is the active NameNode.
type Source interface {
	State() State
	// Covers reports whether the history has passed through a position, or has begun a later epoch.
	Covers(Position) bool
	// Nodes describes the DataNodes that wanted accepts.
	Nodes(wanted func(wire.NodeStatus) bool) []wire.NodeStatus
	OpenImage() (wire.TxID, io.ReadCloser, error)
	// Committed returns at least one entry from first on, and none after last.
	Committed(first, last wire.TxID) ([]journal.Entry, error)
}

// Config is what a Copier works with.
type Config struct {
	Source      Source
	Credentials *wire.Credentials
	Pool        *rpc.Pool
	Log         *slog.Logger
}

// Copier keeps the copies for one term of an active NameNode. Each holder has a goroutine of its own,
// which reads the committed log, so neither a commit nor another holder ever waits for it.
type Copier struct {
	config Config
	runs   *runs

	mu      sync.Mutex
	holders map[wire.NodeName]*progress
	avoided map[wire.NodeName]time.Time
	// copied is when a copy was last known to lack nothing, and waiting since when there could have been one.
	copied, waiting time.Time
}

// progress is how one holder is doing.
type progress struct {
	node wire.Node
	stop context.CancelFunc
	// current is when its copy was last known to lack nothing or, until it is whole, when the node was chosen.
	current time.Time
	whole   bool
	err     error
}

// NewCopier returns a Copier that has yet to be run.
func NewCopier(config Config) *Copier {
	return &Copier{
		config: config, runs: &runs{read: config.Source.Committed},
		holders: map[wire.NodeName]*progress{}, avoided: map[wire.NodeName]time.Time{},
	}
}

// Run keeps the copies until ctx ends.
func (c *Copier) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		for wait.Sleep(ctx, interval) {
			c.dropFormer(ctx)
		}
	})
	for wait.Sleep(ctx, interval) {
		var nodes []wire.NodeStatus
		if c.config.Source.State().MayCopy {
			nodes = c.candidates()
		}
		c.appoint(nodes, time.Now(), func(p *progress) {
			var shipping context.Context
			shipping, p.stop = context.WithCancel(ctx)
			work.Go(func() { c.ship(shipping, p) })
		})
	}
}

// candidates returns the nodes to choose from. While the holders work and no others could be better, those are enough.
func (c *Copier) candidates() []wire.NodeStatus {
	if settled := c.Settled(time.Now()); settled != nil {
		if holders := c.config.Source.Nodes(func(n wire.NodeStatus) bool { return slices.Contains(settled, n.Name) }); ideal(holders) {
			return holders
		}
	}
	return c.config.Source.Nodes(eligible)
}

// appoint chooses the holders anew, and starts those that are new.
func (c *Copier) appoint(nodes []wire.NodeStatus, now time.Time, start func(*progress)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.avoided, func(_ wire.NodeName, since time.Time) bool { return now.Sub(since) > avoidFor })
	for name, p := range c.holders {
		if p.err == nil && p.whole {
			delete(c.avoided, name)
		} else if p.err != nil && now.Sub(p.current) > replaceAfter {
			c.avoided[name] = now
		}
	}
	chosen := choose(nodes, func(name wire.NodeName) bool { return c.holders[name] != nil }, func(name wire.NodeName) bool { return !c.avoided[name].IsZero() })
	for name, p := range c.holders {
		if !slices.Contains(chosen, p.node) {
			p.stop()
			delete(c.holders, name)
		}
	}
	if len(c.holders) == 0 && (len(chosen) == 0 || c.waiting.IsZero()) {
		c.waiting = now
	}
	for _, node := range chosen {
		if c.holders[node.Name] == nil {
			c.holders[node.Name] = &progress{node: node, current: now}
			start(c.holders[node.Name])
		}
	}
}

func (c *Copier) ship(ctx context.Context, p *progress) {
	s := &shipper{Config: &c.config, node: p.node, runs: c.runs, caughtUp: func(at time.Time) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if p.current, p.whole = at, true; at.After(c.copied) {
			c.copied = at
		}
	}}
	for failures := 0; ctx.Err() == nil; wait.Sleep(ctx, interval) {
		err := s.update(ctx)
		if err == nil {
			failures = 0
		} else if failures++; failures == 3 && ctx.Err() == nil { // the first may be a restart
			c.config.Log.Warn("cannot copy the metadata", "datanode", p.node.Name, "error", err)
		}
		c.mu.Lock()
		p.err = err
		c.mu.Unlock()
	}
}

// Settled returns the holders in order, if there are enough and each has a whole, recent copy.
func (c *Copier) Settled(now time.Time) []wire.NodeName {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.holders {
		if !p.whole || p.err != nil || now.Sub(p.current) > replaceAfter {
			return nil
		}
	}
	if len(c.holders) < WantedHolders {
		return nil
	}
	return slices.Sorted(maps.Keys(c.holders))
}

func (c *Copier) dropFormer(ctx context.Context) {
	for _, node := range c.config.Source.Nodes(func(n wire.NodeStatus) bool { return n.State == wire.NodeLive && hasCopy(n) }) {
		if holders := c.Settled(time.Now()); holders != nil && !slices.Contains(holders, node.Name) {
			_ = (&shipper{Config: &c.config, node: node.Node}).drop(ctx) // it is tried again
		}
	}
}

// Status returns nil while no copy is being kept.
func (c *Copier) Status(now time.Time) *wire.MetadataCopyStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.holders) == 0 {
		return nil
	}
	status := new(wire.MetadataCopyStatus)
	for _, name := range slices.Sorted(maps.Keys(c.holders)) {
		if c.holders[name].whole {
			status.Holders, status.Age = append(status.Holders, name), now.Sub(c.copied)
		}
	}
	return status
}

// Overdue says why, if some holder's copy has fallen far behind. It never complains of having too few DataNodes.
func (c *Copier) Overdue(now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Holders that fail are replaced in turn, so none of them need be long overdue for the copy to be.
	noneCopied := now.Sub(c.copied) > overdueAfter && now.Sub(c.waiting) > overdueAfter
	for _, name := range slices.Sorted(maps.Keys(c.holders)) {
		p := c.holders[name]
		if !noneCopied && now.Sub(p.current) <= overdueAfter {
			continue
		}
		if p.err == nil {
			return errors.New(string(name) + " is still receiving it")
		}
		return fmt.Errorf("%s: %w", name, p.err)
	}
	return nil
}
