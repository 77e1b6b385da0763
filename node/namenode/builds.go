package namenode

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// buildRegistry knows which release each node ran when it last connected, or was refused.
type buildRegistry struct {
	clock *clock

	mu     sync.Mutex
	byName map[wire.NodeName]*heardBuild
	// volumeLevel is the highest format level that a DataNode has on its disks.
	volumeLevel wire.Level
}

type heardBuild struct {
	wire.NodeBuild
	connections int
	left        time.Time // when a connection last ended
}

// connect notes a node's connection, and returns what notes its end.
func (b *buildRegistry) connect(caller *rpc.Caller) (ended func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	name := wire.NodeName(caller.Identity.Name)
	heard := cmp.Or(b.byName[name], new(heardBuild))
	heard.NodeBuild, b.byName[name] = wire.NodeBuild{Name: name, Role: caller.Identity.Role, Build: caller.Build}, heard
	heard.connections++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		heard.connections, heard.left = heard.connections-1, b.clock.now()
	}
}

// of returns a node's build, which is zero if it has not connected since this NameNode started.
func (b *buildRegistry) of(name wire.NodeName) wire.Build {
	b.mu.Lock()
	defer b.mu.Unlock()
	if heard := b.byName[name]; heard != nil {
		return heard.Build
	}
	return wire.Build{}
}

// recent returns, in order of their names, the nodes that were connected within the last period.
func (b *buildRegistry) recent(period time.Duration) (nodes []wire.NodeBuild) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.clock.now()
	for _, heard := range b.byName {
		if heard.connections > 0 || now.Sub(heard.left) < period {
			nodes = append(nodes, heard.NodeBuild)
		}
	}
	slices.SortFunc(nodes, func(a, b wire.NodeBuild) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

func (b *buildRegistry) noteVolumes(level wire.Level) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.volumeLevel = max(b.volumeLevel, min(level, wire.NewestLevel))
}

func (b *buildRegistry) highestVolumeLevel() wire.Level {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.volumeLevel
}

// disconnected reports whether a node has closed all its connections, and has had time to open another.
func (b *buildRegistry) disconnected(name wire.NodeName) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	heard := b.byName[name]
	return heard != nil && heard.connections == 0 && b.clock.now().Sub(heard.left) > time.Second
}
