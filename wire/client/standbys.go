package client

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	// readsBetweenLooks is how many reads make it worth a handshake to use a standby.
	readsBetweenLooks = 64
	// lookInterval is the least time between two looks for standbys.
	lookInterval = 2 * time.Second
)

// standbys are those that a busy client reads from, in turn, to spare the active.
type standbys struct {
	reads   atomic.Uint64
	ready   atomic.Pointer[[]*rpc.Conn]
	looking atomic.Bool
}

// read makes a call that changes nothing. If standbys may serve it, one of them has a try before the active.
func (c *Client) read(ctx context.Context, standbys bool, call func(context.Context, *rpc.Conn) error) error {
	if standbys {
		if served, err := c.tryStandby(ctx, call); served {
			return err
		}
	}
	_, err := c.callNameNode(ctx, call)
	return err
}

func (c *Client) tryStandby(ctx context.Context, call func(context.Context, *rpc.Conn) error) (served bool, err error) {
	turn := c.standbys.reads.Add(1)
	if turn%readsBetweenLooks == 0 && c.standbys.looking.CompareAndSwap(false, true) {
		c.spawn(&c.background, c.lookForStandbys)
	}
	ready := c.standbys.ready.Load()
	if ready == nil || len(*ready) == 0 {
		return false, nil
	}
	conn := (*ready)[turn%uint64(len(*ready))]
	// A deadline would end the connection, and the standby may have become the active.
	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(failoverCheckAfter, cancel).Stop()
	switch err := call(attempt, conn); wire.KindOf(err) {
	case wire.NotActive, wire.SafeMode, wire.Overloaded, wire.Capped, wire.NoAnswer, wire.Unavailable, wire.Unauthenticated, wire.Incompatible, wire.Failed:
		if ctx.Err() == nil { // it rests until the next look
			c.standbys.ready.CompareAndSwap(ready, new(slices.DeleteFunc(slices.Clone(*ready), func(other *rpc.Conn) bool { return other == conn })))
		}
		return false, nil
	default:
		return true, err
	}
}

// lookForStandbys connects to those that are fit, so that no read waits for a handshake.
func (c *Client) lookForStandbys() {
	var ready []*rpc.Conn
	for i := 0; i < len(c.nameNodes.all()); i++ { //nolint:intrange // an answer may add addresses
		address := c.nameNodes.all()[i]
		status, err := c.askNameNode(c.open, address)
		if err != nil || status.State != wire.MemberStandby || status.Unfit != "" || status.ClusterLevel < wire.Level2 {
			continue
		}
		if conn, err := c.pool.Conn(c.open, nameNodeAt(address)); err == nil {
			ready = append(ready, conn)
		}
	}
	c.standbys.ready.Store(&ready)
	time.AfterFunc(lookInterval, func() { c.standbys.looking.Store(false) })
}
