package blockstore

import (
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
)

// lockTimeout is longer than any holder takes whose volume has not hung.
const lockTimeout = 2 * hungTicks * tick

// locks has one lock for each block. Whoever moves, cuts, replaces, judges or deletes a replica
// holds it. Writing at the end of a replica, and reading through an open handle, do not.
type locks struct {
	mu sync.Mutex
	// held has, for each locked block, a channel to close on unlocking, or nil if nobody waits.
	held map[wire.BlockID]chan struct{}
}

func (l *locks) lock(id wire.BlockID) error {
	var deadline <-chan time.Time
	for {
		unlocked := l.try(id)
		if unlocked == nil {
			return nil
		}
		if deadline == nil {
			deadline = time.After(lockTimeout)
		}
		select {
		case <-unlocked:
		case <-deadline:
			return wire.Busy.Errorf("%v is held by an operation on a disk that does not answer", id)
		}
	}
}

// try takes the lock, or returns a channel that is closed when it may be free.
func (l *locks) try(id wire.BlockID) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	unlocked, held := l.held[id]
	if held && unlocked == nil {
		unlocked = make(chan struct{})
	}
	l.held[id] = unlocked
	return unlocked
}

func (l *locks) unlock(ids ...wire.BlockID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		if unlocked := l.held[id]; unlocked != nil {
			close(unlocked)
		}
		delete(l.held, id)
	}
}

// withAll runs work with the locks of ids, which it takes in order so that batches cannot deadlock.
func (l *locks) withAll(ids []wire.BlockID, work func(ids []wire.BlockID) error) error {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for i, id := range ids {
		if err := l.lock(id); err != nil {
			l.unlock(ids[:i]...)
			return err
		}
	}
	defer l.unlock(ids...)
	return work(ids)
}
