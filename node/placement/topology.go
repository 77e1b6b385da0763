// Package placement chooses DataNodes for a block's replicas, and judges where they lie. It is pure:
// its caller describes the nodes and brings the randomness.
package placement

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"dfsctl/wire"
)

// Node is a DataNode as placement sees it. Its owner keeps the exported fields current.
type Node struct {
	wire.Node
	Host netip.Addr
	// Tier is empty until the node has told it.
	Tier wire.Tier
	// Absent says why the node takes no replicas, such as "dead". It is empty for one in service.
	Absent string
	// Room is the free bytes beyond what is already scheduled to the node.
	Room int64
	Load int
	// Slow nodes are chosen only if a block would otherwise lack a replica or a rack.
	Slow bool
}

// Topology is a fixed set of nodes, by rack. Make a new one when a node joins, leaves or moves.
type Topology struct {
	nodes []*Node
	racks map[string][]*Node
	tiers map[wire.Tier][]*Node
	hosts map[netip.Addr][]*Node
	// MeanLoad is that of the nodes in service. The owner keeps it current.
	MeanLoad float64
}

// NewTopology arranges nodes.
func NewTopology(nodes []*Node) *Topology {
	t := &Topology{nodes: nodes, racks: map[string][]*Node{}, tiers: map[wire.Tier][]*Node{}, hosts: map[netip.Addr][]*Node{}}
	for _, n := range nodes {
		t.racks[n.Rack] = append(t.racks[n.Rack], n)
		if n.Tier != "" {
			t.tiers[n.Tier] = append(t.tiers[n.Tier], n)
		}
		if n.Host.IsValid() {
			t.hosts[n.Host] = append(t.hosts[n.Host], n)
		}
	}
	return t
}

// rackDistance counts the links between two racks in the tree that their paths describe.
func rackDistance(a, b string) int {
	if a == b {
		return 0
	}
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	shared := 0
	for shared < min(len(as), len(bs)) && as[shared] == bs[shared] {
		shared++
	}
	return len(as) + len(bs) - 2*shared
}

// Distance counts the links from a host to a node. A host without a DataNode is equally far from all.
func (t *Topology) Distance(from netip.Addr, to *Node) int {
	neighbours := t.hosts[from]
	if len(neighbours) == 0 || to.Host == from {
		return 0
	}
	return 2 + rackDistance(neighbours[0].Rack, to.Rack)
}

// OrderPipeline sorts nodes so that each is the nearest one left to the one before, starting from the writer.
func (t *Topology) OrderPipeline(writer netip.Addr, nodes []*Node) {
	distance := func(n *Node) int { return t.Distance(writer, n) }
	for i := range nodes {
		nearest := i + slices.Index(nodes[i:], slices.MinFunc(nodes[i:], func(a, b *Node) int { return distance(a) - distance(b) }))
		nodes[i], nodes[nearest] = nodes[nearest], nodes[i]
		distance = func(n *Node) int { return rackDistance(nodes[i].Rack, n.Rack) }
	}
}

// JudgesLike reports whether both topologies ask the same number of racks of every block, and offer it the same tiers.
func (t *Topology) JudgesLike(other *Topology) bool {
	return len(t.racks) == len(other.racks) && (!t.mixed() && !other.mixed() || maps.EqualFunc(t.tiers, other.tiers, slices.Equal))
}
