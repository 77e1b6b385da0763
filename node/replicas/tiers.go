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
