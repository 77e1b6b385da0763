package client

import (
	"context"
	"iter"

	"dfsctl/wire"
)

// Status is the active NameNode's view of the cluster.
func (c *Client) Status(ctx context.Context) (wire.ClusterStatus, error) {
	status, err := Query(ctx, c, wire.Status, &wire.Empty{})
	if err == nil {
		status.Level = status.Level.OrFirst()
	}
	return status, err
}

// Nodes yields the DataNodes in order of their names. An error ends it.
func (c *Client) Nodes(ctx context.Context) iter.Seq2[wire.NodeStatus, error] {
	return paged(func(after wire.NodeName) (nodes []wire.NodeStatus, next wire.NodeName, err error) {
		reply, err := Query(ctx, c, wire.ListNodes, &wire.ListNodesRequest{After: after})
		if reply.More && len(reply.Nodes) > 0 {
			next = reply.Nodes[len(reply.Nodes)-1].Name
		}
		return reply.Nodes, next, err
	})
}

// Policy returns the cluster's settings, and the version that SetPolicy needs.
func (c *Client) Policy(ctx context.Context) (wire.Policy, wire.TxID, error) {
	reply, err := Query(ctx, c, wire.GetPolicy, &wire.Empty{})
	return reply.Policy, reply.Version, err
}

// SetPolicy replaces the cluster's settings. It fails as Stale if they have changed since version.
func (c *Client) SetPolicy(ctx context.Context, policy wire.Policy, version wire.TxID) error {
	request := &wire.SetPolicyRequest{Policy: policy, Version: version}
	level, err := c.Level(ctx)
	if err != nil {
		return err
	}
	if level > wire.Level1 {
		request.Keys = wire.PolicyKeys(min(level, wire.NewestLevel))
	}
	_, err = Change(ctx, c, wire.SetPolicy, request)
	if s := c.current.Load(); err == nil && s != nil {
		s.policy.Store(&policy)
		s.renewSoon()
	}
	return err
}

// paged yields the items of page after page, from the zero cursor until fetch returns it again.
func paged[Item any, Cursor comparable](fetch func(Cursor) ([]Item, Cursor, error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var cursor, end Cursor
		for {
			items, next, err := fetch(cursor)
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = next; cursor == end {
				return
			}
		}
	}
}
