// Package memnet is a network in memory that a test can break. It opens no socket, so it works
// on the clock of testing/synctest.
package memnet

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"dfsctl/wire"
)

// Fault is something wrong with the way from one host to another. The way back is not affected.
type Fault struct {
	From, To wire.NodeName
	// Hold keeps bytes from arriving until it is mended, as a partition does under TCP.
	Hold bool
	// Refuse resets the connections that From makes to To, and refuses new ones.
	Refuse bool
	// Delay is the most by which a write is late.
	Delay time.Duration
	// Flip is the share of large writes in which one bit is inverted.
	Flip float64
}

// Anyone matches every host.
const Anyone wire.NodeName = ""

func (f *Fault) applies(from, to wire.NodeName) bool {
	return (f.From == Anyone || f.From == from) && (f.To == Anyone || f.To == to)
}

// Network joins hosts by name. It is safe for concurrent use.
type Network struct {
	latency time.Duration

	mu        sync.Mutex
	rng       *rand.Rand
	listeners map[string]*listener // by address
	down      map[wire.NodeName]bool
	faults    []*Fault
	conns     map[*conn]bool
	// changed is closed and replaced when the faults change.
	changed chan struct{}
}

// New returns a network on which each write takes up to latency.
func New(rng *rand.Rand, latency time.Duration) *Network {
	return &Network{
		rng: rng, latency: latency, listeners: map[string]*listener{}, down: map[wire.NodeName]bool{},
		conns: map[*conn]bool{}, changed: make(chan struct{}),
	}
}

// Break brings about faults until mend is called.
func (n *Network) Break(faults ...Fault) (mend func()) {
	var added []*Fault
	for _, fault := range faults {
		added = append(added, &fault)
	}
	n.update(func() { n.faults = append(n.faults, added...) })
	return func() {
		n.update(func() {
			n.faults = slices.DeleteFunc(n.faults, func(f *Fault) bool { return slices.Contains(added, f) })
		})
	}
}

// SetDown says whether a host's process is dead. Its death closes its connections, behind what it has sent.
func (n *Network) SetDown(name wire.NodeName, down bool) { n.update(func() { n.down[name] = down }) }

// Connections counts the ends that their owners have not closed.
func (n *Network) Connections() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.conns)
}

// update makes a change, and brings the connections in line with it.
func (n *Network) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	for c := range n.conns {
		c.inbound, c.outbound = n.way(c.peer.host, c.host), n.way(c.host, c.peer.host)
		if c.dialled && c.outbound.Refuse {
			c.reset()
			c.peer.reset()
		} else if n.down[c.host] {
			c.hangUp()
		}
		c.wake()
	}
	close(n.changed)
	n.changed = make(chan struct{})
}

// way sums up the faults between two hosts.
func (n *Network) way(from, to wire.NodeName) (sum Fault) {
	for _, f := range n.faults {
		if f.applies(from, to) {
			sum = Fault{Hold: sum.Hold || f.Hold, Refuse: sum.Refuse || f.Refuse, Delay: sum.Delay + f.Delay, Flip: sum.Flip + f.Flip}
		}
	}
	return sum
}

// Address is where a host listens.
func Address(name wire.NodeName) string { return string(name) + ":1" }

type address wire.NodeName

func (a address) Network() string { return "memory" }
func (a address) String() string  { return Address(wire.NodeName(a)) }

// Dialer connects as from.
func (n *Network) Dialer(from wire.NodeName) wire.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		for {
			c, changed, err := n.connect(from, address)
			if changed == nil {
				return c, err
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
}

// connect returns a channel to wait on if the way is held.
func (n *Network) connect(from wire.NodeName, address string) (net.Conn, <-chan struct{}, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	refused := &net.OpError{Op: "dial", Net: "memory", Err: syscall.ECONNREFUSED}
	l := n.listeners[address]
	if l == nil || n.down[from] {
		return nil, nil, refused
	}
	out, back := n.way(from, l.host), n.way(l.host, from)
	switch {
	case out.Hold || back.Hold:
		return nil, n.changed, nil
	case out.Refuse || n.down[l.host] || l.isClosed() || len(l.backlog) == cap(l.backlog):
		return nil, nil, refused
	}
	near, far := n.newConn(from, back, out), n.newConn(l.host, out, back)
	near.peer, far.peer, near.dialled = far, near, true
	l.backlog <- far
	return near, nil, nil
}

type listener struct {
	network *Network
	host    wire.NodeName
	backlog chan *conn
	closed  chan struct{}
}

// Listen takes the connections to a host from now on.
func (n *Network) Listen(name wire.NodeName) net.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &listener{network: n, host: name, backlog: make(chan *conn, 128), closed: make(chan struct{})}
	n.listeners[Address(name)] = l
	return l
}

func (l *listener) Addr() net.Addr { return address(l.host) }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.backlog:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if !l.isClosed() {
		close(l.closed)
	}
	for {
		select {
		case c := <-l.backlog:
			c.close()
		default:
			return nil
		}
	}
}
