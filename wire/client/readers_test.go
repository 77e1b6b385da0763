package client

import (
	"math/rand/v2"
	"testing"

	"dfsctl/wire"
)

func randomRights(r *rand.Rand) rights {
	return rights{[]string{"ann", "bob"}[r.IntN(2)], []string{"dev", "hr"}[r.IntN(2)], wire.Mode(r.IntN(0o1000))}
}

// eachUser calls try with every kind of user that randomRights can tell apart.
func eachUser(try func(passes func(...hurdle) bool)) {
	for _, user := range []string{"ann", "bob", "carl"} {
		for groups := range 4 {
			member := map[string]bool{"dev": groups&1 != 0, "hr": groups&2 != 0}
			try(func(hurdles ...hurdle) bool {
				for _, h := range hurdles {
					if !h.lets(user, member[h.group]) {
						return false
					}
				}
				return true
			})
		}
	}
}

func TestGainsReadersAgreesWithTryingEveryUser(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var before, after []hurdle
		for _, need := range []wire.Mode{maySearch, maySearch, mayRead} {
			before = append(before, hurdle{randomRights(r), need})
			if after = append(after, before[len(before)-1]); r.IntN(2) == 0 {
				after[len(after)-1].rights = randomRights(r)
			}
		}
		want := false
		eachUser(func(passes func(...hurdle) bool) { want = want || passes(after...) && !passes(before...) })
		if got := gainsReaders(before, after, "admin"); got != want {
			t.Fatalf("from %v to %v: got %v", before, after, got)
		}
	}
}

func TestInterimModeLetsInNobodyWhomEitherStateKeepsOut(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		from, to := randomRights(r), randomRights(r)
		to.owner = from.owner // an owner cannot be kept out
		interim := rights{from.owner, from.group, interimMode(from, to)}
		for _, need := range []wire.Mode{1, 2, 4} {
			eachUser(func(passes func(...hurdle) bool) {
				if passes(hurdle{interim, need}) && !passes(hurdle{from, need}, hurdle{to, need}) {
					t.Fatalf("between %v and %v, %v is too open", from, to, interim)
				}
			})
		}
	}
}
