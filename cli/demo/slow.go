package demo

import (
	"context"
	"fmt"
	"sync"

	"dfsctl/tui"
	"dfsctl/wire"
)

// stall is the one node that is being kept slow, if there is one.
type stall struct {
	mu   sync.Mutex
	node wire.NodeName
	// end returns once the node runs freely.
	end func()
}

// slow makes a DataNode slow or, if one is, lets it recover.
func (d *demo) slow(ctx context.Context, selected wire.NodeName) (tui.Plan, error) {
	d.stall.mu.Lock()
	slowed := d.stall.node
	d.stall.mu.Unlock()
	if slowed != "" {
		return tui.Plan{
			Question: fmt.Sprintf("Let %s run freely again?", slowed), Effects: []string{"Readers and writers go back to it once it has kept up with its peers for a while."},
			Do: func(context.Context) (string, error) {
				d.setSlow("")
				return fmt.Sprintf("%s runs freely. Screen 2 shows it recover.", slowed), nil
			},
		}, nil
	}
	if _, err := d.dfs.NodeNamed(ctx, selected); err != nil { // a NameNode, or nothing
		selected = ""
	}
	victim, err := d.victim(ctx, selected)
	return tui.Plan{
		Question: fmt.Sprintf("Make %s slow?", victim),
		Effects:  []string{"It freezes for seconds at a time, as a host that swaps does. The NameNode finds it slower than its peers, and readers and writers avoid it."},
		Do: func(context.Context) (string, error) {
			d.setSlow(victim)
			return fmt.Sprintf("%s is stalling. Screen 2 shows its latency, and Z ends it.", victim), nil
		},
	}, err
}

// setSlow ends any stall, and begins one if a node is named.
func (d *demo) setSlow(node wire.NodeName) {
	s := &d.stall
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.node != "" {
		s.end()
	}
	if s.node = node; node == "" {
		return
	}
	var stalling sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	stalling.Go(func() { _ = d.cluster.Stall(ctx, node) }) // it fails only once the demo has ended
	s.end = func() {
		cancel()
		stalling.Wait()
	}
}
