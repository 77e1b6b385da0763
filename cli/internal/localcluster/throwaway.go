package localcluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Throwaway is a local cluster that belongs to this process. On Linux, its nodes end with it.
// It is safe for concurrent use.
type Throwaway struct {
	env *shell.Env

	mu      sync.Mutex
	cluster *Cluster
	closed  bool
}

// NewThrowaway makes a cluster in an empty folder, with env's assignments, and starts nothing.
func NewThrowaway(env *shell.Env, dir string, nameNodes, dataNodes int) (*Throwaway, error) {
	changes, err := sortChanges(env.Assignments)
	if err != nil {
		return nil, err
	}
	ports := newPortPicker(dir)
	defer ports.close()
	c, err := create(dir, Shape{NameNodes: nameNodes, DataNodes: dataNodes, Racks: 2}, changes, ports)
	if err != nil {
		return nil, err
	}
	c.tethered = true
	return &Throwaway{env: env, cluster: c}, nil
}

// ClientFile is the administrator's configuration.
func (t *Throwaway) ClientFile() string { return t.cluster.ClientFile() }

// Dir is the folder that holds all of a node's files.
func (t *Throwaway) Dir(name wire.NodeName) string { return t.cluster.path(string(name)) }

// Stopped names the nodes that are not running.
func (t *Throwaway) Stopped() (names []wire.NodeName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range t.cluster.all() {
		if !n.isRunning() {
			names = append(names, wire.NodeName(n.name))
		}
	}
	return names
}

func (t *Throwaway) change(do func(*Cluster) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return errors.New("the cluster has been stopped")
	}
	return do(t.cluster)
}

// Start starts the nodes named or, without names, all, and then returns when writes work.
func (t *Throwaway) Start(ctx context.Context, names ...wire.NodeName) error {
	return t.change(func(c *Cluster) error {
		nodes := slices.DeleteFunc(c.all(), func(n node) bool { return len(names) > 0 && !slices.Contains(names, wire.NodeName(n.name)) })
		return c.start(ctx, t.env, nodes, nil)
	})
}

// Kill ends a node without a word to the others.
func (t *Throwaway) Kill(name wire.NodeName) error {
	return t.change(func(c *Cluster) error { return c.kill(func(n node) bool { return n.name == string(name) }) })
}

// kill goes by the processes, not their pid files, which one that has only just started does not hold.
func (c *Cluster) kill(chosen func(node) bool) (err error) {
	const timeout = 30 * time.Second
	for _, child := range c.spawned {
		if !chosen(child.node) {
			continue
		}
		_ = child.process.Kill() // it may have ended already
		select {
		case <-child.exited:
		case <-time.After(timeout):
			err = wire.Busy.Errorf("process %d does not end; check its disk", child.process.Pid)
		}
	}
	return err
}

// AddDataNode starts a new, empty DataNode.
func (t *Throwaway) AddDataNode(ctx context.Context) (name wire.NodeName, err error) {
	err = t.change(func(c *Cluster) error {
		ports := newPortPicker(c.dir)
		defer ports.close()
		added, err := c.add(wire.RoleDataNode, "", ports)
		if err != nil {
			return err
		}
		name = wire.NodeName(added.name)
		return c.start(ctx, t.env, []node{added}, nil)
	})
	return name, err
}

// Close ends every node, and leaves the folder to the caller.
func (t *Throwaway) Close() error {
	return t.change(func(c *Cluster) error {
		t.closed = true
		return c.kill(func(node) bool { return true })
	})
}
