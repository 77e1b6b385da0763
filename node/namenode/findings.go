package namenode

import (
	"context"
	"sync/atomic"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const (
	// quickSearch is the longest that status waits for fresh findings.
	quickSearch = time.Second
	// searchPause, and ten times what a search took, lie between the searches that nobody waits for.
	searchPause = 10 * time.Second
	// mostUnreadable bounds the memory of a search. The blocks beyond it count as those of live files.
	mostUnreadable = 1 << 20
	namedSnapshots = 5
)

// unreadable counts the blocks that cannot be read.
type unreadable struct{ missing, corrupt, unreachable int64 }

func unreadableOf(b wire.BlockCounts) unreadable {
	return unreadable{b.Missing, b.Corrupt, b.Unreachable}
}

func (u unreadable) total() int64 { return u.missing + u.corrupt + u.unreachable }

// findings are the facts of status that take a walk of the tree, which no call may make under the lock.
type findings struct {
	// inTrash are those of all that no live file or snapshot needs.
	all, inTrash unreadable
	snapshots    []wire.Snapshot
	took         time.Duration
}

// lostInTrash is none once the counts have moved on, so that old findings hide no new loss.
func (f findings) lostInTrash(b wire.BlockCounts) unreadable {
	if unreadableOf(b) != f.all {
		return unreadable{}
	}
	return f.inTrash
}

// finder searches for findings while the cluster has a trouble that they explain.
type finder struct {
	namespace *namespaceStore
	replicas  *replicaManager
	clock     *clock

	// asked takes a channel that is closed after the next search.
	asked  chan chan struct{}
	latest atomic.Pointer[findings]
}

// current returns fresh findings if those are quick to get, and else the last ones.
func (f *finder) current(ctx context.Context) findings {
	if lost, cramped := f.troubles(); lost.total() == 0 && !cramped {
		return findings{}
	}
	if last := f.latest.Load(); last != nil && last.took < quickSearch/4 {
		ctx, cancel := context.WithTimeout(ctx, quickSearch)
		defer cancel()
		done := make(chan struct{})
		select {
		case f.asked <- done:
		case <-ctx.Done():
		}
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	if last := f.latest.Load(); last != nil {
		return *last
	}
	return findings{}
}

func (f *finder) run(ctx context.Context) {
	for done := make(chan struct{}); ctx.Err() == nil; {
		found := f.search()
		f.latest.Store(&found)
		close(done)
		wait.Sleep(ctx, 3*found.took) // however often users ask
		select {
		case done = <-f.asked:
		case <-time.After(searchPause + 10*found.took):
			done = make(chan struct{})
		case <-ctx.Done():
		}
	}
}

// troubles reports what cannot be read, and whether snapshots keep space that is running short.
func (f *finder) troubles() (lost unreadable, cramped bool) {
	f.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if _, starting := blocks.Startup(); !starting {
			lost = unreadableOf(blocks.Counts())
		}
		if tree, _ := ns.Totals(); tree.Kept > 0 {
			cramped = shortOfSpace(blocks.EachNode(f.clock.now()))
		}
	})
	return lost, cramped
}

func (f *finder) search() (found findings) {
	began := time.Now()
	var cramped bool
	if found.all, cramped = f.troubles(); found.all.total() > 0 {
		found.inTrash = f.searchTrash()
	}
	if cramped {
		found.snapshots = f.namespace.freeze().HeaviestSnapshots(namedSnapshots)
	}
	found.took = time.Since(began)
	return found
}

func (f *finder) searchTrash() (inTrash unreadable) {
	counters := map[wire.Fault]*int64{wire.FaultMissing: &inTrash.missing, wire.FaultCorrupt: &inTrash.corrupt, wire.FaultUnreachable: &inTrash.unreachable}
	counterOf := map[wire.BlockID]*int64{}
	for fault, counter := range counters {
		for from, more := wire.BlockID(0), true; more && len(counterOf) < mostUnreadable; {
			var page []wire.BlockID
			f.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) { page = blocks.Unreadable(fault, from) })
			for _, id := range page {
				counterOf[id], from = counter, id+1
			}
			more = len(page) > 0
		}
	}
	for id := range f.namespace.freeze().DispensableAmong(func(id wire.BlockID) bool { return counterOf[id] != nil }) {
		*counterOf[id]++
	}
	return inTrash
}
