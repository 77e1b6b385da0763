// Package workers reuses goroutines, because growing a new one's stack costs as much as a short call.
package workers

import (
	"context"
	"sync"
	"time"
)

// patience is how long a goroutine waits for more work.
const patience = time.Second

// Pool has as many goroutines as its work needs.
type Pool struct {
	ctx     context.Context
	next    chan func()
	running sync.WaitGroup
}

// New returns a pool whose goroutines wait for no more work once ctx has ended.
func New(ctx context.Context) *Pool { return &Pool{ctx: ctx, next: make(chan func())} }

// Go runs work in another goroutine, at once.
func (p *Pool) Go(work func()) {
	select {
	case p.next <- work:
		return
	default:
	}
	p.running.Go(func() {
		idle := time.NewTimer(patience)
		defer idle.Stop()
		for {
			work()
			idle.Reset(patience)
			select {
			case work = <-p.next:
			case <-idle.C:
				return
			case <-p.ctx.Done():
				return
			}
		}
	})
}

// Wait returns when all work is done. Only that work may call Go meanwhile.
func (p *Pool) Wait() { p.running.Wait() }
