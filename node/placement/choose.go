package placement

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	"dfsctl/wire"
)

// RoomFor is the free bytes that a node needs to take a block. It must keep room for a few more.
func RoomFor(size int64) int64 { return 5 * size }

// HasRoom reports whether a node with so many free bytes may take a block.
func HasRoom(free, size int64) bool { return free >= RoomFor(size) }

// Request asks for targets for one block.
type Request struct {
	Rule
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

// Choose returns up to r.Count targets: the favoured nodes, and then by the policy.
//
//	         first              second            third
//	default  the writer's node  another rack      the second's rack
//	classic  the writer's node  the first's rack  another rack
//	spread   the writer's node  as many racks as there are
//
// Each falls back from node to rack to anywhere. Load, rack share, speed and then the tier give way before a replica does.
func (t *Topology) Choose(rng *rand.Rand, r Request) []*Node {
	had, total := len(r.Have), len(r.Have)+r.Count
	r.Have = slices.Grow(slices.Clip(r.Have), max(r.Count, 0))
	for _, home := range t.homes(r.Rule) {
		if len(r.Have) < total && r.Unfit(home) == "" {
			r.Have = append(r.Have, home)
		}
	}
	for len(r.Have) < total {
		target := t.next(rng, &r)
		if target == nil {
			break
		}
		r.Have = append(r.Have, target)
	}
	return r.Have[had:]
}

func (t *Topology) nextAmong(rng *rand.Rand, r *Request, fit func(*Node) bool) *Node {
	placed := r.Have
	prompt := func(n *Node) bool { return !n.Slow && fit(n) }
	share := (r.Replication-1)/max(len(t.racks), 1) + 2
	if r.Policy == wire.PlacementSpread {
		share--
	}
	ideal := func(n *Node) bool {
		return float64(n.Load) <= 2*max(t.MeanLoad, 1) && inRack(placed, n.Rack) < share && prompt(n)
	}
	var preferred [][]*Node
	switch {
	case len(placed) == 0:
		if local := t.hosts[r.Writer]; len(local) > 0 {
			preferred = [][]*Node{local, t.racks[local[0].Rack]}
		}
	case len(placed) == 1 && r.Policy == wire.PlacementClassic && !t.needsNewRack(placed, r.Rule):
		preferred = [][]*Node{t.racks[placed[0].Rack]}
	case Racks(placed) < t.racksWanted(r.Rule):
		// Surviving a rack's loss matters more than load or speed.
		for _, acceptable := range []func(*Node) bool{ideal, prompt, fit} {
			if n := pick(rng, t.nodes, func(n *Node) bool { return inRack(placed, n.Rack) == 0 && acceptable(n) }); n != nil {
				return n
			}
		}
	case len(placed) == 2 && r.Policy == wire.PlacementDefault:
		preferred = [][]*Node{t.racks[placed[1].Rack]}
	}
	for _, scope := range append(preferred, t.nodes) {
		if n := pick(rng, scope, ideal); n != nil {
			return n
		}
	}
	if n := pick(rng, t.nodes, prompt); n != nil {
		return n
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
