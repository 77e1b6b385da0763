package namenode

import (
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func totalSpace(nodes []wire.NodeStatus) (total wire.Space) {
	for _, node := range nodes {
		if node.State != wire.NodeDead && !node.Service.Retiring() {
			total = total.Plus(node.Space)
		}
	}
	return total
}

// setAsideBytes takes the lock for a page at a time: after a restore, most blocks may be set aside.
func setAsideBytes(manager *replicaManager) (total int64) {
	for after, more := wire.BlockID(0), true; more; {
		manager.read(func(_ *namespace.Namespace, blocks *replicas.Map) {
			page, stored := blocks.SetAside(after, locatePageBlocks)
			if more = len(page) > 0; more {
				total, after = total+stored, page[len(page)-1].Block.ID
			}
		})
	}
	return total
}

func spaceUse(manager *replicaManager, now time.Time) (use wire.SpaceUse) {
	var kept, trash int64
	manager.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		use.Space = totalSpace(blocks.Nodes(now))
		tree, inTrash := ns.Totals()
		kept, trash = tree.Kept, inTrash
	})
	use.SetAside = setAsideBytes(manager)
	// The namespace counts the replicas that there should be, which may be more than there are.
	rest := max(use.Used-use.SetAside, 0)
	use.Trash = min(trash, rest)
	use.Kept = min(kept, rest-use.Trash)
	use.Live = rest - use.Trash - use.Kept
	return use
}
