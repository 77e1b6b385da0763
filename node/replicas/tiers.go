package replicas

import (
	"math"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// SetTier takes in the tier that a DataNode has registered with.
func (m *Map) SetTier(name wire.NodeName, tier wire.Tier) {
	n := m.nodeNamed(name)
	if n.Tier != tier.OrDefault() {
		if n.Tier != "" {
			m.sweep.request()
		}
		n.Tier, m.outdated = tier.OrDefault(), true
	}
}

// rule returns where a block's replicas belong.
func (m *Map) rule(block namespace.BlockInfo) placement.Rule {
	set := m.catalog.RuleOf(block.Dir)
	return placement.Rule{Policy: set.Policy, Replication: block.Replication, Favoured: m.named(set.Nodes), Tier: m.goalOf(block).Tier}
}

// newBlock stands for a block that is about to be written in dir, and so is younger than any age.
func newBlock(dir wire.FileID, replication int) namespace.BlockInfo {
	return namespace.BlockInfo{Dir: dir, Replication: replication, Written: math.MaxUint32}
}

// TierHoldup says whether a block's rule names a tier that no node has. It only reads.
func (m *Map) TierHoldup(block namespace.BlockInfo) wire.Holdup {
	if tier := m.goalOf(block).Tier.OrDefault(); tier != wire.DefaultTier && !m.topology.HasTier(tier) {
		return wire.NoTier
	}
	return ""
}

// Converting counts the blocks that wait to be coded, or to go back to copies. It only reads.
func (m *Map) Converting() int64 { return int64(m.queues[convertible].ids.Len()) }

// Workload counts the blocks that the mover has yet to do something for. It only reads.
func (m *Map) Workload() (blocks int64) {
	for c := lastCopy; c <= convertible; c++ {
		blocks += int64(m.queues[c].ids.Len())
	}
	return blocks
}
