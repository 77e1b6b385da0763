package hdfssource

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// socket is a connection on which a read fails after a time of silence, and which ends with a context.
type socket struct {
	net.Conn
	silence atomic.Int64 // a time.Duration
	closed  atomic.Bool
	failed  atomic.Pointer[error]
	begun   bool
	unwatch func() bool
}

var errHTTP = errors.New("it speaks HTTP; give the NameNode's RPC port, which is often 8020 or 9000")

func dial(ctx context.Context, address string, timeout, silence time.Duration) (*socket, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, unwatch: context.AfterFunc(ctx, func() { conn.Close() })}
	s.silence.Store(int64(silence))
	return s, nil
}

func (s *socket) Read(p []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(time.Duration(s.silence.Load()))) // if it fails, so does the read
	n, err := s.Conn.Read(p)
	if !s.begun && bytes.HasPrefix(p[:n], []byte("HTTP")) { // which the library would take for a length
		n, err = 0, errHTTP
	} else if errors.Is(err, io.EOF) { // which it would take for the end of a block, and ask the same DataNode again for ever
		err = io.ErrUnexpectedEOF
	}
	s.begun = true
	return n, s.note(err)
}

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	return n, s.note(err)
}

func (s *socket) note(err error) error {
	if err != nil {
		s.failed.CompareAndSwap(nil, new(err))
	}
	return err
}

// failure returns the first error of a read or write.
func (s *socket) failure() error {
	if err := s.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *socket) Close() error {
	s.closed.Store(true)
	s.unwatch()
	return s.Conn.Close()
}
