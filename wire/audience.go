package wire

// Audience is who has one permission on a file or directory. Who is in which group is not known, so a user may be in any.
type Audience struct {
	owner string
	// users and groups say of each that has an entry whether that grants the permission.
	users, groups map[string]bool
	others        bool
}

// Audience returns who has the permission, one of MayRead, MayWrite and MaySearch, under a whole ACL.
func (acl ACL) Audience(owner, group string, permission Mode) Audience {
	a := Audience{owner: owner, users: map[string]bool{}, groups: map[string]bool{}}
	for _, e := range acl.Access() {
		switch granted := acl.Effective(e)&permission != 0; {
		case e.Kind == ACLUser && e.Name != "":
			a.users[e.Name] = granted
		case e.Kind == ACLGroup && e.Name != "":
			a.groups[e.Name] = a.groups[e.Name] || granted
		case e.Kind == ACLGroup:
			a.groups[group] = a.groups[group] || granted
		case e.Kind == ACLOther:
			a.others = granted
		}
	}
	a.users[owner] = true // who could give itself any permission
	return a
}

func (a Audience) someGroup(granted bool) bool {
	for _, is := range a.groups {
		if is == granted {
			return true
		}
	}
	return false
}

// Beyond returns the classes of a mode, 0o070 and 0o007, through which a may have somebody who is not in limit.
// It leaves out a's owner.
func (a Audience) Beyond(limit Audience) (classes Mode) {
	const groupClass, otherClass Mode = 0o070, 0o007
	limited := !limit.others || limit.someGroup(false)
	outside := func(listed map[string]bool, name string) bool {
		granted, found := listed[name]
		return found && !granted || !found && limited
	}
	note := func(class Mode, holds bool) {
		if holds {
			classes |= class
		}
	}
	for name, granted := range a.users {
		note(groupClass, granted && name != a.owner && outside(limit.users, name))
	}
	for name, granted := range a.groups {
		note(groupClass, granted && outside(limit.groups, name))
	}
	note(otherClass, a.others && !limit.others)
	for name, granted := range limit.users {
		_, listed := a.users[name]
		note(groupClass, !granted && !listed && a.someGroup(true))
		note(otherClass, !granted && !listed && a.others)
	}
	for name, granted := range limit.groups {
		_, listed := a.groups[name]
		note(otherClass, !granted && !listed && a.others)
	}
	return classes
}
