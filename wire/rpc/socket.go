package rpc

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"dfsctl/wire"
)

// bufferedSocket sits under TLS, which would otherwise make a system call for each record.
type bufferedSocket struct {
	net.Conn
	// ahead is set only for block traffic.
	ahead    *readAhead
	received atomic.Int64
	greeted  bool // the handshake is over

	mu   sync.Mutex // TLS also writes from the goroutine that reads, to send alerts
	held *wire.Buffer
}

var errLongHandshake = errors.New("the handshake is too long")

func (s *bufferedSocket) Read(p []byte) (n int, err error) {
	switch {
	case s.ahead != nil:
		n, err = s.ahead.Read(p)
	case !s.greeted && s.received.Load() > maxHandshakeBytes:
		err = errLongHandshake
	default:
		n, err = s.Conn.Read(p)
	}
	s.received.Add(int64(n))
	return n, err
}

// readAhead takes all that a socket has in one system call. It holds no buffer while it waits,
// so that a thousand idle connections do not hold a thousand.
type readAhead struct {
	socket syscall.RawConn
	try    func(fd uintptr) bool
	buffer *wire.Buffer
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
	buffer := wire.NewBuffer(socketBufferSize)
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

// hold buffers writes until release.
func (s *bufferedSocket) hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil {
		s.held = wire.NewBuffer(socketBufferSize)
		s.held.B = s.held.B[:0]
	}
}

func (s *bufferedSocket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil {
		return s.Conn.Write(p)
	}
	if len(s.held.B)+len(p) > socketBufferSize {
		if err := s.drain(); err != nil {
			return 0, err
		}
	}
	s.held.B = append(s.held.B, p...)
	return len(p), nil
}

func (s *bufferedSocket) release() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.drain()
	s.held.Release()
	s.held = nil
	return err
}

func (s *bufferedSocket) drain() error {
	if len(s.held.Bytes()) == 0 {
		return nil
	}
	_, err := s.Conn.Write(s.held.B)
	s.held.B = s.held.B[:0]
	return err
}
