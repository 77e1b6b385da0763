package namenode

import (
	"context"
	"sync"

	"dfsctl/node/metacopy"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// active is what a NameNode has only while it is the active one, for one term. None of it is logged,
// and each part guards its own state.
type active struct {
	editor      *editor
	enroller    *enroller
	history     *historyCheck
	commander   *commander
	leases      *leaseManager
	drains      *drainMonitor
	balancer    *balancerDriver
	colocation  *colocator
	scheduler   *scheduler
	finder      *finder
	prober      *prober
	copier      *metacopy.Copier
	revocations *revocationKeeper
	events      *eventLog
}

func (n *nameNode) newActive(term wire.Term) *active {
	e := &editor{journal: n.journal, term: term, self: n.self, namespace: n.namespace, safeMode: n.safeMode, clock: n.clock}
	orders := &commander{editor: e, pool: n.pool, namespace: n.namespace, replicas: n.replicas, signer: n.signer}
	revocations := &revocationKeeper{revocationRecords: n.revocations, commander: orders, clock: n.clock, events: n.events}
	return &active{
		revocations: revocations,
		editor:      e,
		events:      n.events,
		enroller:    &enroller{editor: e, replicas: n.replicas, builds: n.builds, revocations: revocations, safeMode: n.safeMode, events: n.events},
		commander:   orders,
		leases: &leaseManager{
			editor: e, namespace: n.namespace, replicas: n.replicas, safeMode: n.safeMode, clock: n.clock, events: n.events,
			contacts: contacts{byID: map[wire.SessionID]contact{}},
		},
		drains:   &drainMonitor{editor: e, namespace: n.namespace, replicas: n.replicas, clock: n.clock, events: n.events},
		balancer: &balancerDriver{editor: e, namespace: n.namespace, replicas: n.replicas, safeMode: n.safeMode, clock: n.clock, events: n.events},
		copier: metacopy.NewCopier(metacopy.Config{
			Source: copySource{editLog: n.journal, editor: e, replicas: n.replicas, clock: n.clock}, Credentials: n.config.Credentials, Pool: n.pool, Log: n.config.Log,
		}),
		finder:     &finder{namespace: n.namespace, replicas: n.replicas, clock: n.clock, asked: make(chan chan struct{})},
		prober:     n.prober,
		scheduler:  &scheduler{editor: e, namespace: n.namespace, safeMode: n.safeMode, memory: n.memory, clock: n.clock},
		colocation: &colocator{editor: e, replicas: n.replicas, safeMode: n.safeMode, clock: n.clock},
	}
}

// lead makes this node the active one, and does the active's own work until ctx ends.
func (n *nameNode) lead(ctx context.Context, term wire.Term) {
	n.events.leading.Store(true)
	defer n.events.leading.Store(false)
	a := n.newActive(term)
	for err := a.prepare(ctx, n.clock); err != nil; err = a.prepare(ctx, n.clock) {
		if !wait.Sleep(ctx, tickInterval) {
			return
		}
		n.config.Log.Warn("cannot become active yet", "error", err)
	}
	a.history = newHistoryCheck(a.enroller, a.commander, n.clock)
	n.safeMode.history.Store(a.history)
	var work sync.WaitGroup
	defer work.Wait()
	announced := make(chan struct{})
	work.Go(func() { a.history.run(ctx, func() { close(announced) }) })
	if <-announced; ctx.Err() != nil {
		return
	}
	n.events.record(wire.SeverityOK, wire.CodeNameNodeActive, "", "%s is active, in term %d", n.name, term)
	n.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.Resweep() })
	n.leadership.served.Store(true)
	n.leadership.current.Store(a)
	defer n.leadership.current.CompareAndSwap(a, nil)

	fence := &fencer{name: n.name, command: n.config.FenceCommand, journal: n.journal, events: n.events}
	repair := &repairer{commander: a.commander, replicas: n.replicas.pin(), safeMode: n.safeMode, clock: n.clock, log: n.config.Log}
	keeper := &housekeeper{editor: a.editor, namespace: n.namespace, safeMode: n.safeMode, clock: n.clock}
	housekeeping := func(ctx context.Context) {
		keepHouse(ctx, n.config.Log, a.leases.expireSessions, keeper.expireTrash, (&homeTrashSweeper{housekeeper: keeper}).sweep, keeper.reclaim, a.drains.endMaintenance, keeper.rotateKeys, a.colocation.assign,
			keeper.multipartExpiry(), a.history.noteHolders(a.copier))
	}
	work.Go(func() { dispenseWithDeleted(ctx, n.namespace, n.replicas.pin(), n.clock) })
	for _, run := range []func(context.Context){fence.run, housekeeping, a.drains.watch, a.balancer.watch, a.scheduler.run, a.revocations.run, n.racks.retry, repair.run, a.copier.Run,
		a.finder.run, a.prober.run, (&reweigher{housekeeper: keeper}).run} {
		work.Go(func() { run(ctx) })
	}
	work.Wait()
}

// hear logs what a registered DataNode has just said, and then counts it as a witness.
func (a *active) hear(ctx context.Context, name wire.NodeName) error {
	err := a.enroller.enroll(ctx, name)
	if err == nil {
		a.history.noteAnswer(name)
	}
	return err
}

// prepare logs the jump to fresh IDs, and looks at what the DataNodes have seen, before any client is served.
func (a *active) prepare(ctx context.Context, clock *clock) error {
	if err := logOwnEdit(ctx, a.editor, namespace.Activate, &wire.Empty{}); err != nil {
		return err
	}
	return a.enroller.enrollAll(ctx, clock.now())
}
