package gateway

import (
	"bufio"
	"container/list"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

const (
	// tlsHandshakeRecord is the first byte of every TLS connection, and of no HTTP request.
	tlsHandshakeRecord = 0x16
	// readBatch is how many bytes of TLS records one system call reads.
	readBatch = 64 << 10
	// WriteBatch is how many it writes, and so the best size for a reply's buffer.
	WriteBatch = 256 << 10
	// idleGrace is how long a connection without a request may keep its place while others wait.
	idleGrace = time.Second
)

// port accepts a bounded number of connections, which may speak HTTPS or plain HTTP. When it is full,
// the one that has been without a request the longest makes way, so that silent ones shut nobody out.
type port struct {
	net.Listener
	tls    *tls.Config
	slots  chan struct{}
	closed chan struct{}
	close  func() error

	mu   sync.Mutex
	idle list.List // of *Conn, longest idle first
}

func newPort(listener net.Listener, config *tls.Config, most int) *port {
	p := &port{Listener: listener, tls: config, slots: make(chan struct{}, most), closed: make(chan struct{})}
	p.close = sync.OnceValue(func() error { close(p.closed); return listener.Close() })
	return p
}

func (p *port) Close() error { return p.close() }

func (p *port) Accept() (net.Conn, error) {
	raw, err := p.Listener.Accept()
	if err != nil {
		descriptors.GiveWay(err) // the server tries again
		return nil, err
	}
	if err := p.takeSlot(); err != nil {
		_ = raw.Close()
		return nil, err
	}
	c := &Conn{Conn: raw, socket: socket{Conn: raw}, port: p}
	p.setBusy(c, false)
	return c, nil
}

func (p *port) takeSlot() error {
	for {
		if len(p.slots) == cap(p.slots) {
			if c := p.longestIdle(); c != nil {
				_ = c.Close()
			}
		}
		select {
		case p.slots <- struct{}{}:
			return nil
		case <-p.closed:
			return net.ErrClosed
		case <-time.After(idleGrace / 4):
		}
	}
}

// longestIdle returns nil unless some connection's grace is over.
func (p *port) longestIdle() *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.idle.Front(); first != nil && time.Since(first.Value.(*Conn).idleSince) >= idleGrace {
		return first.Value.(*Conn)
	}
	return nil
}

func (p *port) setBusy(c *Conn, busy bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.place != nil {
		p.idle.Remove(c.place)
		c.place = nil
	}
	if !busy && !c.released.Load() {
		c.place, c.idleSince = p.idle.PushBack(c), time.Now()
	}
}

func (p *port) release(c *Conn) {
	if !c.released.Swap(true) {
		p.setBusy(c, false)
		<-p.slots
	}
}

// Conn is a connection to the port. It learns from its first byte whether it is TLS.
type Conn struct {
	net.Conn
	socket   socket
	port     *port
	secure   atomic.Pointer[tls.Conn]
	released atomic.Bool

	// The port's lock guards these. place is nil unless the connection is idle.
	place     *list.Element
	idleSince time.Time
}

func (c *Conn) Read(p []byte) (int, error) {
	if c.socket.in == nil {
		c.socket.in = bufio.NewReaderSize(c.Conn, readBatch)
		first, err := c.socket.in.Peek(1)
		if err != nil {
			return 0, err
		}
		if first[0] == tlsHandshakeRecord {
			c.secure.Store(tls.Server(&c.socket, c.port.tls))
		}
	}
	if secure := c.secure.Load(); secure != nil {
		return secure.Read(p)
	}
	return c.socket.Read(p)
}

func (c *Conn) Write(p []byte) (total int, err error) {
	if err := c.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	secure := c.secure.Load()
	if secure == nil {
		return c.Conn.Write(p)
	}
	for total < len(p) {
		const overhead = 1 << 10 // of the records
		part := p[total:min(total+WriteBatch-overhead, len(p))]
		if err := c.socket.batch(len(part)+overhead, func() error { _, err := secure.Write(part); return err }); err != nil {
			return total, err
		}
		total += len(part)
	}
	return total, nil
}

// CloseWrite lets the server's last reply arrive although the client is still sending.
func (c *Conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

// Close does not say goodbye in TLS, so that a reply that was cut never looks whole.
func (c *Conn) Close() error {
	defer c.port.release(c)
	return c.Conn.Close()
}

// IsTLS reports whether the caller speaks HTTPS.
func (c *Conn) IsTLS() bool { return c.secure.Load() != nil }

// isLocal reports whether the bytes stay on this host.
func (c *Conn) isLocal() bool {
	isLoopback := func(address net.Addr) bool {
		tcp, ok := address.(*net.TCPAddr)
		return ok && tcp.IP.IsLoopback()
	}
	return isLoopback(c.LocalAddr()) && isLoopback(c.RemoteAddr())
}

// socket lies under TLS, which would make a system call for each record.
type socket struct {
	net.Conn
	in *bufio.Reader

	mu   sync.Mutex // a read may make TLS write too
	held *wire.Buffer
}

func (s *socket) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil {
		return s.Conn.Write(p)
	}
	s.held.B = append(s.held.B, p...)
	return len(p), nil
}

// batch sends in one piece all that write writes, which is about size bytes.
func (s *socket) batch(size int, write func() error) error {
	held := wire.NewBuffer(size)
	defer held.Release()
	held.B = held.B[:0]
	s.mu.Lock()
	s.held = held
	s.mu.Unlock()
	err := write()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held = nil; err == nil {
		_, err = s.Conn.Write(held.B)
	}
	return err
}
