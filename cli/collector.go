package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets a heap double between collections. A small, busy heap is then collected hundreds of
// times a second, and a NameNode's large one, which has few pointers and is cheap to scan, wastes half its memory.
const (
	minGrowthBytes   = 32 << 20
	minGrowthPercent = 25
	// smallestHeap is what the runtime takes any smaller heap to be.
	smallestHeap = 4 << 20
)

func growthPercent(liveBytes uint64) int {
	return int(max(minGrowthPercent, 100*minGrowthBytes/max(liveBytes, smallestHeap)))
}

// paceCollector sets how far the heap may grow, now and after every collection.
func paceCollector(liveBytes uint64) {
	debug.SetGCPercent(growthPercent(liveBytes))
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		paceCollector(live[0].Value.Uint64())
	}, struct{}{})
}
