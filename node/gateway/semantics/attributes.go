package semantics

import (
	"context"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// ACL returns the entries that the status's mode does not hold, as HDFS does.
func (fs FS) ACL(ctx context.Context, path string) (wire.FileStatus, wire.ACL, error) {
	status, acl, err := fs.dfs.StatACL(ctx, path)
	hasMask := acl.Access().Extended()
	return status, slices.DeleteFunc(slices.Clone(acl), func(e wire.ACLEntry) bool { return !e.Default && (!e.Masked() || !hasMask) }), existing(err, path)
}

// EditACL makes any change to an ACL.
func (fs FS) EditACL(ctx context.Context, path string, action wire.ACLAction, entries wire.ACL) error {
	return existing(fs.dfs.EditACLAsHDFS(ctx, path, action, entries, nil), path)
}

// Xattrs returns the extended attributes that are named, each of which must be set, or without names all that the user may see.
// A name has its namespace in front, as in "user.colour".
func (fs FS) Xattrs(ctx context.Context, path string, names ...string) (wire.Xattrs, error) {
	all, err := fs.dfs.Xattrs(ctx, path)
	if err != nil || len(names) == 0 {
		return all, existing(err, path)
	}
	for _, name := range names {
		if _, set := all.Get(name); !set {
			return nil, throw(wire.NoAttribute, IO, "At least one of the attributes provided was not found: %.64q", name)
		}
	}
	return slices.DeleteFunc(all, func(x wire.Xattr) bool { return !slices.Contains(names, x.Name) }), nil
}

// XattrFlags say whether SetXattr may make an attribute, and whether it may change one. Neither means both.
type XattrFlags struct{ Create, Replace bool }

// SetXattr sets one extended attribute.
func (fs FS) SetXattr(ctx context.Context, path, name string, value []byte, may XattrFlags) error {
	options := client.XattrOptions{CreateOnly: may.Create && !may.Replace, ReplaceOnly: may.Replace && !may.Create}
	err := fs.dfs.SetXattr(ctx, path, name, value, options)
	if wire.KindOf(err) == wire.Exists {
		return throw(err, IO, "XAttr: %s already exists. The REPLACE flag must be specified.", name)
	}
	return existing(err, path)
}

// RemoveXattr removes one extended attribute, which must be set.
func (fs FS) RemoveXattr(ctx context.Context, path, name string) error {
	return existing(fs.dfs.RemoveXattr(ctx, path, name), path)
}
