package namenode

import (
	"context"
	"sync"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/gate"
)

// office is what a NameNode has only while it is the active one, for one term.
type office struct {
	*nameNode
	term     wire.Term
	contacts contacts
	// drains and balancing are guarded by the lock.
	drains    map[wire.NodeName]drain
	balancing balancing
	// gathering keeps two goroutines from choosing nodes for one directory.
	gathering gate.Mutex
}

func (n *nameNode) newOffice(term wire.Term) *office {
	return &office{nameNode: n, term: term, contacts: contacts{byID: map[wire.SessionID]contact{}}}
}

// followLeadership holds the office whenever this node leads the journal.
func (n *nameNode) followLeadership(ctx context.Context) {
	for ctx.Err() == nil {
		term, cancel := context.WithCancel(ctx)
		var holding sync.WaitGroup
		status := n.journal.Status()
		if status.Leading {
			holding.Go(func() { n.newOffice(status.Term).hold(term) })
		}
		for now := status; ctx.Err() == nil && now.Leading == status.Leading && now.Term == status.Term; now = n.journal.Status() {
			select {
			case <-ctx.Done():
			case <-n.journal.Changed():
			}
		}
		cancel()
		holding.Wait()
	}
}

func (o *office) hold(ctx context.Context) {
	for err := o.assume(ctx); err != nil; err = o.assume(ctx) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tickInterval):
			o.log.Warn("cannot become active yet", "error", err)
		}
	}
	o.record(wire.SeverityOK, "NAMENODE_ACTIVE", "", "%s is active, in term %d", o.name(), o.term)
	o.update(func() { o.replicas.Resweep() })
	o.served.Store(true)
	o.office.Store(o)
	defer o.office.CompareAndSwap(o, nil)
	var work sync.WaitGroup
	work.Go(func() { o.succeed(ctx) })
	work.Go(func() { o.doChores(ctx) })
	o.mend(ctx)
	work.Wait()
}

// assume logs the jump to fresh IDs, and looks at what the DataNodes have seen, before any client is served.
func (o *office) assume(ctx context.Context) error {
	if _, err := logEdit(ctx, o, namespace.Activate, o.self, &wire.Empty{}); err != nil {
		return err
	}
	for _, node := range reading(o.nameNode, func() []wire.NodeStatus { return o.replicas.Nodes(o.clock.now()) }) {
		if err := o.admit(ctx, node.Name); err != nil {
			return err
		}
	}
	return nil
}

// active returns the office, or a NotActive error.
func (n *nameNode) active() (*office, error) {
	if o := n.office.Load(); o != nil {
		return o, nil
	}
	if answering, voters := countVotes(n.journal.Members()); answering <= voters/2 {
		return nil, wire.NotActive.Errorf("there is no quorum: %s hears from %d of %d voters (see `dfsctl ha status`)", n.name(), answering, voters)
	}
	return nil, wire.NotActive.Errorf("%s is not the active NameNode, or is still starting", n.name())
}

// confirm returns once the state has every change that any client has been told of.
func (o *office) confirm(ctx context.Context) error {
	if o.broken.Load() != nil {
		return nil
	}
	return o.journal.Barrier(ctx, o.term)
}

// order must run under the lock.
func (o *office) order() wire.Order {
	return wire.Order{Cluster: o.journal.Cluster(), Epoch: o.ns.Epoch, Term: o.term}
}

// logEdit logs and applies a request. A refusal is returned as the error.
func logEdit[R any](ctx context.Context, o *office, edit namespace.Edit[R], user *wire.Identity, request *R) (namespace.Outcome, error) {
	data, err := edit.Encode(wire.TimeOf(o.date()), user, request)
	if err != nil {
		return namespace.Outcome{}, err
	}
	outcome, err := o.journal.Propose(ctx, o.term, data)
	if err == nil && outcome.Error != nil {
		err = outcome.Error
	}
	return outcome, err
}
