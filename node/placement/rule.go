package placement

import (
	"cmp"
	"slices"

	"dfsctl/wire"
)

// Rule is all that decides where one block's replicas belong. Writes, repair, balancing and fsck share it.
type Rule struct {
	Policy      wire.Placement
	Replication int
	// Favoured nodes get the replicas, as far as they are in service and the racks allow.
	Favoured []*Node
	// Tier gets the other replicas, as far as it has room and the racks allow. If it is empty, any tier will do.
	Tier wire.Tier
}

// Racks counts the racks that nodes are in.
func Racks(nodes []*Node) (count int) {
	for i, n := range nodes {
		if inRack(nodes[:i], n.Rack) == 0 {
			count++
		}
	}
	return count
}

func inRack(nodes []*Node, rack string) (count int) {
	for _, n := range nodes {
		if n.Rack == rack {
			count++
		}
	}
	return count
}

// racksWanted is how many racks a block should span.
func (t *Topology) racksWanted(rule Rule) int {
	if rule.Policy == wire.PlacementSpread {
		return min(rule.Replication, len(t.racks))
	}
	return min(2, rule.Replication, len(t.racks))
}

// needsNewRack reports whether every replica still to be placed must go to a rack without one.
func (t *Topology) needsNewRack(placed []*Node, rule Rule) bool {
	lacking := t.racksWanted(rule) - Racks(placed)
	return lacking > 0 && lacking >= rule.Replication-len(placed)
}

// homes returns the favoured nodes that should hold a replica.
func (t *Topology) homes(rule Rule) (homes []*Node) {
	for _, n := range rule.Favoured {
		if len(homes) < rule.Replication && n.Absent == "" && !slices.Contains(homes, n) && (inRack(homes, n.Rack) == 0 || !t.needsNewRack(homes, rule)) {
			homes = append(homes, n)
		}
	}
	return homes
}

// Misplaced reports whether a block's holders span too few racks, or leave out a node that should be among them.
func (t *Topology) Misplaced(holders []*Node, rule Rule) bool {
	return Racks(holders) < t.racksWanted(rule) || slices.ContainsFunc(t.homes(rule), func(n *Node) bool { return !slices.Contains(holders, n) }) ||
		t.belongsOnTier(holders, rule)
}

// Improves reports whether one more replica on n would bring a misplaced block nearer to its rule.
func (t *Topology) Improves(holders []*Node, rule Rule, n *Node) bool {
	return Racks(holders) < t.racksWanted(rule) && inRack(holders, n.Rack) == 0 || slices.Contains(t.homes(rule), n) ||
		t.relieves(holders, t.strays(holders, rule), rule, n)
}

// MayMove reports whether a replica may go from one holder to another node: the block loses no rack, and leaves no favoured node and no tier.
func MayMove(holders []*Node, rule Rule, from, to *Node) bool {
	losesRack := inRack(holders, from.Rack) == 1 && from.Rack != to.Rack && inRack(holders, to.Rack) > 0
	return !losesRack && from.Tier == to.Tier && !slices.Contains(rule.Favoured, from) && !slices.Contains(holders, to)
}

// Surplus returns the holder whose replica is least missed. The rule's racks, nodes and tier come first; then
// leaving, if it is given; then, in the rack with the most, the node with the least room.
func (t *Topology) Surplus(holders []*Node, rule Rule, leaving *Node) *Node {
	homes, racksToSpare := t.homes(rule), Racks(holders) > t.racksWanted(rule)
	strays := t.strays(holders, rule)
	rank := func(n *Node) (rank int) {
		for _, spare := range [...]bool{racksToSpare || inRack(holders, n.Rack) > 1, !slices.Contains(homes, n), slices.Contains(strays, n), n == leaving} {
			if rank *= 2; spare {
				rank++
			}
		}
		return rank
	}
	return slices.MaxFunc(holders, func(a, b *Node) int {
		return cmp.Or(rank(a)-rank(b), inRack(holders, a.Rack)-inRack(holders, b.Rack), cmp.Compare(b.Room, a.Room))
	})
}
