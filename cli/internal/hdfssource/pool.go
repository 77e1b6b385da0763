package hdfssource

import (
	"context"
	"errors"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/wait"
)

// usualConnections bounds the load on a NameNode that is still in use.
const usualConnections = 32

// pool lends each connection to one caller at a time. The library makes one call at a time on a connection, and its
// reads share unguarded state. The pool also fails over, since the library gives up at a broken connection.
type pool struct {
	ctx     context.Context
	stop    context.CancelFunc
	site    site
	timeout time.Duration
	room    chan struct{}

	mu   sync.Mutex
	idle []*connection
	// active is the index of the NameNode to try next.
	active int
}

func newPool(ctx context.Context, s site, o Options) *pool {
	p := &pool{site: s, timeout: o.Timeout, room: make(chan struct{}, max(min(usualConnections, descriptors.Share(8)), o.Threads, 1))}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p
}

// enter waits for the right to one connection at a time, which the caller has until it calls leave.
func (p *pool) enter(ctx context.Context) error {
	select {
	case p.room <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pool) leave() { <-p.room }

// do calls work, which must be safe to repeat, until a NameNode has served it.
func (p *pool) do(ctx context.Context, work func(*connection) error) error {
	if err := p.enter(ctx); err != nil {
		return err
	}
	defer p.leave()
	c, err := p.hold(ctx, work)
	p.put(c)
	return err
}

// hold is do for a caller that has entered. After a success that caller has the connection until it calls put.
func (p *pool) hold(ctx context.Context, work func(*connection) error) (*connection, error) {
	began, pause := time.Now(), 50*time.Millisecond
	for tried := 1; ; tried++ {
		c, err := p.take()
		if err == nil {
			if err = c.explain(work(c)); err == nil {
				return c, nil
			}
		}
		unserved, again := errors.AsType[unservedError](err)
		if again {
			p.passOver(c)
		}
		if again && tried%len(p.site.NameNodes) == 0 {
			mistyped := len(p.site.NameNodes) == 1 && errors.Is(unserved.error, errUnknownHost)
			if mistyped || time.Since(began) >= p.timeout || !wait.Sleep(ctx, pause) {
				again, err = false, wire.Unavailable.Errorf("no NameNode of the HDFS serves: %v", unserved)
			}
			pause = min(2*pause, time.Second)
		}
		if !again {
			p.put(c)
			return nil, err
		}
	}
}

// take returns an idle connection or a new one, which is closed if it could not be made.
func (p *pool) take() (*connection, error) {
	p.mu.Lock()
	for len(p.idle) > 0 {
		c := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; c.index == p.active && c.isUp() {
			p.mu.Unlock()
			return c, nil
		}
		c.close()
	}
	c := &connection{index: p.active, address: p.site.NameNodes[p.active], timeout: p.timeout}
	p.mu.Unlock()
	return c, c.connect(p.ctx, p.site)
}

// passOver closes c, and turns to the next NameNode unless another caller has done so.
func (p *pool) passOver(c *connection) {
	c.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.active == c.index {
		p.active = (c.index + 1) % len(p.site.NameNodes)
	}
}

// put takes back a connection, if there is one.
func (p *pool) put(c *connection) {
	if c == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.hangUpDataNode(); c.isUp() {
		p.idle = append(p.idle, c)
	} else {
		c.close()
	}
}

func (p *pool) close() {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.close()
	}
	p.idle = nil
}
