// Package cluster runs real nodes in a test's own process, on loopback or in memory, with disks and a
// network that the test can break.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/node/datanode"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// patience is how long Await waits.
const patience = 30 * time.Second

// Options describe a cluster. The zero value is three DataNodes in one rack, on fake disks.
type Options struct {
	DataNodes int
	// Standbys and JournalNodes join nn1, as nn2 and jn1 onwards.
	Standbys, JournalNodes int
	// FenceCommand is each NameNode's.
	FenceCommand string
	// Racks are taken by the DataNodes in turn.
	Racks int
	// Tiers are those of the first DataNodes.
	Tiers []wire.Tier
	// RealDisks are temporary folders. They allow direct reads, but no power cut.
	RealDisks bool
	// Folders keeps each name's credentials in a folder, from which a node reads them whenever it starts.
	Folders bool
	// Volumes is how many each DataNode has, on its one disk.
	Volumes int
	// VolumeCapacity bounds each of them. 0 is the disk's size.
	VolumeCapacity int64
	// PackBytes is the size at which a DataNode's pack is full. 0 is the product's.
	PackBytes int64
	// ReportPage is the most replicas in one report of a DataNode. 0 is the product's.
	ReportPage int
	// Memory, if set, carries all connections in place of loopback, and the cluster has no Network.
	Memory *memnet.Network
	// Log is nil for the test's output.
	Log *slog.Logger
	// Level is the format level at which the cluster starts. 0 is the newest.
	Level wire.Level
	// Policy changes the defaults, which are the product's with 1 MiB blocks and quick heartbeats.
	Policy func(*wire.Policy)
}

// Cluster is a first NameNode, nn1, any other members, and DataNodes from dn1 on. It ends with its test.
type Cluster struct {
	NameNode *Node
	// Members are NameNode and all that were added after it.
	Members   []*Node
	DataNodes []*Node
	Network   *Network
	Authority wire.Authority

	t       testing.TB
	options Options
	folders string
	wires   wires
	clients atomic.Int64
	// observer is out of reach of faults that name no client.
	observer *client.Client
}

// wires is what nodes need of a Network, or of one in memory.
type wires interface {
	Dialer(from wire.NodeName) wire.DialFunc
	SetDown(name wire.NodeName, down bool)
}

// Start returns a cluster that is ready for writes.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	authority, err := wire.NewAuthority(time.Now())
	check(t, err)
	options.Log = cmp.Or(options.Log, slog.New(slog.NewTextHandler(t.Output(), nil)))
	c := &Cluster{t: t, options: options, Authority: authority, wires: options.Memory}
	if options.Memory == nil {
		c.Network = newNetwork()
		c.wires = c.Network
	} else {
		// A bubble's clock stops with its test, and the last node's connections need it to close.
		t.Cleanup(func() { time.Sleep(time.Millisecond) })
	}
	c.found()
	for range cmp.Or(options.DataNodes, 3) {
		c.AddDataNode()
	}
	c.observer = c.Client(func(config *client.Config) {
		if options.Memory == nil {
			config.Dial = nil
		}
	}).Client
	c.AwaitReady()
	c.grow()
	return c
}

// AddDataNode starts one more DataNode. It does not wait for it.
func (c *Cluster) AddDataNode() *Node {
	n := c.newNode(wire.NodeName(fmt.Sprintf("dn%d", len(c.DataNodes)+1)))
	nameNodes := c.NameNodeAddresses()
	if i := len(c.DataNodes); i < len(c.options.Tiers) {
		n.Tier = c.options.Tiers[i]
	}
	rack := fmt.Sprintf("/rack%d", len(c.DataNodes)%max(c.options.Racks, 1)+1)
	credentials := c.loader(wire.Identity{Name: string(n.Name), Role: wire.RoleDataNode})
	volumes := []string{n.Dir}
	for i := 2; i <= c.options.Volumes; i++ {
		volumes = append(volumes, fmt.Sprint(n.Dir, i))
	}
	n.ListVolumes(volumes...)
	n.run = func(ctx context.Context, listener net.Listener, ready func()) error {
		return datanode.Run(ctx, datanode.Config{
			Volumes: *n.volumes.Load(), ListedVolumes: func() ([]string, error) { return *n.volumes.Load(), nil }, VolumeCapacity: c.options.VolumeCapacity,
			Disk: n.Disk, PackBytes: c.options.PackBytes, ReportPage: c.options.ReportPage, Adopt: n.Adopt, Rack: rack, Tier: n.Tier, NameNodes: nameNodes, Advertise: n.Address,
			Credentials: credentials(), Listener: listener, Dial: c.wires.Dialer(n.Name), Log: n.log, Ready: ready,
		})
	}
	c.DataNodes = append(c.DataNodes, n)
	n.Start()
	return n
}

// Nodes lists the members and then the DataNodes.
func (c *Cluster) Nodes() []*Node { return slices.Concat(c.Members, c.DataNodes) }

// Node returns the node of that name, or nil.
func (c *Cluster) Node(name wire.NodeName) *Node {
	for _, n := range c.Nodes() {
		if n.Name == name {
			return n
		}
	}
	return nil
}

// Credentials are issued by the cluster's authority.
func (c *Cluster) Credentials(who wire.Identity) *wire.Credentials {
	c.t.Helper()
	if c.options.Folders {
		return c.load(who)
	}
	pem, err := c.Authority.Issue(who, time.Now())
	check(c.t, err)
	credentials, err := pem.Parse()
	check(c.t, err)
	return credentials
}

// Dialer connects to the cluster's nodes as a host of that name.
func (c *Cluster) Dialer(from wire.NodeName) wire.DialFunc { return c.wires.Dialer(from) }

// Client is a client with the name by which the Network knows it.
type Client struct {
	*client.Client
	Name wire.NodeName
}

// Client returns an administrator's client, which is closed when the test ends.
func (c *Cluster) Client(adjustments ...func(*client.Config)) Client {
	c.t.Helper()
	name := wire.NodeName(fmt.Sprintf("client%d", c.clients.Add(1)))
	config := client.Config{
		NameNodes:   c.NameNodeAddresses(),
		Credentials: c.Credentials(wire.Identity{Name: "admin", Role: wire.RoleAdmin}),
		Dial:        c.wires.Dialer(name),
	}
	for _, adjust := range adjustments {
		adjust(&config)
	}
	made, err := client.New(config)
	check(c.t, err)
	c.t.Cleanup(func() { _ = made.Close() })
	return Client{made, name}
}

// Close stops the nodes before the test ends.
func (c *Cluster) Close() {
	_ = c.observer.Close()
	for _, n := range c.Nodes() {
		n.Kill()
	}
}

// AwaitReady waits until the running DataNodes have reported and the cluster is out of safe mode.
func (c *Cluster) AwaitReady() {
	c.t.Helper()
	c.Await("the cluster to be ready", func() bool {
		reported := map[wire.NodeName]bool{}
		for _, member := range c.Members {
			reported[member.Name] = true
		}
		for node, err := range c.observer.Nodes(c.t.Context()) {
			check(c.t, err)
			reported[node.Name] = node.Reported && node.State == wire.NodeLive
		}
		for _, n := range c.Nodes() {
			if n.life != nil && (!n.life.ready.Load() || !reported[n.Name]) {
				return false
			}
		}
		return len(c.Status().SafeMode) == 0
	})
}

// Status is the NameNode's view of the cluster.
func (c *Cluster) Status() wire.ClusterStatus {
	c.t.Helper()
	status, err := c.observer.Status(c.t.Context())
	check(c.t, err)
	return status
}

// Await fails the test unless done comes to be true. It asks less often as time passes, since asking costs CPU.
func (c *Cluster) Await(what string, done func() bool) {
	c.t.Helper()
	for began := time.Now(); !done(); time.Sleep(min(5*time.Millisecond+time.Since(began)/32, 50*time.Millisecond)) {
		if time.Since(began) > patience {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
