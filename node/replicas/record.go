package replicas

import (
	"encoding/binary"
	"fmt"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// leaving is a state of our own: the replica's deletion has been ordered, and may take effect at
// any moment. It never counts as a copy again, unless its node reports it anew.
const leaving = wire.ReplicaCorrupt + 1

const stateBits = 3

// nodeReplica is a replica on a node.
type nodeReplica struct {
	wire.Replica
	node       *node
	generation uint64
}

// record is one row of Map.records.
type record struct {
	id       wire.BlockID
	class    class
	replicas []nodeReplica
	// stale means that the stored row differs from this.
	stale bool
	// fragment is set, once the record has been classified, if a block holds it as one.
	fragment bool
}

// usualReplicas is room enough to keep most records off the heap.
const usualReplicas = 6

// load reads a block's record into room, leaving out replicas that have been invalidated.
func (m *Map) load(id wire.BlockID, room *[usualReplicas]nodeReplica) record {
	r := record{id: id, replicas: room[:0]}
	row, _ := m.records.Get(idKey(id))
	u := wire.Unpacker{Rest: row}
	r.class = class(u.Uint())
	for len(u.Rest) > 0 {
		h := nodeReplica{node: m.nodes[u.Uint()]}
		packed := u.Uint()
		h.generation, h.State = packed>>stateBits, wire.ReplicaState(packed&(1<<stateBits-1))
		h.Block = wire.Block{ID: id, Stamp: wire.Stamp(u.Uint() - 1), Length: int64(u.Uint())}
		if h.generation < h.node.validFrom {
			r.stale = true
			continue
		}
		r.replicas = append(r.replicas, h)
	}
	return r
}

func (m *Map) save(r *record) {
	if r.class == healthy && len(r.replicas) == 0 {
		m.records.Delete(idKey(r.id))
		return
	}
	row := append(make([]byte, 0, 128), byte(r.class))
	for _, h := range r.replicas {
		// Adding one wraps a fragment's stamp around, so that it takes one byte.
		for _, field := range [...]uint64{h.node.index, h.generation<<stateBits | uint64(h.State), uint64(h.Stamp) + 1, uint64(h.Length)} {
			row = binary.AppendUvarint(row, field)
		}
	}
	m.records.Put(idKey(r.id), row)
}

func (r *record) on(n *node) int {
	return slices.IndexFunc(r.replicas, func(h nodeReplica) bool { return h.node == n })
}

// note records what n says of a replica.
func (m *Map) note(n *node, replica wire.Replica) {
	r := m.load(replica.ID, new([usualReplicas]nodeReplica))
	before, invalidated := wire.ReplicaGone, r.stale
	if i := r.on(n); i >= 0 {
		before = r.replicas[i].State
		if n.replicas--; r.replicas[i].generation == n.generation {
			n.fresh--
		}
		r.replicas = slices.Delete(r.replicas, i, i+1)
	}
	if replica.State != wire.ReplicaGone {
		r.replicas = append(r.replicas, nodeReplica{replica, n, n.generation})
		n.replicas++
		n.fresh++
	}
	if replica.State == wire.ReplicaCorrupt && before != wire.ReplicaCorrupt {
		// A power cut tears what was being written, which was never acknowledged.
		if block, index, ok := m.catalog.FragmentOf(replica.ID); ok {
			m.notify(wire.SeverityWarn, wire.CodeReplicaCorrupt, fmt.Sprintf("%s: its fragment %d of %v is damaged", n.Name, index, block))
		} else if fate, _ := m.catalog.Fate(replica.ID); fate == namespace.Held {
			m.notify(wire.SeverityWarn, wire.CodeReplicaCorrupt, fmt.Sprintf("%s: its replica of %v is damaged", n.Name, replica.ID))
		}
	}
	r.stale = true
	m.resolvePending(n, replica)
	if m.starting && r.class == present && before == wire.ReplicaGone && !invalidated {
		m.save(&r) // a further replica changes nothing, and the catalog is dear to ask
		return
	}
	m.classify(&r)
}

// Report takes in some of the replicas that came with a heartbeat.
func (m *Map) Report(name wire.NodeName, beat *wire.HeartbeatRequest, replicas []wire.Replica) error {
	n := m.current(name, beat)
	if n == nil {
		return wire.Stale.Errorf("a later heartbeat has overtaken this one")
	}
	for _, replica := range replicas {
		m.note(n, replica)
	}
	return nil
}

// Checked takes in what a node has just found on its disk. Only damage is believed ahead of the
// node's own report, which may be newer or older than this.
func (m *Map) Checked(name wire.NodeName, found wire.Replica) {
	n := m.byName[name]
	if n == nil || found.State != wire.ReplicaCorrupt && found.State != wire.ReplicaGone {
		return
	}
	r := m.load(found.ID, new([usualReplicas]nodeReplica))
	i, p := r.on(n), m.pending[found.ID]
	switch {
	case slices.Contains(p.nodes, n):
		// The node's first report may be on its way, and would overwrite a record.
		if p.failed == nil {
			p.failed = map[*node]wire.ReplicaState{}
		}
		p.failed[n] = found.State
		m.putPending(p)
		m.classify(&r)
	case i >= 0 && (found.State == wire.ReplicaGone || r.replicas[i].Block == found.Block):
		m.note(n, found)
	}
}
