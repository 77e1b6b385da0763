package transfer

import (
	"cmp"
	"slices"

	"dfsctl/wire"
)

// These narrow an Access that may have an ACL, for a copy that cannot have just what its source has.

func (a Access) wholeACL() wire.ACL {
	if a.ACL == nil {
		return wire.ACLOf(a.Mode)
	}
	return slices.Clone(a.ACL)
}

func (a Access) withACL(whole wire.ACL) Access {
	if a.Mode, a.ACL = a.Mode&^0o777|whole.Mode(), nil; whole.Extended() {
		a.ACL = whole
	}
	return a
}

func (a Access) withMode(mode wire.Mode) Access {
	a.Mode, a.ACL = mode, a.ACL.WithMode(mode)
	return a
}

// Plain returns a without an ACL, and with the widest mode that then gives nobody more.
func (a Access) Plain() Access {
	if a.ACL == nil {
		return a
	}
	return a.withACL(wire.ACLOf(a.ACL.PlainMode()))
}

// setsGroupApart reports whether it matters which group a has.
func (a Access) setsGroupApart() bool {
	return a.Mode&wire.Setgid != 0 || !a.Equal(a.forOtherGroup())
}

// forOtherGroup is ForOtherGroup for an Access.
func (a Access) forOtherGroup() Access {
	if a.ACL == nil {
		return a.withMode(ForOtherGroup(a.Mode))
	}
	acl, least := a.wholeACL(), leastOf(a.ACL)
	group := a.ACL.Effective(acl[indexOf(acl, wire.ACLEntry{Kind: wire.ACLGroup})])
	acl[indexOf(acl, wire.ACLEntry{Kind: wire.ACLGroup})].Access &= least
	acl[indexOf(acl, wire.ACLEntry{Kind: wire.ACLOther})].Access &= group
	return a.withACL(acl)
}

// leastOf returns the rights that everyone has whom acl does not name as a user.
func leastOf(acl wire.ACL) wire.Mode {
	least := wire.Mode(7)
	for _, e := range acl.Access() {
		if e.Kind == wire.ACLGroup || e.Kind == wire.ACLOther {
			least &= acl.Effective(e)
		}
	}
	return least
}

// indexOf finds the entry that is about the same people as like.
func indexOf(acl wire.ACL, like wire.ACLEntry) int {
	return slices.IndexFunc(acl, func(e wire.ACLEntry) bool { return compareEntries(e, like) == 0 })
}

// SortACL puts entries in the order in which a cluster gives them.
func SortACL(acl wire.ACL) { slices.SortFunc(acl, compareEntries) }

func compareEntries(a, b wire.ACLEntry) int {
	rank := func(e wire.ACLEntry) int {
		if e.Default {
			return int(wire.ACLOther + 1 + e.Kind)
		}
		return int(e.Kind)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

// maskedTo returns a with its entries as they are, and a mode that gives nobody a right which limit denies.
func (a Access) maskedTo(limit Access) Access {
	mode := a.Mode
	for _, right := range []wire.Mode{wire.MayRead, wire.MayWrite, wire.MaySearch} {
		allowed := limit.wholeACL().Audience(limit.Owner, limit.Group, right)
		mode &^= a.wholeACL().Audience(a.Owner, a.Group, right).Beyond(allowed) & (right<<3 | right)
	}
	return a.withMode(mode)
}

// without returns a without the named entries that gone reports. Those whom they held back gain nothing.
func (a Access) without(gone func(wire.ACLEntry) bool) Access {
	acl := a.wholeACL()
	for _, lost := range a.ACL {
		if lost.Name == "" || !gone(lost) {
			continue
		}
		acl = slices.DeleteFunc(acl, func(e wire.ACLEntry) bool { return compareEntries(e, lost) == 0 })
		for i, e := range acl {
			if e.Default == lost.Default && (e.Kind == wire.ACLOther || e.Kind == wire.ACLGroup && lost.Kind == wire.ACLUser) {
				acl[i].Access &= a.ACL.Effective(lost)
			}
		}
	}
	return a.withACL(acl)
}

// within returns a without the rights that limit denies to anyone but the owner. If it has no default
// entries, keepDefaults gives it those of limit.
func (a Access) within(limit Access, keepDefaults bool) Access {
	own, other := a.wholeACL().Access(), limit.wholeACL().Access()
	acl := slices.Clone(own)
	for i, e := range own {
		if at := indexOf(other, e); e.Name != "" && at < 0 {
			acl[i].Access &= leastOf(other)
		} else if e.Masked() {
			acl[i].Access &= other[at].Access
		}
	}
	most := (a.Mode>>3 | a.Mode) & 7
	for _, e := range other {
		if holdsBack := most&^other.Effective(e) != 0; e.Name != "" && holdsBack && indexOf(own, e) < 0 {
			e.Access &= leastOf(own)
			acl = append(acl, e)
		}
	}
	if mask := (wire.ACLEntry{Kind: wire.ACLMask}); len(acl) > len(own) && indexOf(own, mask) < 0 {
		acl = append(acl, mask)
	}
	mode := Narrower(a.Mode, limit.Mode)
	if indexOf(acl, wire.ACLEntry{Kind: wire.ACLMask}) < 0 { // the group's bits are its own entry
		mode &= acl.Mode() | ^wire.Mode(0o070)
	}
	defaults := a.ACL.Defaults()
	if len(defaults) == 0 && keepDefaults {
		defaults = limit.ACL.Defaults()
	}
	slices.SortFunc(acl, compareEntries)
	a.Mode = mode
	return a.withACL(append(acl.WithMode(mode), defaults...))
}

// Opens reports whether a gives anyone but the owner a right that now denies.
func (a Access) Opens(now Access) bool {
	acl, narrowed := a.wholeACL().Access(), a.within(now, false).wholeACL()
	return slices.ContainsFunc(acl, func(e wire.ACLEntry) bool {
		at := indexOf(narrowed, e)
		return at >= 0 && acl.Effective(e)&^narrowed.Effective(narrowed[at]) != 0
	})
}

// ModeWithin returns the mode that closes e to all whom want will keep out, until it is given want.
func (e *Entry) ModeWithin(want Access) wire.Mode {
	if slices.Equal(e.Access().wholeACL().Access(), want.wholeACL().Access().WithMode(e.Mode)) {
		return Narrower(e.Mode, want.Mode)
	}
	return Narrower(e.Mode, want.Plain().forOtherGroup().Mode)
}
