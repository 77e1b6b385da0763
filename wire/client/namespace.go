package client

import (
	"context"
	"iter"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// queryAt is Query for a call about path.
func queryAt[Request, Reply any](ctx context.Context, c *Client, path string, op wire.Op[Request, Reply], request *Request) (reply Reply, err error) {
	if err = wire.CheckReadPath(path); err == nil {
		reply, err = Query(ctx, c, op, request)
	}
	return reply, at(path, err)
}

// changeAt is Change for a call about paths. An error that names none of them gets the first.
func changeAt[Request, Reply any, P changeRequest[Request]](ctx context.Context, c *Client, op wire.Op[Request, Reply], request P, paths ...string) (reply Reply, err error) {
	if err = checkPaths(paths...); err == nil {
		reply, err = Change(ctx, c, op, request)
	}
	return reply, at(paths[0], err)
}

// Stat describes a file or directory, following links.
func (c *Client) Stat(ctx context.Context, path string) (wire.FileStatus, error) {
	request := &wire.PathRequest{Path: path}
	status, err := queryAt(ctx, c, path, wire.Stat, request)
	return namedAs(status, path, request.Path), err
}

// List yields the entries of a directory in bytewise order, a page at a time. An error ends it.
func (c *Client) List(ctx context.Context, path string) iter.Seq2[wire.FileStatus, error] {
	return func(yield func(wire.FileStatus, error) bool) {
		status, entries, err := c.StatList(ctx, path)
		if err == nil && !status.Dir {
			err = wire.NotDirectory.At(path)
		}
		if err != nil {
			yield(wire.FileStatus{}, err)
			return
		}
		entries(yield)
	}
}

// StatList is Stat and List in one call. A file has no entries. They can be ranged over once.
func (c *Client) StatList(ctx context.Context, path string) (wire.FileStatus, iter.Seq2[wire.FileStatus, error], error) {
	if err := wire.CheckReadPath(path); err != nil {
		return wire.FileStatus{}, nil, err
	}
	l := &lister{client: c, request: wire.ListRequest{Path: path, Limit: c.config.ListPage}}
	if err := l.fetch(ctx); err != nil {
		return wire.FileStatus{}, nil, at(path, err)
	}
	return namedAs(l.reply.Status, path, l.request.Path), func(yield func(wire.FileStatus, error) bool) {
		if err := l.run(ctx, yield); err != nil {
			yield(wire.FileStatus{}, at(path, err))
		}
	}, nil
}

// lister pages through a directory.
type lister struct {
	client  *Client
	request wire.ListRequest
	reply   wire.ListReply
	page    *wire.Buffer
}

func (l *lister) fetch(ctx context.Context) error {
	return throughLinks(ctx, l.client, wire.List, &l.request, func() error {
		return l.client.read(ctx, wire.List.Standbys, func(ctx context.Context, conn *rpc.Conn) (err error) {
			l.reply, l.page, err = rpc.Exchange(ctx, conn, wire.List, &l.request, nil)
			return err
		})
	})
}

func (l *lister) run(ctx context.Context, yield func(wire.FileStatus, error) bool) error {
	for dir, wanted := l.reply.Status.ID, true; ; {
		err := wire.ParseListing(l.page.Bytes(), func(entry *wire.FileStatus) bool {
			l.request.After = entry.Name
			wanted = yield(*entry, nil)
			return wanted
		})
		l.page.Release()
		l.page = nil
		if err != nil || !wanted || !l.reply.More {
			return err
		}
		if err := l.fetch(ctx); err != nil {
			return err
		}
		if l.reply.Status.ID != dir {
			return wire.NotFound.Errorf("the directory was replaced while it was being listed")
		}
	}
}

// Summarize totals a tree. It waits for as long as the NameNode is at work on it.
func (c *Client) Summarize(ctx context.Context, path string) (summary wire.Summary, err error) {
	if err = wire.CheckReadPath(path); err == nil {
		summary, err = QueryPatiently(ctx, c, wire.Summarize, &wire.PathRequest{Path: path})
	}
	return summary, at(path, err)
}

// CheckAccess fails as Denied unless the caller has the access to path, which is a sum of wire.MayRead and its kin.
func (c *Client) CheckAccess(ctx context.Context, path string, access wire.Mode) error {
	_, err := Query(ctx, c, wire.CheckAccess, &wire.CheckAccessRequest{Path: path, Access: access})
	return err
}

// SpaceUse returns the cluster's capacity, and what its used space holds.
func (c *Client) SpaceUse(ctx context.Context) (wire.SpaceUse, error) {
	return QueryPatiently(ctx, c, wire.GetSpaceUse, &wire.Empty{})
}

// RenameOptions say what becomes of whatever has the new name.
type RenameOptions struct {
	// Overwrite lets a file replace a file, and a directory an empty directory.
	Overwrite bool
	// SkipTrash destroys what is replaced.
	SkipTrash bool
	// If is a condition on what is moved, and IfReplaced on what has the new name.
	If, IfReplaced *wire.Condition
}

// Rename moves from to exactly to, whose parent must exist, in one step.
func (c *Client) Rename(ctx context.Context, from, to string, options RenameOptions) error {
	request := &wire.RenameRequest{From: from, To: to, Overwrite: options.Overwrite, SkipTrash: options.SkipTrash, If: options.If, IfReplaced: options.IfReplaced}
	_, err := changeAt(ctx, c, wire.Rename, request, from, to)
	return err
}

// DeleteOptions say how much Delete may do.
type DeleteOptions struct {
	Recursive bool
	SkipTrash bool
	// Only, if set, fails as NotFound when the path has come to name something else.
	Only wire.FileID
	If   *wire.Condition
}

// Delete removes a file, an empty directory or a tree. It returns the item in the trash, or 0 if there is none.
func (c *Client) Delete(ctx context.Context, path string, options DeleteOptions) (wire.TrashID, error) {
	request := &wire.DeleteRequest{Path: path, Recursive: options.Recursive, SkipTrash: options.SkipTrash, Only: options.Only, If: options.If}
	reply, err := changeAt(ctx, c, wire.Delete, request, path)
	return reply.Trash, err
}

// Truncate shortens a closed file. From format level 2 on, the longer version goes to the trash.
func (c *Client) Truncate(ctx context.Context, path string, length int64) error {
	_, err := c.TruncateWith(ctx, path, length, TruncateOptions{})
	return err
}

// TruncateOptions are those of TruncateWith.
type TruncateOptions struct {
	SkipTrash bool
	If        *wire.Condition
}

// TruncateWith is Truncate with options. It returns the item in the trash, or 0 if there is none.
func (c *Client) TruncateWith(ctx context.Context, path string, length int64, options TruncateOptions) (wire.TrashID, error) {
	reply, err := changeAt(ctx, c, wire.Truncate, &wire.TruncateRequest{Path: path, Length: length, SkipTrash: options.SkipTrash, If: options.If}, path)
	return reply.Trash, err
}

// Concat moves the content of sources, in order, to the end of target, and removes them.
func (c *Client) Concat(ctx context.Context, target string, sources ...string) error {
	_, err := changeAt(ctx, c, wire.Concat, &wire.ConcatRequest{Target: target, Sources: sources}, append([]string{target}, sources...)...)
	return err
}

// SetAttributes changes those attributes of path that are not zero.
func (c *Client) SetAttributes(ctx context.Context, path string, attributes wire.Attributes) error {
	return c.SetAttributesIf(ctx, path, attributes, nil)
}

// SetAttributesIf is SetAttributes on a condition.
func (c *Client) SetAttributesIf(ctx context.Context, path string, attributes wire.Attributes, condition *wire.Condition) error {
	_, err := changeAt(ctx, c, wire.SetAttributes, &wire.SetAttributesRequest{Path: path, Attributes: attributes, If: condition}, path)
	return err
}
