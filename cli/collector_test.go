package cli

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

func TestCollectorFollowsTheHeap(t *testing.T) {
	// The pace is set a moment after a collection, so this collects until it has been.
	awaitPercent := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 1000 {
			runtime.GC()
			if metrics.Read(percent); percent[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the heap may grow by %d%%, want %d%%", percent[0].Value.Uint64(), want)
	}
	paceCollector(0)
	large := make([]byte, 8*minGrowthBytes)
	awaitPercent(minGrowthPercent)
	runtime.KeepAlive(large)
	awaitPercent(100 * minGrowthBytes / smallestHeap)
}
