package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
)

// Level returns the cluster's format level, or the newest that this library knows if that is lower.
func (c *Client) Level(ctx context.Context) (wire.Level, error) {
	if c.newest.Load() {
		return wire.NewestLevel, nil
	}
	reply, err := Query(ctx, c, wire.GetPolicy, &wire.Empty{})
	if err == nil && reply.Level >= wire.NewestLevel {
		c.newest.Store(true)
	}
	return min(reply.Level.OrFirst(), wire.NewestLevel), err
}

// RequireLevel2 fails as Incompatible while the cluster is at format level 1. what names the feature, as in "a mount".
func (c *Client) RequireLevel2(ctx context.Context, what string) error {
	level, err := c.Level(ctx)
	if err != nil {
		return err
	}
	return level.Require(wire.Level2, what)
}

// Builds says what the members, the DataNodes and the gateways run, in that order. It works whichever
// release the active NameNode has. A node's Build is zero if it is down. A gateway of release 0.1 shows
// only while it has requests, and only once a NameNode is upgraded.
func (c *Client) Builds(ctx context.Context) ([]wire.NodeBuild, error) {
	group, err := c.Members(ctx)
	if err != nil {
		return nil, err
	}
	var builds []wire.NodeBuild
	for _, m := range group {
		if m.Joined() {
			builds = append(builds, wire.NodeBuild{Name: m.Name, Role: m.Role, Build: m.Build})
		}
	}
	heard := c.buildsHeardBy(ctx, group)
	nodes, err := c.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	// No NameNode may be new enough to tell.
	asked := c.askBuilds(ctx, nodes, func(node wire.NodeStatus) bool { return heard[node.Name].Level == 0 })
	dataNodes := make([]wire.NodeBuild, len(nodes))
	for i, node := range nodes {
		dataNodes[i] = wire.NodeBuild{Name: node.Name, Role: wire.RoleDataNode, Build: cmp.Or(heard[node.Name].Build, asked[i])}
	}
	var gateways []wire.NodeBuild
	for _, node := range heard {
		if node.Role == wire.RoleGateway {
			gateways = append(gateways, node)
		}
	}
	slices.SortFunc(gateways, func(a, b wire.NodeBuild) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Concat(builds, dataNodes, gateways), nil
}

// WithReleases returns nodes with the Release that an active NameNode of release 0.1 leaves out, as far as they answer.
func (c *Client) WithReleases(ctx context.Context, nodes ...wire.NodeStatus) []wire.NodeStatus {
	nodes = slices.Clone(nodes)
	for i, build := range c.askBuilds(ctx, nodes, func(node wire.NodeStatus) bool { return node.Release == "" }) {
		nodes[i].Release = cmp.Or(nodes[i].Release, build.Release)
	}
	return nodes
}

// askBuilds connects to each live DataNode whose build is unknown. The result is zero for the other nodes.
func (c *Client) askBuilds(ctx context.Context, nodes []wire.NodeStatus, unknown func(wire.NodeStatus) bool) []wire.Build {
	builds := make([]wire.Build, len(nodes))
	var asking errgroup.Group
	asking.SetLimit(64)
	for i, node := range nodes {
		if node.State != wire.NodeLive || !unknown(node) {
			continue
		}
		asking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, memberTimeout)
			defer cancel()
			if conn, err := c.pool.Conn(ctx, node.Endpoint()); err == nil {
				builds[i] = conn.PeerBuild()
			}
			return nil
		})
	}
	_ = asking.Wait() // none fails
	return builds
}

// buildsHeardBy merges what the NameNodes know. An upgraded node connects to all of them and one of release 0.1
// may not, so where they differ the older build is taken for the later news.
func (c *Client) buildsHeardBy(ctx context.Context, group Group) map[wire.NodeName]wire.NodeBuild {
	var mu sync.Mutex
	var asking sync.WaitGroup
	heard := map[wire.NodeName]wire.NodeBuild{}
	for _, m := range group {
		if m.Role != wire.RoleNameNode || m.Level < wire.Level2 {
			continue
		}
		asking.Go(func() {
			reply, _ := CallNode(ctx, c, nameNodeAt(c.nameNodes.addressOf(m.Member)), wire.ListBuilds, &wire.Empty{}) // the others may know
			mu.Lock()
			defer mu.Unlock()
			for _, node := range reply.Nodes {
				if known, ok := heard[node.Name]; !ok || node.Level < known.Level {
					heard[node.Name] = node
				}
			}
		})
	}
	asking.Wait()
	return heard
}

// FinalizeUpgrade raises the cluster to the newest level that all its nodes know. That cannot be undone.
// It fails as Busy, and names them, while some nodes run an older release.
func (c *Client) FinalizeUpgrade(ctx context.Context) (wire.FinalizeUpgradeReply, error) {
	if err := c.CheckFinalize(ctx); err != nil {
		return wire.FinalizeUpgradeReply{}, err
	}
	return Query(ctx, c, wire.FinalizeUpgrade, &wire.Empty{})
}

// CheckFinalize returns a Busy error if an upgrade is pending and a node is known to run an older release.
// Unlike the active NameNode's own check, it covers the gateways that only a standby has heard from.
func (c *Client) CheckFinalize(ctx context.Context) error {
	if level, err := c.Level(ctx); err != nil || level == wire.NewestLevel {
		return err
	}
	builds, err := c.Builds(ctx)
	var old []string
	for _, node := range builds {
		if node.Level != 0 && node.Level < wire.NewestLevel {
			old = append(old, string(node.Name))
		}
	}
	if len(old) == 0 {
		return err
	}
	const most = 10
	if len(old) > most {
		old = append(old[:most], "others")
	}
	return wire.Busy.Errorf("the upgrade cannot be finalized while these run an older release: %s; see `dfsctl upgrade status`", strings.Join(old, ", "))
}
