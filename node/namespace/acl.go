package namespace

import (
	"slices"

	"dfsctl/wire"
)

// EditACL changes an ACL as setfacl does.
var EditACL = define("edit_acl", (*txn).editACL).since(wire.Level2)

// An inode's mode has its ACL's entries for the owner, the mask and all others, so chmod changes nothing else, and
// files of different modes share one interned value. That has the other entries, in order: a byte, then the name.
const (
	aclKindShift = 3
	aclDefault   = 1 << 5
)

func nextACLEntry(u *wire.Unpacker) (e wire.ACLEntry, name []byte) {
	head := u.Uint()
	return wire.ACLEntry{Default: head&aclDefault != 0, Kind: wire.ACLKind(head >> aclKindShift & 3), Access: wire.Mode(head & 7)}, u.Bytes()
}

// aclOf returns the whole ACL.
func (v *View) aclOf(r rights) wire.ACL {
	var masked, defaults wire.ACL
	for u := (wire.Unpacker{Rest: v.value(r.acl)}); len(u.Rest) > 0; {
		e, name := nextACLEntry(&u)
		if e.Name = string(name); e.Default {
			defaults = append(defaults, e)
		} else {
			masked = append(masked, e)
		}
	}
	plain := wire.ACLOf(r.mode)
	if len(masked) > 0 {
		plain[1].Kind = wire.ACLMask
	}
	return slices.Concat(plain[:1], masked, plain[1:], defaults)
}

// setACL gives r a whole ACL, and the permissions that go with it.
func (ns *Namespace) setACL(r *rights, acl wire.ACL) {
	var value []byte
	hasMask := acl.Access().Extended()
	for _, e := range acl {
		if e.Default || hasMask && e.Masked() {
			value = wire.AppendBytes(append(value, flag(e.Default, aclDefault)|byte(e.Kind)<<aclKindShift|byte(e.Access)), e.Name)
		}
	}
	r.mode, r.acl = r.mode&^0o777|acl.Mode(), ns.intern(value)
}

// aclGrants is grants for a user who does not own the inode. decided is false if the mode alone decides.
func (v *View) aclGrants(user *wire.Identity, r rights, need access) (granted, decided bool) {
	value := v.value(r.acl)
	if len(value) == 0 { // damage must not give the group all that the mask allows
		return false, true
	}
	for u := (wire.Unpacker{Rest: value}); len(u.Rest) > 0; {
		e, name := nextACLEntry(&u)
		suffices := access(e.Access&(r.mode>>3))&need == need
		switch {
		case e.Default:
			return false, decided
		case e.Kind == wire.ACLUser:
			if string(name) == user.Name {
				return suffices, true
			}
		case len(name) == 0 && slices.Contains(user.Groups, v.principals[r.group]) || len(name) > 0 && slices.Contains(user.Groups, string(name)):
			if decided = true; suffices {
				return true, true
			}
		}
	}
	return false, decided
}

// audience returns who has one permission under r.
func (v *View) audience(r rights, permission access) wire.Audience {
	return v.aclOf(r).Audience(v.principals[r.owner], v.principals[r.group], wire.Mode(permission))
}

// inspect finds what a request asks about, and the view that it is in.
func (v *View) inspect(user *wire.Identity, r *wire.InspectRequest) (in *View, p place, err error) {
	if r.Trash != 0 {
		p, err = v.openDeleted(user, r.Trash, r.Path)
		return v, p, err
	}
	in, p, _, err = v.open(user, r.Path)
	return in, p, err
}

// ACL returns the whole ACL of a path. Like its mode, that is no secret from those who can reach it.
func (v *View) ACL(user *wire.Identity, r *wire.InspectRequest) (wire.ACLReply, error) {
	v, p, err := v.inspect(user, r)
	if err != nil {
		return wire.ACLReply{}, err
	}
	return wire.ACLReply{Status: v.status(&p.target), ACL: v.aclOf(p.target.rights)}, nil
}

// findAttributed finds the file or directory whose ACL or extended attributes are to change.
func (t *txn) findAttributed(path string, condition *wire.Condition) (entry, error) {
	p, err := t.find(t.user, path)
	return p.target, p.meets(condition, path, err)
}

func (t *txn) editACL(r *wire.EditACLRequest) error {
	e, err := t.findAttributed(r.Path, r.If)
	if err != nil {
		return err
	}
	if !t.owns(t.user, &e.inode) {
		return t.notOwner(&e.inode, r.Path)
	}
	old := t.aclOf(e.rights)
	edit := old.Edit
	if r.AsHDFS {
		edit = old.EditAsHDFS
	}
	acl, err := edit(r.Action, r.Entries, e.isDir())
	if err != nil {
		return wire.AsError(err).At(r.Path)
	}
	if slices.Equal(acl, old) {
		return nil
	}
	if t.setACL(&e.rights, acl); !slices.Equal(acl.Access(), old.Access()) {
		t.limitSetID(&e.rights)
	}
	t.noteRights(&e.inode)
	t.store(e)
	return nil
}
