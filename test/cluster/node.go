package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"dfsctl/node/disk"
	"dfsctl/test/cluster/memnet"
	"dfsctl/wire"
)

// Node is a member or a DataNode. Its methods are for one goroutine at a time.
type Node struct {
	Name    wire.NodeName
	Address string
	// Disk is a *disk.Fake unless the disks are real. A power cut replaces it.
	Disk disk.FS
	Dir  string
	// MayFail lets the node end with an error.
	MayFail bool
	// Adopt has a DataNode take blank folders for new disks.
	Adopt bool
	// Tier is a DataNode's, from its next start.
	Tier wire.Tier

	role      wire.Role // of a member
	nameNodes []string  // as of its last start
	cluster   *Cluster
	log       *slog.Logger
	skew      atomic.Int64
	volumes   atomic.Pointer[[]string]
	listen    func() net.Listener
	run       func(ctx context.Context, listener net.Listener, ready func()) error
	life      *life // nil while stopped
}

// ListVolumes is an edit of a DataNode's settings file.
func (n *Node) ListVolumes(dirs ...string) { n.volumes.Store(&dirs) }

// life is one run of a node.
type life struct {
	stop  context.CancelFunc
	ready atomic.Bool
	ended chan struct{}
	err   error // once ended
}

func (c *Cluster) newNode(name wire.NodeName) *Node {
	n := &Node{Name: name, Disk: disk.NewFake(), Dir: "/data", cluster: c, log: c.options.Log.With("at", name)}
	if c.options.RealDisks {
		n.Disk, n.Dir = disk.OS{}, c.t.TempDir()
	}
	if memory := c.options.Memory; memory != nil {
		n.Address, n.listen = memnet.Address(name), func() net.Listener { return memory.Listen(name) }
	} else {
		port := openPort(c.t)
		n.Address, n.listen = port.Addr().String(), port.listen
		c.Network.register(n.Address, name)
	}
	c.t.Cleanup(n.Stop)
	return n
}

// Start starts the node if it is stopped, and does not wait for it. An error from it fails the test.
func (n *Node) Start() {
	if n.life != nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	l, listener := &life{stop: stop, ended: make(chan struct{})}, n.listen()
	n.life, n.nameNodes = l, n.cluster.NameNodeAddresses()
	n.cluster.wires.SetDown(n.Name, false)
	go func() {
		defer close(l.ended)
		if l.err = n.run(ctx, listener, func() { l.ready.Store(true) }); l.err != nil && !n.MayFail {
			n.cluster.t.Errorf("%s: %v", n.Name, l.err)
		}
	}()
}

// Stop stops the node as a signal would.
func (n *Node) Stop() {
	if n.life != nil {
		n.life.stop()
		<-n.life.ended
		n.life = nil
		n.cluster.wires.SetDown(n.Name, true)
	}
}

// Exit waits for a node that MayFail to end by itself, and returns why it did.
func (n *Node) Exit() error {
	n.cluster.t.Helper()
	l := n.life
	select {
	case <-l.ended:
	case <-time.After(patience):
		n.cluster.t.Fatalf("%s is still running", n.Name)
	}
	n.Stop()
	return l.err
}

// Failure returns the error with which a node that MayFail has ended by itself, if it has.
func (n *Node) Failure() error {
	if l := n.life; l != nil {
		select {
		case <-l.ended:
			return l.err
		default:
		}
	}
	return nil
}

// Kill stops the node without a word to its peers. Its disk keeps all that was written.
func (n *Node) Kill() {
	n.cluster.wires.SetDown(n.Name, true)
	n.Stop()
}

// Restart kills the node and starts it.
func (n *Node) Restart() {
	n.Kill()
	n.Start()
}

// PowerCut stops nodes at one moment. Their disks keep what was synced and, unless rng is nil, some of the rest.
func (c *Cluster) PowerCut(rng *rand.Rand, nodes ...*Node) {
	c.halt(nodes, func(d *disk.Fake) *disk.Fake { return d.PowerCut(rng) })
}

// Crash is Kill without the node's last writes: its disk is as it was at that moment, and no more of it is synced.
func (c *Cluster) Crash(nodes ...*Node) { c.halt(nodes, (*disk.Fake).Crash) }

// halt lets the nodes wind down unheard, on disks that nobody will see again.
func (c *Cluster) halt(nodes []*Node, remainsOf func(*disk.Fake) *disk.Fake) {
	for _, n := range nodes {
		c.wires.SetDown(n.Name, true)
	}
	remains := make([]disk.FS, len(nodes))
	for i, n := range nodes {
		remains[i] = remainsOf(n.Fake())
	}
	for i, n := range nodes {
		n.Stop()
		n.Disk = remains[i]
	}
}

// Fake is the node's disk, unless the disks are real.
func (n *Node) Fake() *disk.Fake { return n.Disk.(*disk.Fake) }

// BlockFile returns the path of the node's file for a block, or "" if it has none, as for a packed replica.
func (n *Node) BlockFile(id wire.BlockID) string {
	for dirs := []string{n.Dir}; len(dirs) > 0; dirs = dirs[1:] {
		entries, _ := n.Disk.ReadDir(dirs[0]) // a folder may go while we look
		for _, entry := range entries {
			if path := filepath.Join(dirs[0], entry.Name()); entry.IsDir() {
				dirs = append(dirs, path)
			} else if entry.Name() == id.String() {
				return path
			}
		}
	}
	return ""
}

// AwaitBlockFile is BlockFile for a block that was just written. A writer does not wait for a node that lags.
func (n *Node) AwaitBlockFile(id wire.BlockID) (path string) {
	n.cluster.t.Helper()
	n.cluster.Await(fmt.Sprintf("%s to store %v", n.Name, id), func() bool {
		path = n.BlockFile(id)
		return path != ""
	})
	return path
}

// FlipByte damages the byte at offset in the node's file for a block.
func (n *Node) FlipByte(id wire.BlockID, offset int64) {
	t := n.cluster.t
	t.Helper()
	file, err := n.Disk.OpenFile(n.AwaitBlockFile(id), os.O_RDWR)
	check(t, err)
	defer file.Close()
	b := make([]byte, 1)
	_, err = file.ReadAt(b, offset)
	check(t, err)
	b[0] ^= 0xff
	_, err = file.WriteAt(b, offset)
	check(t, err)
}
