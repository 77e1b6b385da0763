package memnet

import (
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"dfsctl/wire"
)

// largeWrite is more than any frame that carries no block bytes.
const largeWrite = 32 << 10

// conn is one end of a connection. A write never waits. The network's lock guards all of it.
type conn struct {
	network           *Network
	host              wire.NodeName
	peer              *conn
	dialled           bool
	inbound, outbound Fault

	// arriving is what the peer has written, in order.
	arriving []segment
	deadline time.Time
	// failure is why this end can be used no more.
	failure error
	// timer wakes the reader.
	timer *time.Timer
}

// segment is one write or, without a buffer, the peer's hanging up.
type segment struct {
	buffer *wire.Buffer
	unread []byte
	due    time.Time
}

func (n *Network) newConn(host wire.NodeName, inbound, outbound Fault) *conn {
	c := &conn{network: n, host: host, inbound: inbound, outbound: outbound, timer: time.NewTimer(0)}
	n.conns[c] = true
	return c
}

// next is when the reader has something to do, or zero if nothing is in sight.
func (c *conn) next() time.Time {
	if c.failure != nil {
		return time.Now()
	}
	if len(c.arriving) > 0 && !c.inbound.Hold && (c.deadline.IsZero() || c.arriving[0].due.Before(c.deadline)) {
		return c.arriving[0].due
	}
	return c.deadline
}

func (c *conn) wake() {
	if next := c.next(); !next.IsZero() {
		c.timer.Reset(time.Until(next))
	}
}

func (c *conn) arrived(s segment) bool { return !c.inbound.Hold && !s.due.After(time.Now()) }

func (c *conn) Read(p []byte) (int, error) {
	for {
		if n, err := c.take(p); n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
		<-c.timer.C
	}
}

func (c *conn) take(p []byte) (n int, err error) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	switch {
	case c.failure != nil:
		return 0, c.failure
	case !c.deadline.IsZero() && !c.deadline.After(time.Now()):
		return 0, os.ErrDeadlineExceeded
	case len(c.arriving) == 0 || !c.arrived(c.arriving[0]):
		c.wake()
		return 0, nil
	}
	first := &c.arriving[0]
	if first.buffer == nil {
		return 0, io.EOF
	}
	n = copy(p, first.unread)
	if first.unread = first.unread[n:]; len(first.unread) == 0 {
		first.buffer.Release()
		c.arriving = c.arriving[1:]
	}
	return n, nil
}

func (c *conn) Write(p []byte) (int, error) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	switch last := len(c.arriving) - 1; {
	case c.failure != nil:
		return 0, c.failure
	case last >= 0 && c.arriving[last].buffer == nil && c.arrived(c.arriving[last]):
		return 0, syscall.EPIPE
	case len(p) == 0:
		return 0, nil
	}
	buffer, rng := wire.NewBuffer(len(p)), c.network.rng
	if copy(buffer.B, p); len(p) >= largeWrite && rng.Float64() < c.outbound.Flip {
		buffer.B[rng.IntN(len(p))] ^= 1 << rng.IntN(8)
	}
	c.send(buffer)
	return len(p), nil
}

func (c *conn) send(buffer *wire.Buffer) {
	to := c.peer
	if to.failure != nil {
		buffer.Release()
		return
	}
	due := time.Now().Add(1 + time.Duration(c.network.rng.Int64N(int64(c.network.latency+c.outbound.Delay))))
	if last := len(to.arriving) - 1; last >= 0 && to.arriving[last].due.After(due) {
		due = to.arriving[last].due
	}
	if to.arriving = append(to.arriving, segment{buffer, buffer.Bytes(), due}); len(to.arriving) == 1 {
		to.wake()
	}
}

// hangUp ends this end, of which the peer learns after all that was sent.
func (c *conn) hangUp() {
	if c.failure == nil {
		c.send(nil)
		c.failure = net.ErrClosed
	}
}

// reset loses what has not been read.
func (c *conn) reset() {
	if c.failure == nil {
		c.failure = syscall.ECONNRESET
		c.wake()
	}
}

func (c *conn) close() {
	c.hangUp()
	c.wake()
	delete(c.network.conns, c)
}

func (c *conn) Close() error {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.close()
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	c.deadline = t
	c.wake()
	return nil
}

func (c *conn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil }
func (c *conn) LocalAddr() net.Addr              { return address(c.host) }
func (c *conn) RemoteAddr() net.Addr             { return address(c.peer.host) }
