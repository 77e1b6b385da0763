package wire

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxACLEntries bounds an ACL's access entries, and its default entries.
const MaxACLEntries = 128

// ACLID names an ACL, but for the entries that its mode holds. In one cluster, entries with the same ID and mode have the
// same ACL, so one call serves for them all. It is 0 for no ACL. After a restore of the metadata, it may name another.
type ACLID uint64

// ACLKind says whom an entry of an ACL is about.
type ACLKind uint8

// The kinds of entry, in the order of an ACL.
const (
	ACLUser ACLKind = iota
	ACLGroup
	// ACLMask bounds what named users and all groups get.
	ACLMask
	ACLOther
)

// MaySearchIfApt is setfacl's X. In a change, it stands for MaySearch on a directory, and on a file that somebody may execute.
const MaySearchIfApt Mode = 8

// ACLEntry gives permissions to a user, a group or all others.
type ACLEntry struct {
	// Default marks an entry of a directory that grants nothing there, and that new files and directories inherit.
	Default bool    `msgpack:"default,omitempty"`
	Kind    ACLKind `msgpack:"kind"`
	// Name is empty for the owner, the owning group, the mask and all others.
	Name string `msgpack:"name,omitempty"`
	// Access is a sum of MayRead, MayWrite and MaySearch.
	Access Mode `msgpack:"access"`
}

// Masked reports whether the mask bounds e.
func (e ACLEntry) Masked() bool { return e.Kind == ACLGroup || e.Kind == ACLUser && e.Name != "" }

// compare orders entries by whom they are about.
func (e ACLEntry) compare(other ACLEntry) int {
	if e.Default != other.Default {
		if e.Default {
			return +1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(e.Kind, other.Kind), cmp.Compare(e.Name, other.Name))
}

// ACL is a POSIX access control list. A whole one has entries for the owner, the group and all others, as getfacl
// shows them, and a mask if it names anybody. No method changes its receiver.
type ACL []ACLEntry

// ACLOf returns the ACL that says no more than mode.
func ACLOf(mode Mode) ACL {
	return ACL{{Kind: ACLUser, Access: mode >> 6 & 7}, {Kind: ACLGroup, Access: mode >> 3 & 7}, {Kind: ACLOther, Access: mode & 7}}
}

func (acl ACL) index(e ACLEntry) int {
	return slices.IndexFunc(acl, func(other ACLEntry) bool { return e.compare(other) == 0 })
}

func (acl ACL) scope(defaults bool) ACL {
	return slices.DeleteFunc(slices.Clone(acl), func(e ACLEntry) bool { return e.Default != defaults })
}

// Access returns the entries that are not defaults.
func (acl ACL) Access() ACL { return acl.scope(false) }

// Defaults returns the default entries.
func (acl ACL) Defaults() ACL { return acl.scope(true) }

// Extended reports whether the ACL says more than a mode can.
func (acl ACL) Extended() bool {
	return slices.ContainsFunc(acl, func(e ACLEntry) bool { return e.Default || e.Name != "" || e.Kind == ACLMask })
}

// Effective returns what the mask leaves of one of the ACL's entries.
func (acl ACL) Effective(e ACLEntry) Mode {
	if mask := acl.index(ACLEntry{Default: e.Default, Kind: ACLMask}); mask >= 0 && e.Masked() {
		return e.Access & acl[mask].Access
	}
	return e.Access
}

// modeEntries yields the indexes of the entries that are a mode's three classes, each with its place in the mode.
func (acl ACL) modeEntries(yield func(index, shift int) bool) {
	group := acl.index(ACLEntry{Kind: ACLMask})
	if group < 0 {
		group = acl.index(ACLEntry{Kind: ACLGroup})
	}
	for class, i := range []int{acl.index(ACLEntry{Kind: ACLOther}), group, acl.index(ACLEntry{Kind: ACLUser})} {
		if i >= 0 && !yield(i, 3*class) {
			return
		}
	}
}

// Mode returns the permission bits that go with the ACL. Those of the group are the mask, if there is one.
func (acl ACL) Mode() (mode Mode) {
	for i, shift := range acl.modeEntries {
		mode |= acl[i].Access & 7 << shift
	}
	return mode
}

// WithMode returns the ACL as chmod leaves it.
func (acl ACL) WithMode(mode Mode) ACL {
	changed := slices.Clone(acl)
	for i, shift := range acl.modeEntries {
		changed[i].Access = mode >> shift & 7
	}
	return changed
}

// PlainMode returns the widest mode that can stand in for a whole ACL, on a copy that has none, and give nobody more.
func (acl ACL) PlainMode() Mode {
	group, other := Mode(7), Mode(7)
	for _, e := range acl.Access() {
		if e.Masked() && (e.Kind == ACLUser || e.Name == "") {
			group &= acl.Effective(e)
		}
		if e.Name != "" || e.Kind == ACLOther {
			other &= acl.Effective(e)
		}
	}
	return acl.Mode()&0o700 | group<<3 | other
}

// Inherited returns the ACL of something new in a directory that has this one, before its mode limits it.
// It is empty if there are no default entries.
func (acl ACL) Inherited(dir bool) ACL {
	inherited := acl.Defaults()
	for i := range inherited {
		inherited[i].Default = false
	}
	if dir {
		return append(inherited, acl.Defaults()...)
	}
	return inherited
}

// CheckPrincipal returns an Invalid error unless name is empty or can be that of a user or group.
// It may have spaces between its words, as directory services' names do.
func CheckPrincipal(name string) error {
	unfit := func(r rune) bool { return r == ':' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if len(name) > MaxNameBytes || strings.ContainsFunc(name, unfit) || strings.TrimSpace(name) != name {
		return BadPrincipal(name)
	}
	return nil
}

// BadPrincipal is the refusal of a name.
func BadPrincipal(name string) error {
	return Invalid.Errorf("%.64q cannot name a user or group", name)
}

// Check returns an Invalid error unless each entry makes sense by itself, and there are not too many.
func (acl ACL) Check() error {
	if defaults := len(acl.Defaults()); max(defaults, len(acl)-defaults) > MaxACLEntries {
		return Invalid.Errorf("an ACL has up to %d entries, and as many default entries; name a group in place of its members", MaxACLEntries)
	}
	for _, e := range acl {
		switch err := CheckPrincipal(e.Name); {
		case err != nil:
			return err
		case strings.Contains(e.Name, ","):
			return Invalid.Errorf("an ACL cannot name %.64q, which has a comma", e.Name)
		case e.Kind > ACLOther || e.Access > 7|MaySearchIfApt:
			return Invalid.Errorf("an entry of the ACL has an unknown kind or permission")
		case e.Kind >= ACLMask && e.Name != "":
			return Invalid.Errorf("an ACL's entry for %v takes no name", e.Kind)
		}
	}
	return nil
}
