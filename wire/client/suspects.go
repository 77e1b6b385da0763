package client

import (
	"maps"
	"slices"
	"sync"
	"time"

	"dfsctl/wire"
)

// A DataNode that fails is avoided for penaltyFactor times as long as its failure took. One that
// refuses connections is thus used again soon after its restart, and a frozen one seldom costs a wait.
const (
	penaltyFactor   = 10
	shortestPenalty = time.Second
	longestPenalty  = time.Minute
)

// suspects remembers the DataNodes that have failed this client lately.
type suspects struct {
	mu    sync.Mutex
	until map[wire.NodeName]time.Time
}

// blame records that something which was asked of node at the time asked has failed.
func (s *suspects) blame(node wire.NodeName, asked time.Time) {
	now := time.Now()
	until := now.Add(min(max(penaltyFactor*now.Sub(asked), shortestPenalty), longestPenalty))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.until == nil {
		s.until = map[wire.NodeName]time.Time{}
	}
	if until.After(s.until[node]) {
		s.until[node] = until
	}
}

// list returns the suspects, the least suspect first.
func (s *suspects) list() []wire.NodeName {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.until) == 0 {
		return nil
	}
	now := time.Now()
	maps.DeleteFunc(s.until, func(_ wire.NodeName, until time.Time) bool { return now.After(until) })
	return slices.SortedFunc(maps.Keys(s.until), func(a, b wire.NodeName) int { return s.until[a].Compare(s.until[b]) })
}

// demote returns nodes with those that are named moved to the end, in the order named.
func demote(nodes []wire.Node, names []wire.NodeName) []wire.Node {
	if len(names) == 0 {
		return nodes
	}
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b wire.Node) int {
		return slices.Index(names, a.Name) - slices.Index(names, b.Name)
	})
}

// without returns nodes less those that are named.
func without(nodes []wire.Node, names ...wire.NodeName) []wire.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node wire.Node) bool { return slices.Contains(names, node.Name) })
}
