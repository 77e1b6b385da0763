package cluster

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"dfsctl/wire"
)

// Fault is something wrong with a connection.
type Fault uint32

// The faults.
const (
	// Cut closes connections, and refuses new ones.
	Cut Fault = 1 << iota
	// DropRequests and DropReplies lose the bytes from and to the end that dialled.
	DropRequests
	DropReplies
	// FlipBytes damages each large write of the end that dialled.
	FlipBytes
	// Lag holds each write of the end that dialled for LagTime, and loses nothing. To a DataNode, it makes the node slow.
	Lag
	// Freeze leaves connections open and silent.
	Freeze = DropRequests | DropReplies
)

// LagTime is the delay of Lag.
const LagTime = time.Second

// Anyone matches every node and client.
const Anyone wire.NodeName = ""

// largeWrite is more than any frame that carries no block bytes.
const largeWrite = 32 << 10

// Network carries the connections between a cluster's nodes and clients. It is safe for concurrent use.
type Network struct {
	mu    sync.Mutex
	names map[string]wire.NodeName // by address
	down  map[wire.NodeName]bool
	rules []*rule
	conns map[*conn]bool
}

type rule struct {
	fault    Fault
	from, to wire.NodeName
}

func newNetwork() *Network {
	return &Network{names: map[string]wire.NodeName{}, down: map[wire.NodeName]bool{}, conns: map[*conn]bool{}}
}

// Break gives a fault to the connections that from makes to to, present and future.
// Mending closes those that have lost bytes.
func (n *Network) Break(fault Fault, from, to wire.NodeName) (mend func()) {
	r := &rule{fault, from, to}
	n.update(func() { n.rules = append(n.rules, r) })
	return func() {
		n.update(func() { n.rules = slices.DeleteFunc(n.rules, func(other *rule) bool { return other == r }) })
	}
}

// Isolate is Break for all connections from and to name.
func (n *Network) Isolate(fault Fault, name wire.NodeName) (mend func()) {
	out, in := n.Break(fault, name, Anyone), n.Break(fault, Anyone, name)
	return func() {
		out()
		in()
	}
}

// Dialer connects as from. It reaches only the cluster's own nodes.
func (n *Network) Dialer(from wire.NodeName) wire.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		n.mu.Lock()
		to, known := n.names[address]
		refused := !known || n.faults(from, to)&Cut != 0
		n.mu.Unlock()
		if refused {
			return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
		}
		raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		c := &conn{Conn: raw, network: n, from: from, to: to}
		n.update(func() { n.conns[c] = true })
		return c, nil
	}
}

// Connected reports whether from has a connection open to to.
func (n *Network) Connected(from, to wire.NodeName) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := range n.conns {
		if c.from == from && c.to == to {
			return true
		}
	}
	return false
}

func (n *Network) register(address string, name wire.NodeName) {
	n.update(func() { n.names[address] = name })
}

// SetDown cuts a node off while it is stopped.
func (n *Network) SetDown(name wire.NodeName, down bool) { n.update(func() { n.down[name] = down }) }

// update makes a change, and brings the connections in line with it.
func (n *Network) update(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	for c := range n.conns {
		faults := n.faults(c.from, c.to)
		if faults&Cut != 0 || faults&Freeze == 0 && c.lost.Load() {
			_ = c.Conn.Close()
		}
		c.faults.Store(uint32(faults))
	}
}

func (n *Network) faults(from, to wire.NodeName) (faults Fault) {
	if n.down[from] || n.down[to] {
		return Cut
	}
	for _, r := range n.rules {
		if (r.from == Anyone || r.from == from) && (r.to == Anyone || r.to == to) {
			faults |= r.fault
		}
	}
	return faults
}

// conn is the dialling end of a connection.
type conn struct {
	net.Conn
	network  *Network
	from, to wire.NodeName
	faults   atomic.Uint32
	lost     atomic.Bool
}

func (c *conn) has(fault Fault) bool { return Fault(c.faults.Load())&fault != 0 }

func (c *conn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if err != nil || !c.has(DropReplies) {
			return n, err
		}
		c.lost.Store(true)
	}
}

func (c *conn) Write(p []byte) (int, error) {
	switch {
	case c.has(DropRequests):
		c.lost.Store(true)
		return len(p), nil
	case c.has(Lag):
		time.Sleep(LagTime)
	case c.has(FlipBytes) && len(p) >= largeWrite:
		p = slices.Clone(p)
		p[len(p)/2] ^= 0xff
	}
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.network.mu.Lock()
	delete(c.network.conns, c)
	c.network.mu.Unlock()
	if err := c.Conn.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
