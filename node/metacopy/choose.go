package metacopy

import (
	"cmp"
	"slices"

	"dfsctl/wire"
)

// WantedHolders is how many DataNodes keep a copy.
const WantedHolders = 3

func hasCopy(node wire.NodeStatus) bool {
	return slices.ContainsFunc(node.Volumes, func(v wire.VolumeStatus) bool { return v.Metadata > 0 })
}

func eligible(node wire.NodeStatus) bool { return node.State == wire.NodeLive && node.Reported }

// ideal reports whether choose would keep these holders among any nodes, unless one of them fails.
func ideal(holders []wire.NodeStatus) bool {
	racks := map[string]bool{}
	for _, node := range holders {
		if eligible(node) && node.Service == wire.InService {
			racks[node.Rack] = true
		}
	}
	return len(racks) == WantedHolders
}

// choose picks the holders among the live nodes. It prefers those that work, then those that stay in service,
// then other racks, and then those that are holders or have a copy, so that copies move only for a reason.
func choose(nodes []wire.NodeStatus, holds, failed func(wire.NodeName) bool) (chosen []wire.Node) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n wire.NodeStatus) bool { return !eligible(n) })
	if staying := func(n wire.NodeStatus) bool { return n.Service == wire.InService }; slices.ContainsFunc(nodes, staying) {
		nodes = slices.DeleteFunc(nodes, func(n wire.NodeStatus) bool { return !staying(n) })
	}
	merits := func(n wire.NodeStatus) []bool {
		newRack := !slices.ContainsFunc(chosen, func(c wire.Node) bool { return c.Rack == n.Rack })
		return []bool{!failed(n.Name), newRack, holds(n.Name), hasCopy(n)}
	}
	for len(chosen) < WantedHolders && len(nodes) > 0 {
		best := slices.MaxFunc(nodes, func(a, b wire.NodeStatus) int {
			return cmp.Or(slices.CompareFunc(merits(a), merits(b), compareBools), cmp.Compare(a.Space.Available, b.Space.Available), cmp.Compare(b.Name, a.Name))
		})
		chosen = append(chosen, best.Node)
		nodes = slices.DeleteFunc(nodes, func(n wire.NodeStatus) bool { return n.Name == best.Name })
	}
	return chosen
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
