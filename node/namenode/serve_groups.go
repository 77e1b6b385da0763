package namenode

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// groupService answers the calls about the groups that the cluster keeps.
type groupService struct{}

func (groupService) serve(rt *router) {
	handle(rt, wire.ChangeGroup, changeGroup)
	handleLookup(rt, wire.ListMemberships, listMemberships)
	handleRead(rt, wire.GetGroups, func(q request, _ *wire.Empty) (wire.GetGroupsReply, error) {
		return wire.GetGroupsReply{Groups: q.user().Groups}, nil
	})
	handleLookup(rt, wire.CheckNameUsed, func(_ request, ns *namespace.Namespace, r *wire.CheckNameUsedRequest) (none wire.Empty, err error) {
		if !ns.NameUsed(r.Name) {
			err = wire.NotFound.Errorf("no file has belonged to %.100q", r.Name)
		}
		return none, err
	})
}

// applyGroups gives a call the groups that its user is in now. It takes no lock.
func applyGroups(call *rpc.Call, memberships wire.Memberships) {
	if own := memberships.Of(call.Identity.Name); len(own) > 0 && wire.Users.Admits(call.Identity) {
		caller := *call.Caller // the connection's other calls share it
		caller.Identity.Groups = own.Groups(caller.Identity.Name, caller.Identity.Groups)
		call.Caller = &caller
	}
}

func changeGroup(q request, r *wire.ChangeGroupRequest) (none wire.Empty, err error) {
	if len(r.Users) == 0 || len(r.Users) > wire.MaxPage {
		return none, wire.Invalid.Errorf("a change of a group takes from 1 to %d users", wire.MaxPage)
	}
	if err := checkPrincipals(append([]string{r.Group}, r.Users...)); err != nil {
		return none, err
	}
	if _, err := change(q, steering, namespace.ChangeGroup, r); err != nil {
		return none, err
	}
	q.active.revocations.spreadNow(q.ctx) // an addition may have ended a removal
	q.note(wire.CodeGroupChanged, "the group %s was changed: %s %s", r.Group, r.Action, some(r.Users))
	return none, nil
}

func checkPrincipals(names []string) error {
	for _, name := range names {
		if name == "" || len(name) > wire.MaxNameBytes || !printable(name) {
			return wire.Invalid.Errorf("%.100q is not the name of a user or a group", name)
		}
	}
	return nil
}

func listMemberships(_ request, ns *namespace.Namespace, r *wire.ListMembershipsRequest) (wire.ListMembershipsReply, error) {
	all := *ns.Memberships()
	from, found := slices.BinarySearchFunc(all, r.After, wire.Membership.Compare)
	if found {
		from++
	}
	return wire.ListMembershipsReply{Memberships: all[from:min(from+wire.MaxPage, len(all))]}, nil
}
