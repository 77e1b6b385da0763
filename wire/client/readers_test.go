package client

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"dfsctl/wire"
)

var someUsers, someGroups = []string{"ann", "bob", "carl"}, []string{"dev", "hr", "ops"}

// randomRights have an ACL half of the time, which they add to known.
func randomRights(r *rand.Rand, known *knownACLs) rights {
	made := rights{owner: someUsers[r.IntN(2)], group: someGroups[r.IntN(2)], mode: wire.Mode(r.IntN(0o1000))}
	if r.IntN(2) == 0 {
		return made
	}
	var entries wire.ACL
	for range 1 + r.IntN(3) {
		kind := wire.ACLKind(r.IntN(2))
		entries = append(entries, wire.ACLEntry{Kind: kind, Name: [][]string{someUsers, someGroups}[kind][r.IntN(3)], Access: wire.Mode(r.IntN(8))})
	}
	acl, _ := wire.ACLOf(wire.Mode(r.IntN(0o1000))).Edit(wire.ACLModify, entries, true)
	made.acl = wire.ACLID(r.Uint64())
	known.byID.Store(made.acl, acl)
	return made
}

// eachUser calls try with every kind of user that randomRights can tell apart.
func eachUser(known *knownACLs, try func(passes func(...hurdle) bool)) {
	for _, user := range append(someUsers, "nobody") {
		for groups := range 1 << len(someGroups) {
			stops := func(h hurdle) bool {
				acl, inSome := known.of(h.rights), false
				for _, e := range acl {
					granted := acl.Effective(e)&h.need == h.need
					switch member := e.Kind == wire.ACLGroup && groups>>slices.Index(someGroups, cmp.Or(e.Name, h.group))&1 != 0; {
					case user == h.owner || member && granted:
						return false
					case e.Kind == wire.ACLUser && e.Name == user || e.Kind == wire.ACLOther && !inSome:
						return !granted
					case member:
						inSome = true
					}
				}
				return true
			}
			try(func(hurdles ...hurdle) bool { return !slices.ContainsFunc(hurdles, stops) })
		}
	}
}

func TestGainsReadersAgreesWithTryingEveryUser(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		var before, after []hurdle
		known := new(knownACLs)
		for _, need := range []wire.Mode{maySearch, maySearch, mayRead} {
			before = append(before, hurdle{randomRights(r, known), need})
			if after = append(after, before[len(before)-1]); r.IntN(2) == 0 {
				after[len(after)-1].rights = randomRights(r, known)
			}
		}
		want := false
		eachUser(known, func(passes func(...hurdle) bool) { want = want || passes(after...) && !passes(before...) })
		if got := known.gainsReaders(before, after, "admin"); got != want {
			t.Fatalf("from %v to %v: got %v", before, after, got)
		}
	}
}

func TestInterimModeClosesJustWhatEitherStateKeepsOut(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5_000 {
		known := new(knownACLs)
		from, to := randomRights(r, known), randomRights(r, known)
		to.owner = from.owner // an owner cannot be kept out
		from.mode |= wire.Setgid
		interim := from
		if interim.mode = known.interimMode(from, to); interim.mode&wire.Setgid == 0 {
			t.Fatalf("between %v and %v, %v has lost its setgid bit", from, to, interim)
		}
		for _, need := range []wire.Mode{1, 2, 4} {
			narrower := false
			eachUser(known, func(passes func(...hurdle) bool) {
				narrower = narrower || passes(hurdle{from, need}) && !passes(hurdle{to, need})
				if passes(hurdle{interim, need}) && !passes(hurdle{from, need}, hurdle{to, need}) {
					t.Fatalf("between %v and %v, %v is too open", from, to, interim)
				}
			})
			if !narrower && (from.mode&^interim.mode)&(0o011*need) != 0 {
				t.Fatalf("between %v and %v, %v is closed for no reason", from, to, interim)
			}
		}
	}
}
