package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Remove takes a node out of the running cluster, stops it and deletes its folder. It can be run again if it is interrupted.
func (c *Cluster) Remove(ctx context.Context, env *shell.Env, name string) error {
	if err := c.CheckComplete(); err != nil {
		return err
	}
	nodes, err := c.nodes(name)
	if err != nil {
		return err
	}
	n := nodes[0]
	if (n.role == wire.RoleDataNode || n.role == wire.RoleNameNode) && len(c.withRole(n.role)) == 1 {
		return wire.Invalid.Errorf("%s is the cluster's only %s; add another first, or run `dfsctl local destroy`", name, n.role)
	}
	if err := env.Confirm(ctx, fmt.Sprintf("take %s out of the cluster, and delete %s", name, n.dir)); err != nil {
		return err
	}
	l, err := c.newLaunch(env)
	if err != nil {
		return err
	}
	defer l.dfs.Close()
	switch {
	case n.role == wire.RoleDataNode:
		err = l.retireDataNode(ctx, n)
	case n.isMember():
		err = l.retireMember(ctx, n)
	}
	if err != nil {
		return err
	}
	if err := stopNodes(ctx, nodes, env.Timeout); err != nil {
		return err
	}
	c.Nodes = slices.DeleteFunc(c.Nodes, func(other string) bool { return other == name })
	if err := c.save(); err != nil {
		return err
	}
	return os.RemoveAll(n.dir)
}

// retireDataNode returns once the other nodes have all of n's blocks, and the cluster has forgotten it.
func (l launch) retireDataNode(ctx context.Context, n node) error {
	name := wire.NodeName(n.name)
	if _, err := l.dfs.NodeNamed(ctx, name); errors.Is(err, wire.NotFound) {
		return nil // it was forgotten already
	}
	if err := l.dfs.Decommission(ctx, name); err != nil {
		return fmt.Errorf("%s was not removed: %w", name, err)
	}
	err := l.env.Await(ctx, pollInterval, func() (pending, _ error) {
		d, err := l.dfs.Draining(ctx, name)
		if err != nil || len(d.Unsafe) == 0 {
			return nil, err
		}
		return fmt.Errorf("%s is decommissioning, with %s to go; see `dfsctl node show %[1]s`", name, text.Size(d.Bytes)), nil
	})
	if err != nil {
		return err
	}
	if err := stopNodes(ctx, []node{n}, l.env.Timeout); err != nil {
		return err
	}
	return l.env.Await(ctx, pollInterval, func() (pending, err error) {
		if _, err = client.Change(ctx, l.dfs, wire.ForgetNode, &wire.NodeRequest{Node: name}); errors.Is(err, wire.Busy) {
			return err, nil // the NameNode has yet to notice that it has stopped
		}
		return nil, err
	})
}

// retireMember takes n out of the group, and its address out of the others' settings.
func (l launch) retireMember(ctx context.Context, n node) error {
	_, err := client.Query(ctx, l.dfs, wire.RemoveMember, &wire.MemberRequest{Name: wire.NodeName(n.name)})
	if err != nil && !errors.Is(err, wire.NotFound) {
		return err
	}
	var nameNodes []string
	files := l.sharedFiles()
	for _, other := range l.all() {
		conf, err := other.conf()
		if err != nil || other == n {
			continue // a file that cannot be read only keeps an address at which nobody answers
		}
		if files = append(files, other.file()); other.role == wire.RoleNameNode {
			nameNodes = append(nameNodes, conf.Listen)
		}
	}
	if n.role != wire.RoleNameNode || len(nameNodes) == 0 {
		return nil
	}
	return editQuietly(files, []string{"namenodes=" + strings.Join(nameNodes, ",")})
}
