package placement

import (
	"math/rand/v2"
	"net/netip"
	"slices"
)

// HasRoom reports whether a node with so many free bytes may take a block. It must keep room for a few more.
func HasRoom(free, size int64) bool { return free >= 5*size }

// Request asks for targets for one block.
type Request struct {
	// Count is how many targets are wanted besides Have, the nodes that hold the block already.
	Count int
	Have  []*Node
	Size  int64
	// Writer is the host that the bytes come from, if it is a client's.
	Writer netip.Addr
	// Refuse, if set, gives the caller's own reason to pass a node over, or "".
	Refuse func(*Node) string
}

// The reasons that Unfit gives of its own.
const (
	ReasonHolds  = "holds the block already"
	ReasonNoRoom = "has too little room"
)

// Unfit returns why a node cannot be a target whatever else gives way, or "".
func (r *Request) Unfit(n *Node) string {
	switch {
	case slices.Contains(r.Have, n):
		return ReasonHolds
	case n.Absent != "":
		return n.Absent
	case !HasRoom(n.Room, r.Size):
		return ReasonNoRoom
	case r.Refuse != nil:
		return r.Refuse(n)
	}
	return ""
}

// Choose returns up to r.Count targets. The first replica goes on the writer's node, the second in
// another rack, the third beside the second, and the rest anywhere. Each falls back from node to
// rack to anywhere, and load and rack share give way before a replica does.
func (t *Topology) Choose(rng *rand.Rand, r Request) []*Node {
	had, total := len(r.Have), len(r.Have)+r.Count
	r.Have = slices.Grow(slices.Clip(r.Have), max(r.Count, 0))
	for len(r.Have) < total {
		target := t.next(rng, &r, total)
		if target == nil {
			break
		}
		r.Have = append(r.Have, target)
	}
	return r.Have[had:]
}

func (t *Topology) next(rng *rand.Rand, r *Request, total int) *Node {
	placed := r.Have
	fit := func(n *Node) bool { return r.Unfit(n) == "" }
	share := (total-1)/max(len(t.racks), 1) + 2
	ideal := func(n *Node) bool {
		return float64(n.Load) <= 2*max(t.MeanLoad, 1) && inRack(placed, n.Rack) < share && fit(n)
	}
	var preferred [][]*Node
	switch {
	case len(placed) == 0:
		if local := t.hosts[r.Writer]; len(local) > 0 {
			preferred = [][]*Node{local, t.racks[local[0].Rack]}
		}
	case t.Misplaced(placed, total):
		// Surviving a rack's loss matters more than load.
		for _, acceptable := range []func(*Node) bool{ideal, fit} {
			if n := pick(rng, t.nodes, func(n *Node) bool { return n.Rack != placed[0].Rack && acceptable(n) }); n != nil {
				return n
			}
		}
	case len(placed) == 2:
		preferred = [][]*Node{t.racks[placed[1].Rack]}
	}
	for _, scope := range append(preferred, t.nodes) {
		if n := pick(rng, scope, ideal); n != nil {
			return n
		}
	}
	return pick(rng, t.nodes, fit)
}

// pick returns a random acceptable node, or nil. A few draws find one in a healthy cluster of any size.
func pick(rng *rand.Rand, nodes []*Node, acceptable func(*Node) bool) (chosen *Node) {
	const draws = 8
	for range min(draws, len(nodes)) {
		if n := nodes[rng.IntN(len(nodes))]; acceptable(n) {
			return n
		}
	}
	seen := 0
	for _, n := range nodes {
		if acceptable(n) {
			if seen++; rng.IntN(seen) == 0 {
				chosen = n
			}
		}
	}
	return chosen
}
