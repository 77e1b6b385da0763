package namenode

import (
	"math/rand/v2"
	"sync"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// replicaManager owns the replica map, which every NameNode keeps. The map reads the namespace, so the
// two are lent together. They share the namespace's lock, which only this file relies on.
//
// A *replicas.Map parameter is proof that the caller holds the lock for both.
type replicaManager struct {
	namespace *namespaceStore
	clock     *clock
	events    *eventLog

	blocks     *replicas.Map
	background sync.Mutex
}

// replicaFunc is lent the namespace, which it only reads, and the replica map.
type replicaFunc func(*namespace.Namespace, *replicas.Map)

// consult is read for a caller that has been lent the namespace already.
func (r *replicaManager) consult(_ *namespace.Namespace, f func(*replicas.Map)) { f(r.blocks) }

// startup is the map's Startup. Unlike consult, it may also be called by one who has been lent the map.
func (r *replicaManager) startup(*namespace.Namespace) (replicas.StartupProgress, bool) {
	return r.blocks.Startup()
}

func (r *replicaManager) read(f replicaFunc) {
	r.namespace.read(func(ns *namespace.Namespace) { f(ns, r.blocks) })
}

func (r *replicaManager) update(f replicaFunc) {
	r.namespace.write(func(ns *namespace.Namespace) { f(ns, r.blocks) })
}

// updateInBackground is update for work that no client waits for. It queues apart, so that a call finds
// at most one piece of it ahead at the lock.
func (r *replicaManager) updateInBackground(f replicaFunc) {
	r.background.Lock()
	defer r.background.Unlock()
	r.update(f)
}

// applyEffects tells the map of the edits just applied. Its caller is writing the namespace.
func (r *replicaManager) applyEffects(ns *namespace.Namespace) {
	r.blocks.ApplyEffects(ns.TakeEffects(), r.clock.now())
}

// restore installs a namespace with an empty map. That knows no registration, so the DataNodes will report again.
func (r *replicaManager) restore(ns *namespace.Namespace) {
	blocks := replicas.New(ns, r.events.notifyUnlessStandby, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), r.clock.now())
	blocks.SetDate(wire.TimeOf(r.clock.date()))
	var enrolled namespace.Effects
	for node := range ns.Nodes() {
		enrolled.Nodes = append(enrolled.Nodes, node.Name)
	}
	blocks.ApplyEffects(enrolled, r.clock.now())
	r.namespace.replace(ns, func() { r.blocks = blocks })
}

// pin is for work of many steps. Its tasks and cursors mean nothing to a map that restore has installed since.
func (r *replicaManager) pin() (p pinnedReplicas) {
	r.read(func(_ *namespace.Namespace, blocks *replicas.Map) { p = pinnedReplicas{r, blocks} })
	return p
}

// pinnedReplicas is a replicaManager that always lends the same map.
type pinnedReplicas struct {
	manager *replicaManager
	blocks  *replicas.Map
}

func (p pinnedReplicas) read(f replicaFunc)               { p.manager.read(p.lend(f)) }
func (p pinnedReplicas) update(f replicaFunc)             { p.manager.update(p.lend(f)) }
func (p pinnedReplicas) updateInBackground(f replicaFunc) { p.manager.updateInBackground(p.lend(f)) }

func (p pinnedReplicas) lend(f replicaFunc) replicaFunc {
	return func(ns *namespace.Namespace, _ *replicas.Map) { f(ns, p.blocks) }
}
