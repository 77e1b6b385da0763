package cluster

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// port holds a node's address for the whole test, so that no other process takes it during a restart.
type port struct {
	net.Listener
	current atomic.Pointer[tenant]
}

// tenant is the listener that one run of a node gets.
type tenant struct {
	net.Listener
	accepted chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

func openPort(t testing.TB) *port {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &port{Listener: listener}
	_ = p.listen().Close()
	var serving sync.WaitGroup
	serving.Go(p.serve)
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return p
}

func (p *port) serve() {
	for {
		conn, err := p.Accept()
		if err != nil {
			return
		}
		t := p.current.Load()
		select {
		case t.accepted <- conn:
		case <-t.closed:
			_ = conn.Close()
		}
	}
}

func (p *port) listen() net.Listener {
	t := &tenant{Listener: p.Listener, accepted: make(chan net.Conn), closed: make(chan struct{})}
	p.current.Store(t)
	return t
}

func (t *tenant) Accept() (net.Conn, error) {
	select {
	case conn := <-t.accepted:
		return conn, nil
	case <-t.closed:
		return nil, net.ErrClosed
	}
}

func (t *tenant) Close() error {
	t.closing.Do(func() { close(t.closed) })
	return nil
}
