package namenode

import (
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
)

// foreignNodes are the DataNodes of another cluster that have tried to register.
type foreignNodes struct {
	mu       sync.Mutex
	lastSeen map[wire.NodeName]time.Time
}

// see reports whether the node is new to the list.
func (f *foreignNodes) see(name wire.NodeName, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, known := f.lastSeen[name]
	f.lastSeen[name] = now
	return !known
}

func (f *foreignNodes) forget(name wire.NodeName) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.lastSeen, name)
}

// seenAfter returns the names in order.
func (f *foreignNodes) seenAfter(t time.Time) (names []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, seen := range f.lastSeen {
		if seen.After(t) {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return names
}
