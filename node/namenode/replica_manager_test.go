package namenode

import (
	"log/slog"
	"testing"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func TestAChangeToTheReplicaMapHoldsUpNoReaderOfTheNamespace(t *testing.T) {
	store := new(namespaceStore)
	manager := &replicaManager{namespace: store, clock: new(clock), events: newEventLog(slog.New(slog.DiscardHandler))}
	manager.restore(namespace.New(wire.NewestLevel, wire.DefaultPolicy(), wire.NewTokenKey(1), 0))
	if _, starting := manager.startup(); !starting {
		t.Error("a new map is not starting")
	}
	manager.update(func(_ *namespace.Namespace, blocks *replicas.Map) {
		if !store.mu.TryRLock() {
			t.Fatal("the namespace cannot be read")
		}
		store.mu.RUnlock()
		blocks.EndStartup()
	})
	if _, starting := manager.startup(); starting {
		t.Error("the end of start-up does not show")
	}
}
