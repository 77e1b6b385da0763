package client

import (
	"context"
	"iter"

	"dfsctl/wire"
)

// SetGuard changes a directory's quota or protection.
func (c *Client) SetGuard(ctx context.Context, request wire.SetGuardRequest) error {
	_, err := changeAt(ctx, c, wire.SetGuard, &request, request.Path)
	return err
}

// Guards yields the directories that have a quota or are protected. An error ends it.
func (c *Client) Guards(ctx context.Context) iter.Seq2[wire.GuardedDirectory, error] {
	return paged(func(after wire.FileID) ([]wire.GuardedDirectory, wire.FileID, error) {
		reply, err := Query(ctx, c, wire.ListGuards, &wire.ListGuardsRequest{After: after})
		return reply.Guards, reply.Next, err
	})
}

// CreateSnapshot freezes the tree at dir. It is then read at dir/.snapshot/name.
func (c *Client) CreateSnapshot(ctx context.Context, dir, name string) error {
	_, err := changeAt(ctx, c, wire.CreateSnapshot, &wire.SnapshotRequest{Path: dir, Name: name}, dir)
	return err
}

// RenameSnapshot gives a snapshot of dir another name.
func (c *Client) RenameSnapshot(ctx context.Context, dir, name, to string) error {
	_, err := changeAt(ctx, c, wire.RenameSnapshot, &wire.SnapshotRequest{Path: dir, Name: name, To: to}, dir)
	return err
}

// DeleteSnapshot destroys a snapshot of dir, and frees what only it held.
func (c *Client) DeleteSnapshot(ctx context.Context, dir, name string) error {
	_, err := changeAt(ctx, c, wire.DeleteSnapshot, &wire.SnapshotRequest{Path: dir, Name: name}, dir)
	return err
}

// Snapshots yields those of path and of the directories below it, oldest first. An error ends it.
func (c *Client) Snapshots(ctx context.Context, path string) iter.Seq2[wire.Snapshot, error] {
	return c.snapshots(ctx, path, false)
}

// SizedSnapshots is Snapshots with each one's Unique set. It needs format level 2.
func (c *Client) SizedSnapshots(ctx context.Context, path string) iter.Seq2[wire.Snapshot, error] {
	return c.snapshots(ctx, path, true)
}

func (c *Client) snapshots(ctx context.Context, path string, unique bool) iter.Seq2[wire.Snapshot, error] {
	return paged(func(after wire.TxID) ([]wire.Snapshot, wire.TxID, error) {
		reply, err := queryAt(ctx, c, path, wire.ListSnapshots, &wire.ListSnapshotsRequest{Path: path, After: after, Unique: unique})
		return reply.Snapshots, reply.Next, err
	})
}
