package localcluster

import (
	"cmp"
	"context"
	"errors"
	"os"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const (
	maxDataNodes = 256
	maxMembers   = 15
)

func (s Shape) check() error {
	switch {
	case s.NameNodes < 1 || s.NameNodes >= maxMembers:
		return shell.Usagef("--namenodes must be from 1 to %d, not %d", maxMembers-1, s.NameNodes)
	case s.JournalNodes < 0 || s.JournalNodes >= maxMembers-s.NameNodes:
		return shell.Usagef("--journalnodes must be from 0 to %d, not %d", maxMembers-1-s.NameNodes, s.JournalNodes)
	case s.DataNodes < 1 || s.DataNodes > maxDataNodes:
		return shell.Usagef("--datanodes must be from 1 to %d, not %d", maxDataNodes, s.DataNodes)
	case s.Racks < 1:
		return shell.Usagef("--racks must be at least 1, not %d", s.Racks)
	}
	return nil
}

// checkFits accepts the flags that made the cluster, also after it has grown, and flags that describe it now.
func (s Shape) checkFits(env *shell.Env, c *Cluster) error {
	for _, count := range []struct {
		role         wire.Role
		noun         string
		asked, first int
	}{
		{wire.RoleNameNode, "NameNode", s.NameNodes, c.Shape.NameNodes},
		{wire.RoleJournalNode, "JournalNode", s.JournalNodes, c.Shape.JournalNodes},
		{wire.RoleDataNode, "DataNode", s.DataNodes, c.Shape.DataNodes},
	} {
		if now := len(c.withRole(count.role)); env.Given(string(count.role)+"s") && count.asked != count.first && count.asked != now {
			return shell.Usagef("the cluster in %s already has %s; grow it with `dfsctl local add %s`, or give another --dir",
				c.dir, text.Count(now, count.noun), count.role)
		}
	}
	if s.CheckpointNode && len(c.withRole(wire.RoleCheckpointNode)) == 0 {
		return shell.Usagef("the cluster in %s has no checkpoint node; add one with `dfsctl local add checkpointnode`, or give another --dir", c.dir)
	}
	if env.Given("racks") && s.Racks != c.Shape.Racks {
		return shell.Usagef("the cluster in %s already has %s; give another --dir", c.dir, text.Count(c.Shape.Racks, "rack"))
	}
	return nil
}

// checkNew refuses, before anything is written, what cannot make a cluster.
func checkNew(dir string, names []string, changes changes) error {
	if len(names) > 0 {
		return shell.Usagef("`%s': no local cluster is there; to make one, leave out the names of nodes", dir)
	}
	_, err := settings.Load("", changes.policy)
	return shell.Usage(err)
}

// Start makes the cluster in dir if there is none, and starts the nodes named or, without names, all.
func Start(ctx context.Context, env *shell.Env, dir string, s Shape, names []string) (*Cluster, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	changes, err := sortChanges(env.Assignments)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil {
		if err := checkNew(dir, names, changes); err != nil {
			return nil, err
		}
	}
	if err := disk.MkdirAll(disk.OS{}, dir); err != nil {
		return nil, shell.Usage(err)
	}
	lock, err := lockFolder(ctx, env, dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	ports := newPortPicker(dir)
	defer ports.close()

	c, err := Read(dir)
	switch {
	case errors.Is(err, wire.NotFound) || err == nil && !c.Complete:
		if err = checkNew(dir, names, changes); err == nil {
			c, err = create(dir, s, changes, ports)
		}
	case err == nil:
		if err = s.checkFits(env, c); err == nil && s.Gateway && len(c.withRole(wire.RoleGateway)) == 0 {
			_, err = c.add(wire.RoleGateway, "", ports)
		}
	}
	if err != nil {
		return nil, err
	}
	nodes, err := c.nodes(names...)
	if err != nil {
		return nil, err
	}
	if err := c.saveSettings(ctx, env, changes, nodes); err != nil {
		return nil, err
	}
	return c, c.start(ctx, env, nodes, changes.policy)
}

// Stop stops the nodes named or, without names, all.
func (c *Cluster) Stop(ctx context.Context, env *shell.Env, names []string) error {
	nodes, err := c.nodes(names...)
	if err != nil {
		return err
	}
	return stopNodes(ctx, nodes, env.Timeout)
}

// Add makes one more node, and starts it. Only a DataNode has a rack, which is the next in turn if empty.
func (c *Cluster) Add(ctx context.Context, env *shell.Env, role wire.Role, rack string) error {
	if err := cmp.Or(c.CheckComplete(), c.checkAddition(ctx, env, role, rack)); err != nil {
		return err
	}
	changes, err := sortChanges(env.Assignments)
	if err != nil {
		return err
	}
	ports := newPortPicker(c.dir)
	defer ports.close()
	added, err := c.add(role, rack, ports)
	if err != nil {
		return err
	}
	if err := c.saveSettings(ctx, env, changes, []node{added}); err != nil {
		return err
	}
	return c.start(ctx, env, []node{added}, changes.policy)
}

// checkAddition refuses, before anything is written, a member that could not join.
func (c *Cluster) checkAddition(ctx context.Context, env *shell.Env, role wire.Role, rack string) error {
	switch {
	case role == wire.RoleDataNode:
		return nil
	case rack != "":
		return shell.Usagef("--rack is for a datanode, not for a %s", role)
	case role == wire.RoleGateway:
		return nil
	case len(c.members()) >= maxMembers:
		return shell.Usagef("a local cluster has at most %d NameNodes, JournalNodes and checkpoint nodes", maxMembers)
	}
	l, err := c.newLaunch(env)
	if err != nil {
		return err
	}
	defer l.dfs.Close()
	if !canServe(l.askMembers(ctx)) {
		return wire.Unavailable.Errorf("a %s can join only a cluster that is serving; run `dfsctl local start` first", role)
	}
	return nil
}
