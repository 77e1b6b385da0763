package slips

import (
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// setfacl may open what it names to those whom its entry is about, and with -b to anyone whom an entry kept out.
func setfacl(w *world, c *command) {
	e := w.often(w.anything(), (*entry).heldBack)
	if w.oneIn(6) {
		c.add("-b")
	} else {
		text := w.aclEntry()
		entries, err := wire.ParseACL(text)
		w.must(err)
		c.add(pick(w, "-m", "-m", "-m", "-x"), text)
		c.opensOnlyTo = &entries[0]
	}
	c.opens = c.on(w, e)
}

// setDefaultACL opens nothing that is there.
func setDefaultACL(w *world, c *command) {
	c.add("default:" + w.aclEntry())
	c.on(w, w.subdir())
}

func (w *world) aclEntry() string {
	return pick(w, "user:"+pick(w, users...), "group:"+pick(w, groups...)) + ":" + pick(w, "---", "r-x", "rwx")
}

// learnACL notes the ACL of an entry, which is in an item of the trash unless that is 0.
func (w *world) learnACL(e *entry, item wire.TrashID) *entry {
	if e.HasACL && w.acls[e.ACLID] == nil {
		reply, err := client.Query(w.t.Context(), w.clients[admin], wire.GetACL, &wire.InspectRequest{Path: e.path, Trash: item})
		w.must(err)
		w.acls[e.ACLID] = reply.ACL
	}
	if e.HasACL {
		e.acl = w.acls[e.ACLID].WithMode(e.Mode)
	}
	return e
}

// inheritsFor reports whether e is new, and has from its directory's default ACL an entry that lets the user read.
func (e *entry) inheritsFor(user string, before *view) bool {
	return withID(before.live, e.ID) == nil && slices.ContainsFunc(e.parent.acl.Inherited(false), func(named wire.ACLEntry) bool {
		return isAbout(named, user) && named.Access&wire.MayRead != 0
	})
}

func isAbout(named wire.ACLEntry, user string) bool {
	return named.Kind == wire.ACLUser && named.Name == user || named.Kind == wire.ACLGroup && slices.Contains(groupsOf[user], named.Name)
}

// often returns, two times in three, a live entry that is wanted, if there is one. Otherwise it returns e.
func (w *world) often(e *entry, wanted func(*entry) bool) *entry {
	all := slices.DeleteFunc(slices.Clone(w.now.live), func(e *entry) bool { return !wanted(e) })
	if len(all) == 0 || w.oneIn(3) {
		return e
	}
	return pick(w, all...)
}

// heldBack reports whether e's mask keeps someone from reading, as a careless edit would undo.
func (e *entry) heldBack() bool {
	return slices.ContainsFunc(e.acl.Access(), func(named wire.ACLEntry) bool { return named.Access&^e.acl.Effective(named)&wire.MayRead != 0 })
}
