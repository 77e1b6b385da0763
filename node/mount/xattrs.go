package mount

import (
	"slices"
	"strings"
	"syscall"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/linuxacl"
)

func (fs *FS) xattrs(n *Node) (wire.Xattrs, error) {
	attr, err := fs.Stat(n)
	if err != nil || !attr.HasXattrs || attr.Gone {
		return nil, err
	}
	n.use.RLock()
	defer n.use.RUnlock()
	xs, err := fs.dfs.Xattrs(fs.ctx, fs.path(n))
	return xs, orStale(err)
}

// Xattr returns an extended attribute, which may be an ACL in Linux's form.
func (fs *FS) Xattr(n *Node, name string) ([]byte, error) {
	if linuxacl.Is(name) {
		acl, err := fs.acl(n, name)
		if err != nil {
			return nil, err
		} else if len(acl) == 0 {
			return nil, syscall.ENODATA
		}
		return linuxacl.Encode(acl, fs.Owners.aclID), nil
	}
	xs, err := fs.xattrs(n)
	if value, found := xs.Get(name); found || err != nil {
		return value, err
	}
	return nil, syscall.ENODATA
}

// XattrNames lists the extended attributes that the caller may know of.
func (fs *FS) XattrNames(n *Node, by Caller) (names []string, err error) {
	xs, err := fs.xattrs(n)
	if err != nil {
		return nil, err
	}
	for _, x := range xs {
		if by.UID == 0 || !strings.HasPrefix(x.Name, wire.XattrTrusted) {
			names = append(names, x.Name)
		}
	}
	for _, name := range []string{linuxacl.Access, linuxacl.Default} {
		if acl, err := fs.acl(n, name); err != nil {
			return nil, err
		} else if len(acl) > 0 {
			names = append(names, name)
		}
	}
	return names, nil
}

// SetXattr sets an extended attribute or an ACL.
func (fs *FS) SetXattr(n *Node, name string, value []byte, options client.XattrOptions) error {
	if linuxacl.Is(name) {
		return fs.setACL(n, name, value)
	}
	options.If = n.same()
	return fs.changeXattr(n, name, func(path string) error { return fs.dfs.SetXattr(fs.ctx, path, name, value, options) })
}

// RemoveXattr removes an extended attribute or an ACL.
func (fs *FS) RemoveXattr(n *Node, name string) error {
	if linuxacl.Is(name) {
		return fs.setACL(n, name, nil)
	}
	return fs.changeXattr(n, name, func(path string) error { return fs.dfs.RemoveXattr(fs.ctx, path, name) })
}

func (fs *FS) changeXattr(n *Node, name string, call func(path string) error) error {
	if err := fs.requireWritable(n); err != nil {
		return err
	}
	known := slices.ContainsFunc([]string{wire.XattrUser, wire.XattrTrusted, wire.XattrSecurity}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	if !known && !linuxacl.Is(name) || n.kind == wire.KindSymlink {
		return syscall.ENOTSUP
	}
	n.use.Lock()
	defer n.use.Unlock()
	return fs.change(n, call)
}
