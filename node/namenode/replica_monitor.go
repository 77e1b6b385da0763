package namenode

import (
	"context"
	"maps"
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// replicaMonitor keeps the replica map up with the time, on every NameNode.
type replicaMonitor struct {
	replicas   *replicaManager
	leadership *leadership
	clock      *clock
	events     *eventLog
}

func (m *replicaMonitor) watchDataNodes(ctx context.Context) {
	every(ctx, tickInterval, func() {
		m.clock.tick()
		m.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) {
			blocks.Tick(m.clock.now())
			blocks.SetDate(wire.TimeOf(m.clock.date()))
			m.sweep(blocks) // so that, in a small cluster, no call sees a dead node whose blocks still count
		})
	})
}

// sweepBlocks runs apart from the clock, which must not take its waits for a stall.
func (m *replicaMonitor) sweepBlocks(ctx context.Context) {
	every(ctx, tickInterval, func() {
		for begun, more := time.Now(), true; more && time.Since(begun) < tickInterval; {
			m.replicas.updateInBackground(func(_ *namespace.Namespace, blocks *replicas.Map) { more = m.sweep(blocks) })
		}
	})
}

// sweep does one step, and reports whether more remains. Start-up ends here, but not before the log
// has been replayed, when blocks would look fewer than they are.
func (m *replicaMonitor) sweep(blocks *replicas.Map) bool {
	if m.leadership.current.Load() != nil && blocks.StartupDone(m.clock.now()) {
		blocks.EndStartup()
		m.events.record(wire.SeverityOK, wire.CodeStartupDone, "", "enough blocks have been reported")
	}
	return blocks.Sweep()
}

// dispenseWithDeleted keeps blocks that no live file or snapshot needs from holding up start-up. To find
// them takes a walk of the tree, which an ordinary start is spared.
func dispenseWithDeleted(ctx context.Context, store *namespaceStore, picture pinnedReplicas, clock *clock) {
	for stalled := false; !stalled; {
		var starting bool
		picture.read(func(_ *namespace.Namespace, blocks *replicas.Map) {
			_, starting = blocks.Startup()
			stalled = blocks.StartupStalled(clock.now())
		})
		if !starting || !stalled && !wait.Sleep(ctx, tickInterval) {
			return
		}
	}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(store.freeze().Dispensable())), reportAtOnce) {
		picture.updateInBackground(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.Dispense(some) })
	}
}
