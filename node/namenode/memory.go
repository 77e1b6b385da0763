package namenode

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

const (
	// machineShare of the memory that there is makes the default limit.
	machineShare = 0.75
	// fullShare of the limit may be live. The rest is the collector's room.
	fullShare = 0.8

	freeMemory = "Delete files with `dfsctl rm --skip-trash`, empty the trash and remove snapshots, or restart the NameNode with a larger memory_limit."
)

// memoryUse is bytes of live heap, and the limit.
type memoryUse struct{ used, limit uint64 }

func (m *memoryUse) String() string {
	return humanize.IBytes(m.used) + " of its " + humanize.IBytes(m.limit)
}

func (m *memoryUse) refusal() *wire.Error {
	return wire.NoSpace.Errorf("No room for new files or snapshots: the NameNode uses %v of memory. %s", m, freeMemory)
}

func memoryLimit(configured int64) uint64 {
	if configured > 0 {
		return uint64(configured)
	}
	if ofRuntime := debug.SetMemoryLimit(-1); ofRuntime != math.MaxInt64 {
		return uint64(ofRuntime)
	}
	least := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := provider(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	return uint64(machineShare * float64(least))
}

func heapBytes(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// memoryMonitor stops the namespace growing while there is still room to serve reads and deletes.
type memoryMonitor struct {
	name      wire.NodeName
	namespace *namespaceStore
	safeMode  *safeMode
	events    *eventLog

	// low is set while the heap is near its limit.
	low atomic.Pointer[memoryUse]
}

func (m *memoryMonitor) watch(ctx context.Context, configuredLimit int64) {
	limit := memoryLimit(configuredLimit)
	full := uint64(fullShare * float64(limit))
	every(ctx, time.Second, func() {
		used := heapBytes("/memory/classes/heap/objects:bytes")
		if used >= full { // some of it may be garbage
			runtime.GC()
			used = heapBytes("/gc/heap/live:bytes")
		}
		if used < full {
			if m.low.Swap(nil) != nil {
				m.events.record(wire.SeverityOK, wire.CodeMemoryRecovered, "", "%s has memory for new files again", m.name)
			}
		} else if use := (&memoryUse{used, limit}); m.low.Swap(use) == nil {
			m.events.record(wire.SeverityCrit, wire.CodeMemoryLow, "", "%s uses %v of memory, and refuses new files", m.name, use)
		}
	})
}

// checkRoom refuses a request that would grow the namespace while memory is low.
func (m *memoryMonitor) checkRoom(user *wire.Identity, request any) error {
	use := m.low.Load()
	if use == nil {
		return nil
	}
	path, ifAbsent := "", false
	if addition, ok := request.(wire.Addition); ok {
		path, ifAbsent = addition.NewEntry()
	}
	return readNamespace(m.namespace, func(ns *namespace.Namespace) error {
		if err := m.safeMode.permit(ns, adding); err != nil { // its refusal comes first, because the caller waits for it to pass
			return err
		}
		if ifAbsent {
			if _, err := ns.Stat(user, path); wire.KindOf(err) != wire.NotFound {
				return nil
			}
		}
		if change, ok := request.(wire.Change); ok && ns.Answered(change.Call()) {
			return nil
		}
		return use.refusal().At(path)
	})
}

func (e *examination) checkMemory(use *memoryUse) {
	if use != nil {
		e.report(wire.SeverityCrit, wire.CodeMemoryLow, freeMemory, "New files, directories and snapshots are refused, because the NameNode uses %v of memory. Reads and deletes work.", use)
	}
}
