package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	if err := c.checkNoGuests(n); err != nil {
		return err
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
	warnOfStorageOutside(env, n.dir, nodes)
	return os.RemoveAll(n.dir)
}

// storage returns the folders in which the node's settings have it keep data.
func (n node) storage() []string {
	conf, err := n.conf()
	switch {
	case err != nil:
		return nil
	case n.isMember():
		return []string{conf.Dir}
	}
	return conf.Volumes
}

// isWithin reports whether name is dir, or leads to somewhere below it.
func isWithin(name, dir string) bool {
	name, _ = filepath.EvalSymlinks(name) // what does not exist is nowhere
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if SameFile(name, dir) {
			return true
		}
	}
	return false
}

// checkNoGuests refuses to have n's folder deleted while another node keeps data in it.
func (c *Cluster) checkNoGuests(n node) error {
	for _, other := range c.all() {
		for _, dir := range other.storage() {
			if other != n && isWithin(dir, n.dir) {
				return wire.Invalid.Errorf("%s keeps data in %s, which would be deleted with %s; move it out first", other.name, dir, n.name)
			}
		}
	}
	return nil
}

// warnOfStorageOutside names the data of nodes that deleting dir leaves behind.
func warnOfStorageOutside(env *shell.Env, dir string, nodes []node) {
	for _, n := range nodes {
		for _, kept := range n.storage() {
			if _, err := os.Stat(kept); err == nil && !isWithin(kept, dir) {
				env.Warnf("%s stays, with what %s stored there, because it is outside %s", kept, n.name, dir)
			}
		}
	}
}

// retireDataNode returns once the other nodes have all of n's blocks, and the cluster has forgotten it.
func (l launch) retireDataNode(ctx context.Context, n node) error {
	name := wire.NodeName(n.name)
	if _, err := l.dfs.NodeNamed(ctx, name); errors.Is(err, wire.NotFound) {
		return l.checkNoBlockLost(ctx, n)
	}
	if err := l.dfs.Decommission(ctx, name); err != nil {
		return fmt.Errorf("%s was not removed: %w", name, err)
	}
	if !n.isRunning() { // it may have the only copy of a block. If it cannot start, the others may still suffice
		if err := l.await(ctx, []node{n}, false); err != nil {
			return err
		}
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

// checkNoBlockLost is for a node that was forgotten, so that nobody knows which blocks it has.
func (l launch) checkNoBlockLost(ctx context.Context, n node) error {
	status, err := l.dfs.Status(ctx)
	if lost := status.Blocks.Missing + status.Blocks.Corrupt + status.Blocks.Unreachable; err == nil && lost > 0 {
		return wire.Failed.Errorf("%s was not removed: it was forgotten, and may have the only good copy of %s; run `dfsctl local start %[1]s%[3]s` first",
			n.name, text.Count(lost, "block"), DirFlag(l.env, l.dir))
	}
	return err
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
