package namenode

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

const (
	probeHeartbeats = 3 // between two rounds
	probeTimeout    = 5 * time.Second
	probesAtOnce    = 32
	probesPerSecond = 100 // so that a round of a large cluster is no burst
	// gatewayMemory is for how long a gateway is reported after its certificate expired. It cannot be asked, and may be gone.
	gatewayMemory = 24 * time.Hour
)

// vitals is what a node's heartbeats cannot tell.
type vitals struct {
	// skew is how far its clock is ahead of ours, at least.
	skew time.Duration
	// expires is the end of the last certificate that it showed.
	expires time.Time
	gateway bool
}

func (v vitals) expired(now time.Time) bool { return !v.expires.IsZero() && now.After(v.expires) }

// prober learns vitals from pings, which also works with a node that can no longer call us. The pinger
// sends those to the DataNodes that are at work, and the active's own rounds those to the rest and to the members.
type prober struct {
	name        wire.NodeName
	credentials *wire.Credentials
	pool        *rpc.Pool
	journal     *editLog
	replicas    *replicaManager
	clock       *clock

	mu     sync.Mutex
	byName map[wire.NodeName]vitals
}

// vitals returns what is known of each node, with the certificates of the connections that are open now.
func (p *prober) vitals(holders map[string]wire.Holder) map[wire.NodeName]vitals {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, holder := range holders {
		v := p.byName[wire.NodeName(name)]
		v.expires, v.gateway = holder.Expires, holder.Role == wire.RoleGateway
		p.byName[wire.NodeName(name)] = v
	}
	return maps.Clone(p.byName)
}

func (p *prober) run(ctx context.Context) {
	for heartbeat := time.Duration(0); wait.Sleep(ctx, max(probeHeartbeats*heartbeat, time.Second)); {
		targets, pinged := map[wire.NodeName]wire.Endpoint{}, map[wire.NodeName]bool{}
		for _, member := range p.journal.Roster().Members {
			if member.Joined() {
				targets[member.Name] = member.Endpoint()
			}
		}
		p.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
			heartbeat = ns.Policy().Heartbeat
			for node := range blocks.EachNode(p.clock.now()) {
				if node.State == wire.NodeLive && !excused(node) {
					pinged[node.Name] = true
				} else if node.Service != wire.Decommissioned {
					targets[node.Name] = node.Endpoint()
				}
			}
		})
		p.vitals(p.credentials.Nodes())
		p.forgetOthers(targets, pinged)
		delete(targets, p.name)
		var group errgroup.Group
		group.SetLimit(probesAtOnce)
		begun := 0
		for name, endpoint := range targets {
			if begun++; begun%probesPerSecond == 0 && !wait.Sleep(ctx, time.Second) {
				break
			}
			group.Go(func() error { _, _ = p.probe(ctx, name, endpoint, nil); return nil })
		}
		_ = group.Wait() // no probe fails
	}
}

// forgetOthers keeps, of the nodes that are not probed, just the gateways that were connected until their certificates expired.
func (p *prober) forgetOthers(targets map[wire.NodeName]wire.Endpoint, pinged map[wire.NodeName]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.byName, func(name wire.NodeName, v vitals) bool {
		_, probed := targets[name]
		lapsedGateway := v.gateway && time.Until(v.expires) < time.Minute && time.Since(v.expires) < gatewayMemory
		return !probed && !pinged[name] && !lapsedGateway
	})
}

// probe pings a node, and notes its vitals. It returns how long that took, and fails only if it cannot connect.
func (p *prober) probe(ctx context.Context, name wire.NodeName, endpoint wire.Endpoint, payload []byte) (took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var skew time.Duration
	began := time.Now()
	conn, err := p.pool.Conn(ctx, endpoint)
	if err == nil {
		began = time.Now() // a handshake would make the node look slower than those that need none
		sent := p.clock.date()
		if reply, _, err := rpc.Exchange(ctx, conn, wire.Ping, &wire.Empty{}, payload); err == nil {
			skew = provenSkew(sent, reply.Time.Std(), p.clock.date())
		}
	}
	took = time.Since(began)
	p.mu.Lock()
	defer p.mu.Unlock()
	v := p.byName[name]
	if at, expired := rpc.ExpiryIn(err); expired {
		v.expires = at
	}
	v.skew = skew
	p.byName[name] = v
	return took, err
}

// provenSkew is how far a node's time lies outside the call that asked for it, so that a slow answer is no skew.
func provenSkew(sent, theirs, answered time.Time) time.Duration {
	return max(theirs.Sub(answered), 0) + min(theirs.Sub(sent), 0)
}
