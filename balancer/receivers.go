package balancer

// receivers are nodes that may take replicas, as a whole and by rack.
type receivers struct {
	all    ring
	byRack map[string]*ring
}

func (r *receivers) add(n *Node) {
	if r.byRack == nil {
		r.byRack = map[string]*ring{}
	}
	if r.byRack[n.Rack] == nil {
		r.byRack[n.Rack] = &ring{}
	}
	for _, ring := range []*ring{&r.all, r.byRack[n.Rack]} {
		ring.nodes = append(ring.nodes, n)
	}
}

func (r *receivers) near(n *Node, sameRack bool) *ring {
	if sameRack {
		return r.byRack[n.Rack]
	}
	return &r.all
}

// ring offers its nodes in turn, which spreads the copies that run at once.
type ring struct {
	nodes []*Node
	next  int
}

// tries bounds the work for one block in a large cluster. What it passes over, a later block may take.
const tries = 32

// find returns the next node that fits, or nil. It drops those that no longer want anything.
func (r *ring) find(wants, fits func(*Node) bool) *Node {
	for tried := 0; r != nil && tried < min(tries, len(r.nodes)); {
		r.next %= len(r.nodes)
		n, last := r.nodes[r.next], len(r.nodes)-1
		if !wants(n) {
			r.nodes[r.next], r.nodes = r.nodes[last], r.nodes[:last]
			continue
		}
		r.next++
		if tried++; fits(n) {
			return n
		}
	}
	return nil
}
