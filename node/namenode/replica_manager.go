package namenode

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// replicaManager owns the replica map, which every NameNode keeps. The map reads the namespace, so the two
// are lent together: under the map's own lock, and then the namespace's lock for reading. An edit holds the namespace's
// lock alone, which is enough to change the map too. So it waits for no more than the callbacks that are running.
//
// A *replicas.Map parameter is proof that the caller holds both locks. One who has only the namespace must not ask for the map.
type replicaManager struct {
	namespace *namespaceStore
	clock     *clock
	events    *eventLog

	background sync.Mutex
	mu         sync.RWMutex
	blocks     *replicas.Map
	// progress is the map's Startup for those who do not hold its lock. It is nil once start-up has ended.
	progress atomic.Pointer[replicas.StartupProgress]
}

// replicaFunc is lent the namespace, which it only reads, and the replica map.
type replicaFunc func(*namespace.Namespace, *replicas.Map)

// startup is the map's Startup, as it was after the last change. It takes no lock.
func (r *replicaManager) startup() (progress replicas.StartupProgress, starting bool) {
	if p := r.progress.Load(); p != nil {
		return *p, true
	}
	return progress, false
}

func (r *replicaManager) publish() {
	if progress, starting := r.blocks.Startup(); starting {
		r.progress.Store(new(progress))
	} else {
		r.progress.Store(nil)
	}
}

func (r *replicaManager) read(f replicaFunc) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	r.namespace.read(func(ns *namespace.Namespace) { f(ns, r.blocks) })
}

func (r *replicaManager) update(f replicaFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.namespace.read(func(ns *namespace.Namespace) {
		f(ns, r.blocks)
		r.publish()
	})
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
	r.publish()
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
	r.namespace.replace(ns, func() {
		r.blocks = blocks
		r.publish()
	})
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
