package replicas

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Batch is replicas for one DataNode to delete.
type Batch struct {
	Node     wire.Node
	Replicas []wire.Replica
}

func addToBatch(batches []*Batch, byNode map[*node]*Batch, h nodeReplica) []*Batch {
	batch := byNode[h.node]
	if batch == nil {
		batch = &Batch{Node: h.node.Node.Node}
		byNode[h.node], batches = batch, append(batches, batch)
	}
	if h.State == leaving {
		h.State = wire.ReplicaFinished
	}
	batch.Replicas = append(batch.Replicas, h.Replica)
	return batches
}

// Garbage returns a batch of garbage for each live node that has some and is not busy with
// one. The caller calls GarbageSent for each.
func (m *Map) Garbage() (batches []*Batch) {
	byNode := map[*node]*Batch{}
	m.queues[garbage].visit(wire.MaxPage, func(id wire.BlockID) bool {
		if fate, _ := m.catalog.Fate(id); fate != namespace.Garbage {
			return true
		}
		for _, h := range m.load(id, new([usualReplicas]nodeReplica)).replicas {
			if h.node.state == wire.NodeLive && !h.node.deleting && h.State != wire.ReplicaWriting {
				batches = addToBatch(batches, byNode, h)
			}
		}
		return true
	})
	for n := range byNode {
		n.deleting = true
	}
	return batches
}

// GarbageSent lets a node have another batch. What it deleted, it reports.
func (m *Map) GarbageSent(batch *Batch) { m.byName[batch.Node.Name].deleting = false }
