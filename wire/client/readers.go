package client

import (
	"slices"

	"dfsctl/wire"
)

// rights are all that decides who may do what with an entry.
type rights struct {
	owner, group string
	mode         wire.Mode
}

func rightsOf(s wire.FileStatus) rights { return rights{s.Owner, s.Group, s.Mode} }

// The permissions of one class of users.
const mayRead, maySearch = wire.MayRead, wire.MaySearch

// hurdle is one check on the way to reading something: of a directory above it, or of the entry itself.
type hurdle struct {
	rights
	need wire.Mode
}

// lets reports whether a user passes. An owner does, since it could give itself any permission.
func (h hurdle) lets(user string, inGroup bool) bool {
	granted := h.mode
	if inGroup {
		granted >>= 3
	}
	return user == h.owner || granted&h.need == h.need
}

// gainsReaders reports whether there could be a user, other than except, who passes all of after but not all of before.
// Who is in which group is not known, so a user may be in any.
func gainsReaders(before, after []hurdle, except string) bool {
	for _, old := range before {
		if slices.Contains(after, old) {
			continue
		}
		users := []string{""} // anybody who owns nothing on the way
		for _, h := range after {
			if h.owner != except && !slices.Contains(users, h.owner) {
				users = append(users, h.owner)
			}
		}
		for _, user := range users {
			for _, inGroup := range []bool{false, true} {
				if !old.lets(user, inGroup) && couldPass(after, user, old.group, inGroup) {
					return true
				}
			}
		}
	}
	return false
}

// couldPass reports whether a user who is or is not in one group passes all hurdles, given the right other groups.
func couldPass(hurdles []hurdle, user, group string, inGroup bool) bool {
	member := map[string]bool{group: inGroup}
	for _, h := range hurdles {
		switch in, out := h.lets(user, true), h.lets(user, false); {
		case in && out:
		case !in && !out:
			return false
		default:
			if is, settled := member[h.group]; settled && is != in {
				return false
			}
			member[h.group] = in
		}
	}
	return true
}

// interimMode is the mode for a directory while its entries go from one state to the other: it lets in
// nobody whom either keeps out. Its owner and group are still those of from.
func interimMode(from, to rights) wire.Mode {
	mode := from.mode&to.mode&0o077 | (from.mode|to.mode)&wire.Sticky
	if from.group != to.group { // a user may be in either group, both or neither
		common := mode >> 3 & mode & 0o7
		mode = mode&wire.Sticky | common<<3 | common
	}
	if from.owner == to.owner {
		mode |= (from.mode | to.mode) & 0o700
	}
	return mode
}
