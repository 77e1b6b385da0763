package replicas

import (
	"slices"
	"time"

	"dfsctl/wire"
)

// promiseLife is how long a replica counts on a writer's word, before its node must have reported it.
const promiseLife = 15 * time.Second

// promise bridges the moment between a block's commit or copy and its nodes' reports.
type promise struct {
	block wire.Block
	nodes []*node
	// failed says of some of the nodes that a reread found the replica corrupt or gone, before they reported it.
	failed map[*node]wire.ReplicaState
	until  time.Time
}

// promise notes that the nodes have synced the block. The caller reviews it.
func (m *Map) promise(block wire.Block, names []wire.NodeName, now time.Time) {
	p := m.promises[block.ID]
	if p.block != block {
		p = promise{block: block}
	}
	r := m.load(block.ID, new([usualReplicas]held))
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
	p.until = now.Add(promiseLife)
	m.keep(p)
}

func (m *Map) keep(p promise) {
	if len(p.nodes) == 0 {
		delete(m.promises, p.block.ID)
	} else {
		m.promises[p.block.ID] = p
	}
}

// settlePromise ends a node's promise once it reports the replica, for better or worse. A report
// of an older state was on its way before the commit, or before the reread, and settles nothing.
func (m *Map) settlePromise(n *node, replica wire.Replica) {
	p, ok := m.promises[replica.ID]
	verdict := held{Replica: replica}.verdict(p.block)
	_, failed := p.failed[n]
	outdated := replica.State == wire.ReplicaWriting || verdict == wire.VerdictStale || verdict == wire.VerdictGood && failed
	if ok && (replica.State == wire.ReplicaGone || !outdated) {
		p.nodes = slices.DeleteFunc(p.nodes, func(other *node) bool { return other == n })
		m.keep(p)
	}
}

func (m *Map) expirePromises(now time.Time) {
	for id, p := range m.promises {
		if now.After(p.until) {
			delete(m.promises, id)
			m.review(id)
		}
	}
}

// withPromises returns r's replicas as they will be once the promised reports arrive.
func (m *Map) withPromises(r *record) (replicas []held, promised bool) {
	p, promised := m.promises[r.id]
	if !promised {
		return r.replicas, false
	}
	replicas = make([]held, 0, len(r.replicas)+len(p.nodes))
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
			replicas = append(replicas, held{Replica: wire.Replica{Block: p.block, State: state}, node: n})
		}
	}
	return replicas, true
}
