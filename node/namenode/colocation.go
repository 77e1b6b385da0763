package namenode

import (
	"context"
	"slices"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire/gate"
)

// colocator chooses the nodes of the directories whose files are kept together.
type colocator struct {
	editor   *editor
	replicas *replicaManager
	safeMode *safeMode
	clock    *clock

	// assigning keeps two goroutines from choosing nodes for one directory.
	assigning gate.Mutex
}

// assign gives each such directory a full set of nodes.
func (c *colocator) assign(ctx context.Context) (more bool, err error) {
	c.assigning.Lock()
	defer c.assigning.Unlock()
	var changed []namespace.Rule
	c.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if c.safeMode.permit(ns, adding) != nil || !blocks.Settled(c.clock.now()) {
			return
		}
		for _, rule := range ns.Rules() {
			if !rule.Together {
				continue
			}
			if nodes := blocks.ColocationNodes(rule); !slices.Equal(nodes, rule.Nodes) {
				changed = append(changed, namespace.Rule{Dir: rule.Dir, Nodes: nodes})
			}
		}
	})
	for _, rule := range changed {
		if err := logOwnEdit(ctx, c.editor, namespace.Colocate, &rule); err != nil {
			return false, err
		}
	}
	return false, nil
}
