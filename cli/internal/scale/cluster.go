// Package scale measures how far one NameNode goes. It runs a real one, and simulates the
// DataNodes and the writers, which speak the real protocol but store no bytes.
package scale

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	rackSize        = 40
	replication     = 3
	filesPerDir     = 1000
	writers         = 256
	// callTimeout is long, so that a stall shows as a figure and not as a failure.
	callTimeout = 5 * time.Minute
)

// Report receives one figure.
type Report func(name string, value float64, decimals int, unit string)

type cluster struct {
	dir      string
	report   Report
	nameNode *nameNode
	board    *sharedListener
	nodes    []*dataNode
	byName   map[wire.NodeName]*dataNode
	// admin makes the changes, and prober times calls beside them over a connection of its own.
	admin, prober *client.Client
}

// Run measures a cluster of its own with so many files and DataNodes, and leaves nothing behind.
func Run(ctx context.Context, files, nodes int, report Report) error {
	dir, err := os.MkdirTemp("", "dfsctl-scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	authority, err := wire.NewAuthority(time.Now())
	if err != nil {
		return err
	}
	c := &cluster{dir: dir, report: report, byName: map[wire.NodeName]*dataNode{}}
	if c.nameNode, err = formatNameNode(dir, authority); err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer c.nameNode.kill()
	if c.board, err = newSharedListener(); err != nil {
		return err
	}
	defer c.board.Close()
	running.Go(c.board.connect)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := c.nameNode.start(ctx); err != nil {
		return err
	}
	for _, user := range []**client.Client{&c.admin, &c.prober} {
		credentials, err := issue(authority, wire.Identity{Name: "bench", Role: wire.RoleAdmin})
		if err != nil {
			return err
		}
		if *user, err = client.New(client.Config{NameNodes: []string{c.nameNode.address}, Credentials: credentials, Timeout: callTimeout}); err != nil {
			return err
		}
		defer (*user).Close()
	}
	for i := range nodes {
		if err := c.addNode(ctx, authority, i, &running); err != nil {
			return err
		}
	}
	return c.measure(ctx, files)
}

func issue(authority wire.Authority, who wire.Identity) (*wire.Credentials, error) {
	pem, err := authority.Issue(who, time.Now())
	if err != nil {
		return nil, err
	}
	return pem.Parse()
}

func (c *cluster) addNode(ctx context.Context, authority wire.Authority, i int, running *sync.WaitGroup) (err error) {
	d := &dataNode{listener: c.board.newNodeListener(), wake: make(chan struct{}, 1)}
	d.Name, d.Rack = wire.NodeName(fmt.Sprintf("dn%05d", i)), fmt.Sprintf("/rack%03d", i/rackSize)
	if d.credentials, err = issue(authority, wire.Identity{Name: string(d.Name), Role: wire.RoleDataNode}); err != nil {
		return err
	}
	d.Address = d.listener.Addr().String()
	ctx, d.stop = context.WithCancel(ctx)
	running.Go(func() { _ = d.serve(ctx, filepath.Join(c.dir, string(d.Name))) }) // orders that it misses show in the figures
	running.Go(func() { d.report(ctx, c.nameNode.address) })
	c.nodes, c.byName[d.Name] = append(c.nodes, d), d
	return nil
}

// fill makes count files of one block, in batches that share an allocation as a client's do.
func (c *cluster) fill(ctx context.Context, count int, path func(i int) string) error {
	const batch = 64
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range writers {
		group.Go(func() error {
			for first := int(next.Add(batch)) - batch; first < count; first = int(next.Add(batch)) - batch {
				if err := c.write(ctx, min(batch, count-first), func(i int) string { return path(first + i) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *cluster) write(ctx context.Context, count int, path func(i int) string) error {
	reservation := &wire.ReserveRequest{Count: count}
	blocks, err := client.Change(ctx, c.admin, wire.Reserve, reservation)
	if err != nil {
		return err
	}
	allocation, err := client.Query(ctx, c.admin, wire.Allocate,
		&wire.AllocateRequest{Session: reservation.Session, Blocks: blocks, Size: blockLength, Replication: replication})
	if err != nil {
		return err
	}
	for _, target := range allocation.Targets {
		for id := blocks.First; id < blocks.End(); id++ {
			c.byName[target.Name].set(id, wire.ReplicaFinished)
		}
	}
	for i := 0; i < count && err == nil; i++ {
		stored := &wire.StoredBlock{Block: replicaOf(blocks.First+wire.BlockID(i), wire.ReplicaFinished).Block, Nodes: wire.Names(allocation.Targets)}
		_, err = client.Change(ctx, c.admin, wire.Create, &wire.CreateRequest{Path: path(i), Block: stored})
	}
	return err
}

// await polls the cluster's status until done accepts it.
func (c *cluster) await(ctx context.Context, done func(*wire.ClusterStatus) bool) error {
	for deadline := time.Now().Add(callTimeout); time.Now().Before(deadline); wait.Sleep(ctx, 200*time.Millisecond) {
		if status, err := c.admin.Status(ctx); err != nil || done(&status) {
			return err
		}
	}
	return wire.Failed.Errorf("the cluster did not settle within %v", callTimeout)
}

func (c *cluster) settled(status *wire.ClusterStatus) bool {
	for _, d := range c.nodes {
		if !d.reported.Load() {
			return false
		}
	}
	return len(status.SafeMode) == 0 && status.Blocks == wire.BlockCounts{Total: status.Blocks.Total}
}
