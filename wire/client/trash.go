package client

import (
	"cmp"
	"context"
	"iter"
	"time"

	"dfsctl/wire"
)

// Trash yields the deletions that the caller may see, oldest first. An error ends it.
func (c *Client) Trash(ctx context.Context) iter.Seq2[wire.TrashItem, error] {
	return paged(func(after wire.TrashID) ([]wire.TrashItem, wire.TrashID, error) {
		reply, err := Query(ctx, c, wire.ListTrash, &wire.ListTrashRequest{After: after})
		return reply.Items, reply.Next, err
	})
}

// RestoreOptions say which deletion to undo, and where.
type RestoreOptions struct {
	// ID is the item to take from. Zero means the newest that has the path.
	ID wire.TrashID
	// To is the new path. Empty means the old one.
	To string
}

// RestoreTrash brings back what was at path, which may lie inside a deleted tree. It overwrites nothing.
func (c *Client) RestoreTrash(ctx context.Context, path string, options RestoreOptions) error {
	request := &wire.RestoreTrashRequest{Path: path, ID: options.ID, To: options.To}
	_, err := changeAt(ctx, c, wire.RestoreTrash, request, path, cmp.Or(options.To, path))
	return err
}

// EmptyTrash destroys what user deleted at least olderThan ago, and counts the items, also on failure.
// No user means everyone for an administrator, and the caller for others.
func (c *Client) EmptyTrash(ctx context.Context, user string, olderThan time.Duration) (removed int, err error) {
	request := &wire.EmptyTrashRequest{User: user, OlderThanMillis: olderThan.Milliseconds()}
	for {
		reply, err := Change(ctx, c, wire.EmptyTrash, request)
		removed += reply.Removed
		if err != nil || reply.Next == 0 {
			return removed, err
		}
		request.After = reply.Next
	}
}
