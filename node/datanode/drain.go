package datanode

import (
	"sync/atomic"

	"dfsctl/wire"
)

// intake keeps writers' new blocks out while the node is out of service.
type intake struct {
	closed atomic.Bool
	// entering counts the new blocks that may have been let in, and are not yet among the changes to report.
	entering atomic.Int64
}

// admit calls store, which makes a new replica, unless the node is draining.
func (i *intake) admit(store func() error) error {
	i.entering.Add(1)
	defer i.entering.Add(-1)
	if i.closed.Load() {
		return wire.Unavailable.Errorf("the DataNode is out of service, and takes no new blocks")
	}
	return store()
}

// shut reports whether the changes so far include the last new block that the node will take.
func (i *intake) shut() bool { return i.closed.Load() && i.entering.Load() == 0 }
