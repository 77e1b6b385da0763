package transfer

import (
	"dfsctl/wire"
)

// The modes of new things in a cluster.
const (
	DirMode  wire.Mode = 0o755
	fileMode wire.Mode = 0o644
)

// ownerAccess are the rights that open a copy to nobody but its owner. A directory has them while it is filled.
const ownerAccess wire.Mode = 0o700

const ownerWrites wire.Mode = 0o200

// Access says who may use a file or directory.
type Access struct {
	Owner, Group string
	Mode         wire.Mode
}

// AccessOf returns the part of status that is an Access.
func AccessOf(status *wire.FileStatus) Access { return Access{status.Owner, status.Group, status.Mode} }

// ForOtherGroup returns mode with only those rights that the group and all others both have. Whichever
// group a file then has, nobody gains by it.
func ForOtherGroup(mode wire.Mode) wire.Mode {
	common := mode & (mode >> 3) & 0o7
	return mode&^0o77 | common<<3 | common
}

// Rules decide the Access of a copy.
type Rules struct {
	// Preserve gives a copy its source's mode and times, and its group if the mode sets that apart.
	Preserve bool
	// Limit keeps a copy from being more open than its source.
	Limit bool
	// Owners gives a copy its source's owner and group. SharedOwners does so to a Task that is Shared too.
	Owners, SharedOwners bool
	// MayGiveOwner and MayGiveGroup tell which names the user may give to a copy. Nil means none.
	MayGiveOwner, MayGiveGroup func(name string) bool
}

func allows(may func(string) bool, name string) bool { return name != "" && may != nil && may(name) }

// For returns the Access of task's copy, which would have base if nothing were set.
func (r Rules) For(task *Task, base Access) Access {
	source, want := AccessOf(&task.From.FileStatus), base
	if task.From.Size == UnknownSize || task.To == "/" { // a stream has no mode, and everyone depends on the root's
		return base
	}
	if r.Preserve && (!task.Shared || r.SharedOwners) {
		if r.Owners && allows(r.MayGiveOwner, source.Owner) {
			want.Owner = source.Owner
		}
		if (r.Owners || source.Mode != ForOtherGroup(source.Mode)) && allows(r.MayGiveGroup, source.Group) {
			want.Group = source.Group
		}
	}
	if r.Limit && want.Group != source.Group {
		source.Mode = ForOtherGroup(source.Mode)
	}
	switch {
	case r.Preserve && task.Shared:
		want.Mode = Narrower(source.Mode, base.Mode)
	case r.Preserve:
		want.Mode = source.Mode
	case r.Limit:
		want.Mode &= source.Mode | ownerAccess | wire.Sticky
	}
	return want
}

// Narrower returns mode without the rights that limit denies to anyone but the owner.
func Narrower(mode, limit wire.Mode) wire.Mode {
	return mode&(limit|ownerAccess) | (mode|limit)&wire.Sticky
}

// dependsOnGroup reports whether For needs to be told the group of a base that has mode.
func (r Rules) dependsOnGroup(task *Task, mode wire.Mode) bool {
	return r.For(task, Access{Group: task.From.Group, Mode: mode}).Mode != r.For(task, Access{Mode: mode}).Mode
}

// replacing returns as much of old as the user may give to the file that replaces it, which is made as fresh.
func (r Rules) replacing(old, fresh Access) Access {
	if !allows(r.MayGiveOwner, old.Owner) {
		old.Owner = fresh.Owner
	}
	if old.Group != fresh.Group && !allows(r.MayGiveGroup, old.Group) {
		old.Group, old.Mode = fresh.Group, ForOtherGroup(old.Mode)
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
	if a.Mode != now.Mode {
		change.Mode = &a.Mode
	}
	return change
}

// whileFilled returns the Access of task's directory, which now has base, until all in it is copied.
func (r Rules) whileFilled(task *Task, base Access) Access {
	want := r.For(task, base)
	return Access{base.Owner, want.Group, want.Mode | ownerAccess}
}
