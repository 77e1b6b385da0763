// Package balancer plans the moves that even out the use of DataNodes. It does no I/O: its caller
// gives it a picture of the nodes, offers it blocks in passes, and says which moves are allowed.
package balancer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dfsctl/wire"
)

// Node is a DataNode that takes part.
type Node struct {
	Name           wire.NodeName
	Rack           string
	Tier           wire.Tier
	Capacity, Used int64
	// Keeps means that the node gives up no replica.
	Keeps bool

	// mean is that of the node's tier, as no replica leaves its tier. low and high bound the use that is within the threshold of it.
	mean      float64
	low, high int64
}

func (n *Node) over() bool     { return n.Used > n.high }
func (n *Node) under() bool    { return n.Used < n.low }
func (n *Node) share() float64 { return float64(n.Used) / float64(n.Capacity) }

// Move is a block's replica going from one node to another.
type Move struct {
	From, To *Node
}

// pass is one walk over the blocks. Moves that help both of their nodes come first, which keeps
// the bytes moved near the least possible, and within each kind those that stay in a rack.
type pass struct {
	helpsBoth, sameRack bool
}

var passes = [...]pass{{true, true}, {true, false}, {false, true}, {false, false}}

// Planner holds the picture as it will be after the moves so far.
type Planner struct {
	// Mean is the percentage of their capacity that the nodes use together.
	Mean  float64
	Nodes []*Node

	// excess and lack are the bytes by which nodes are above and below the threshold.
	excess, lack int64
	pass         int
	// needy are the receivers below the threshold, and roomy all that are not above it.
	needy, roomy receivers
}

// New starts a plan. Each node must have a capacity. The planner changes their Used.
func New(nodes []*Node, threshold float64) *Planner {
	p := &Planner{Mean: meanOf(nodes), Nodes: nodes, pass: -1}
	tiers := map[wire.Tier][]*Node{}
	for _, n := range nodes {
		tiers[n.Tier] = append(tiers[n.Tier], n)
	}
	for _, tier := range tiers {
		mean := meanOf(tier)
		for _, n := range tier {
			n.mean, n.low, n.high = mean, int64((mean-threshold)/100*float64(n.Capacity))+1, int64((mean+threshold)/100*float64(n.Capacity))
			p.account(n, +1)
		}
	}
	return p
}

func meanOf(nodes []*Node) float64 {
	var used, capacity float64
	for _, n := range nodes {
		used, capacity = used+float64(n.Used), capacity+float64(n.Capacity)
	}
	return 100 * used / max(capacity, 1)
}

func (p *Planner) account(n *Node, sign int64) {
	p.excess += sign * max(n.Used-n.high, 0)
	p.lack += sign * max(n.low-n.Used, 0)
}

// Left returns the fewest bytes that must still move. It is 0 once the nodes are balanced.
func (p *Planner) Left() int64 { return max(p.excess, p.lack) }

// NextPass reports whether the caller should offer the blocks once more, or for the first time.
func (p *Planner) NextPass() bool {
	p.needy, p.roomy = receivers{}, receivers{}
	for _, n := range slices.SortedStableFunc(slices.Values(p.Nodes), func(a, b *Node) int { return cmp.Compare(a.share(), b.share()) }) {
		if n.under() {
			p.needy.add(n)
		}
		if !n.over() {
			p.roomy.add(n)
		}
	}
	for p.pass++; p.pass < len(passes); p.pass++ {
		if p.Wants() {
			return true
		}
	}
	return false
}

// Wants reports whether this pass has any use for more blocks.
func (p *Planner) Wants() bool {
	if p.pass < 0 || p.pass >= len(passes) {
		return false
	}
	if passes[p.pass].helpsBoth {
		return p.excess > 0 && p.lack > 0
	}
	return p.Left() > 0
}

// Offer returns a move of a block, if one helps and is allowed, and counts it as made. It reorders holders.
// No move takes a node out of the threshold, so that a plan cannot go round in circles.
func (p *Planner) Offer(size int64, holders []*Node, allowed func(Move) bool) (Move, bool) {
	if !p.Wants() {
		return Move{}, false
	}
	pass := passes[p.pass]
	slices.SortFunc(holders, func(a, b *Node) int { return cmp.Compare(b.share(), a.share()) })
	for _, from := range holders {
		if from.Keeps || from.Used-size < from.low || pass.helpsBoth && !from.over() {
			continue
		}
		fits := func(to *Node) bool {
			return to.Tier == from.Tier && to.Used+size <= to.high && !slices.Contains(holders, to) && allowed(Move{from, to})
		}
		to := p.needy.near(from, pass.sameRack).find((*Node).under, fits)
		if to == nil && !pass.helpsBoth && from.over() {
			to = p.roomy.near(from, pass.sameRack).find(func(n *Node) bool { return n.Used < n.high }, fits)
		}
		if to != nil {
			p.shift(from, -size)
			p.shift(to, size)
			return Move{from, to}, true
		}
	}
	return Move{}, false
}

func (p *Planner) shift(n *Node, bytes int64) {
	p.account(n, -1)
	n.Used += bytes
	p.account(n, +1)
}

// Outliers names the nodes that are outside the threshold. It is "" if none is.
func (p *Planner) Outliers() string {
	const most = 5
	var outside []string
	for _, n := range p.Nodes {
		if n.over() || n.under() {
			use := fmt.Sprintf("%s is at %.1f%%", n.Name, 100*n.share())
			if n.mean != p.Mean {
				use += fmt.Sprintf(" (the tier %s is at %.1f%%)", n.Tier, n.mean)
			}
			outside = append(outside, use)
		}
	}
	if len(outside) == 0 {
		return ""
	}
	if slices.Sort(outside); len(outside) > most {
		outside = append(outside[:most], fmt.Sprintf("%d more are outside the threshold", len(outside)-most))
	}
	return fmt.Sprintf("the mean is %.1f%% and %s", p.Mean, strings.Join(outside, ", "))
}

// Obstacle says, after the last pass, why nodes are still outside the threshold. It is "" if none is.
func (p *Planner) Obstacle() string {
	outliers := p.Outliers()
	if outliers == "" {
		return ""
	}
	return outliers + ", but no block can move: each is on the other nodes already, would lose a rack, " +
		"is kept together or on a node that is no source, is open or being repaired, or is too large for the threshold"
}
