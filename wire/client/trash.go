package client

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"dfsctl/wire"
)

// Trash yields the deletions that the caller may see, oldest first. An error ends it.
func (c *Client) Trash(ctx context.Context) iter.Seq2[wire.TrashItem, error] {
	return c.trashOf(ctx, 0)
}

// trashOf yields the items of one command or, for 0, of all.
func (c *Client) trashOf(ctx context.Context, command wire.TrashID) iter.Seq2[wire.TrashItem, error] {
	return paged(func(after wire.TrashID) ([]wire.TrashItem, wire.TrashID, error) {
		reply, err := Query(ctx, c, wire.ListTrash, &wire.ListTrashRequest{After: after, Command: command})
		return reply.Items, reply.Next, err
	})
}

// TrashItem returns one item. The error is NotFound if it is gone, or is not the caller's to see.
func (c *Client) TrashItem(ctx context.Context, id wire.TrashID) (wire.TrashItem, error) {
	reply, err := Query(ctx, c, wire.ListTrash, &wire.ListTrashRequest{After: max(id, 1) - 1})
	switch {
	case err != nil:
		return wire.TrashItem{}, err
	case len(reply.Items) == 0 || reply.Items[0].ID != id:
		return wire.TrashItem{}, wire.NotFound.Errorf("the trash has no item %d; see `dfsctl trash ls`", id)
	}
	return reply.Items[0], nil
}

// LastCommand returns the caller's last command that put something in the trash, or 0. Its items may be gone.
func (c *Client) LastCommand(ctx context.Context) (wire.TrashID, error) {
	if err := c.RequireLevel2(ctx, "undoing a command"); err != nil {
		return 0, err
	}
	reply, err := Query(ctx, c, wire.ListTrash, &wire.ListTrashRequest{After: afterEveryItem})
	return reply.LastCommand, err
}

const afterEveryItem wire.TrashID = math.MaxInt64

// listDeleted is StatList for a path as one item of the trash has it or, for item 0, as it is now.
func (c *Client) listDeleted(ctx context.Context, item wire.TrashID, path string) (status wire.FileStatus, entries []wire.FileStatus, err error) {
	l := &lister{client: c, request: wire.ListRequest{Path: path, Trash: item}}
	if err = l.fetch(ctx); err == nil {
		err = l.run(ctx, func(entry wire.FileStatus, _ error) bool {
			entries = append(entries, entry)
			return true
		})
	}
	return l.reply.Status, entries, at(path, err)
}

func collect[Item any](items iter.Seq2[Item, error]) (all []Item, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// RestoreOptions say which deletion to undo, and where.
type RestoreOptions struct {
	// ID is the item to take from. Zero means the newest that has the path.
	ID wire.TrashID
	// To is the new path. Empty means the old one.
	To string
	// Swap lets an old version replace the very file that replaced it, which goes to the trash in its turn.
	Swap bool
}

// RestoreTrash brings back what was at path, which may lie inside a deleted tree. Only Swap overwrites anything.
func (c *Client) RestoreTrash(ctx context.Context, path string, options RestoreOptions) error {
	request := &wire.RestoreTrashRequest{Path: path, ID: options.ID, To: options.To, Swap: options.Swap}
	_, err := changeAt(ctx, c, wire.RestoreTrash, request, path, cmp.Or(options.To, path))
	return err
}

// EmptyTrash destroys what user deleted at least olderThan ago, and counts the items, also on failure.
// No user means everyone for an administrator, and the caller for others.
func (c *Client) EmptyTrash(ctx context.Context, user string, olderThan time.Duration) (removed int, err error) {
	return c.emptyTrash(ctx, &wire.EmptyTrashRequest{User: user, OlderThanMillis: olderThan.Milliseconds()})
}

// EmptyTrashIn is EmptyTrash for what was deleted from the tree at dir, and so counts against its quota.
func (c *Client) EmptyTrashIn(ctx context.Context, dir, user string, olderThan time.Duration) (removed int, err error) {
	if err := cmp.Or(checkPaths(dir), c.RequireLevel2(ctx, "emptying one directory's trash")); err != nil {
		return 0, err
	}
	return c.emptyTrash(ctx, &wire.EmptyTrashRequest{Path: dir, User: user, OlderThanMillis: olderThan.Milliseconds()})
}

func (c *Client) emptyTrash(ctx context.Context, request *wire.EmptyTrashRequest) (removed int, err error) {
	for {
		reply, err := Change(ctx, c, wire.EmptyTrash, request)
		removed += reply.Removed
		if err != nil || reply.Next == 0 {
			return removed, err
		}
		request.After = reply.Next
	}
}

// RemoveFromTrash destroys items, and counts them, also on failure. It passes over those that are gone or that the
// caller may not destroy: a directory with entries is for an administrator, or the user who deleted it, to destroy.
func (c *Client) RemoveFromTrash(ctx context.Context, items ...wire.TrashID) (removed int, err error) {
	if err := c.RequireLevel2(ctx, "destroying chosen items"); err != nil {
		return 0, err
	}
	for len(items) > 0 { // no items would mean the whole trash
		page := items[:min(len(items), wire.MaxPage)]
		reply, err := Change(ctx, c, wire.EmptyTrash, &wire.EmptyTrashRequest{Items: page})
		if removed += reply.Removed; err != nil {
			return removed, err
		}
		if last := slices.Index(page, reply.Next); reply.Next != 0 && last >= 0 {
			page = page[:last+1]
		}
		items = items[len(page):]
	}
	return removed, nil
}
