package client

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"dfsctl/wire"
)

// rights are all that decides who may do what with an entry.
type rights struct {
	owner, group string
	mode         wire.Mode
	acl          wire.ACLID
}

func rightsOf(s wire.FileStatus) rights { return rights{s.Owner, s.Group, s.Mode, s.ACLID} }

// The permissions of one class of users.
const mayRead, maySearch = wire.MayRead, wire.MaySearch

// knownACLs has each ACL that a job has met, which many entries share. It is safe for concurrent use.
type knownACLs struct{ byID sync.Map }

// learn fetches the ACL of the entry at path, live or in an item of the trash, unless that is known.
func (k *knownACLs) learn(ctx context.Context, c *Client, status wire.FileStatus, item wire.TrashID, path string) error {
	if _, known := k.byID.Load(status.ACLID); known || status.ACLID == 0 {
		return nil
	}
	reply, err := queryAt(ctx, c, path, wire.GetACL, &wire.InspectRequest{Path: path, Trash: item})
	if err != nil {
		return err
	} else if reply.Status.ACLID != status.ACLID {
		return wire.Changed.Errorf("its ACL was changed meanwhile; try again").At(path)
	}
	k.byID.Store(status.ACLID, reply.ACL.Access())
	return nil
}

// learnAll is learn for the entries of dir.
func (k *knownACLs) learnAll(ctx context.Context, c *Client, entries []wire.FileStatus, item wire.TrashID, dir string) error {
	for _, entry := range entries {
		if entry.ACLID == 0 {
			continue
		}
		if err := k.learn(ctx, c, entry, item, wire.JoinPath(dir, entry.Name)); err != nil {
			return err
		}
	}
	return nil
}

// of returns the access entries of rights whose ACL has been learned.
func (k *knownACLs) of(r rights) wire.ACL {
	if acl, known := k.byID.Load(r.acl); known {
		return acl.(wire.ACL).WithMode(r.mode)
	}
	return wire.ACLOf(r.mode)
}

// hurdle is one check on the way to reading something: of a directory above it, or of the entry itself.
type hurdle struct {
	rights
	need wire.Mode
}

// door is a hurdle as one user meets it.
type door struct {
	// granting and denying are the groups that it has entries for. A member of one that grants passes.
	granting, denying []string
	// open lets in a user who is in none of them.
	open bool
}

// doorFor takes an owner to pass, since it could give itself any permission.
func (k *knownACLs) doorFor(h hurdle, user string) (d door) {
	if user == h.owner {
		return door{open: true}
	}
	acl := k.of(h.rights)
	for _, e := range acl {
		switch granted := acl.Effective(e)&h.need == h.need; {
		case e.Kind == wire.ACLUser && e.Name != "" && e.Name == user:
			return door{open: granted}
		case e.Kind == wire.ACLGroup && granted:
			d.granting = append(d.granting, cmp.Or(e.Name, h.group))
		case e.Kind == wire.ACLGroup:
			d.denying = append(d.denying, cmp.Or(e.Name, h.group))
		case e.Kind == wire.ACLOther:
			d.open = granted
		}
	}
	return d
}

func (d door) lets(member func(group string) bool) bool {
	return slices.ContainsFunc(d.granting, member) || d.open && !slices.ContainsFunc(d.denying, member)
}

// gainsReaders reports whether there could be a user, other than except, who passes all of after but not all of before.
// Who is in which group is not known, so a user may be in any.
func (k *knownACLs) gainsReaders(before, after []hurdle, except string) bool {
	for _, old := range before {
		if slices.Contains(after, old) {
			continue
		}
		users := map[string]bool{"": true} // anybody who is not named on the way
		for _, h := range append(slices.Clip(after), old) {
			users[h.owner] = true
			for _, e := range k.of(h.rights) {
				if e.Kind == wire.ACLUser {
					users[e.Name] = true
				}
			}
		}
		delete(users, except)
		for user := range users {
			doors := make([]door, len(after))
			for i, h := range after {
				doors[i] = k.doorFor(h, user)
			}
			if couldPass(doors, k.doorFor(old, user)) {
				return true
			}
		}
	}
	return false
}

// couldPass reports whether some choice of groups passes all doors and not closed. It starts with
// every group that closed allows for, and leaves only those that it must.
func couldPass(doors []door, closed door) bool {
	left := map[string]bool{}
	member := func(group string) bool { return !left[group] }
	leave := func(groups []string) {
		for _, group := range groups {
			left[group] = true
		}
	}
	for leave(closed.granting); ; {
		i := slices.IndexFunc(doors, func(d door) bool { return !d.lets(member) })
		if i < 0 || !doors[i].open {
			return i < 0 && !closed.lets(member)
		}
		leave(doors[i].denying)
	}
}

// interimMode is the mode for a directory while its entries go from one state to the other: it lets in
// nobody whom either keeps out. Its owner, group and ACL are still those of from.
func (k *knownACLs) interimMode(from, to rights) wire.Mode {
	mode := from.mode&^0o700 | to.mode&wire.Sticky
	for _, permission := range []wire.Mode{wire.MayRead, wire.MayWrite, wire.MaySearch} {
		gained := k.of(from).Audience(from.owner, from.group, permission).Beyond(k.of(to).Audience(to.owner, to.group, permission))
		mode &^= gained & (0o011 * permission)
	}
	if from.owner == to.owner {
		mode |= (from.mode | to.mode) & 0o700
	}
	return mode
}
