package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"dfsctl/wire"
)

// TopologyOf arranges those of a cluster's nodes that blocks can count on.
func TopologyOf(described []wire.NodeStatus) *Topology {
	var nodes []*Node
	for _, n := range described {
		if !n.Service.Retiring() && (n.State != wire.NodeDead || n.Service == wire.Maintenance) {
			nodes = append(nodes, &Node{Node: n.Node, Tier: n.Tier})
		}
	}
	return NewTopology(nodes)
}

// Misfits says what the nodes lack for files that are to be stored so, and what would fit.
func (t *Topology) Misfits(s wire.Storage) (misfits []string) {
	switch code, nodes := s.Code, len(t.nodes); {
	case code.IsZero() || t.fits(code, s.Replication):
	case !t.HasNodesFor(code):
		misfits = append(misfits, fmt.Sprintf("the code %v needs %d DataNodes, and the cluster has %d; %s", code, code.Fragments(), nodes, t.fitting(s.Replication)))
	default:
		misfits = append(misfits, fmt.Sprintf("the code %v survives the loss of a rack only with at most %d of its %d fragments in each, which takes at least %d racks, and the cluster has %d DataNodes in %d racks; %s",
			code, code.Parity, code.Fragments(), (code.Fragments()-1)/code.Parity+1, nodes, len(t.racks), t.fitting(s.Replication)))
	}
	if tier := s.Tier.OrDefault(); tier != wire.DefaultTier && !t.HasTier(tier) && len(t.tiers) > 0 {
		var names []string
		for _, known := range slices.Sorted(maps.Keys(t.tiers)) {
			names = append(names, string(known))
		}
		misfits = append(misfits, fmt.Sprintf("no DataNode has the tier %s; the cluster has only %s", tier, strings.Join(names, ", ")))
	}
	return misfits
}

func (t *Topology) fits(code wire.ErasureCode, replication int) bool {
	return t.HasNodesFor(code) && (replication == 1 || len(t.racks) < 2 || t.HasRacksFor(code))
}

// fitting names the code that takes the least space, of those that survive two failures if any does.
func (t *Topology) fitting(replication int) string {
	const mostData, mostParity = 10, 4
	var codes []wire.ErasureCode
	for data := 2; data <= mostData; data++ {
		for parity := 1; parity <= mostParity; parity++ {
			if code := (wire.ErasureCode{Data: data, Parity: parity}); parity <= data && t.fits(code, replication) {
				codes = append(codes, code)
			}
		}
	}
	if len(codes) == 0 {
		return "no code that saves space would fit"
	}
	best := slices.MinFunc(codes, func(a, b wire.ErasureCode) int {
		return cmp.Or(min(b.Parity, 2)-min(a.Parity, 2), a.Parity*b.Data-b.Parity*a.Data)
	})
	return fmt.Sprintf("%v would fit, and survives %s", best, english.Plural(best.Parity, "failure", ""))
}
