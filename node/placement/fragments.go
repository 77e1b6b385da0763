package placement

import (
	"math/rand/v2"
	"slices"

	"dfsctl/wire"
)

// FragmentRule is all that decides where one block's fragments belong. In order of weight: each on a node of its own,
// no more in a rack than the code can lose, and on the tier.
type FragmentRule struct {
	Code wire.ErasureCode
	// Tier is empty if any will do.
	Tier wire.Tier
}

// The ways in which a fragment can lie badly. Each outweighs all those before it.
const (
	offTier = 1 << iota
	crowdsRack
	sharesNode
)

// Drawback ranks n as the place of a fragment whose siblings lie on others. It is 0 for a place that meets the rule.
func (r FragmentRule) Drawback(others []*Node, n *Node) (drawback int) {
	if r.Tier != "" && n.Tier.OrDefault() != r.Tier {
		drawback |= offTier
	}
	if inRack(others, n.Rack) >= r.Code.Parity {
		drawback |= crowdsRack
	}
	if slices.Contains(others, n) {
		drawback |= sharesNode
	}
	return drawback
}

// SurvivesRack reports whether fragments on these nodes outlast the loss of any one rack.
func (r FragmentRule) SurvivesRack(holders []*Node) bool {
	return !slices.ContainsFunc(holders, func(n *Node) bool { return inRack(holders, n.Rack) > r.Code.Parity })
}

// MayMove reports whether a fragment may go from one holder to a node of its tier that has none, and lie no worse.
func (r FragmentRule) MayMove(holders []*Node, from, to *Node) bool {
	others := slices.DeleteFunc(slices.Clone(holders), func(n *Node) bool { return n == from })
	return !slices.Contains(holders, to) && from.Tier == to.Tier && r.Drawback(others, to) <= r.Drawback(others, from)
}

// HasBetter reports whether some node would be a better place than n, now or once it has room and is back in service.
func (t *Topology) HasBetter(rule FragmentRule, others []*Node, n *Node) bool {
	drawback := rule.Drawback(others, n)
	better := func(other *Node) bool { return rule.Drawback(others, other) < drawback }
	// This is asked of every fragment in a sweep, so it looks only where a better node could be.
	if drawback >= crowdsRack {
		for rack, nodes := range t.racks {
			if (drawback >= sharesNode || inRack(others, rack) < rule.Code.Parity) && slices.ContainsFunc(nodes, better) {
				return true
			}
		}
	}
	return drawback&offTier != 0 && slices.ContainsFunc(t.tiers[rule.Tier], better)
}

// NodeCount is how many nodes there are.
func (t *Topology) NodeCount() int { return len(t.nodes) }

// HasNodesFor reports whether each fragment of a code could have a node of its own.
func (t *Topology) HasNodesFor(code wire.ErasureCode) bool { return len(t.nodes) >= code.Fragments() }

// HasRacksFor reports whether a code's fragments could be spread so as to outlast any one rack.
func (t *Topology) HasRacksFor(code wire.ErasureCode) bool {
	places := 0
	for _, nodes := range t.racks {
		places += min(len(nodes), code.Parity)
	}
	return places >= code.Fragments()
}

// ChooseFragments returns up to r.Count nodes for fragments whose siblings lie on r.Have. It does not use r.Rule.
// Speed gives way first, then the tier, and then the racks. No node gets two.
func (t *Topology) ChooseFragments(rng *rand.Rand, rule FragmentRule, r Request) []*Node {
	if !t.HasTier(rule.Tier) { // which spares each fragment a search of all nodes
		rule.Tier = ""
	}
	had := len(r.Have)
	r.Have = slices.Clip(r.Have)
	share := (rule.Code.Fragments()-1)/max(len(t.racks), 1) + 1
	for range r.Count {
		target := pick(rng, t.nodes, func(n *Node) bool { return r.Unfit(n) == "" })
		if target == nil {
			break
		}
		for _, tolerated := range [...]int{0, offTier, crowdsRack} {
			fit := func(n *Node) bool { return rule.Drawback(r.Have, n) <= tolerated && r.Unfit(n) == "" }
			ideal := func(n *Node) bool { return !n.Slow && inRack(r.Have, n.Rack) < share && fit(n) }
			better := pick(rng, t.nodes, ideal)
			if better == nil {
				better = pick(rng, t.nodes, fit)
			}
			if better != nil {
				target = better
				break
			}
		}
		r.Have = append(r.Have, target)
	}
	return r.Have[had:]
}
