package namenode

import (
	"context"
	"sync"
	"sync/atomic"

	"dfsctl/wire"
)

// leadership knows whether this node is the active one, and holds the active's state while it is.
type leadership struct {
	name    wire.NodeName
	journal *editLog

	// current is set while this node is the active one, and served once it has been.
	current atomic.Pointer[active]
	served  atomic.Bool
	calls   atomic.Int64 // served as the active, or by standbys meanwhile
}

// follow runs lead for each term in which this node leads the journal, and ends its context with the term.
func (l *leadership) follow(ctx context.Context, lead func(context.Context, wire.Term)) {
	for ctx.Err() == nil {
		term, cancel := context.WithCancel(ctx)
		var leading sync.WaitGroup
		status := l.journal.Status()
		if status.Leading {
			leading.Go(func() { lead(term, status.Term) })
		}
		for now := status; ctx.Err() == nil && now.Leading == status.Leading && now.Term == status.Term; now = l.journal.Status() {
			select {
			case <-ctx.Done():
			case <-l.journal.Changed():
			}
		}
		cancel()
		leading.Wait()
	}
}

// active returns the active's state, or a NotActive error.
func (l *leadership) active() (*active, error) {
	if a := l.current.Load(); a != nil {
		return a, nil
	}
	return nil, l.refusal()
}

// refusal says why this node does not serve a call.
func (l *leadership) refusal() error {
	if answering, voters := countVotes(l.journal.Members()); answering <= voters/2 {
		return wire.NotActive.Errorf("there is no quorum: %s hears from %d of %d voters (see `dfsctl ha status`)", l.name, answering, voters)
	}
	return wire.NotActive.Errorf("%s is not the active NameNode, or is still starting", l.name)
}
