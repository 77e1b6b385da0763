package namespace

import (
	"slices"

	"dfsctl/wire"
)

// ChangeGroup adds users to a group, or removes them. No edit consults the result: the NameNode
// logs each with the groups that its user had at the time.
var ChangeGroup = define("change_group", (*txn).changeGroup).since(wire.Level2)

// groups is what the cluster keeps of who is in which group.
type groups struct {
	// memberships is replaced at each change, so that it can be read without the lock.
	memberships *wire.Memberships
	// groupsChanged is the last edit since the image that did so.
	groupsChanged wire.TxID
}

var noMemberships wire.Memberships

// Memberships returns a list that later edits do not change.
func (g *groups) Memberships() *wire.Memberships {
	if g.memberships == nil {
		return &noMemberships
	}
	return g.memberships
}

// NameUsed reports whether some inode has had a user's or group's name.
func (ns *Namespace) NameUsed(name string) bool {
	_, used := ns.principalIDs[name]
	return used
}

func (t *txn) changeGroup(r *wire.ChangeGroupRequest) error {
	if !slices.Contains([]wire.GroupAction{wire.GroupAdd, wire.GroupRemove, wire.GroupForget}, r.Action) {
		return wire.Invalid.Errorf("%.40q is nothing that can be done with a group", r.Action)
	}
	before := *t.Memberships()
	var changed wire.Memberships
	for _, user := range r.Users {
		old, found := before.Find(user, r.Group)
		if removed := r.Action == wire.GroupRemove; !found || old.Removed != removed || r.Action == wire.GroupForget {
			changed = append(changed, wire.Membership{User: user, Group: r.Group, Removed: removed, Since: max(t.now, old.Since+1)})
		}
	}
	after := replaceMemberships(before, changed, r.Action != wire.GroupForget)
	if err := checkMembershipLimits(after, r); err != nil {
		return err
	}
	t.setMemberships(after)
	return nil
}

func (t *txn) setMemberships(list wire.Memberships) { t.groups = groups{&list, t.LastEdit} }

// replaceMemberships returns a new list without the pairs in changed or, if keep is set, with their new states.
func replaceMemberships(list, changed wire.Memberships, keep bool) wire.Memberships {
	merged := make(wire.Memberships, 0, len(list)+len(changed))
	for _, m := range slices.Compact(slices.SortedFunc(slices.Values(changed), wire.Membership.Compare)) {
		i, found := slices.BinarySearchFunc(list, m, wire.Membership.Compare)
		if merged, list = append(merged, list[:i]...), list[i:]; found {
			list = list[1:]
		}
		if keep {
			merged = append(merged, m)
		}
	}
	return append(merged, list...)
}

func countRemovals(list wire.Memberships) (removals int) {
	for i := range list {
		if list[i].Removed {
			removals++
		}
	}
	return removals
}

func checkMembershipLimits(list wire.Memberships, r *wire.ChangeGroupRequest) error {
	const next = "drop those of people who have left with `dfsctl group rm --forget`"
	switch removals := countRemovals(list); {
	case r.Action == wire.GroupRemove && removals > wire.MaxRemovals:
		return wire.NoSpace.Errorf("the cluster keeps up to %d removals from groups; %s", wire.MaxRemovals, next)
	case r.Action != wire.GroupAdd:
		return nil
	case len(list)-removals > wire.MaxAdditions:
		return wire.NoSpace.Errorf("the cluster keeps up to %d additions to groups; %s", wire.MaxAdditions, next)
	}
	for _, user := range r.Users {
		if own := list.Of(user); len(own)-countRemovals(own) > wire.MaxAddedGroups {
			return wire.NoSpace.Errorf("%s has been added to %d groups, which is the most", user, wire.MaxAddedGroups)
		}
	}
	return nil
}

// removals are what must outlive a restore. An addition that is lost exposes nothing.
func (g *groups) removals() wire.Memberships {
	return slices.DeleteFunc(slices.Clone(*g.Memberships()), func(m wire.Membership) bool { return !m.Removed })
}

// lostRemovals returns up to limit of the removals that this history lacks, and has not undone since.
func (g *groups) lostRemovals(removals wire.Memberships, limit int) (lost wire.Memberships) {
	for _, m := range removals {
		if own, found := g.Memberships().Find(m.User, m.Group); len(lost) < limit && (!found || !own.Removed && own.Since < m.Since) {
			lost = append(lost, m)
		}
	}
	return lost
}

func (t *txn) removeAgain(lost wire.Memberships) {
	if lost = t.lostRemovals(lost, len(lost)); len(lost) > 0 {
		t.setMemberships(replaceMemberships(*t.Memberships(), lost, true))
	}
}

func copyMemberships(ns *Namespace, _ *View) func() []wire.Membership {
	list := *ns.Memberships()
	return func() []wire.Membership { return list }
}

func (ns *Namespace) loadMembership(m *wire.Membership) error {
	ns.memberships = new(append(*ns.Memberships(), *m))
	return nil
}
