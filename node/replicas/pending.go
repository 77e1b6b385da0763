package replicas

import (
	"slices"
	"time"

	"dfsctl/wire"
)

// pendingTimeout is how long a replica counts on a writer's word, before its node must have reported it.
const pendingTimeout = 15 * time.Second

// pendingReplicas bridge the moment between a block's commit or copy and its nodes' reports.
type pendingReplicas struct {
	block wire.Block
	nodes []*node
	// failed says of some of the nodes that a reread found the replica corrupt or gone, before they reported it.
	failed map[*node]wire.ReplicaState
	until  time.Time
}

// addPending notes that the nodes have synced the block. The caller reclassifies it.
func (m *Map) addPending(block wire.Block, names []wire.NodeName, now time.Time) {
	p := m.pending[block.ID]
	if p.block != block {
		p = pendingReplicas{block: block}
	}
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	for _, name := range names {
		n := m.byName[name]
		delete(p.failed, n)
		if n == nil || n.registration == 0 || slices.Contains(p.nodes, n) {
			continue
		}
		if i := r.on(n); i < 0 || r.replicas[i].State == wire.ReplicaWriting || r.replicas[i].verdict(block) != wire.VerdictGood {
			p.nodes = append(p.nodes, n)
		}
	}
	p.until = now.Add(pendingTimeout)
	m.putPending(p)
}

func (m *Map) putPending(p pendingReplicas) {
	if len(p.nodes) == 0 {
		delete(m.pending, p.block.ID)
	} else {
		m.pending[p.block.ID] = p
	}
}

// resolvePending ends a pending replica once its node reports it, for better or worse. A report
// of an older state was on its way before the commit, or before the reread, and settles nothing.
func (m *Map) resolvePending(n *node, replica wire.Replica) {
	p, ok := m.pending[replica.ID]
	verdict := nodeReplica{Replica: replica}.verdict(p.block)
	_, failed := p.failed[n]
	outdated := replica.State == wire.ReplicaWriting || verdict == wire.VerdictStale || verdict == wire.VerdictGood && failed
	if ok && (replica.State == wire.ReplicaGone || !outdated) {
		p.nodes = slices.DeleteFunc(p.nodes, func(other *node) bool { return other == n })
		m.putPending(p)
	}
}

func (m *Map) expirePending(now time.Time) {
	for id, p := range m.pending {
		if now.After(p.until) {
			delete(m.pending, id)
			m.reclassify(id)
		}
	}
}

// withPending returns r's replicas as they will be once the pending reports arrive.
func (m *Map) withPending(r *record) (replicas []nodeReplica, pending bool) {
	p, pending := m.pending[r.id]
	if !pending {
		return r.replicas, false
	}
	replicas = make([]nodeReplica, 0, len(r.replicas)+len(p.nodes))
	for _, h := range r.replicas {
		if !slices.Contains(p.nodes, h.node) {
			replicas = append(replicas, h)
		}
	}
	for _, n := range p.nodes {
		state, failed := p.failed[n]
		if !failed {
			state = wire.ReplicaFinished
		}
		if n.registration != 0 && state != wire.ReplicaGone {
			replicas = append(replicas, nodeReplica{Replica: wire.Replica{Block: p.block, State: state}, node: n})
		}
	}
	return replicas, true
}
