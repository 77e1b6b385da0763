package metacopy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"dfsctl/wire"
)

func TestNoOtherNodeIsChosenOverIdealHolders(t *testing.T) {
	rng, tried := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		nodes := make([]wire.NodeStatus, 8)
		for i := range nodes {
			n := &nodes[i]
			n.Name, n.Rack, n.Space.Available = wire.NodeName(fmt.Sprint("dn", i)), fmt.Sprint(rng.IntN(5)), rng.Int64N(100)
			n.State, n.Service, n.Reported = wire.NodeLive, wire.InService, rng.IntN(8) > 0
			n.Volumes = []wire.VolumeStatus{{Metadata: rng.Int64N(2)}}
			if rng.IntN(8) == 0 {
				n.Service = wire.Maintenance
			}
		}
		holders := nodes[:WantedHolders]
		if !ideal(holders) {
			continue
		}
		tried++
		holds := func(name wire.NodeName) bool {
			return slices.ContainsFunc(holders, func(n wire.NodeStatus) bool { return n.Name == name })
		}
		for _, chosen := range choose(nodes, holds, func(wire.NodeName) bool { return false }) {
			if !holds(chosen.Name) {
				t.Fatalf("%s is chosen among %+v", chosen.Name, nodes)
			}
		}
	}
	if tried < 100 {
		t.Errorf("only %d sets of holders were ideal", tried)
	}
}
