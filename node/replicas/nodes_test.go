package replicas_test

import (
	"slices"
	"testing"

	"dfsctl/wire"
)

func TestPagesOfNodesHaveEachOnceInOrder(t *testing.T) {
	const nodes, page = 24, 8
	w := newWorld(t, 1, nodes, 10)
	var names []wire.NodeName
	pages := 0
	for after, more := wire.NodeName(""), true; more; after, pages = names[len(names)-1], pages+1 {
		var some []wire.NodeStatus
		some, more = w.picture.NodePage(after, page, w.now)
		for _, node := range some {
			names = append(names, node.Name)
		}
	}
	if pages != nodes/page || !slices.IsSorted(names) || len(slices.Compact(names)) != nodes {
		t.Errorf("%d pages have %v", pages, names)
	}
}
