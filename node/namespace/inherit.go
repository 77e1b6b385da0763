package namespace

import (
	"cmp"

	"dfsctl/wire"
)

// birth is what the maker of a file or directory asks for.
type birth struct {
	wire.Attributes
	// masked applies the umask to the mode. exact lets neither that nor a default ACL nor a replaced file limit it.
	masked, exact bool
	umask         wire.Umask
	// onTheWay marks a missing parent, which its maker must be able to fill.
	onTheWay bool
	// implied marks a directory that is made for an object.
	implied bool
}

func birthOfFile(r *wire.CreateRequest) *birth {
	return &birth{Attributes: r.Attributes, masked: r.Masked, exact: r.ExactMode, umask: r.Umask}
}

func birthOfDir(r *wire.MkdirRequest) *birth {
	a := wire.Attributes{Owner: r.Owner, Group: r.Group, Mode: &r.Mode, ModTime: r.ModTime, AccessTime: r.AccessTime, ACL: r.ACL, Xattrs: r.Xattrs}
	return &birth{Attributes: a, masked: r.Masked, exact: r.ExactMode, umask: r.Umask}
}

func (b *birth) xattrBytes() int64 {
	if b.Xattrs == nil {
		return 0
	}
	return b.Xattrs.Bytes()
}

// checkBirth refuses what the user may not give something new that would be in group.
func (t *txn) checkBirth(b *birth, kind wire.FileKind, group principal, path string) error {
	return firstError(errorAt(b.umask.Check(), path), t.checkAttributes(&b.Attributes, kind, group, path))
}

// inherit gives a new inode in dir its rights and attributes.
func (t *txn) inherit(n *inode, dir rights, b *birth) {
	a, mode := b.Attributes, wire.FullFileMode
	switch {
	case a.Mode != nil:
		mode = *a.Mode
	case n.isDir():
		mode = wire.FullDirMode
	}
	var inherited wire.ACL
	if dir.acl != 0 && a.ACL == nil {
		inherited = t.aclOf(dir).Inherited(n.isDir())
	}
	switch exact := b.exact && a.Mode != nil; {
	case len(inherited) > 0:
		if t.setACL(&n.rights, inherited); !exact {
			mode &= inherited.Mode() | ^wire.Mode(0o777)
		}
	case !exact && (b.masked || a.Mode == nil):
		mode &^= cmp.Or(b.umask, t.Policy().Umask).Bits()
	}
	if b.onTheWay {
		mode |= 0o300
	}
	if n.group, n.mode = dir.group, mode; a.Mode != nil {
		a.Mode = &mode
	}
	if t.assign(n, &a); n.isDir() && !b.exact {
		n.mode |= dir.mode & wire.Setgid
	}
}

// succeed gives a new file the rights of the one that it replaces, as far as b does not ask for others.
func (t *txn) succeed(file *inode, old rights, b *birth) {
	a := b.Attributes
	if !b.exact && a.ACL != nil { // it can only narrow the old one
		if whole, _ := a.WholeACL(false); len(whole) > 0 {
			mode := cmp.Or(a.Mode, new(whole.Mode()))
			a.Mode = new(*mode&^0o777 | whole.WithMode(*mode).PlainMode())
		}
		a.ACL = nil
	}
	if file.rights = old; !isAdmin(t.user) {
		t.dropPrivileges(file)
	}
	if t.assign(file, &a); b.exact {
		return
	}
	if file.mode &= old.mode; file.group != old.group { // the new group had only what everyone had
		file.mode &^= 0o070 &^ (t.aclOf(old).PlainMode() << 3)
	}
}
