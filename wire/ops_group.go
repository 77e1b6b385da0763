package wire

import (
	"cmp"
	"slices"
	"sort"
)

// Calls about the groups that the cluster keeps. What it has overrides certificates and tokens.
var (
	ChangeGroup     = Op[ChangeGroupRequest, Empty]{Name: "change_group", Callers: Admins, Level: Level2}
	ListMemberships = Op[ListMembershipsRequest, ListMembershipsReply]{Name: "list_memberships", Callers: Admins, Level: Level2}
	GetGroups       = Op[Empty, GetGroupsReply]{Name: "get_groups", Callers: Users, Delegable: true, Level: Level2}
	// CheckNameUsed fails as NotFound unless some file has had the name as its owner or group.
	CheckNameUsed = Op[CheckNameUsedRequest, Empty]{Name: "check_name_used", Callers: Admins, Level: Level2}
)

// Limits of the groups that the cluster keeps.
const (
	// MaxAddedGroups is for one user, MaxAdditions and MaxRemovals for all together.
	MaxAddedGroups = 64
	MaxAdditions   = 1 << 16
	MaxRemovals    = 1 << 14
)

// GroupAction is what ChangeGroup does with each user.
type GroupAction string

// The actions.
const (
	GroupAdd    GroupAction = "add"
	GroupRemove GroupAction = "remove"
	// GroupForget leaves it to the user's certificates and tokens again.
	GroupForget GroupAction = "forget"
)

// ChangeGroupRequest is about all its users or, if it is refused, none.
type ChangeGroupRequest struct {
	CallID `msgpack:",inline"`
	Group  string      `msgpack:"group"`
	Users  []string    `msgpack:"users"`
	Action GroupAction `msgpack:"action"`
}

// ListMembershipsRequest asks for the memberships that sort after one.
type ListMembershipsRequest struct {
	After Membership `msgpack:"after"`
}

// ListMembershipsReply is a page, which is empty at the end.
type ListMembershipsReply struct {
	Memberships Memberships `msgpack:"memberships"`
}

// GetGroupsReply has the groups that the caller is in now.
type GetGroupsReply struct {
	Groups []string `msgpack:"groups"`
}

// CheckNameUsedRequest names a user or a group.
type CheckNameUsedRequest struct {
	Name string `msgpack:"name"`
}

// Membership says that a user was added to a group, or removed from it.
type Membership struct {
	User    string `msgpack:"user"`
	Group   string `msgpack:"group"`
	Removed bool   `msgpack:"removed,omitempty"`
	// Since rises with each change of the pair, whatever the clock does.
	Since Time `msgpack:"since"`
}

// Compare orders memberships by user, and then by group.
func (m Membership) Compare(other Membership) int {
	return cmp.Or(cmp.Compare(m.User, other.User), cmp.Compare(m.Group, other.Group))
}

// Memberships has at most one for each user and group, in order. It is never changed in place.
type Memberships []Membership

// Find returns the membership of a user in a group.
func (list Memberships) Find(user, group string) (Membership, bool) {
	if i, found := slices.BinarySearchFunc(list, Membership{User: user, Group: group}, Membership.Compare); found {
		return list[i], true
	}
	return Membership{}, false
}

// Of returns those of one user.
func (list Memberships) Of(user string) Memberships {
	list = list[sort.Search(len(list), func(i int) bool { return list[i].User >= user }):]
	return list[:sort.Search(len(list), func(i int) bool { return list[i].User != user })]
}

// Groups returns the groups that a user is in whose certificate or token states some.
func (list Memberships) Groups(user string, stated []string) []string {
	own := list.Of(user)
	if len(own) == 0 {
		return stated
	}
	groups := make([]string, 0, len(stated)+min(len(own), MaxAddedGroups))
	for _, group := range stated {
		if _, overridden := own.Find(user, group); !overridden {
			groups = append(groups, group)
		}
	}
	for i := range own {
		if !own[i].Removed {
			groups = append(groups, own[i].Group)
		}
	}
	return groups
}
