package placement_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

var usual = placement.Rule{Policy: wire.PlacementDefault, Replication: 3}

func newNode(i int, rack string) *placement.Node {
	return &placement.Node{
		Node: wire.Node{Name: wire.NodeName(fmt.Sprint("dn", i)), Rack: rack},
		Host: netip.AddrFrom4([4]byte{192, 0, byte(i >> 8), byte(i)}), Room: 1000,
	}
}

func even(nodes, racks int) (all []*placement.Node) {
	for i := range nodes {
		all = append(all, newNode(i, fmt.Sprint("/rack", i%racks)))
	}
	return all
}

func racksOf(nodes []*placement.Node) int {
	racks := map[string]bool{}
	for _, n := range nodes {
		racks[n.Rack] = true
	}
	return len(racks)
}

func TestChoiceKeepsTheRulesOnAnyCluster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes, fit []*placement.Node
		for i := range rapid.IntRange(1, 20).Draw(t, "nodes") {
			n := newNode(i, fmt.Sprint("/rack", rapid.IntRange(0, 3).Draw(t, "rack")))
			n.Load = rapid.IntRange(0, 50).Draw(t, "load")
			switch rapid.IntRange(0, 4).Draw(t, "condition") {
			case 0:
				n.Absent = "is late"
			case 1:
				n.Room = 499
			default:
				fit = append(fit, n)
			}
			nodes = append(nodes, n)
		}
		topology := placement.NewTopology(nodes)
		rule := placement.Rule{
			Policy:      rapid.SampledFrom([]wire.Placement{wire.PlacementDefault, wire.PlacementClassic, wire.PlacementSpread}).Draw(t, "policy"),
			Replication: rapid.IntRange(1, 6).Draw(t, "replication"), Favoured: rapid.SliceOfN(rapid.SampledFrom(nodes), 0, 4).Draw(t, "favoured"),
		}
		request := placement.Request{Rule: rule, Count: rule.Replication, Size: 100, Writer: rapid.SampledFrom(nodes).Draw(t, "writer").Host}
		targets := topology.Choose(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), request)
		if len(targets) != min(request.Count, len(fit)) {
			t.Fatalf("%d targets for %d replicas on %d fit nodes", len(targets), request.Count, len(fit))
		}
		for i, target := range targets {
			if !slices.Contains(fit, target) || slices.Contains(targets[:i], target) {
				t.Fatalf("%s is unfit or chosen twice", target.Name)
			}
		}
		racks := min(len(targets), racksOf(fit))
		if rule.Policy != wire.PlacementSpread {
			racks = min(racks, 2)
		}
		if racksOf(targets) < racks {
			t.Fatalf("the targets span %d racks, want %d", racksOf(targets), racks)
		}
		if len(rule.Favoured) > 0 && slices.Contains(fit, rule.Favoured[0]) && !slices.Contains(targets, rule.Favoured[0]) {
			t.Fatalf("the favoured %s was passed over", rule.Favoured[0].Name)
		}
		// Trimming every fit node down to the replication must end as well placed, whichever is asked to leave.
		holders, wasMisplaced := slices.Clone(fit), topology.Misplaced(fit, rule)
		for len(holders) > rule.Replication {
			surplus := topology.Surplus(holders, rule, rapid.SampledFrom(holders).Draw(t, "leaving"))
			holders = slices.DeleteFunc(holders, func(n *placement.Node) bool { return n == surplus })
		}
		if racksOf(holders) < racks || !wasMisplaced && topology.Misplaced(holders, rule) {
			t.Fatalf("trimming left %d holders in %d racks", len(holders), racksOf(holders))
		}
	})
}

func TestDefaultPolicyIsLocalThenTwoInAnotherRack(t *testing.T) {
	nodes, rng := even(30, 3), rand.New(rand.NewPCG(1, 1))
	topology := placement.NewTopology(nodes)
	for _, writer := range nodes {
		targets := topology.Choose(rng, placement.Request{Rule: usual, Count: 3, Writer: writer.Host})
		slices.Reverse(targets)
		topology.OrderPipeline(writer.Host, targets)
		if targets[0] != writer || targets[1].Rack == writer.Rack || targets[2].Rack != targets[1].Rack {
			t.Fatalf("a writer on %v got %v, %v, %v", writer.Node, targets[0].Node, targets[1].Node, targets[2].Node)
		}
	}
}

func TestClassicPolicyIsTwoInTheWritersRackThenAnother(t *testing.T) {
	nodes, rng := even(30, 3), rand.New(rand.NewPCG(1, 1))
	topology, classic := placement.NewTopology(nodes), placement.Rule{Policy: wire.PlacementClassic, Replication: 3}
	for _, writer := range nodes {
		targets := topology.Choose(rng, placement.Request{Rule: classic, Count: 3, Writer: writer.Host})
		if targets[0] != writer || targets[1].Rack != writer.Rack || targets[2].Rack == writer.Rack {
			t.Fatalf("a writer on %v got %v, %v, %v", writer.Node, targets[0].Node, targets[1].Node, targets[2].Node)
		}
	}
}

func TestAnOverloadedNodeIsPassedOverWhileOthersWillDo(t *testing.T) {
	nodes, rng := even(4, 1), rand.New(rand.NewPCG(1, 1))
	topology := placement.NewTopology(nodes)
	nodes[0].Load, topology.MeanLoad = 12, 3
	for range 100 {
		if slices.Contains(topology.Choose(rng, placement.Request{Rule: usual, Count: 3, Writer: nodes[0].Host}), nodes[0]) {
			t.Fatal("the overloaded node was chosen")
		}
	}
}

func BenchmarkChooseThreeOfTenThousand(b *testing.B) {
	topology, rng := placement.NewTopology(even(10_000, 250)), rand.New(rand.NewPCG(1, 1))
	counts, placed := map[*placement.Node]int{}, 0
	for ; b.Loop(); placed += 3 {
		for _, target := range topology.Choose(rng, placement.Request{Rule: usual, Count: 3, Size: 1}) {
			counts[target]++
		}
	}
	b.ReportMetric(float64(slices.Max(slices.Collect(maps.Values(counts))))*10_000/float64(placed), "fullest/mean")
}
