package namespace

import (
	"bytes"
	"slices"
	"strings"

	"dfsctl/wire"
)

// Edits of one extended attribute.
var (
	SetXattr    = define("set_xattr", (*txn).setXattr).since(wire.Level2)
	RemoveXattr = define("remove_xattr", (*txn).removeXattr).since(wire.Level2)
)

// xattrs returns the interned value that has n's extended attributes, as names and values in order, and their size.
// They are not in the row itself, which every lookup and listing copies.
func (n *inode) xattrs() (id valueID, size int64) {
	if n.tail == "" {
		return 0, 0
	}
	u := wire.Unpacker{Rest: []byte(n.tail.get(tagXattrs))}
	return valueID(u.Uint()), int64(u.Uint())
}

func (n *inode) xattrBytes() int64 {
	_, size := n.xattrs()
	return size
}

func (v *View) xattrsOf(n *inode) (xs wire.Xattrs) {
	id, _ := n.xattrs()
	for u := (wire.Unpacker{Rest: bytes.Clone(v.value(id))}); len(u.Rest) > 0; {
		xs = append(xs, wire.Xattr{Name: string(u.Bytes()), Value: u.Bytes()})
	}
	return xs
}

func (ns *Namespace) setXattrs(n *inode, xs wire.Xattrs) {
	var value, reference []byte
	for _, x := range slices.SortedFunc(slices.Values(xs), func(a, b wire.Xattr) int { return strings.Compare(a.Name, b.Name) }) {
		value = wire.AppendBytes(wire.AppendBytes(value, x.Name), x.Value)
	}
	if len(xs) > 0 {
		reference = appendUints(nil, uint64(ns.intern(value)), uint64(xs.Bytes()))
	}
	n.tail = n.tail.with(tagXattrs, string(reference))
}

func withoutXattr(xs wire.Xattrs, name string) wire.Xattrs {
	return slices.DeleteFunc(xs, func(x wire.Xattr) bool { return x.Name == name })
}

// Xattrs returns the extended attributes of a path that the user may see.
func (v *View) Xattrs(user *wire.Identity, r *wire.InspectRequest) (wire.XattrsReply, error) {
	v, p, err := v.inspect(user, r)
	if err == nil {
		err = v.require(user, &p.target, read, r.Path)
	}
	if err != nil {
		return wire.XattrsReply{}, err
	}
	return wire.XattrsReply{Xattrs: v.visibleXattrs(user, &p.target.inode)}, nil
}

func (v *View) visibleXattrs(user *wire.Identity, n *inode) wire.Xattrs {
	return slices.DeleteFunc(v.xattrsOf(n), func(x wire.Xattr) bool { return !isAdmin(user) && strings.HasPrefix(x.Name, wire.XattrTrusted) })
}

func (t *txn) maySetXattr(name string) bool {
	return isAdmin(t.user) || strings.HasPrefix(name, wire.XattrUser)
}

// checkXattrs refuses attributes that the user may not give to anything.
func (t *txn) checkXattrs(xs wire.Xattrs, path string) error {
	if err := xs.Check(); err != nil {
		return wire.AsError(err).At(path)
	}
	for _, x := range xs {
		if !t.maySetXattr(x.Name) {
			return wire.Denied.Errorf("Permission denied: only an administrator may set or remove %q", x.Name).At(path)
		}
	}
	return nil
}

// replacingXattrs returns n's attributes once given has replaced all that the user may set.
func (t *txn) replacingXattrs(n *inode, given wire.Xattrs) wire.Xattrs {
	return append(slices.DeleteFunc(t.xattrsOf(n), func(x wire.Xattr) bool { return t.maySetXattr(x.Name) }), given...)
}

// requireXattrWriter keeps those who may only add to a sticky directory from labelling it, as Linux does.
func (t *txn) requireXattrWriter(e *entry, path string) error {
	if e.isDir() && e.mode&wire.Sticky != 0 && !t.owns(t.user, &e.inode) {
		return t.notOwner(&e.inode, path)
	}
	return t.require(t.user, e, write, path)
}

// xattrGrowth returns the charge for giving e attributes of a size in place of its own.
func xattrGrowth(e *entry, size int64) charge {
	c := charge{e.parent, totals{xattrs: size - e.xattrBytes()}}
	if e.isDir() {
		c.dir = e.id
	}
	return c
}

func (t *txn) findXattrs(path string, x wire.Xattr, condition *wire.Condition) (e entry, err error) {
	if e, err = t.findAttributed(path, condition); err != nil {
		return e, err
	}
	return e, firstError(t.checkXattrs(wire.Xattrs{x}, path), t.requireXattrWriter(&e, path))
}

func noXattr(name, path string) error {
	return wire.NoAttribute.Errorf("No such attribute: %q", name).At(path)
}

func (t *txn) setXattr(r *wire.SetXattrRequest) error {
	e, err := t.findXattrs(r.Path, r.Xattr, r.If)
	if err != nil {
		return err
	}
	xs := t.xattrsOf(&e.inode)
	switch _, found := xs.Get(r.Name); {
	case found && r.CreateOnly:
		return wire.Exists.Errorf("it already has the attribute %q", r.Name).At(r.Path)
	case !found && r.ReplaceOnly:
		return noXattr(r.Name, r.Path)
	}
	xs = append(withoutXattr(xs, r.Name), r.Xattr)
	if err := firstError(errorAt(xs.Check(), r.Path), t.requireRoom(r.Path, xattrGrowth(&e, xs.Bytes()))); err != nil {
		return err
	}
	t.setXattrs(&e.inode, xs)
	t.store(e)
	return nil
}

func (t *txn) removeXattr(r *wire.RemoveXattrRequest) error {
	e, err := t.findXattrs(r.Path, wire.Xattr{Name: r.Name}, nil)
	if err != nil {
		return err
	}
	xs := t.xattrsOf(&e.inode)
	if _, found := xs.Get(r.Name); !found {
		return noXattr(r.Name, r.Path)
	}
	t.setXattrs(&e.inode, withoutXattr(xs, r.Name))
	t.store(e)
	return nil
}
