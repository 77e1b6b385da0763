package wire

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
)

// gatherer sits under TLS, which would otherwise make a system call for each record.
type gatherer struct {
	net.Conn
	// ahead is set only for block traffic.
	ahead    *readAhead
	received atomic.Int64
	greeted  bool // the handshake is over

	mu   sync.Mutex // TLS also writes from the goroutine that reads, to send alerts
	held *Buffer
}

var errLongHandshake = errors.New("the handshake is too long")

func (g *gatherer) Read(p []byte) (n int, err error) {
	switch {
	case g.ahead != nil:
		n, err = g.ahead.Read(p)
	case !g.greeted && g.received.Load() > maxHandshakeBytes:
		err = errLongHandshake
	default:
		n, err = g.Conn.Read(p)
	}
	g.received.Add(int64(n))
	return n, err
}

// readAhead takes all that a socket has in one system call. It holds no buffer while it waits,
// so that a thousand idle connections do not hold a thousand.
type readAhead struct {
	socket syscall.RawConn
	try    func(fd uintptr) bool
	buffer *Buffer
	unread []byte
	err    error
}

// newReadAhead returns nil for a connection that is not a socket.
func newReadAhead(conn net.Conn) *readAhead {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	r := &readAhead{socket: raw}
	r.try = r.fill
	return r
}

func (r *readAhead) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.socket.Read(r.try); err != nil {
			return 0, err
		}
		if r.err != nil {
			return 0, r.err
		}
	}
	n := copy(p, r.unread)
	if r.unread = r.unread[n:]; len(r.unread) == 0 {
		r.buffer.Release()
		r.buffer, r.unread = nil, nil
	}
	return n, nil
}

// fill reports whether the wait is over.
func (r *readAhead) fill(fd uintptr) bool {
	buffer := NewBuffer(gatherSize)
	n, err := syscall.Read(int(fd), buffer.B)
	for errors.Is(err, syscall.EINTR) {
		n, err = syscall.Read(int(fd), buffer.B)
	}
	if n > 0 {
		r.buffer, r.unread = buffer, buffer.B[:n]
		return true
	}
	buffer.Release()
	if errors.Is(err, syscall.EAGAIN) {
		return false
	}
	if r.err = err; err == nil {
		r.err = io.EOF
	}
	return true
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
