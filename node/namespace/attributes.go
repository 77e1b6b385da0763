package namespace

import (
	"slices"

	"dfsctl/wire"
)

// SetAttributes changes an owner, group, mode, ACL, time, replication or extended attributes.
var SetAttributes = define("set_attributes", (*txn).setAttributes)

// lastTime is the end of the year 9999, the last that RFC 3339 can print.
const lastTime wire.Time = 253402300799999

func (t *txn) setAttributes(r *wire.SetAttributesRequest) error {
	p, err := t.findEntry(t.user, r.Path)
	if err := p.meets(r.If, r.Path, t.requireLinkChange(&p, r, err)); err != nil {
		return err
	}
	e := p.target
	if e.kind != wire.KindFile && r.Replication != 0 {
		return notFile(&e.inode, r.Path)
	}
	if (r.Mode != nil || r.ACL != nil || r.Owner != "" || r.Group != "") && !t.owns(t.user, &e.inode) {
		return t.notOwner(&e.inode, r.Path)
	}
	if forced := r.Force && t.owns(t.user, &e.inode); (r.ModTime != nil || r.AccessTime != nil) && !forced || r.Replication != 0 {
		if err := t.require(t.user, &e, write, r.Path); err != nil {
			return err
		}
	}
	if err := t.checkAttributes(&r.Attributes, e.kind, e.group, r.Path); err != nil {
		return err
	}
	var growth []charge
	if r.Xattrs != nil {
		xs := t.replacingXattrs(&e.inode, *r.Xattrs)
		if !t.owns(t.user, &e.inode) { // an owner could give itself w
			err = t.requireXattrWriter(&e, r.Path)
		}
		if err := firstError(err, errorAt(xs.Check(), r.Path)); err != nil {
			return err
		}
		growth = append(growth, xattrGrowth(&e, xs.Bytes()))
	}
	if r.Replication > e.replication {
		growth = append(growth, charge{e.parent, totals{stored: (e.size - e.coded.bytes) * int64(r.Replication-e.replication)}})
	}
	if err := t.requireRoom(r.Path, growth...); err != nil {
		return err
	}
	t.preserve(&e) // so that its blocks show which snapshots hold them
	if t.rules().holdersKeepCopies && r.Replication != 0 {
		e.replication = 0 // another holder may have stood in the way when the same was last asked for
	}
	t.changeAttributes(&e.inode, &r.Attributes)
	t.store(e)
	return nil
}

// changeAttributes is assign for an inode that exists already.
func (t *txn) changeAttributes(n *inode, a *wire.Attributes) {
	before := n.rights
	if (a.Owner != "" || a.Group != "") && !n.isDir() {
		t.dropPrivileges(n)
	}
	if t.assign(n, a); n.rights != before {
		t.noteRights(n)
	}
}

func (t *txn) notOwner(n *inode, path string) error {
	return wire.Denied.Errorf("Permission denied: it belongs to %s, not %s", t.principals[n.owner], t.user.Name).At(path)
}

// checkAttributes refuses what an owner may not give an inode that is in group.
func (t *txn) checkAttributes(a *wire.Attributes, kind wire.FileKind, group principal, path string) error {
	if a.Replication != 0 {
		if err := wire.CheckReplication(a.Replication); err != nil {
			return wire.AsError(err).At(path)
		}
	}
	for _, time := range []*wire.Time{a.ModTime, a.AccessTime} {
		if time != nil && (*time > lastTime || *time < -lastTime/10) {
			return wire.Invalid.Errorf("the time is out of range").At(path)
		}
	}
	for _, name := range []string{a.Owner, a.Group} {
		if err := t.checkPrincipal(name); err != nil {
			return errorAt(err, path)
		}
	}
	switch {
	case isAdmin(t.user):
	case a.Owner != "" && a.Owner != t.user.Name:
		return wire.Denied.Errorf("Permission denied: only an administrator may change an owner").At(path)
	case a.Group != "" && a.Group != t.principals[group] && !slices.Contains(t.user.Groups, a.Group):
		return wire.Denied.Errorf("Permission denied: %s is not in the group %s", t.user.Name, a.Group).At(path)
	}
	if a.ACL != nil {
		if _, err := a.WholeACL(kind == wire.KindDirectory); err != nil {
			return errorAt(err, path)
		}
	}
	if a.Xattrs != nil {
		if err := t.checkXattrs(*a.Xattrs, path); err != nil {
			return err
		}
	}
	return t.checkMode(a.Mode, path)
}

// errorAt returns err, if there is one, as being about path.
func errorAt(err error, path string) error {
	if err == nil {
		return nil
	}
	return wire.AsError(err).At(path)
}

func (t *txn) checkMode(mode *wire.Mode, path string) error {
	switch {
	case mode == nil:
	case t.rules().setID && *mode >= 1<<modeBits:
		return wire.Invalid.Errorf("the mode %04o is above 7777", *mode).At(path)
	case !t.rules().setID && *mode&^(0o777|wire.Sticky) != 0:
		return wire.Invalid.Errorf("the mode %04o has bits other than permissions and the sticky bit", *mode).At(path)
	}
	return nil
}

func (t *txn) assign(n *inode, a *wire.Attributes) {
	if a.Owner != "" {
		n.owner = t.principal(a.Owner)
	}
	if a.Group != "" {
		n.group = t.principal(a.Group)
	}
	if a.ACL != nil {
		acl, _ := a.WholeACL(n.isDir()) // see checkAttributes
		if len(acl) == 0 {
			acl, _ = t.aclOf(n.rights).Edit(wire.ACLRemoveAll, nil, n.isDir())
		}
		t.setACL(&n.rights, acl)
	}
	if a.Mode != nil {
		n.mode = *a.Mode
	}
	if a.Mode != nil || a.ACL != nil {
		t.limitSetID(&n.rights)
	}
	if a.Xattrs != nil {
		t.setXattrs(n, t.replacingXattrs(n, *a.Xattrs))
	}
	if a.ModTime != nil {
		n.mtime = *a.ModTime
	}
	if a.AccessTime != nil {
		n.atime = *a.AccessTime
	}
	if a.Replication != 0 && a.Replication != n.replication {
		n.replication = a.Replication
		t.replicateFile(n)
	}
}

func (t *txn) replicateFile(file *inode) {
	shared := t.sharedBelow(file)
	for offset, x := range t.extentsFrom(file, 0) {
		t.updateBlock(x.block, func(b *BlockInfo) { t.replicate(b, file.replication, offset < shared) })
	}
}
