package replicas

import (
	"cmp"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Copied is running totals of the copies that repair and drains have made.
type Copied struct{ Replicas, Bytes int64 }

// Copied only reads.
func (m *Map) Copied() Copied { return m.mover.copied }

// wantingCopies are the classes of the blocks that repair can copy.
var wantingCopies = [...]class{lastCopy, under, evacuating, misplaced}

// Backlog counts the blocks that wait for a copy, and estimates how many copies that makes. It only reads.
func (m *Map) Backlog() (blocks, copies int64) {
	for _, c := range wantingCopies {
		blocks += int64(m.queues[c].ids.Len())
	}
	return blocks, blocks + int64(m.queues[lastCopy].ids.Len()*max(m.catalog.Policy().Replication-2, 0))
}

// RepairObstacle says why the backlog does not move, or "" if any block of a sample can be copied. It only reads.
func (m *Map) RepairObstacle() (first string) {
	for _, c := range wantingCopies {
		for _, id := range firstIDs(&m.queues[c].ids, 0, noEnd, sampleSize) {
			fate, block := m.catalog.Fate(id)
			if fate != namespace.Held {
				continue
			}
			r := m.load(id, new([usualReplicas]nodeReplica))
			replicas, _ := m.withPending(&r)
			obstacle := m.obstacle(block, replicas)
			if obstacle == "" {
				return ""
			}
			first = cmp.Or(first, obstacle)
		}
	}
	return first
}

// Unreadable returns a page of the blocks from an ID on that have a fault, which is missing, corrupt or unreachable. It only reads.
func (m *Map) Unreadable(fault wire.Fault, from wire.BlockID) []wire.BlockID {
	for _, c := range [...]class{missing, corrupt, unreachable} {
		if faults[c] == fault {
			return firstIDs(&m.queues[c].ids, from, noEnd, sweepPage)
		}
	}
	return nil
}
