package namenode

import (
	"context"
	"errors"
	"sync"

	"dfsctl/node/latency"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// heavyPing is as large as a pipeline's usual packet. Nobody writes to it.
var heavyPing [512 << 10]byte

// pinger times the DataNodes' answers, and has the replica map judge them. Standbys have one too, because they serve readers.
type pinger struct {
	prober   *prober
	replicas *replicaManager
	clock    *clock

	mu    sync.Mutex
	ended []replicas.Ping
}

func (p *pinger) run(ctx context.Context) {
	var pings sync.WaitGroup
	defer pings.Wait()
	every(ctx, latency.Interval, func() {
		var begin []replicas.Ping
		p.replicas.updateInBackground(func(_ *namespace.Namespace, blocks *replicas.Map) {
			begin = blocks.JudgeLatency(p.takeEnded(), rpc.KeptDataNodes(), p.clock.now())
		})
		for _, ping := range begin {
			pings.Go(func() { p.send(ctx, ping) })
		}
	})
}

func (p *pinger) takeEnded() []replicas.Ping {
	p.mu.Lock()
	defer p.mu.Unlock()
	ended := p.ended
	p.ended = nil
	return ended
}

func (p *pinger) send(ctx context.Context, ping replicas.Ping) {
	var payload []byte
	if ping.Heavy {
		payload = heavyPing[:]
	}
	took, err := p.prober.probe(ctx, ping.Node.Name, ping.Node.Endpoint(), payload)
	ping.Took, ping.Refused = took, err != nil && !errors.Is(err, wire.Overloaded)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = append(p.ended, ping)
}
