package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
	"dfsctl/wire/gate"
)

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

const (
	// maxIdleStreams is how many unused stream connections are kept to each DataNode.
	maxIdleStreams = 16
	// idleAfter is how long a connection for calls must have been unused to be closed for the sake of its descriptor.
	idleAfter = time.Second
)

// These count for all pools together, because a gateway has one for each caller.
var (
	idleStreams   = descriptors.Budget{Parts: 16}
	dataNodeConns = descriptors.Budget{Parts: 4}
)

// KeptDataNodes is how many connections to DataNodes a process keeps open while they are idle.
func KeptDataNodes() int { return descriptors.Share(dataNodeConns.Parts) }

// Pool makes connections and reuses them. It is safe for concurrent use.
type Pool struct {
	// For, if a gateway sets it before the first connection, makes its calls those of whoever gave the proof.
	For *wire.Proof
	// User is the name of whoever gave that proof.
	User string
	// Pace, if set before the first connection, spaces out the handshakes of Conn.
	Pace *rate.Limiter

	credentials *wire.Credentials
	dial        wire.DialFunc
	open        context.Context
	close       context.CancelCauseFunc
	unregister  func()
	pacing      gate.Mutex

	mu    sync.Mutex
	conns map[wire.Endpoint]*dialing
	idle  map[wire.Endpoint][]*Link
}

// dialing is one attempt to connect, which every caller that needs it shares.
type dialing struct {
	done chan struct{}
	conn *Conn
	err  error
	// wanted is when it was last asked for, and callers counts those that have not given up. The pool's lock guards both.
	wanted  time.Time
	callers int
}

func (d *dialing) failed() bool {
	select {
	case <-d.done:
		return d.err != nil || d.conn.alive.Err() != nil
	default:
		return false
	}
}

func (d *dialing) idle() bool {
	select {
	case <-d.done:
		return d.err == nil && d.conn.idle()
	default:
		return false
	}
}

// NewPool returns a pool that connects with credentials, through dial or, if that is nil, over TCP.
func NewPool(credentials *wire.Credentials, dial wire.DialFunc) *Pool {
	if dial == nil {
		dial = dialTCP
	}
	p := &Pool{credentials: credentials, dial: dial, conns: map[wire.Endpoint]*dialing{}, idle: map[wire.Endpoint][]*Link{}}
	p.open, p.close = context.WithCancelCause(context.Background())
	p.unregister = descriptors.OnShortage(p.closeIdle)
	return p
}

// Conn returns the shared connection for calls to endpoint. It fails as Unavailable, Overloaded, Unauthenticated or Incompatible.
func (p *Pool) Conn(ctx context.Context, endpoint wire.Endpoint) (*Conn, error) {
	p.mu.Lock()
	d := p.conns[endpoint]
	if d == nil || d.failed() {
		d = &dialing{done: make(chan struct{})}
		p.conns[endpoint] = d
		go p.establish(endpoint, d)
	}
	d.wanted, d.callers = time.Now(), d.callers+1
	p.mu.Unlock()
	select {
	case <-d.done:
		return d.conn, d.err
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		d.callers--
		return nil, fmt.Errorf("%w: %w", wire.Unavailable.Errorf("cannot reach %v", endpoint), ctx.Err())
	}
}

// awaitTurn drops an attempt whose callers have all given up, so that it does not hold up those behind it.
func (p *Pool) awaitTurn(endpoint wire.Endpoint, d *dialing) (wanted bool) {
	p.pacing.Lock()
	defer p.pacing.Unlock()
	p.mu.Lock()
	if wanted = d.callers > 0; !wanted {
		delete(p.conns, endpoint)
	}
	p.mu.Unlock()
	if wanted {
		_ = p.Pace.Wait(p.open) // if the pool is closed, connecting fails
	}
	return wanted
}

func (p *Pool) establish(endpoint wire.Endpoint, d *dialing) {
	defer close(d.done)
	if p.Pace != nil && !p.awaitTurn(endpoint, d) {
		return
	}
	// A NameNode sends DataNodes orders, not block bytes, and those stay inside TLS.
	blocks := endpoint.Role == wire.RoleDataNode && p.credentials.Identity.Role != wire.RoleNameNode
	link, err := p.connect(p.open, endpoint, hello{Version: Version, Blocks: blocks, For: p.proofFor(endpoint)})
	if err != nil {
		d.err = err
		return
	}
	d.conn = newConn(endpoint, link, p.credentials)
	d.conn.lane.connect = func() (*Link, error) {
		return p.connect(d.conn.alive, endpoint, hello{Version: Version, Blocks: blocks, Serial: true})
	}
	stop := context.AfterFunc(p.open, func() { d.conn.fail(context.Cause(p.open)) })
	context.AfterFunc(d.conn.alive, func() { stop() })
	if endpoint.Role == wire.RoleDataNode {
		if !dataNodeConns.Add() {
			descriptors.CloseIdle()
		}
		context.AfterFunc(d.conn.alive, dataNodeConns.Give)
	}
}

// NewStream opens a stream connection. The caller closes it, or hands it to KeepStream.
func (p *Pool) NewStream(ctx context.Context, endpoint wire.Endpoint) (*Link, error) {
	return p.connect(ctx, endpoint, hello{Version: Version, Stream: true, Blocks: true})
}

// IdleStream returns a kept stream connection, or nil. Its peer may have closed it since.
func (p *Pool) IdleStream(endpoint wire.Endpoint) *Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	links := p.idle[endpoint]
	if len(links) == 0 {
		return nil
	}
	p.idle[endpoint] = links[:len(links)-1]
	idleStreams.Give()
	return links[len(links)-1]
}

// KeepStream takes back a stream connection with nothing in flight.
func (p *Pool) KeepStream(endpoint wire.Endpoint, link *Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Err() != nil || len(p.idle[endpoint]) == maxIdleStreams || !idleStreams.Take() {
		link.Close()
		return
	}
	p.idle[endpoint] = append(p.idle[endpoint], link)
}

// Close ends the pool's connections, and with them the calls under way.
func (p *Pool) Close() {
	p.close(errors.New("the client is closed"))
	p.unregister()
	p.closeIdle()
}

// closeIdle spares the connections to NameNodes, which take a closed one for a sign that a writer has vanished.
func (p *Pool) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, links := range p.idle {
		for _, link := range links {
			link.Close()
			idleStreams.Give()
		}
	}
	clear(p.idle)
	for endpoint, d := range p.conns {
		if endpoint.Role == wire.RoleDataNode && time.Since(d.wanted) > idleAfter && d.idle() {
			d.conn.fail(errors.New("it was idle"))
			d.conn.link.Close() // at once, for whoever needs the descriptor
			delete(p.conns, endpoint)
		}
	}
}

func (p *Pool) connect(ctx context.Context, endpoint wire.Endpoint, asked hello) (*Link, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	raw, err := p.dial(ctx, endpoint.Address)
	if descriptors.GiveWay(err) {
		raw, err = p.dial(ctx, endpoint.Address)
	}
	if err != nil {
		return nil, dialError(endpoint, err)
	}
	asked.Build, asked.User = wire.ThisBuild(), p.User
	_ = p.credentials.Renew() // the old certificate may still do, and the server says so if not
	link, err := secure(ctx, p.credentials, &bufferedSocket{Conn: raw}, tls.Client, endpoint.Role, func(link *Link) (_ hello, answer welcome, err error) {
		if endpoint.Name != "" && wire.NodeName(link.Peer.Name) != endpoint.Name {
			return asked, answer, wire.Unavailable.Errorf("%s answers there instead", link.Peer.Name)
		}
		if !link.track() {
			return asked, answer, wire.Unavailable.Errorf("the certificate of %s was revoked", link.Peer.Name)
		}
		// A server that refuses our certificate says so and hangs up, which can fail the send.
		sendErr := link.Send(&asked, nil)
		if _, err := link.Receive(&answer); err != nil {
			return asked, answer, err
		}
		link.peerBuild = answer.OrFirst()
		return asked, answer, sendErr
	})
	if err != nil {
		return nil, dialError(endpoint, err)
	}
	return link, nil
}
