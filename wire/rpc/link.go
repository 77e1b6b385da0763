package rpc

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire"
)

const (
	prefixSize = 8 // a frame's header length and payload length
	// recordSize is the most that TLS puts in one record. Small frames share one.
	recordSize = 16 << 10
	// socketBufferSize is how many bytes of TLS records share one system call.
	socketBufferSize = 256 << 10

	lingerTimeout = 2 * time.Second
)

// Link is an authenticated connection that carries frames. One goroutine may send while another receives.
type Link struct {
	// Peer is who the other end has proved to be.
	Peer wire.Identity
	// PeerHost is where the other end is. Only a server's end of a stream has it.
	PeerHost    string
	peerBuild   wire.Build
	peerExpires time.Time
	credentials *wire.Credentials // of this end
	closed      atomic.Bool

	socket *bufferedSocket
	in     *bufio.Reader
	intake intake
	sink   io.Writer
	out    *bufio.Writer // onto sink, from a write until its flush, so that an idle link holds none
}

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, recordSize) }}

// carry has frames travel over the socket, or over TLS on top of it.
func (l *Link) carry(in io.Reader, out io.Writer) { l.in, l.sink = bufio.NewReader(in), out }

// PeerBuild is what the other end runs.
func (l *Link) PeerBuild() wire.Build { return l.peerBuild }

// Received counts the bytes that have arrived, which shows progress inside a frame. Any goroutine may ask.
func (l *Link) Received() int64 { return l.socket.received.Load() }

// Send writes one frame and flushes it.
func (l *Link) Send(header any, payload []byte) error {
	e := wire.NewEncoder()
	defer e.Release()
	if err := e.Encode(header); err != nil {
		return err
	}
	if err := l.write(e.Bytes(), payload); err != nil {
		return err
	}
	return l.flush()
}

// Receive reads one frame into what header points to, which must be a zero value.
// The caller releases the payload, which is nil if the frame has none.
func (l *Link) Receive(header any) (*wire.Buffer, error) {
	arrived, err := l.read()
	if err != nil {
		return nil, err
	}
	if refusal := l.intake.checkValues(arrived.values); refusal != nil {
		return nil, refusal
	}
	if err := wire.UnmarshalChecked(arrived.header.B, header); err != nil {
		return nil, fmt.Errorf("malformed frame: %w", err)
	}
	arrived.header.Release()
	return arrived.payload, nil
}

// SetReadDeadline bounds receiving, also a Receive that is under way.
func (l *Link) SetReadDeadline(t time.Time) { _ = l.socket.SetReadDeadline(t) } // fails only once closed

// SetWriteDeadline bounds sending, also a Send that is under way.
func (l *Link) SetWriteDeadline(t time.Time) { _ = l.socket.SetWriteDeadline(t) } // fails only once closed

// Close ends the connection at once. Frames state their lengths, so TLS need not say goodbye.
func (l *Link) Close() {
	l.closed.Store(true)
	_ = l.socket.Close()
	l.credentials.Untrack(l)
}

// Closed reports whether Close has been called.
func (l *Link) Closed() bool { return l.closed.Load() }

// track ties the link's life to its peer's certificate. It reports false if that is revoked.
func (l *Link) track() bool {
	return l.credentials.Track(l, wire.Holder{Identity: l.Peer, Expires: l.peerExpires})
}

// Linger discards what arrives until the peer hangs up, for a short while. Closing with unread
// bytes resets the connection, which can destroy the last frame sent.
func (l *Link) Linger() {
	l.SetReadDeadline(time.Now().Add(lingerTimeout))
	_, _ = io.Copy(io.Discard, l.socket)
}

func checkFrameSize(header, payload int) error {
	if header > wire.MaxHeaderBytes || payload > wire.MaxPayloadBytes {
		return wire.Invalid.Errorf("a frame of %d header and %d payload bytes is over the limits of %d and %d",
			header, payload, wire.MaxHeaderBytes, wire.MaxPayloadBytes)
	}
	return nil
}

func (l *Link) write(header, payload []byte) error {
	if l.out == nil {
		l.out = writers.Get().(*bufio.Writer)
		l.out.Reset(l.sink)
	}
	l.socket.hold()
	prefix := binary.BigEndian.AppendUint32(l.out.AvailableBuffer(), uint32(len(header)))
	prefix = binary.BigEndian.AppendUint32(prefix, uint32(len(payload)))
	for _, part := range [...][]byte{prefix, header, payload} {
		if _, err := l.out.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (l *Link) flush() error {
	if err := l.out.Flush(); err != nil {
		return err
	}
	l.out.Reset(nil)
	writers.Put(l.out)
	l.out = nil
	return l.socket.release()
}
