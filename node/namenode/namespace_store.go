package namenode

import (
	"sync"
	"sync/atomic"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// namespaceStore owns the namespace and its lock. Nothing holds the lock for long, or during I/O.
//
// The store lends the namespace to a callback, and nobody keeps it. So a *namespace.Namespace parameter
// is proof that the caller holds the lock, and a function that has one must not take the lock again.
type namespaceStore struct {
	mu sync.RWMutex
	ns *namespace.Namespace
	// applied is the namespace's level, for those who hold no lock.
	applied atomic.Uint32
	// rolledBack is set, for them too, while a rollback is noted and not accepted.
	rolledBack atomic.Bool
	// groups, likewise, has the namespace's memberships.
	groups  atomic.Pointer[wire.Memberships]
	revoked atomic.Pointer[wire.Revocations]
	// view is the tree after the last edit, or nil. viewed says that someone has asked for it since that edit.
	view   atomic.Pointer[namespace.View]
	viewed atomic.Bool
}

func (s *namespaceStore) revocations() wire.Revocations { return *s.revoked.Load() }

func (s *namespaceStore) level() wire.Level { return wire.Level(s.applied.Load()) }

func (s *namespaceStore) memberships() wire.Memberships {
	if list := s.groups.Load(); list != nil {
		return *list
	}
	return nil
}

func (s *namespaceStore) read(f func(*namespace.Namespace)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	f(s.ns)
}

// readNamespace is read for a callback with a result.
func readNamespace[T any](s *namespaceStore, f func(*namespace.Namespace) T) (result T) {
	s.read(func(ns *namespace.Namespace) { result = f(ns) })
	return result
}

// write is for the journal's state machine. All others change the namespace by logging an edit.
func (s *namespaceStore) write(f func(*namespace.Namespace)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.ns)
}

// edit is write for a callback that changes the namespace.
func (s *namespaceStore) edit(f func(*namespace.Namespace)) {
	s.write(func(ns *namespace.Namespace) {
		f(ns)
		s.publish()
	})
}

// publish serves those who hold no lock. After a view is made, edits must copy what they change, so none is made while nobody reads.
func (s *namespaceStore) publish() {
	s.groups.Store(s.ns.Memberships())
	s.revoked.Store(new(s.ns.Settings.Revoked))
	s.rolledBack.Store(s.ns.SafeMode.Rollback != nil)
	if s.viewed.Swap(false) {
		s.view.Store(s.ns.Freeze())
	} else {
		s.view.Store(nil)
	}
}

// replace installs another namespace, and runs also before anyone can read it.
func (s *namespaceStore) replace(ns *namespace.Namespace, also func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ns = ns
	s.publish()
	also()
}

// freeze returns the tree as it is now, to be read without a lock. Its caller must hold none.
func (s *namespaceStore) freeze() *namespace.View {
	if !s.viewed.Load() {
		s.viewed.Store(true)
	}
	view := s.view.Load()
	if view == nil {
		s.write(func(ns *namespace.Namespace) {
			if view = s.view.Load(); view == nil {
				view = ns.Freeze()
				s.view.Store(view)
			}
		})
	}
	return view
}

func (s *namespaceStore) policy() wire.Policy {
	return readNamespace(s, func(ns *namespace.Namespace) wire.Policy { return *ns.Policy() })
}

func (s *namespaceStore) nodesOutOfService() (nodes []namespace.NodeRecord) {
	s.read(func(ns *namespace.Namespace) {
		for node := range ns.Nodes() {
			if node.Service != wire.InService {
				nodes = append(nodes, node)
			}
		}
	})
	return nodes
}
