package scale

import (
	"net"
	"net/netip"
	"sync"
)

// switchboard gives each DataNode a loopback address of its own on one port, so that ten thousand
// of them need one descriptor to listen and not ten thousand.
type switchboard struct {
	net.Listener
	last  netip.Addr
	lines sync.Map // of *line, by address
}

func newSwitchboard() (*switchboard, error) {
	// Only the wildcard address takes calls for all of 127/8. connect drops any other.
	listener, err := net.Listen("tcp4", ":0")
	return &switchboard{Listener: listener, last: netip.AddrFrom4([4]byte{127, 1, 0, 0})}, err
}

// connect passes calls on until the switchboard is closed.
func (s *switchboard) connect() {
	for {
		conn, err := s.Accept()
		if err != nil {
			return
		}
		if called, ok := s.lines.Load(conn.LocalAddr().String()); !ok || !called.(*line).ring(conn) {
			_ = conn.Close()
		}
	}
}

func (s *switchboard) newLine() *line {
	s.last = s.last.Next()
	l := &line{
		address: &net.TCPAddr{IP: s.last.AsSlice(), Port: s.Addr().(*net.TCPAddr).Port},
		calls:   make(chan net.Conn), closed: make(chan struct{}),
	}
	s.lines.Store(l.address.String(), l)
	return l
}

// line is one DataNode's net.Listener.
type line struct {
	address *net.TCPAddr
	calls   chan net.Conn
	closed  chan struct{}
}

func (l *line) ring(conn net.Conn) (answered bool) {
	select {
	case l.calls <- conn:
		return true
	case <-l.closed:
		return false
	}
}

func (l *line) Accept() (net.Conn, error) {
	select {
	case conn := <-l.calls:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *line) Addr() net.Addr { return l.address }

func (l *line) Close() error {
	close(l.closed)
	return nil
}
