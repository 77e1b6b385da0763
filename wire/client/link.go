package client

import (
	"cmp"
	"context"
	"errors"
	"path"

	"dfsctl/wire"
)

// SymlinkOptions describe a new symbolic link.
type SymlinkOptions struct {
	// Attributes may have the link's own owner, group and times.
	wire.Attributes
	// Parents makes missing directories above the link.
	Parents bool
	// Overwrite replaces a file or a link in one step. That goes to the trash unless SkipTrash is set.
	Overwrite bool
	SkipTrash bool
	// If is a condition on what is replaced.
	If *wire.Condition
}

// Symlink makes a symbolic link at path. The target need not exist, and a relative one starts at the link's directory.
// It needs format level 2.
func (c *Client) Symlink(ctx context.Context, target, path string, options SymlinkOptions) error {
	if err := cmp.Or(wire.CheckTarget(target), c.RequireLevel2(ctx, "a symbolic link")); err != nil {
		return at(path, err)
	}
	_, err := changeAt(ctx, c, wire.Symlink, &wire.SymlinkRequest{
		Path: path, Target: target, Attributes: options.Attributes, Parents: options.Parents, Umask: c.config.Umask,
		Overwrite: options.Overwrite, SkipTrash: options.SkipTrash, If: options.If,
	}, path)
	return err
}

// Lstat is Stat, but describes a link at the end of path instead of following it.
func (c *Client) Lstat(ctx context.Context, path string) (wire.FileStatus, error) {
	return c.Stat(NoFollowLast(ctx), path)
}

// Readlink returns the target of a link. The error is Invalid for anything else.
func (c *Client) Readlink(ctx context.Context, path string) (string, error) {
	status, err := c.Lstat(ctx, path)
	if err == nil && !status.IsLink() {
		err = wire.Invalid.Errorf("Is not a symbolic link").At(path)
	}
	return status.Target, err
}

// Resolve returns a path without links that leads where path does. Its end need not exist.
// Under NoFollowLast it keeps the last name.
func (c *Client) Resolve(ctx context.Context, path string) (string, error) {
	return c.resolve(ctx, path, false)
}

// ResolveForChange is Resolve for a caller who will change what is there. It has the guard that
// keeps a user's link from misleading an administrator's change.
func (c *Client) ResolveForChange(ctx context.Context, path string) (string, error) {
	return c.resolve(ctx, path, true)
}

func (c *Client) resolve(ctx context.Context, path string, change bool) (string, error) {
	if level, err := c.Level(ctx); err != nil || level == wire.Level1 {
		return path, at(path, err)
	}
	request := &wire.ResolveLinksRequest{Path: path, KeepLast: followingOf(ctx) != followAll, Change: change}
	reply, err := queryAt(ctx, c, path, wire.ResolveLinks, request)
	return reply.Path, err
}

// followMode says which links the calls under a context follow.
type followMode int

const (
	followAll followMode = iota
	followParents
	followNone
)

type followingKey struct{}

func followingOf(ctx context.Context) followMode {
	f, _ := ctx.Value(followingKey{}).(followMode)
	return f
}

// NoFollowLast returns a context whose calls do not follow a link at the end of a path. Stat, StatList, Summarize
// and SetAttributes then act on the link itself, and Put and Create replace it. Open and the like fail as IsLink.
func NoFollowLast(ctx context.Context) context.Context {
	return context.WithValue(ctx, followingKey{}, max(followingOf(ctx), followParents))
}

// NoFollow is NoFollowLast, and also makes a call fail as IsLink if a link is anywhere else in its path.
// Walk a tree under it, from a top that Resolve gave, and no link that is swapped in can lead the walk elsewhere.
func NoFollow(ctx context.Context) context.Context {
	return context.WithValue(ctx, followingKey{}, followNone)
}

// maxResolutions is how often a call starts again because the links in its paths have changed meanwhile.
const maxResolutions = 8

// throughLinks makes a call, and repeats it with the request's paths resolved if it meets a link.
// They stay so, for a caller who goes on with another page. An error names the path that was given.
func throughLinks[Request, Reply any](ctx context.Context, c *Client, op wire.Op[Request, Reply], request *Request, call func() error) error {
	err := call()
	if err == nil || !errors.Is(err, wire.IsLink) {
		return err
	}
	mode := followingOf(ctx)
	if mode != followAll && wire.ActOnLink(request) {
		err = call()
	}
	uses := wire.PathsOf(request)
	if mode == followNone || len(uses) == 0 {
		return err
	}
	given := make([]string, len(uses))
	for i, use := range uses {
		given[i] = *use.Path
	}
	for tries := 0; errors.Is(err, wire.IsLink) && tries < maxResolutions; tries++ {
		changed := false
		for i, use := range uses {
			resolved, err := Query(ctx, c, wire.ResolveLinks, &wire.ResolveLinksRequest{
				Path: given[i], KeepLast: use.Last == wire.KeepLast || mode == followParents, Change: op.Changes() && !op.ReadsFiles,
			})
			if err != nil {
				return err
			} else if resolved.Dangling && use.Last == wire.FollowExisting {
				return wire.Exists.At(given[i])
			}
			changed, *use.Path = changed || *use.Path != resolved.Path, resolved.Path
		}
		if !changed && tries > 0 { // the link is one that this call does not follow
			break
		}
		err = call()
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		for i, use := range uses {
			if refusal.Path == *use.Path {
				return causedError{refusal.At(given[i]), err}
			}
		}
	}
	return err
}

// namedAs gives what was found by following a link the name by which it was asked for.
func namedAs(status wire.FileStatus, given, resolved string) wire.FileStatus {
	if given != resolved {
		status.Name = path.Base(given)
	}
	return status
}
