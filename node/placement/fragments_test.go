package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

func TestFragmentsGetNodesOfTheirOwnAndThenRacksAndThenTheTier(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		rule := placement.FragmentRule{Code: wire.ErasureCode{Data: 2 + rng.IntN(5), Parity: 1 + rng.IntN(3)}, Tier: "ssd"}
		nodes, racks := make([]*placement.Node, 3+rng.IntN(14)), 1+rng.IntN(5)
		for i := range nodes {
			nodes[i] = &placement.Node{Node: wire.Node{Rack: fmt.Sprint("/", rng.IntN(racks))}, Tier: []wire.Tier{"ssd", "disk"}[rng.IntN(2)], Room: 100, Slow: rng.IntN(4) == 0}
		}
		topology, want := placement.NewTopology(nodes), rule.Code.Fragments()
		chosen := topology.ChooseFragments(rng, rule, placement.Request{Count: want, Size: 1})
		if len(chosen) != min(want, len(nodes)) || len(chosen) == want && rule.SurvivesRack(chosen) != topology.HasRacksFor(rule.Code) {
			t.Fatalf("seed %d: %v got %d of %d nodes, in %d racks", seed, rule.Code, len(chosen), len(nodes), placement.Racks(chosen))
		}
		for i, n := range chosen {
			if others := slices.Delete(slices.Clone(chosen), i, i+1); slices.Contains(others, n) || topology.HasBetter(rule, others, n) {
				t.Fatalf("seed %d: fragment %d of %v is misplaced from the start", seed, i, rule.Code)
			}
		}
		anywhere := make([]*placement.Node, want)
		for i := range anywhere {
			anywhere[i] = nodes[rng.IntN(len(nodes))]
		}
		n, others := anywhere[0], anywhere[1:]
		better := func(other *placement.Node) bool { return rule.Drawback(others, other) < rule.Drawback(others, n) }
		if got := topology.HasBetter(rule, others, n); got != slices.ContainsFunc(nodes, better) {
			t.Fatalf("seed %d: HasBetter gives %v, and a search of all nodes does not", seed, got)
		}
	}
}
