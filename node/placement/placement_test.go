package placement_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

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
		request := placement.Request{Count: rapid.IntRange(1, 6).Draw(t, "count"), Size: 100, Writer: rapid.SampledFrom(nodes).Draw(t, "writer").Host}
		targets := topology.Choose(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), request)
		if len(targets) != min(request.Count, len(fit)) {
			t.Fatalf("%d targets for %d replicas on %d fit nodes", len(targets), request.Count, len(fit))
		}
		for i, target := range targets {
			if !slices.Contains(fit, target) || slices.Contains(targets[:i], target) {
				t.Fatalf("%s is unfit or chosen twice", target.Name)
			}
		}
		if len(targets) > 1 && racksOf(fit) > 1 && racksOf(targets) == 1 {
			t.Fatalf("all targets are in %s", targets[0].Rack)
		}
		for len(targets) > 2 {
			before, surplus := racksOf(targets), placement.Surplus(targets)
			targets = slices.DeleteFunc(targets, func(n *placement.Node) bool { return n == surplus })
			if racksOf(targets) < min(before, len(targets)) {
				t.Fatalf("dropping %s lost a rack", surplus.Name)
			}
		}
	})
}

func TestDefaultPolicyIsLocalThenTwoInAnotherRack(t *testing.T) {
	nodes, rng := even(30, 3), rand.New(rand.NewPCG(1, 1))
	topology := placement.NewTopology(nodes)
	for _, writer := range nodes {
		targets := topology.Choose(rng, placement.Request{Count: 3, Writer: writer.Host})
		slices.Reverse(targets)
		topology.OrderPipeline(writer.Host, targets)
		if targets[0] != writer || targets[1].Rack == writer.Rack || targets[2].Rack != targets[1].Rack {
			t.Fatalf("a writer on %v got %v, %v, %v", writer.Node, targets[0].Node, targets[1].Node, targets[2].Node)
		}
	}
}

func TestAnOverloadedNodeIsPassedOverWhileOthersWillDo(t *testing.T) {
	nodes, rng := even(4, 1), rand.New(rand.NewPCG(1, 1))
	topology := placement.NewTopology(nodes)
	nodes[0].Load, topology.MeanLoad = 12, 3
	for range 100 {
		if slices.Contains(topology.Choose(rng, placement.Request{Count: 3, Writer: nodes[0].Host}), nodes[0]) {
			t.Fatal("the overloaded node was chosen")
		}
	}
}

func BenchmarkChooseThreeOfTenThousand(b *testing.B) {
	topology, rng := placement.NewTopology(even(10_000, 250)), rand.New(rand.NewPCG(1, 1))
	for b.Loop() {
		topology.Choose(rng, placement.Request{Count: 3, Size: 1})
	}
}
