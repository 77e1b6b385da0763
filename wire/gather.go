package wire

import (
	"bufio"
	"net"
	"sync"
	"sync/atomic"
)

// gatherer sits under TLS, which would otherwise make a system call for each record.
type gatherer struct {
	net.Conn
	// ahead is set only for block traffic: a NameNode has too many connections to give each a large buffer.
	ahead    *bufio.Reader
	received atomic.Int64

	mu   sync.Mutex // TLS also writes from the goroutine that reads, to send alerts
	held *Buffer
}

func (g *gatherer) Read(p []byte) (n int, err error) {
	if g.ahead != nil {
		n, err = g.ahead.Read(p)
	} else {
		n, err = g.Conn.Read(p)
	}
	g.received.Add(int64(n))
	return n, err
}

// hold gathers writes until release.
func (g *gatherer) hold() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held == nil {
		g.held = NewBuffer(gatherSize)
		g.held.B = g.held.B[:0]
	}
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held == nil {
		return g.Conn.Write(p)
	}
	if len(g.held.B)+len(p) > gatherSize {
		if err := g.drain(); err != nil {
			return 0, err
		}
	}
	g.held.B = append(g.held.B, p...)
	return len(p), nil
}

func (g *gatherer) release() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.drain()
	g.held.Release()
	g.held = nil
	return err
}

func (g *gatherer) drain() error {
	if len(g.held.Bytes()) == 0 {
		return nil
	}
	_, err := g.Conn.Write(g.held.B)
	g.held.B = g.held.B[:0]
	return err
}
