package datanode

import (
	"context"
	"sync"
	"time"

	"dfsctl/node/latency"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// hops measures the ways from this node to those that follow it in pipelines.
type hops struct {
	mu sync.Mutex
	to map[wire.NodeName]*hop
}

type hop struct {
	packets latency.Mean
	window  latency.Window
}

// add counts what a packet and its ack took on their way.
func (h *hops) add(next wire.NodeName, took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.to[next] == nil {
		h.to[next] = new(hop)
	}
	h.to[next].packets.Add(took)
}

func (h *hops) run(ctx context.Context) {
	for wait.Sleep(ctx, latency.Interval) {
		h.mu.Lock()
		for next, hop := range h.to {
			if hop.window.Add(hop.packets.Take()); hop.window.Empty() {
				delete(h.to, next)
			}
		}
		h.mu.Unlock()
	}
}

// list returns the hops that are in use.
func (h *hops) list() (used []wire.Hop) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for next, hop := range h.to {
		if typical := hop.window.Typical(); typical > 0 {
			used = append(used, wire.Hop{To: next, Latency: wire.LatencyOf(typical)})
		}
	}
	return used
}
