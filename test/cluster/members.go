package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"dfsctl/node/checkpoint"
	"dfsctl/node/journalnode"
	"dfsctl/node/namenode"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// found formats and starts the first NameNode.
func (c *Cluster) found() {
	policy := wire.DefaultPolicy()
	policy.BlockSize, policy.Heartbeat = wire.MinBlockSize, 50*time.Millisecond
	if c.options.Policy != nil {
		c.options.Policy(&policy)
	}
	n := c.NewMember("nn1", wire.RoleNameNode)
	_, err := namenode.FormatAt(cmp.Or(c.options.Level, wire.NewestLevel), n.Disk, n.Dir, n.Name, n.Address, policy)
	check(c.t, err)
	c.NameNode = n
	n.Start()
}

func (c *Cluster) grow() {
	for i := range c.options.Standbys {
		c.AddMember(wire.NodeName(fmt.Sprintf("nn%d", i+2)), wire.RoleNameNode)
	}
	for i := range c.options.JournalNodes {
		c.AddMember(wire.NodeName(fmt.Sprintf("jn%d", i+1)), wire.RoleJournalNode)
	}
	if len(c.Members) > 1 {
		c.AwaitMembers()
	}
}

// NewMember makes a node with a blank directory. It is neither invited nor started.
func (c *Cluster) NewMember(name wire.NodeName, role wire.Role) *Node {
	n := c.newNode(name)
	n.role, c.Members = role, append(c.Members, n)
	credentials := c.loader(wire.Identity{Name: string(name), Role: role})
	n.run = func(ctx context.Context, listener net.Listener, ready func()) error {
		config := journalnode.Config{
			Dir: n.Dir, Disk: n.Disk, Credentials: credentials(), Listener: listener, Advertise: n.Address,
			NameNodes: n.nameNodes, Dial: c.wires.Dialer(name), Log: n.log, Ready: ready,
		}
		switch role {
		case wire.RoleJournalNode:
			return journalnode.Run(ctx, config)
		case wire.RoleCheckpointNode:
			return checkpoint.Run(ctx, config)
		}
		return namenode.Run(ctx, namenode.Config{
			Dir: n.Dir, Disk: n.Disk, Credentials: credentials(), Listener: listener, Advertise: n.Address,
			NameNodes: n.nameNodes, FenceCommand: c.options.FenceCommand, Dial: config.Dial, Log: n.log, Ready: ready,
			Calendar: func() time.Time { return time.Now().Add(time.Duration(n.skew.Load())) },
		})
	}
	return n
}

// AddMember invites a node and starts it. It does not wait for it.
func (c *Cluster) AddMember(name wire.NodeName, role wire.Role) *Node {
	c.t.Helper()
	_, err := client.Query(c.t.Context(), c.observer, wire.AddMember, &wire.MemberRequest{Name: name})
	check(c.t, err)
	n := c.NewMember(name, role)
	n.Start()
	return n
}

// Role is a member's, and empty for a DataNode.
func (n *Node) Role() wire.Role { return n.role }

// JumpClock moves a NameNode's date and time of day. Any goroutine may call it.
func (n *Node) JumpClock(by time.Duration) { n.skew.Add(int64(by)) }

// NameNodeAddresses lists the NameNodes that there are by now, running or not.
func (c *Cluster) NameNodeAddresses() (addresses []string) {
	for _, n := range c.Members {
		if n.role == wire.RoleNameNode {
			addresses = append(addresses, n.Address)
		}
	}
	return addresses
}

// Active waits for a NameNode to serve, and returns it.
func (c *Cluster) Active() *Node {
	c.t.Helper()
	return c.Node(c.Status().Active)
}

// AwaitMembers waits until each running member follows the active, votes if it should, and is fit if it can be.
func (c *Cluster) AwaitMembers() {
	c.t.Helper()
	c.Await("the members to be ready", func() bool {
		group, _ := c.observer.Members(c.t.Context())
		active, _ := group.Active()
		for _, n := range c.Members {
			m, _ := group.Named(n.Name)
			ready := m.Leader == active.Name && m.Leader != "" && m.Voter == (n.role != wire.RoleCheckpointNode) &&
				m.Roster.Version == active.Roster.Version && (m.Unfit == "" || n.role != wire.RoleNameNode)
			if n.life != nil && !ready {
				return false
			}
		}
		return true
	})
}
