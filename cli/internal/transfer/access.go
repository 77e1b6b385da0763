package transfer

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"dfsctl/wire"
)

// ownerAccess are the rights that open a copy to nobody but its owner. A directory has them while it is filled.
const ownerAccess wire.Mode = 0o700

const ownerWrites wire.Mode = 0o200

const setID = wire.Setuid | wire.Setgid

// capabilityXattr lends a program rights, as setuid does.
const capabilityXattr = wire.XattrSecurity + "capability"

// Extras are what a status only tells the presence of.
type Extras struct {
	// ACL is whole, or nil if the mode says it all.
	ACL wire.ACL
	// Xattrs are in order of their names.
	Xattrs wire.Xattrs
}

// Access says who may use a file or directory. It has the extended attributes too, which are kept along with that.
type Access struct {
	Owner, Group string
	Mode         wire.Mode
	Extras
}

// Access returns the part of e that is an Access.
func (e *Entry) Access() Access { return Access{e.Owner, e.Group, e.Mode, e.Extras} }

// Equal reports whether a and b are the same in every part.
func (a Access) Equal(b Access) bool {
	return a.Owner == b.Owner && a.Group == b.Group && a.Mode == b.Mode && slices.Equal(a.ACL, b.ACL) && sameXattrs(a.Xattrs, b.Xattrs)
}

func sameXattrs(a, b wire.Xattrs) bool {
	return slices.EqualFunc(a, b, func(x, y wire.Xattr) bool { return x.Name == y.Name && bytes.Equal(x.Value, y.Value) })
}

// ForOtherGroup returns mode with only those rights that the group and all others both have. Whichever
// group a file then has, nobody gains by it.
func ForOtherGroup(mode wire.Mode) wire.Mode {
	common := mode & (mode >> 3) & 0o7
	return mode&^0o77 | common<<3 | common
}

// Narrower returns mode without the rights that limit denies to anyone but the owner.
func Narrower(mode, limit wire.Mode) wire.Mode {
	return mode&(limit|ownerAccess|setID) | (mode|limit)&wire.Sticky
}

// Rules decide the Access of a copy.
type Rules struct {
	// Preserve gives a copy its source's mode, ACL, attributes and times, and its group if the mode sets that apart.
	Preserve bool
	// Limit keeps a copy from being more open than its source.
	Limit bool
	// Owners gives a copy its source's owner and group. SharedOwners does so to a Task that is Shared too.
	Owners, SharedOwners bool
	// MayGiveOwner and MayGiveGroup tell which names the user may give to a copy. Nil means none.
	MayGiveOwner, MayGiveGroup func(name string) bool
	// Self is the user's name at the target. LocalSelf is that at a local source.
	Self, LocalSelf string
	// MayBeOriginal means that what is at the target may be what the source was copied from. It then keeps the
	// setuid and setgid bits that both have, even if their owners' names differ.
	MayBeOriginal bool
	// OnlyModes means that the target is at format level 1, which has no ACLs, attributes, setuid or setgid.
	OnlyModes bool
	// Withheld, if set, is told of each source of which the Rules keep something from the copy. Unkept is
	// told if the target could not hold something. The copy is made in both cases, and nobody gains by it.
	Withheld, Unkept func(source string, why error)
}

func allows(may func(string) bool, name string) bool { return name != "" && may != nil && may(name) }

// For returns the Access of task's copy, which would have base if nothing were set.
func (r Rules) For(task *Task, base Access) Access {
	source, want := task.From.Access(), base
	if task.From.Size == UnknownSize || task.To == "/" { // a stream has no mode, and everyone depends on the root's
		return base
	}
	if r.Preserve && (!task.Shared || r.SharedOwners) {
		if r.Owners && allows(r.MayGiveOwner, source.Owner) {
			want.Owner = source.Owner
		}
		if (r.Owners || !task.From.IsLink() && source.setsGroupApart()) && allows(r.MayGiveGroup, source.Group) {
			want.Group = source.Group
		}
	}
	if task.From.IsLink() {
		return want
	}
	if !r.Preserve && r.Limit && base.ACL != nil {
		return want.maskedTo(source)
	}
	if !r.Preserve || r.OnlyModes {
		source = source.Plain()
	}
	if r.Limit && want.Group != source.Group {
		source = source.forOtherGroup()
	}
	switch {
	case r.Preserve:
		return r.preserved(task, source, base, want)
	case r.Limit:
		return want.withMode(want.Mode & (source.Mode | ownerAccess | wire.Sticky | setID))
	}
	return want
}

// preserved returns want, which has its owner and group, with as much of the rest of source as it may have.
func (r Rules) preserved(task *Task, source, base, want Access) Access {
	ownFile := r.LocalSelf != "" && source.Owner == r.LocalSelf && want.Owner == r.Self
	stays := func(bit wire.Mode) bool { return r.MayBeOriginal && base.Mode&bit != 0 }
	if r.OnlyModes || want.Owner != source.Owner && !ownFile && (!stays(wire.Setuid) || want.Owner != base.Owner) {
		source.Mode &^= wire.Setuid
	}
	if r.OnlyModes || want.Group != source.Group && (!stays(wire.Setgid) || want.Group != base.Group) {
		source.Mode &^= wire.Setgid
	}
	keepsOwn := task.Shared && !r.SharedOwners
	if task.Shared {
		source = source.within(base, keepsOwn)
	}
	if fromLevel1 := task.From.ChangeTime == 0; keepsOwn || task.From.Dir && fromLevel1 {
		source.Mode |= base.Mode & setID
	}
	want.Mode, want.ACL = source.Mode, source.ACL
	want.Xattrs = slices.DeleteFunc(slices.Clone(source.Xattrs), func(x wire.Xattr) bool { return !r.keeps(x.Name) })
	for _, own := range base.Xattrs {
		if _, given := want.Xattrs.Get(own.Name); !given && (keepsOwn || !r.keeps(own.Name)) {
			want.Xattrs = append(want.Xattrs, own)
		}
	}
	sortXattrs(want.Xattrs)
	return want
}

// Entrusts reports whether a file that has now would, with want, run with rights that its owner could not
// have given it. That owner may have put anything in it, so it must be written anew.
func (r Rules) Entrusts(now, want Access) bool {
	capability, capable := want.Xattrs.Get(capabilityXattr)
	if want.Owner != now.Owner {
		return want.Mode&setID != 0 || capable
	}
	had, _ := now.Xattrs.Get(capabilityXattr)
	gainsGroup := want.Mode&wire.Setgid != 0 && (now.Mode&wire.Setgid == 0 || want.Group != now.Group)
	return now.Owner != r.Self && (gainsGroup || capable && !bytes.Equal(capability, had))
}

func sortXattrs(xattrs wire.Xattrs) {
	slices.SortFunc(xattrs, func(a, b wire.Xattr) int { return strings.Compare(a.Name, b.Name) })
}

// keeps reports whether a copy gets the attribute of that name.
func (r Rules) keeps(name string) bool {
	return !r.OnlyModes && (strings.HasPrefix(name, wire.XattrUser) || r.Owners && isCopyable(name))
}

// isCopyable leaves out what only means something on one machine, such as a label of SELinux.
func isCopyable(xattr string) bool {
	return strings.HasPrefix(xattr, wire.XattrUser) || strings.HasPrefix(xattr, wire.XattrTrusted) || xattr == capabilityXattr
}

// tellWithheld tells of what task's source has and got, the Access that For gave, has not.
func (r Rules) tellWithheld(task *Task, got Access) {
	if !r.Preserve || r.Withheld == nil || task.To == "/" {
		return
	}
	source := &task.From
	var lost []string
	note := func(what string, isLost bool) {
		if isLost {
			lost = append(lost, what)
		}
	}
	note("setuid bit", source.Mode&^got.Mode&wire.Setuid != 0)
	note("setgid bit", source.Mode&^got.Mode&wire.Setgid != 0)
	note("ACL", source.ACL != nil && r.OnlyModes)
	for _, x := range source.Xattrs {
		note("attribute "+x.Name, isCopyable(x.Name) && !r.keeps(x.Name))
	}
	switch lacks := "its copy lacks its " + strings.Join(lost, " and "); {
	case len(lost) == 0:
	case r.OnlyModes:
		r.Withheld(source.Path, errors.New(lacks+", which the cluster cannot hold until its upgrade from 0.1 is finalized"))
	default:
		r.Withheld(source.Path, errors.New(lacks+", which is kept only together with the owner and group"))
	}
}

// TellClosed tells if a Shared directory does not get all of its source's ACL.
func (r Rules) TellClosed(task *Task) {
	if task.From.ACL == nil || !r.Preserve || r.Withheld == nil || r.OnlyModes {
		return
	}
	alone := *task
	alone.Shared = false
	got, whole := r.For(task, task.Old.Access()), r.For(&alone, task.Old.Access())
	if slices.ContainsFunc(whole.ACL, func(e wire.ACLEntry) bool { return e.Name != "" && !slices.Contains(got.ACL, e) }) {
		r.Withheld(task.From.Path, errors.New("its copy lacks part of its ACL, because the permissions of an existing directory are never widened; use setfacl"))
	}
}

func (r Rules) tellUnkept(task *Task, what string, cause error) {
	if r.Unkept != nil {
		r.Unkept(task.From.Path, wire.Failed.Errorf("its copy lacks its %s: %s", what, wire.AsError(cause).Message))
	}
}

// dependsOnGroup reports whether For needs to be told the group, and the ACL, of a base that has mode.
func (r Rules) dependsOnGroup(task *Task, mode wire.Mode) bool {
	same, other := r.For(task, Access{Group: task.From.Group, Mode: mode}), r.For(task, Access{Mode: mode})
	return same.Mode != other.Mode || !slices.Equal(same.ACL, other.ACL) || !r.Preserve && r.Limit && task.From.ACL != nil
}

// replacing returns as much of old as the user may give to the file that replaces it, which is made as fresh.
func (r Rules) replacing(old, fresh Access) Access {
	old.Mode, old.Xattrs = old.Mode&^setID, nil
	if !allows(r.MayGiveOwner, old.Owner) {
		old.Owner = fresh.Owner
	}
	if old.Group != fresh.Group && !allows(r.MayGiveGroup, old.Group) {
		old = old.forOtherGroup()
		old.Group = fresh.Group
	}
	return old
}

// changeFrom returns the attributes that turn now into a.
func (a Access) changeFrom(now Access) (change wire.Attributes) {
	if a.Owner != now.Owner {
		change.Owner = a.Owner
	}
	if a.Group != now.Group {
		change.Group = a.Group
	}
	newHands := change.Owner != "" || change.Group != "" // which takes away what lends rights
	if !slices.Equal(a.ACL, now.ACL) {
		change.ACL = new(append(wire.ACL{}, a.ACL...))
	}
	if a.Mode != now.Mode || change.ACL != nil || newHands && a.Mode&setID != 0 {
		change.Mode = &a.Mode
	}
	if _, lends := a.Xattrs.Get(capabilityXattr); !sameXattrs(a.Xattrs, now.Xattrs) || newHands && lends {
		change.Xattrs = new(append(wire.Xattrs{}, a.Xattrs...))
	}
	return change
}

// whileFilled returns the Access of task's directory, which now has base, until all in it is copied.
func (r Rules) whileFilled(task *Task, base Access) Access {
	want := r.For(task, base)
	want.Owner, want.Xattrs = base.Owner, base.Xattrs
	return want.withMode(want.Mode | ownerAccess)
}
