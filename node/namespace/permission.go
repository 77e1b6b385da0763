package namespace

import (
	"slices"

	"dfsctl/wire"
)

// access is a set of permission bits for one class of user.
type access wire.Mode

const (
	search access = 1 << iota
	write
	read
)

func (a access) String() string { return wire.Mode(a).Letters() }

func isAdmin(user *wire.Identity) bool { return user.Role == wire.RoleAdmin }

func (v *View) owns(user *wire.Identity, n *inode) bool {
	return isAdmin(user) || v.principals[n.owner] == user.Name
}

func (v *View) grants(user *wire.Identity, r rights, need access) bool {
	if isAdmin(user) {
		return true
	}
	owner := v.principals[r.owner] == user.Name
	if r.acl != 0 && !owner {
		if granted, decided := v.aclGrants(user, r, need); decided {
			return granted
		}
	}
	granted := access(r.mode)
	if owner {
		granted >>= 6
	} else if slices.Contains(user.Groups, v.principals[r.group]) {
		granted >>= 3
	}
	return granted&need == need
}

func (v *View) permits(user *wire.Identity, e *entry, need access) bool {
	return v.grants(user, e.rights, need) && (v.at == nil || isAdmin(user) || v.stillPermits(user, e, need))
}

// require refuses a request about path unless the user has the access to e.
func (v *View) require(user *wire.Identity, e *entry, need access, path string) error {
	if v.permits(user, e, need) {
		return nil
	}
	if v.grants(user, e.rights, need) {
		return wire.Denied.Errorf("Permission denied: %s has lost %v on %q since the snapshot was taken", user.Name, need, e.name).At(path)
	}
	name := e.name
	if e.id == rootID {
		name = "/"
	}
	acl := ""
	if e.acl != 0 {
		acl = " with an ACL; see `dfsctl getfacl`"
	}
	return wire.Denied.Errorf("Permission denied: %s needs %v on %q, which is %s:%s %04o%s",
		user.Name, need, name, v.principals[e.owner], v.principals[e.group], e.mode, acl).At(path)
}

// requireEntryWriter refuses unless the user, who can search dir, may add and remove its entries.
// One entry of an ACL must grant both, as in Linux.
func (v *View) requireEntryWriter(user *wire.Identity, dir *entry, path string) error {
	if dir.acl != 0 {
		return v.require(user, dir, write|search, path)
	}
	return v.require(user, dir, write, path)
}

// requireUnlink refuses unless the user may take p's target out of its directory.
func (v *View) requireUnlink(user *wire.Identity, p *place, path string) error {
	if p.target.id == rootID {
		return wire.Invalid.Errorf("the root cannot be moved, replaced or deleted").At(path)
	}
	if err := v.requireEntryWriter(user, &p.dir, path); err != nil {
		return err
	}
	if p.dir.mode&wire.Sticky != 0 && !v.owns(user, &p.target.inode) && !v.owns(user, &p.dir.inode) {
		return wire.Denied.Errorf("Permission denied: the directory is sticky, and %s owns neither it nor the entry", user.Name).At(path)
	}
	return nil
}

// CheckTreeRemovable returns a Denied error if the tree at path has a directory that the user could not
// empty. It takes as long as the tree is large, so it comes before the edit, on a frozen view.
func (v *View) CheckTreeRemovable(user *wire.Identity, path string) error {
	p, err := v.find(user, path)
	if err != nil {
		return nil // the edit gives this error, or the first answer to a retry
	}
	return v.walk(p.target, func(dir *entry) error { return v.requireEmptiable(user, dir, path) }, func(*inode) {})
}

// requireEmptiable refuses a request about path unless the user could unlink every entry of dir.
func (v *View) requireEmptiable(user *wire.Identity, dir *entry, path string) error {
	if dir.size == 0 {
		return nil
	}
	if err := v.require(user, dir, read|write|search, path); err != nil || dir.mode&wire.Sticky == 0 {
		return err
	}
	for name, child := range v.children(dir.id, "") {
		if err := v.requireUnlink(user, &place{dir: *dir, target: entry{dir.id, string(name), *child}}, path); err != nil {
			return err
		}
	}
	return nil
}
