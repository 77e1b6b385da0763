package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"dfsctl/wire"
)

// Conn multiplexes calls to one server. It is safe for concurrent use.
type Conn struct {
	endpoint wire.Endpoint
	link     *Link
	outbox   outbox
	lane     lane
	alive    context.Context
	fail     context.CancelCauseFunc

	mu       sync.Mutex
	lastID   uint64
	waiting  map[uint64]chan<- answer
	received uint64 // replies so far
}

// answer is a reply that its caller has yet to decode.
type answer arrival

func newConn(endpoint wire.Endpoint, link *Link, credentials *wire.Credentials) *Conn {
	c := &Conn{endpoint: endpoint, link: link, outbox: newOutbox(), waiting: map[uint64]chan<- answer{}}
	c.alive, c.fail = context.WithCancelCause(context.Background())
	context.AfterFunc(c.alive, func() {
		link.Close()
		c.lane.close()
	})
	go func() { c.fail(c.outbox.run(c.alive, link, c.busy)) }()
	go func() { c.fail(c.receive(credentials)) }()
	return c
}

// SameHost reports whether the server runs on this machine.
func (c *Conn) SameHost() bool {
	local, remote := hostOf(c.link.socket.LocalAddr()), hostOf(c.link.socket.RemoteAddr())
	return remote.IsValid() && (remote.IsLoopback() || remote == local)
}

// Peer is the name in the server's certificate.
func (c *Conn) Peer() wire.NodeName { return wire.NodeName(c.link.Peer.Name) }

// PeerAuthority is the authority that issued the server's certificate.
func (c *Conn) PeerAuthority() wire.AuthorityID { return c.link.Peer.Authority }

// PeerBuild is what the server runs.
func (c *Conn) PeerBuild() wire.Build { return c.link.peerBuild }

// Broken is closed when the connection has ended.
func (c *Conn) Broken() <-chan struct{} { return c.alive.Done() }

func hostOf(address net.Addr) netip.Addr {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}

func (c *Conn) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) > 1
}

func (c *Conn) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) == 0 && c.lane.readers.Load() == 0
}

func (c *Conn) receive(credentials *wire.Credentials) error {
	for {
		arrived, err := c.link.read()
		if errors.Is(err, io.EOF) {
			return errors.New("the connection was closed")
		} else if err != nil {
			return err
		}
		d := wire.NewDecoder(arrived.header.B)
		id, err := decodeEnvelope(d, replyFields)
		d.Release()
		if err != nil {
			return err
		}
		if id == noticeID && c.link.Peer.Role == wire.RoleNameNode {
			var told notice
			if _, err := answer(arrived).open(&told); err != nil {
				return err
			}
			if trust := credentials.Trust(); c.link.Peer.Authority == trust.Replaced { // whose key may have leaked
				told.Revoked = wire.Revocations(told.Revoked).Sparing(trust.Authority)
			}
			credentials.Revoke(told.Revoked)
			continue
		}
		c.mu.Lock()
		caller := c.waiting[id]
		delete(c.waiting, id)
		c.received++
		c.mu.Unlock()
		if caller != nil {
			caller <- answer(arrived)
		}
	}
}

// call takes over payload, which may still wait to be sent when it returns.
func (c *Conn) call(ctx context.Context, op string, request any, payload *wire.Buffer, reply any) (*wire.Buffer, error) {
	answered := make(chan answer, 1)
	c.mu.Lock()
	c.lastID++
	id, receivedBefore := c.lastID, c.received
	c.waiting[id] = answered
	c.mu.Unlock()

	if err := c.send(ctx, id, op, request, payload); err != nil {
		c.forget(id)
		return nil, err
	}
	select {
	case a := <-answered:
		return a.open(reply)
	case <-c.alive.Done():
		if len(answered) > 0 {
			return (<-answered).open(reply)
		}
		return nil, wire.NoAnswer.Errorf("no answer from %v: %v", c.endpoint, context.Cause(c.alive))
	case <-ctx.Done():
		if c.forget(id) == receivedBefore && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			// A host that lost power never closes its connections, so silence is all there is to go by.
			c.fail(errors.New("it has gone silent"))
		}
		return nil, fmt.Errorf("%w: %w", wire.NoAnswer.Errorf("no answer from %v", c.endpoint), ctx.Err())
	}
}

// forget stops waiting for a reply, and returns how many have been received in all.
func (c *Conn) forget(id uint64) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, id)
	return c.received
}

// timeLeft is 0 without a deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return max(time.Until(deadline), time.Millisecond)
	}
	return 0
}

func (c *Conn) send(ctx context.Context, id uint64, op string, request any, payload *wire.Buffer) error {
	f := frame{header: wire.NewEncoder(), payload: payload}
	if err := encodeRequest(f.header, id, op, timeLeft(ctx), request); err != nil {
		return err
	}
	if err := checkFrameSize(len(f.header.Bytes()), len(payload.Bytes())); err != nil {
		return err
	}
	if ctx.Err() == nil && c.alive.Err() == nil {
		select {
		case c.outbox <- f:
			return nil
		case <-c.alive.Done():
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", wire.Unavailable.Errorf("cannot reach %v", c.endpoint), ctx.Err())
	}
	return wire.Unavailable.Errorf("cannot reach %v: %v", c.endpoint, context.Cause(c.alive))
}

func (a answer) open(reply any) (*wire.Buffer, error) {
	defer a.header.Release()
	d := wire.NewDecoder(a.header.B)
	defer d.Release()
	refusal, err := decodeReply(d, reply)
	if err != nil {
		return nil, wire.NoAnswer.Errorf("malformed reply: %v", err)
	}
	if refusal != nil {
		return nil, refusal
	}
	return a.payload, nil
}
