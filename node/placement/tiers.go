package placement

import (
	"math/rand/v2"
	"slices"

	"dfsctl/wire"
)

// A tier is a wish, and the racks are a need. So a replica lies on another tier if its own is absent or full,
// or is all in racks that the block has enough of.

func (r *Rule) offTier(n *Node) bool { return r.Tier != "" && n.Tier.OrDefault() != r.Tier }

// next returns a target on the rule's tier or, failing that, on the default one, or on any.
func (t *Topology) next(rng *rand.Rand, r *Request) *Node {
	var sameRack *Node
	for _, tier := range [...]wire.Tier{r.Tier, wire.DefaultTier} {
		if count := len(t.tiers[tier]); r.Tier == "" || count == 0 || count == len(t.nodes) {
			continue
		}
		n := t.nextAmong(rng, r, func(n *Node) bool { return n.Tier == tier && r.Unfit(n) == "" })
		if n != nil && (inRack(r.Have, n.Rack) == 0 || !t.needsNewRack(r.Have, r.Rule)) {
			return n
		}
		if sameRack == nil {
			sameRack = n
		}
	}
	n := t.nextAmong(rng, r, func(n *Node) bool { return r.Unfit(n) == "" })
	if sameRack != nil && (n == nil || inRack(r.Have, n.Rack) > 0) {
		return sameRack
	}
	return n
}

// strays returns the holders that are on another tier than the rule's, and are not favoured.
func (t *Topology) strays(holders []*Node, rule Rule) (strays []*Node) {
	if len(t.tiers[rule.Tier]) == 0 {
		return nil
	}
	for _, n := range holders {
		if rule.offTier(n) && !slices.Contains(t.homes(rule), n) {
			strays = append(strays, n)
		}
	}
	return strays
}

// relieves reports whether n is on the rule's tier, and with a replica there the block could spare one of strays.
func (t *Topology) relieves(holders, strays []*Node, rule Rule, n *Node) bool {
	if len(strays) == 0 || rule.offTier(n) || slices.Contains(holders, n) {
		return false
	}
	racks := Racks(holders)
	if inRack(holders, n.Rack) == 0 {
		racks++
	}
	return racks > t.racksWanted(rule) || slices.ContainsFunc(strays, func(s *Node) bool { return s.Rack == n.Rack || inRack(holders, s.Rack) > 1 })
}

// belongsOnTier reports whether some replica should move to the rule's tier, now or once that has room.
func (t *Topology) belongsOnTier(holders []*Node, rule Rule) bool {
	strays := t.strays(holders, rule)
	return len(strays) > 0 && slices.ContainsFunc(t.tiers[rule.Tier], func(n *Node) bool { return t.relieves(holders, strays, rule, n) })
}

// HasTier reports whether any node is known to be on a tier.
func (t *Topology) HasTier(tier wire.Tier) bool { return len(t.tiers[tier]) > 0 }

// mixed reports whether the nodes are on several tiers.
func (t *Topology) mixed() bool { return len(t.tiers) > 1 }
