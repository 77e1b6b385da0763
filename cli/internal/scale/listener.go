package scale

import (
	"net"
	"net/netip"
	"sync"
)

// sharedListener gives each DataNode a loopback address of its own on one port, so that ten thousand
// of them need one descriptor to listen and not ten thousand.
type sharedListener struct {
	net.Listener
	last  netip.Addr
	nodes sync.Map // of *nodeListener, by address
}

func newSharedListener() (*sharedListener, error) {
	// Only the wildcard address takes calls for all of 127/8. connect drops any other.
	listener, err := net.Listen("tcp4", ":0")
	return &sharedListener{Listener: listener, last: netip.AddrFrom4([4]byte{127, 1, 0, 0})}, err
}

// connect passes calls on until the listener is closed.
func (s *sharedListener) connect() {
	for {
		conn, err := s.Accept()
		if err != nil {
			return
		}
		if node, ok := s.nodes.Load(conn.LocalAddr().String()); !ok || !node.(*nodeListener).deliver(conn) {
			_ = conn.Close()
		}
	}
}

func (s *sharedListener) newNodeListener() *nodeListener {
	s.last = s.last.Next()
	l := &nodeListener{
		address: &net.TCPAddr{IP: s.last.AsSlice(), Port: s.Addr().(*net.TCPAddr).Port},
		calls:   make(chan net.Conn), closed: make(chan struct{}),
	}
	s.nodes.Store(l.address.String(), l)
	return l
}

// nodeListener is one DataNode's net.Listener.
type nodeListener struct {
	address *net.TCPAddr
	calls   chan net.Conn
	closed  chan struct{}
}

func (l *nodeListener) deliver(conn net.Conn) (answered bool) {
	select {
	case l.calls <- conn:
		return true
	case <-l.closed:
		return false
	}
}

func (l *nodeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.calls:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *nodeListener) Addr() net.Addr { return l.address }

func (l *nodeListener) Close() error {
	close(l.closed)
	return nil
}
