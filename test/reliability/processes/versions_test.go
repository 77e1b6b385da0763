//go:build linux

package processes

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"dfsctl/wire/wait"
)

// stage is how far an upgrade from release 0.1 has come.
type stage int

const (
	finalized  stage = iota // or the cluster has never had 0.1
	mixed                   // nodes go from either release to the other
	finalizing              // in this round, all get the present release and the level rises
)

var swapRelease = fault{"swap the release", (*saboteur).swapRelease}

func (c *cluster) versioned() []*node { return append(c.nodes(), c.gateway.node) }

// swapRelease kills some nodes, which come back with the other release.
func (s *saboteur) swapRelease(ctx context.Context, random *rand.Rand) (what string, end func()) {
	nodes := shuffled(random, s.versioned())[:1+random.IntN(4)]
	if random.IntN(3) == 0 {
		nodes = []*node{s.active(ctx, nodes[0])}
	}
	_, end = killFor(nodes...)
	for _, n := range nodes {
		n.old = !n.old
		what += fmt.Sprintf("%s to %s; ", n, map[bool]string{true: "0.1", false: "the present one"}[n.old])
	}
	return what, end
}

// planUpgrade restarts the nodes that have 0.1 in the first half of a period, and then begins to finalize.
func (s *saboteur) planUpgrade(ctx context.Context, period time.Duration) (plan []event) {
	for _, n := range s.versioned() {
		plan = append(plan, event{s.upTo(period / 2), func() {
			if n.old {
				s.t.Logf("%s %s is upgraded", timeOfDay(), n)
				kill(n)
				n.old = false
				n.start()
			}
		}})
	}
	return append(plan, event{period / 2, func() { s.finalizing.Go(func() { s.finalize(ctx, period/2) }) }})
}

// finalize goes on trying for a period of faults, and for as long as the cluster may take to recover from them.
func (c *cluster) finalize(ctx context.Context, period time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, period+patience)
	defer cancel()
	for {
		_, err := c.admin.FinalizeUpgrade(ctx)
		if err == nil {
			c.t.Logf("%s the upgrade is finalized", timeOfDay())
			return
		}
		if !wait.Sleep(ctx, 200*time.Millisecond) {
			c.t.Errorf("the upgrade cannot be finalized: %v", err)
			return
		}
	}
}
