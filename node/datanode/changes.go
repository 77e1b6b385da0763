package datanode

import (
	"slices"
	"sync"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// maxChanges bounds what is kept for a NameNode that is away. Beyond it, a full report is cheaper.
const maxChanges = 1 << 18

// changes is the set of blocks whose replicas one NameNode has yet to hear about.
type changes struct {
	// added is signalled by each addition.
	added chan struct{}

	mu         sync.Mutex
	ids        map[wire.BlockID]struct{}
	overflowed bool
}

func newChanges() *changes {
	return &changes{added: make(chan struct{}, 1), ids: map[wire.BlockID]struct{}{}}
}

func (c *changes) add(ids ...wire.BlockID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if len(c.ids) < maxChanges {
			c.ids[id] = struct{}{}
		} else {
			c.overflowed = true
		}
	}
	wait.Signal(c.added)
}

// take removes up to limit IDs and returns them in order. more says that others remain.
func (c *changes) take(limit int) (page []wire.BlockID, more bool) {
	c.mu.Lock()
	for id := range c.ids {
		if len(page) == limit {
			break
		}
		page = append(page, id)
		delete(c.ids, id)
	}
	more = len(c.ids) > 0
	c.mu.Unlock()
	slices.Sort(page)
	return page, more
}

// lost reports whether changes were dropped since the last reset.
func (c *changes) lost() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overflowed
}

// reset empties the set, because a full report follows.
func (c *changes) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ids, c.overflowed = map[wire.BlockID]struct{}{}, false
}
