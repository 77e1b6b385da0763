package wire

import "sync"

// Gate is a mutex that may be held across a wait for a disk or a peer. Unlike those of a sync.Mutex, its
// waiters let the clock of testing/synctest run on, which that wait needs in order to end.
type Gate struct {
	mu     sync.Mutex
	opened sync.Cond
	shut   bool
}

// Lock waits until nobody holds the gate, and takes it.
func (g *Gate) Lock() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened.L == nil {
		g.opened.L = &g.mu
	}
	for g.shut {
		g.opened.Wait()
	}
	g.shut = true
}

// Unlock lets the next one in.
func (g *Gate) Unlock() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = false
	g.opened.Signal()
}
