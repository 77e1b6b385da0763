package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

var tiers = []wire.Tier{"ssd", wire.DefaultTier, "archive"}

func drawTiered(t *rapid.T) (nodes []*placement.Node) {
	for i := range rapid.IntRange(3, 12).Draw(t, "nodes") {
		n := newNode(i, fmt.Sprint("/rack", rapid.IntRange(0, 2).Draw(t, "rack")))
		n.Tier = rapid.SampledFrom(tiers).Draw(t, "tier")
		nodes = append(nodes, n)
	}
	return nodes
}

func onTier(nodes []*placement.Node, tier wire.Tier) []*placement.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *placement.Node) bool { return n.Tier != tier })
}

// mostOnTier is how many of three replicas a tier can take without costing the block its second rack.
func mostOnTier(nodes []*placement.Node, tier wire.Tier) int {
	own := onTier(nodes, tier)
	if racksOf(own) == 1 && racksOf(nodes) > 1 {
		return min(len(own), 2)
	}
	return min(len(own), 3)
}

func TestANewBlockGetsAllOfItsTierThatTheRacksAllow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, rule := drawTiered(t), usual
		rule.Tier = rapid.SampledFrom(tiers).Draw(t, "wanted")
		topology, rng := placement.NewTopology(nodes), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		chosen := topology.Choose(rng, placement.Request{Rule: rule, Count: 3, Writer: nodes[0].Host})
		if len(chosen) != 3 || racksOf(chosen) < min(2, racksOf(nodes)) || len(onTier(chosen, rule.Tier)) != mostOnTier(nodes, rule.Tier) || topology.Misplaced(chosen, rule) {
			t.Fatalf("chose %d nodes in %d racks, %d on the tier", len(chosen), racksOf(chosen), len(onTier(chosen, rule.Tier)))
		}
	})
}

func TestMovesReachTheTierAndNeverLoseARack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, rule := drawTiered(t), usual
		topology, rng := placement.NewTopology(nodes), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		holders := topology.Choose(rng, placement.Request{Rule: rule, Count: 3})
		rule.Tier = rapid.SampledFrom(tiers).Draw(t, "wanted")
		for moves := 0; topology.Misplaced(holders, rule); moves++ {
			target := topology.Choose(rng, placement.Request{Rule: rule, Count: 1, Have: holders, Refuse: func(n *placement.Node) string {
				if topology.Improves(holders, rule, n) {
					return ""
				}
				return "no better"
			}})
			if moves == 3 || len(target) == 0 {
				t.Fatalf("still misplaced after %d moves", moves)
			}
			holders = append(holders, target...)
			surplus := topology.Surplus(holders, rule, nil)
			if holders = slices.DeleteFunc(holders, func(n *placement.Node) bool { return n == surplus }); racksOf(holders) < min(2, racksOf(nodes)) {
				t.Fatal("a move lost a rack")
			}
		}
		if got, want := len(onTier(holders, rule.Tier)), mostOnTier(nodes, rule.Tier); got != want {
			t.Fatalf("%d replicas are on the tier, not %d", got, want)
		}
	})
}

func TestAFullTierGivesWayToTheDefaultOne(t *testing.T) {
	nodes, rule := even(12, 2), usual
	for i, n := range nodes {
		if n.Tier = tiers[i/4]; n.Tier == "ssd" {
			n.Room = 0
		}
	}
	rule.Tier = "ssd"
	topology := placement.NewTopology(nodes)
	chosen := topology.Choose(rand.New(rand.NewPCG(1, 1)), placement.Request{Rule: rule, Count: 3, Size: 1})
	if len(onTier(chosen, wire.DefaultTier)) != 3 || !topology.Misplaced(chosen, rule) {
		t.Errorf("%d replicas are on the default tier, or they are not to move back", len(onTier(chosen, wire.DefaultTier)))
	}
	if placement.MayMove(nodes[:3], rule, nodes[0], nodes[4]) || !placement.MayMove(nodes[:3], rule, nodes[0], nodes[3]) {
		t.Error("the balancer must move a replica within its tier, and only so")
	}
}
