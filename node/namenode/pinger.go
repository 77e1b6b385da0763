package namenode

import (
	"context"
	"errors"
	"sync"
	"time"

	"dfsctl/node/latency"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// heavyPingBytes is the size of a pipeline's usual packet.
const heavyPingBytes = 512 << 10

// pinger times the DataNodes' answers, and has the replica map judge them. Standbys have one too, because they serve readers.
type pinger struct {
	pool     *rpc.Pool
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
			begin = blocks.JudgeLatency(p.takeEnded(), p.clock.now())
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
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var payload []byte
	if ping.Heavy {
		payload = make([]byte, heavyPingBytes)
	}
	sent := time.Now()
	conn, err := p.pool.Conn(ctx, ping.Node.Endpoint())
	if err == nil {
		// A handshake would make the node look slower than those that need none.
		sent = time.Now()
		_, _, _ = rpc.Exchange(ctx, conn, wire.Ping, &wire.Empty{}, payload) // only the time matters
	}
	ping.Took, ping.Refused = time.Since(sent), err != nil && !errors.Is(err, wire.Overloaded)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = append(p.ended, ping)
}
