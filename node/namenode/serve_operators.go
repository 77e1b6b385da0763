package namenode

import (
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// nodePage is how many DataNodes one reply describes.
const nodePage = 1000

func (n *nameNode) serveOperators(server *rpc.Server) {
	handleLookup(n, server, wire.Status, (*request).status)
	handleLookup(n, server, wire.ListNodes, func(q *request, r *wire.ListNodesRequest) (wire.ListNodesReply, error) {
		nodes := slices.DeleteFunc(q.replicas.Nodes(q.clock.now()), func(node wire.NodeStatus) bool { return node.Name <= r.After })
		for i := range nodes {
			nodes[i].Drain = q.drainOf(&nodes[i])
		}
		return wire.ListNodesReply{Nodes: nodes[:min(len(nodes), nodePage)], More: len(nodes) > nodePage}, nil
	})
	handleLookup(n, server, wire.GetPolicy, func(q *request, _ *wire.Empty) (wire.PolicyReply, error) {
		return wire.PolicyReply{Policy: *q.ns.Policy(), Version: q.ns.Settings.Version}, nil
	})
	handle(n, server, wire.SetPolicy, (*request).setPolicy)
	handleRead(n, server, wire.SetSafeMode, (*request).setSafeMode)
	n.serveBalancer(server)
	n.serveService(server)
	n.servePlacement(server)
	handleRead(n, server, wire.ForgetNode, (*request).forgetNode)
	handleLookup(n, server, wire.ListLeases, (*request).listLeases)
	handleRead(n, server, wire.RecoverLease, (*request).recoverLease)
	handleWalk(n, server, wire.GetSpaceUse, func(q *request, _ *wire.Empty) (wire.SpaceUse, error) { return q.spaceUse(), nil })
	handle(n, server, wire.ListEvents, func(q *request, r *wire.ListEventsRequest) (wire.ListEventsReply, error) {
		return wire.ListEventsReply{Events: q.events.after(r.After)}, nil
	})
}

func (q *request) setPolicy(r *wire.SetPolicyRequest) (wire.Empty, error) {
	before := q.policy()
	if _, err := change(q, steering, namespace.SetPolicy, r); err != nil {
		return wire.Empty{}, err
	}
	for _, changed := range r.Policy.ChangesFrom(before) {
		q.note("POLICY_CHANGED", "%s", changed)
	}
	return wire.Empty{}, nil
}

func (q *request) forgetNode(r *wire.NodeRequest) (wire.Empty, error) {
	err := reading(q.nameNode, func() error {
		if node, known := q.replicas.Node(r.Node, q.clock.now()); known && node.State == wire.NodeLive {
			return wire.Busy.Errorf("%s is live; stop it, and forget it once it is late or dead", r.Node)
		}
		return nil
	})
	if err == nil {
		_, err = change(q, steering, namespace.ForgetNode, r)
	}
	if err == nil {
		q.note("NODE_FORGOTTEN", "%s was forgotten, with its replicas", r.Node)
	}
	return wire.Empty{}, err
}

func totalSpace(nodes []wire.NodeStatus) (total wire.Space) {
	for _, node := range nodes {
		if node.State != wire.NodeDead && !node.Service.Retiring() {
			total = total.Plus(node.Space)
		}
	}
	return total
}

// setAsideBytes takes the lock for a page at a time: after a restore, most blocks may be set aside.
func (n *nameNode) setAsideBytes() (total int64) {
	for after := wire.BlockID(0); ; {
		n.mu.RLock()
		page, stored := n.replicas.SetAside(after, locatePageBlocks)
		n.mu.RUnlock()
		if len(page) == 0 {
			return total
		}
		total, after = total+stored, page[len(page)-1].Block.ID
	}
}

func (n *nameNode) spaceUse() (use wire.SpaceUse) {
	n.mu.RLock()
	use.Space = totalSpace(n.replicas.Nodes(n.clock.now()))
	tree, trash := n.ns.Totals()
	n.mu.RUnlock()
	use.SetAside = n.setAsideBytes()
	// The namespace counts the replicas that there should be, which may be more than there are.
	rest := max(use.Used-use.SetAside, 0)
	use.Trash = min(trash, rest)
	use.Kept = min(tree.Kept, rest-use.Trash)
	use.Live = rest - use.Trash - use.Kept
	return use
}
