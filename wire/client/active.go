package client

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	// failoverCheckAfter is how long a NameNode may be silent before the others are asked whether it is still the active.
	failoverCheckAfter = 400 * time.Millisecond
	// askInterval spaces those questions, and is how long each waits for an answer.
	askInterval = 200 * time.Millisecond
)

// nameNodes is the addresses that a client knows, and which of them it takes for the active's.
type nameNodes struct {
	configured []string
	known      atomic.Pointer[[]string] // the configured ones, and then those learned
	likely     atomic.Pointer[string]
	confirmed  atomic.Pointer[string] // equal to likely if that said itself that it is the active
	seeking    singleflight.Group
	names      sync.Map // of the NameNodes, by address, where they have been reached
}

func (n *nameNodes) configure(addresses []string) {
	n.configured = slices.Clone(addresses)
	n.known.Store(&n.configured)
	n.likely.Store(&n.configured[0])
}

func (n *nameNodes) all() []string { return *n.known.Load() }

// learn takes the NameNodes of a roster, but for those that are configured under any address.
func (n *nameNodes) learn(roster wire.Roster) {
	known := slices.Clone(n.configured)
	for _, m := range roster.Members {
		if m.Role == wire.RoleNameNode && n.addressOf(m) == m.Address && !slices.Contains(known, m.Address) {
			known = append(known, m.Address)
		}
	}
	n.known.Store(&known)
}

// addressOf prefers the configured way to reach a member.
func (n *nameNodes) addressOf(member wire.Member) string {
	for _, address := range n.configured {
		if n.isAt(member.Name, address) {
			return address
		}
	}
	return member.Address
}

func (n *nameNodes) isAt(name wire.NodeName, address string) bool {
	found, _ := n.names.Load(address)
	return found == name
}

// skip moves on to the next address, unless another call has moved on since tried was read.
func (n *nameNodes) skip(tried *string) {
	all := n.all()
	n.likely.CompareAndSwap(tried, &all[(slices.Index(all, *tried)+1)%len(all)])
}

func nameNodeAt(address string) wire.Endpoint {
	return wire.Endpoint{Address: address, Role: wire.RoleNameNode}
}

// askNameNode gives up after askInterval, but sets no deadline, which would end a connection that others are using.
func (c *Client) askNameNode(ctx context.Context, address string) (wire.MemberStatus, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(askInterval, cancel).Stop()
	conn, err := c.pool.Conn(ctx, nameNodeAt(address))
	if err != nil {
		return wire.MemberStatus{}, err
	}
	status, err := rpc.Invoke(ctx, conn, wire.GetMemberStatus, &wire.Empty{})
	if err == nil {
		c.nameNodes.names.Store(address, status.Name)
		c.nameNodes.learn(status.Roster)
	}
	return status, err
}

// followHint asks a NameNode that is not the active who is, and turns to that one.
func (c *Client) followHint(ctx context.Context, tried *string) {
	status, err := c.askNameNode(ctx, *tried)
	if err != nil {
		return
	}
	if leader, _ := status.Roster.Named(status.Leader); leader.Role == wire.RoleNameNode {
		c.nameNodes.likely.CompareAndSwap(tried, new(c.nameNodes.addressOf(leader)))
	}
}

// watchForFailover calls abandon once a NameNode other than the one tried says that it is the active, unless ctx ends first.
func (c *Client) watchForFailover(ctx context.Context, tried *string, abandon func()) {
	for ctx.Err() == nil && c.open.Err() == nil {
		if likely := c.nameNodes.likely.Load(); *likely != *tried && c.nameNodes.confirmed.Load() == likely {
			abandon()
			return
		}
		_ = shareRun(ctx, &c.nameNodes.seeking, func() error {
			c.seekActive(*tried)
			return nil
		})
	}
}

// seekActive takes askInterval, unless it finds an active other than the one at silent.
func (c *Client) seekActive(silent string) {
	ctx, found := context.WithCancel(c.open)
	defer found()
	var asking sync.WaitGroup
	for _, address := range c.nameNodes.all() {
		if address == silent {
			continue
		}
		asking.Go(func() {
			if status, _ := c.askNameNode(ctx, address); status.State == wire.MemberActive && !c.nameNodes.isAt(status.Name, silent) {
				c.nameNodes.confirmed.Store(&address)
				c.nameNodes.likely.Store(&address)
				found()
			}
		})
	}
	wait.Sleep(ctx, askInterval)
	asking.Wait()
}
