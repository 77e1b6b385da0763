package client

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"dfsctl/wire"
)

// mayDifferInXattrs reports whether only their extended attributes can tell if two states of an entry have the same ones.
func mayDifferInXattrs(a, b wire.FileStatus) bool {
	return (a.HasXattrs || b.HasXattrs) && a.ID != 0 && b.ID != 0 && a.Kind() == b.Kind() && (a.ID != b.ID || a.Version != b.Version)
}

// xattrsDiffer compares the attributes whose names have a prefix. The error is Denied if the caller may not read them.
func (c *Client) xattrsDiffer(ctx context.Context, a, b, prefix string) (bool, error) {
	var both [2]wire.Xattrs
	for i, path := range []string{a, b} {
		xs, err := c.Xattrs(ctx, path)
		if err != nil {
			return false, err
		}
		both[i] = slices.DeleteFunc(xs, func(x wire.Xattr) bool { return !strings.HasPrefix(x.Name, prefix) })
	}
	return !slices.EqualFunc(both[0], both[1], func(a, b wire.Xattr) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) }), nil
}

// xattrsDiffer reports whether a restore would change extended attributes, of which a user restores only those that it may set.
func (p *snapshotPlanner) xattrsDiffer(ctx context.Context, path string, old, live wire.FileStatus) (bool, error) {
	if !mayDifferInXattrs(old, live) {
		return false, nil
	}
	prefix := wire.XattrUser
	if p.isAdmin() {
		prefix = ""
	}
	differ, err := p.client.xattrsDiffer(ctx, p.plan.source(path), path, prefix)
	if errors.Is(err, wire.Denied) {
		return p.owns(live), nil // the NameNode can tell
	}
	return differ, err
}
