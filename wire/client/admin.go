package client

import (
	"context"
	"iter"
	"time"

	"dfsctl/wire"
)

// DefaultMaintenance is how long maintenance lasts unless the operator says otherwise.
const DefaultMaintenance = 30 * time.Minute

// NodeNamed describes one DataNode.
func (c *Client) NodeNamed(ctx context.Context, name wire.NodeName) (wire.NodeStatus, error) {
	nodes, err := c.NodesNamed(ctx, name)
	if err != nil {
		return wire.NodeStatus{}, err
	}
	return nodes[0], nil
}

// SetRepairPaused pauses or resumes the making and removing of replicas.
func (c *Client) SetRepairPaused(ctx context.Context, paused bool) error {
	return c.UpdatePolicy(ctx, func(policy *wire.Policy) error {
		policy.RepairPaused = paused
		return nil
	})
}

// LeasePages yields the open files, a page at a time: all for an administrator, else the caller's. An error ends it.
func (c *Client) LeasePages(ctx context.Context) iter.Seq2[[]wire.LeaseStatus, error] {
	return paged(func(after wire.FileID) ([][]wire.LeaseStatus, wire.FileID, error) {
		reply, err := Query(ctx, c, wire.ListLeases, &wire.ListLeasesRequest{After: after})
		return [][]wire.LeaseStatus{reply.Leases}, reply.Next, err
	})
}

// RecoverLease closes a file at the length that its writer last synced.
func (c *Client) RecoverLease(ctx context.Context, path string) (wire.RecoverLeaseReply, error) {
	return Query(ctx, c, wire.RecoverLease, &wire.PathRequest{Path: path})
}

// Checkpoint has the active NameNode write an image now.
func (c *Client) Checkpoint(ctx context.Context) (wire.ImageInfo, error) {
	return QueryPatiently(ctx, c, wire.Checkpoint, &wire.Empty{})
}

// RollEdits finishes the active NameNode's segment of edits, and returns the first transaction of the next.
func (c *Client) RollEdits(ctx context.Context) (wire.TxID, error) {
	reply, err := Query(ctx, c, wire.RollEdits, &wire.Empty{})
	return reply.First, err
}

// Invite lets a node join the members. A name that is invited or has joined already is no error.
func (c *Client) Invite(ctx context.Context, name wire.NodeName) error {
	_, err := Query(ctx, c, wire.AddMember, &wire.MemberRequest{Name: name})
	if wire.KindOf(err) == wire.Exists {
		return nil
	}
	return err
}
