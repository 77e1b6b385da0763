package client

import (
	"context"

	"dfsctl/wire"
)

// ACL returns the whole ACL of path, as getfacl shows it. Without FileStatus.HasACL, that is wire.ACLOf its mode.
func (c *Client) ACL(ctx context.Context, path string) (wire.ACL, error) {
	_, acl, err := c.StatACL(ctx, path)
	return acl, err
}

// StatACL is Stat and ACL in one call.
func (c *Client) StatACL(ctx context.Context, path string) (wire.FileStatus, wire.ACL, error) {
	if level, err := c.Level(ctx); err != nil {
		return wire.FileStatus{}, nil, at(path, err)
	} else if level == wire.Level1 {
		status, err := c.Stat(ctx, path)
		return status, wire.ACLOf(status.Mode), err
	}
	reply, err := queryAt(ctx, c, path, wire.GetACL, &wire.InspectRequest{Path: path})
	return reply.Status, reply.ACL, err
}

// SetACL replaces the access entries if acl has any, and the default entries if it has any, as setfacl --set does.
func (c *Client) SetACL(ctx context.Context, path string, acl wire.ACL) error {
	return c.EditACL(ctx, path, wire.ACLSet, acl, nil)
}

// ModifyACL adds entries, or replaces those about the same users and groups, as setfacl -m does.
func (c *Client) ModifyACL(ctx context.Context, path string, entries wire.ACL) error {
	return c.EditACL(ctx, path, wire.ACLModify, entries, nil)
}

// RemoveACLEntries removes the entries about the same users and groups, as setfacl -x does.
func (c *Client) RemoveACLEntries(ctx context.Context, path string, entries wire.ACL) error {
	return c.EditACL(ctx, path, wire.ACLRemove, entries, nil)
}

// RemoveDefaultACL removes the default entries, as setfacl -k does.
func (c *Client) RemoveDefaultACL(ctx context.Context, path string) error {
	return c.EditACL(ctx, path, wire.ACLRemoveDefault, nil, nil)
}

// RemoveACL leaves only a mode, as setfacl -b does.
func (c *Client) RemoveACL(ctx context.Context, path string) error {
	return c.EditACL(ctx, path, wire.ACLRemoveAll, nil, nil)
}

// EditACL makes any change to an ACL, on a condition if that is not nil.
// Unless the mask is among the entries, no other entry gains a right.
func (c *Client) EditACL(ctx context.Context, path string, action wire.ACLAction, entries wire.ACL, condition *wire.Condition) error {
	return c.editACL(ctx, &wire.EditACLRequest{Path: path, Action: action, Entries: entries, If: condition})
}

// EditACLAsHDFS is EditACL by the rule of HDFS and Linux: the mask becomes all that it bounds, which can undo a chmod.
func (c *Client) EditACLAsHDFS(ctx context.Context, path string, action wire.ACLAction, entries wire.ACL, condition *wire.Condition) error {
	return c.editACL(ctx, &wire.EditACLRequest{Path: path, Action: action, Entries: entries, If: condition, AsHDFS: true})
}

func (c *Client) editACL(ctx context.Context, request *wire.EditACLRequest) error {
	path := request.Path
	if err := request.Entries.Check(); err != nil {
		return at(path, err)
	} else if err := c.RequireLevel2(ctx, "an ACL"); err != nil {
		return at(path, err)
	}
	_, err := changeAt(ctx, c, wire.EditACL, request, path)
	return err
}

// Xattrs returns the extended attributes of path that the caller may see. Without FileStatus.HasXattrs there are none.
func (c *Client) Xattrs(ctx context.Context, path string) (wire.Xattrs, error) {
	if level, err := c.Level(ctx); err != nil {
		return nil, at(path, err)
	} else if level == wire.Level1 {
		_, err := c.Stat(ctx, path)
		return nil, err
	}
	reply, err := queryAt(ctx, c, path, wire.GetXattrs, &wire.InspectRequest{Path: path})
	return reply.Xattrs, err
}

// XattrOptions are those of SetXattr.
type XattrOptions struct {
	// CreateOnly fails as Exists if the attribute is set, and ReplaceOnly as NoAttribute if it is not.
	CreateOnly, ReplaceOnly bool
	If                      *wire.Condition
}

// SetXattr sets one extended attribute.
func (c *Client) SetXattr(ctx context.Context, path, name string, value []byte, options XattrOptions) error {
	request := &wire.SetXattrRequest{
		Path: path, Xattr: wire.Xattr{Name: name, Value: value}, CreateOnly: options.CreateOnly, ReplaceOnly: options.ReplaceOnly, If: options.If,
	}
	if err := (wire.Xattrs{request.Xattr}).Check(); err != nil {
		return at(path, err)
	} else if err := c.RequireLevel2(ctx, "an extended attribute"); err != nil {
		return at(path, err)
	}
	_, err := changeAt(ctx, c, wire.SetXattr, request, path)
	return err
}

// RemoveXattr removes one extended attribute, or fails as NoAttribute.
func (c *Client) RemoveXattr(ctx context.Context, path, name string) error {
	if err := c.RequireLevel2(ctx, "an extended attribute"); err != nil {
		return at(path, err)
	}
	_, err := changeAt(ctx, c, wire.RemoveXattr, &wire.RemoveXattrRequest{Path: path, Name: name}, path)
	return err
}
