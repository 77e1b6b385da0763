package wire

import "slices"

// ACLAction is what a change does to an ACL.
type ACLAction string

// The actions, which are setfacl's. Where entries change, the mask is fitted to them, unless it is among them.
const (
	// ACLSet replaces the access entries if any are given, and the default entries if any are given.
	ACLSet ACLAction = "set"
	// ACLModify adds entries, or replaces those about the same users and groups.
	ACLModify ACLAction = "modify"
	// ACLRemove removes the entries about the same users and groups.
	ACLRemove        ACLAction = "remove"
	ACLRemoveDefault ACLAction = "remove_default"
	// ACLRemoveAll leaves a mode, in which the group has what the mask left it.
	ACLRemoveAll ACLAction = "remove_all"
)

var errNoBaseEntries = Invalid.Errorf("an ACL needs the entries user::, group:: and other::")

// Edit returns what an action makes of a whole ACL, in order. dir says whether that is a directory's.
// Unless the mask is among the entries, no other entry gains a right: if the mask must grow, they lose what it held back.
func (acl ACL) Edit(action ACLAction, entries ACL, dir bool) (ACL, error) {
	return acl.edit(action, entries, dir, false)
}

// EditAsHDFS is Edit by the rule of HDFS and Linux: the mask becomes all that it bounds, which can undo a chmod.
func (acl ACL) EditAsHDFS(action ACLAction, entries ACL, dir bool) (ACL, error) {
	return acl.edit(action, entries, dir, true)
}

func (acl ACL) edit(action ACLAction, entries ACL, dir, asHDFS bool) (ACL, error) {
	if err := entries.Check(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(ACLOf(0), func(e ACLEntry) bool { return acl.index(e) < 0 }) {
		return nil, errNoBaseEntries
	}
	access, defaults := acl.Access(), acl.Defaults()
	switch action {
	case ACLRemoveDefault:
		return access, nil
	case ACLRemoveAll:
		return ACLOf(acl.Mode()&^0o070 | acl.Effective(acl[acl.index(ACLEntry{Kind: ACLGroup})])<<3), nil
	case ACLSet, ACLModify, ACLRemove:
	default:
		return nil, Invalid.Errorf("%.40q cannot be done to an ACL", action)
	}
	switch {
	case len(entries) == 0:
		return nil, Invalid.Errorf("no entry of an ACL is given")
	case !dir && action != ACLRemove && len(entries.Defaults()) > 0:
		return nil, Invalid.Errorf("only a directory can have a default ACL")
	}
	entries = entries.resolved(dir || acl.Mode()&0o111 != 0)
	access, err := access.editScope(action, entries.Access(), nil, asHDFS)
	if err != nil {
		return nil, err
	}
	if defaults, err = defaults.editScope(action, entries.Defaults(), access, asHDFS); err != nil {
		return nil, err
	}
	edited := slices.Concat(access, defaults)
	return edited, edited.Check()
}

// resolved replaces MaySearchIfApt.
func (acl ACL) resolved(apt bool) ACL {
	acl = slices.Clone(acl)
	for i, e := range acl {
		if acl[i].Access &= 7; apt && e.Access&MaySearchIfApt != 0 {
			acl[i].Access |= MaySearch
		}
	}
	return acl
}

// editScope edits the access entries, or the default entries, which take from base those that they must have.
func (acl ACL) editScope(action ACLAction, entries, base ACL, asHDFS bool) (ACL, error) {
	if len(entries) == 0 {
		return acl, nil
	}
	if action == ACLSet {
		acl = nil
	}
	for _, e := range entries {
		if acl = slices.DeleteFunc(acl, func(old ACLEntry) bool { return e.compare(old) == 0 }); action != ACLRemove {
			acl = append(acl, e)
		}
	}
	isDefault := entries[0].Default
	if isDefault && len(acl) == 0 {
		return nil, nil
	}
	for _, kind := range []ACLKind{ACLUser, ACLGroup, ACLOther} {
		if acl.index(ACLEntry{Default: isDefault, Kind: kind}) >= 0 {
			continue
		} else if !isDefault {
			return nil, errNoBaseEntries
		}
		taken := base[base.index(ACLEntry{Kind: kind})]
		if !asHDFS {
			taken.Access = base.Effective(taken)
		}
		acl = append(acl, ACLEntry{Default: true, Kind: kind, Access: taken.Access})
	}
	mask, named := ACLEntry{Default: isDefault, Kind: ACLMask}, false
	for _, e := range acl {
		if named = named || e.Name != ""; e.Masked() {
			mask.Access |= e.Access
		}
	}
	switch i, given := acl.index(mask), entries.index(mask) >= 0; {
	case given && i < 0 && named:
		return nil, Invalid.Errorf("an ACL that names users or groups needs its mask")
	case given:
	case i >= 0 && asHDFS:
		acl[i] = mask
	case i >= 0:
		acl.fitMask(i, entries)
	case named:
		acl = append(acl, mask)
	}
	slices.SortFunc(acl, ACLEntry.compare)
	return acl, nil
}

// fitMask sets, in place, the mask at an index of one scope. The given entries then have all their rights, and the others what they had.
func (acl ACL) fitMask(index int, given ACL) {
	old, needed := acl[index].Access, Mode(0)
	effective := func(e ACLEntry) Mode {
		if given.index(e) >= 0 {
			return e.Access
		}
		return e.Access & old
	}
	for _, e := range acl {
		if e.Masked() {
			needed |= effective(e)
		}
	}
	acl[index].Access = needed
	if needed&^old == 0 { // the entries can stay, for a later chmod to open again
		return
	}
	for i, e := range acl {
		if e.Masked() {
			acl[i].Access = effective(e)
		}
	}
}
