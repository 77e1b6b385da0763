package replicas

import (
	"net/netip"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// SetAside describes up to limit of the set-aside blocks after an ID, each as its best replica or set of fragments. It only reads.
func (m *Map) SetAside(after wire.BlockID, limit int) (blocks []wire.LocatedBlock, stored int64) {
	ids := append(firstIDs(&m.queues[setAside].ids, after+1, noEnd, limit), firstIDs(&m.tails, after+1, noEnd, limit)...)
	slices.Sort(ids)
	for _, id := range ids[:min(len(ids), limit)] {
		_, held := m.catalog.Fate(id)
		versions := m.load(id, new([usualReplicas]nodeReplica)).replicas
		for _, h := range versions {
			stored += max(h.Length-held.Length, 0)
		}
		if coding, coded := m.catalog.Coding(id); coded {
			versions, stored = append(versions, nodeReplica{Replica: wire.Replica{Block: coding.Block}}), stored+coding.Block.Length-held.Length
		} else if stray := m.setAsideCoded(wire.Block{ID: id}); stray != nil {
			versions = append(versions, nodeReplica{Replica: wire.Replica{Block: stray.Block}})
			for _, f := range stray.fragments {
				stored += f.Length
			}
		}
		if len(versions) == 0 {
			continue
		}
		located := wire.LocatedBlock{Block: slices.MinFunc(versions, newestFirst).Block}
		m.Locate(&located, netip.Addr{})
		blocks = append(blocks, located)
	}
	return blocks, stored
}

// setAsideCoded returns the strays of a block that is itself set aside, or nil.
func (m *Map) setAsideCoded(block wire.Block) *codedBlock {
	stray := m.strayBlock(block)
	if stray != nil {
		if fate, _ := m.catalog.Fate(block.ID); fate != namespace.Foreign {
			return nil
		}
	}
	return stray
}

// Purge returns the deletions that would remove the set-aside blocks among ids, and their fragments, from the live nodes.
// It spares fragments that a file may need. The others can no longer be adopted.
func (m *Map) Purge(ids []wire.BlockID) (batches []*Batch) {
	byNode := map[*node]*Batch{}
	purge := func(id wire.BlockID) (foreign bool) {
		if fate, _ := m.catalog.Fate(id); fate != namespace.Foreign || m.mayBeNeeded(id) {
			return false
		}
		r := m.load(id, new([usualReplicas]nodeReplica))
		for i, h := range r.replicas {
			if h.node.state == wire.NodeLive {
				if batch := byNode[h.node]; batch != nil && len(batch.Replicas) == wire.MaxPage {
					delete(byNode, h.node)
				}
				batches = addToBatch(batches, byNode, h)
				if h.Stamp == wire.FragmentStamp && h.State == wire.ReplicaFinished {
					r.replicas[i].State, r.stale = leaving, true
				}
			}
		}
		m.classify(&r)
		return true
	}
	for _, id := range ids {
		if !purge(id) {
			continue
		}
		for _, coding := range m.strays.byBlock[id] {
			for fragment := coding.First; fragment < coding.IDs().End(); fragment++ {
				purge(fragment)
			}
		}
	}
	return batches
}

// ListedAs returns the set-aside block that a replica is part of. It only reads.
func (m *Map) ListedAs(id wire.BlockID) wire.BlockID {
	if coding := m.strays.codings[id]; coding != nil && m.setAsideCoded(coding.Block) != nil {
		return coding.Block.ID
	}
	return id
}
