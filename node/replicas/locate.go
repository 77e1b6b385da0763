package replicas

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// Locate fills in the replicas that a reader on a host should try, in order. It only reads.
// For a coded block it fills in Coded too, all but its token.
func (m *Map) Locate(located *wire.LocatedBlock, reader netip.Addr) {
	if coding, coded := m.catalog.Coding(located.Block.ID); coded && coding.Block.Covers(located.Block) {
		located.Coded = m.locateFragments(coding, reader)
	} else if stray := m.setAsideCoded(located.Block); stray != nil {
		located.Coded = m.locateFragments(stray.coding, reader)
	}
	type candidate struct {
		node *node
		cost int
	}
	r := m.load(located.Block.ID, new([usualReplicas]nodeReplica))
	replicas, _ := m.withPending(&r)
	candidates := make([]candidate, 0, usualReplicas)
	located.Damaged = 0
	for _, h := range replicas {
		if verdict := h.verdict(located.Block); h.node.offers(verdict) {
			located.Damaged += oneIf(verdict == wire.VerdictCorrupt)
			// Chance breaks ties, which spreads the readers of one block.
			candidates = append(candidates, candidate{h.node, m.readingCost(h.node, verdict, reader)<<8 | rand.IntN(1<<8)})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return a.cost - b.cost })
	located.Replicas = make([]wire.Node, len(candidates))
	for i, c := range candidates {
		located.Replicas[i] = c.node.Node.Node
	}
}

// offers reports whether readers are told of a replica on the node.
func (n *node) offers(verdict wire.Verdict) bool {
	return n.state != wire.NodeDead && (verdict == wire.VerdictGood || verdict == wire.VerdictCorrupt)
}

func (m *Map) readingCost(n *node, verdict wire.Verdict, reader netip.Addr) int {
	const far = 1 << 10 // beyond any network distance
	cost := m.topology.Distance(reader, &n.Node)
	switch {
	case verdict == wire.VerdictCorrupt:
		cost += 2 * far
	case !n.serves():
		cost += far
	case n.slowToRead:
		cost += far / 2
	}
	return cost
}

func (m *Map) locateFragments(coding wire.Coding, reader netip.Addr) *wire.CodedBlock {
	fragments, _ := m.fragmentsOf(coding)
	fragments = slices.DeleteFunc(fragments, func(f fragment) bool { return !f.node.offers(f.judged) })
	slices.SortStableFunc(fragments, func(a, b fragment) int {
		return m.readingCost(a.node, a.judged, reader) - m.readingCost(b.node, b.judged, reader)
	})
	coded := &wire.CodedBlock{Coding: coding, Fragments: make([]wire.LocatedFragment, len(fragments))}
	for i, f := range fragments {
		coded.Fragments[i] = f.located()
	}
	return coded
}

// Holders returns the live nodes in service with a good replica of a block, in pipeline order. It only reads.
func (m *Map) Holders(block wire.Block, writer netip.Addr) []wire.Node {
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	replicas, _ := m.withPending(&r)
	holders := nodesOf(choose(replicas, block, wire.VerdictGood, (*node).serves))
	m.topology.OrderPipeline(writer, holders)
	return describe(holders)
}

// choose returns the replicas with a verdict on some kind of node.
func choose(replicas []nodeReplica, block wire.Block, verdict wire.Verdict, on func(*node) bool) (chosen []nodeReplica) {
	for _, h := range replicas {
		if on(h.node) && h.verdict(block) == verdict {
			chosen = append(chosen, h)
		}
	}
	return chosen
}

func nodesOf(replicas []nodeReplica) []*placement.Node {
	nodes := make([]*placement.Node, len(replicas))
	for i, h := range replicas {
		nodes[i] = &h.node.Node
	}
	return nodes
}

func describe(nodes []*placement.Node) []wire.Node {
	described := make([]wire.Node, len(nodes))
	for i, n := range nodes {
		described[i] = n.Node
	}
	return described
}

// Allocate chooses the targets of a writer on a host, for a file in dir. It fails unless, with those that the writer
// has, they number at least minCopies: as NoSpace if room is all that is lacking, else as Unavailable.
func (m *Map) Allocate(r *wire.AllocateRequest, dir wire.FileID, writer netip.Addr, minCopies int) ([]wire.Node, error) {
	m.rebuildTopology()
	request := placement.Request{Rule: m.rule(newBlock(dir, r.Replication)), Have: m.named(r.Have), Size: r.Size, Writer: writer, Refuse: func(n *placement.Node) string {
		if slices.Contains(r.Avoid, n.Name) {
			return "failed this writer"
		}
		return ""
	}}
	for _, name := range r.Prefer {
		if n := m.byName[name]; n == nil || !n.enrolled {
			return nil, wire.NoSuchNode(name)
		}
	}
	request.Favoured = append(m.named(r.Prefer), request.Favoured...)
	had := len(request.Have)
	request.Count = r.Replication - had
	targets := m.topology.Choose(m.rng, request)
	// Few blocks reach their full size, so a node that lacks room for all of one is better than none.
	request.Have, request.Count, request.Size = append(request.Have, targets...), request.Count-len(targets), min(r.Size, wire.MinBlockSize)
	targets = append(targets, m.topology.Choose(m.rng, request)...)
	if found := had + len(targets); found < minCopies {
		request.Have = request.Have[:had]
		return nil, m.shortfall(&request, found, minCopies)
	}
	for _, target := range targets {
		m.byName[target.Name].schedule(min(r.Size, wire.FirstReservation) * int64(r.Blocks.Count))
	}
	m.topology.OrderPipeline(writer, targets)
	return describe(targets), nil
}

func (n *node) schedule(bytes int64) {
	n.scheduled[0] += bytes
	n.refresh()
}

func (m *Map) shortfall(request *placement.Request, found, need int) error {
	reasons, full := m.reasons(request)
	kind := wire.Unavailable
	if full > 0 && found+full >= need {
		kind = wire.NoSpace
	}
	if len(m.nodes) == 0 {
		return kind.Errorf("no DataNode has registered; start one")
	}
	if kind == wire.NoSpace {
		reasons += fmt.Sprintf(". A node needs %s free to take a block", humanize.IBytes(uint64(placement.RoomFor(request.Size))))
	}
	return kind.Errorf("a block needs %d DataNodes and %d can take it: %s", need, found, reasons)
}

// reasons lists why nodes are unfit, and counts those that are full whatever is scheduled to them.
func (m *Map) reasons(request *placement.Request) (text string, full int) {
	const most = 12
	var reasons []string
	for _, n := range m.nodes {
		reason := request.Unfit(&n.Node)
		if !n.enrolled || reason == "" {
			continue
		}
		switch {
		case reason != placement.ReasonNoRoom:
		case placement.HasRoom(n.room, request.Size):
			reason = "has set its last room aside for blocks that were just begun"
		case n.room < n.space.Available:
			reason = "has run out of inodes"
			full++
		default:
			reason += fmt.Sprintf(" (%s free)", humanize.IBytes(uint64(max(n.space.Available, 0))))
			full++
		}
		reasons = append(reasons, fmt.Sprintf("%s at %s %s", n.Name, n.Address, reason))
	}
	slices.Sort(reasons)
	if len(reasons) > most {
		reasons = append(reasons[:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return strings.Join(reasons, "; "), full
}

// ColocationNodes returns the nodes on which a rule should keep its files together: those that it has, with any
// that are gone for good replaced.
func (m *Map) ColocationNodes(rule namespace.Rule) []wire.NodeName {
	m.rebuildTopology()
	replication := m.catalog.Policy().Replication
	kept := slices.DeleteFunc(m.named(rule.Nodes), func(n *placement.Node) bool { return !m.byName[n.Name].stays() })
	added := m.topology.Choose(m.rng, placement.Request{
		Rule: placement.Rule{Policy: cmp.Or(rule.Policy, m.catalog.Policy().Placement), Replication: replication, Tier: m.goalOf(newBlock(rule.Dir, replication)).Tier},
		Have: kept, Count: replication - len(kept), Size: wire.MinBlockSize,
	})
	return wire.Names(describe(append(kept, added...)))
}
