package datanode

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// storeInterval spaces the syncs that a stream of new marks causes.
const storeInterval = 200 * time.Millisecond

// fence remembers the newest order and mark that the node has seen, and refuses older orders.
type fence struct {
	cluster  wire.ClusterID
	store    *blockstore.Store
	advanced chan struct{}

	mu        sync.Mutex
	newest    blockstore.Seen
	deletions map[chan struct{}]wire.Order // under way; the channel is closed at the end
}

func newFence(cluster wire.ClusterID, store *blockstore.Store) *fence {
	return &fence{
		cluster: cluster, store: store, newest: store.Seen(),
		advanced: make(chan struct{}, 1), deletions: map[chan struct{}]wire.Order{},
	}
}

func (f *fence) seen() blockstore.Seen {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.newest
}

// advance remembers mark if it is later than the one it has.
func (f *fence) advance(mark wire.Mark) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if have := f.newest.Mark; mark.Floor > have.Floor || mark.Floor == have.Floor && mark.TxID > have.TxID {
		f.newest.Mark = mark
		wait.Signal(f.advanced)
	}
}

// admit accepts an order unless it is foreign or outdated. From then on, older ones are refused.
func (f *fence) admit(order wire.Order) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.admitLocked(order)
}

func (f *fence) admitLocked(order wire.Order) error {
	switch have := f.newest.Order; {
	case order.Cluster != f.cluster:
		return wire.Incompatible.Errorf("the order is from cluster %q, and this node belongs to %q", order.Cluster, f.cluster)
	case order.Before(have):
		return wire.Stale.Errorf("the order is of epoch %d, term %d, and this node has seen epoch %d, term %d",
			order.Epoch, order.Term, have.Epoch, have.Term)
	case order != have:
		f.newest.Order = order
		wait.Signal(f.advanced)
	}
	return nil
}

// deleteUnder runs a deletion if its order is admitted, and only once that order is durable.
func (f *fence) deleteUnder(order wire.Order, deletion func() error) error {
	done := make(chan struct{})
	f.mu.Lock()
	if err := f.admitLocked(order); err != nil {
		f.mu.Unlock()
		return err
	}
	f.deletions[done] = order
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.deletions, done)
		close(done)
	}()
	if err := f.storeOrder(order); err != nil {
		return err
	}
	return deletion()
}

// takeOver admits order, makes it durable and waits out the deletions of earlier NameNodes, so that
// none of them can remove a replica that this node is about to confirm.
func (f *fence) takeOver(ctx context.Context, order wire.Order) error {
	var older []chan struct{}
	f.mu.Lock()
	err := f.admitLocked(order)
	for done, under := range f.deletions {
		if under.Before(order) {
			older = append(older, done)
		}
	}
	f.mu.Unlock()
	if err != nil {
		return err
	}
	for _, done := range older {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return f.storeOrder(order)
}

func (f *fence) storeOrder(admitted wire.Order) error {
	if !f.store.Seen().Order.Before(admitted) {
		return nil
	}
	return f.store.Remember(f.seen())
}

// keepStored writes each advance to disk, and the last one after ctx has ended.
func (f *fence) keepStored(ctx context.Context, log *slog.Logger) {
	for failing, last := false, false; !last; {
		select {
		case <-f.advanced:
		case <-ctx.Done():
		}
		last = ctx.Err() != nil
		err := f.store.Remember(f.seen())
		if err != nil && !failing {
			log.Warn("cannot store what the NameNode last said", "error", err)
		}
		if failing = err != nil; failing {
			wait.Signal(f.advanced)
		}
		wait.Sleep(ctx, storeInterval)
	}
}
