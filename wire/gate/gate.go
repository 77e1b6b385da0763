// Package gate has a mutex for locks that are held across I/O.
package gate

import "sync"

// Mutex may be held across a wait for a disk or a peer. Unlike those of a sync.Mutex, its
// waiters let the clock of testing/synctest run on, which that wait needs in order to end.
type Mutex struct {
	mu     sync.Mutex
	opened sync.Cond
	shut   bool
}

// Lock waits until nobody holds the mutex, and takes it.
func (g *Mutex) Lock() {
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
func (g *Mutex) Unlock() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = false
	g.opened.Signal()
}
