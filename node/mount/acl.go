package mount

import (
	"dfsctl/wire"
	"dfsctl/wire/linuxacl"
)

func (o *Owners) directoryFor(kind wire.ACLKind) *directory {
	if kind == wire.ACLUser {
		return &o.users
	}
	return &o.groups
}

func (o *Owners) aclID(e wire.ACLEntry) uint32 { return o.directoryFor(e.Kind).id(e.Name) }

func (o *Owners) aclName(kind wire.ACLKind, id uint32) string { return o.directoryFor(kind).name(id) }

// acl returns the entries that the attribute of that name has. One that says no more than the mode has none.
func (fs *FS) acl(n *Node, name string) (wire.ACL, error) {
	attr, err := fs.Stat(n)
	if err != nil || !attr.HasACL || attr.Gone {
		return nil, err
	}
	n.use.RLock()
	defer n.use.RUnlock()
	acl, err := fs.dfs.ACL(fs.ctx, fs.path(n))
	switch {
	case err != nil:
		return nil, orStale(err)
	case name == linuxacl.Default:
		return acl.Defaults(), nil
	case !acl.Access().Extended():
		return nil, nil
	}
	return acl.Access().WithMode(attr.Mode), nil // a chmod may be waiting for the next commit
}

// setACL removes the ACL if value has no entries.
func (fs *FS) setACL(n *Node, name string, value []byte) error {
	entries, err := linuxacl.Decode(name, value, fs.Owners.aclName)
	if err != nil {
		return err
	}
	// cp and rsync set a file's mode in this way.
	if shown := fs.Cached(n); name == linuxacl.Access && len(entries) == len(wire.ACLOf(0)) && shown.Valid > 0 && !shown.HasACL {
		return fs.SetAttributes(n, Changes{Mode: new(shown.Mode&^0o777 | entries.Mode())})
	}
	return orNotPermitted(fs.changeXattr(n, name, func(path string) error {
		action := wire.ACLSet
		if len(entries) == 0 && name == linuxacl.Default {
			action = wire.ACLRemoveDefault
		} else if len(entries) == 0 {
			acl, err := fs.dfs.ACL(fs.ctx, path)
			if err == nil {
				entries, err = acl.Edit(wire.ACLRemoveAll, nil, n.kind == wire.KindDirectory)
			}
			if err != nil {
				return err
			}
		}
		return fs.dfs.EditACL(fs.ctx, path, action, entries, n.same())
	}))
}
