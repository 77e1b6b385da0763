package namenode

import (
	"context"
	"net"
	"slices"
	"strings"
	"unicode"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// reportAtOnce bounds how many replicas of a report share one turn at the lock.
const reportAtOnce = 2048

// dataNodeService takes the DataNodes' registrations and reports, on a standby too.
type dataNodeService struct {
	name        wire.NodeName
	journal     *editLog
	replicas    *replicaManager
	leadership  *leadership
	safeMode    *safeMode
	racks       *rackResolver
	foreign     *foreignNodes
	builds      *buildRegistry
	revocations *revocationRecords
	events      *eventLog
	clock       *clock
}

func (s *dataNodeService) serve(rt *router) {
	handleLookup(rt, wire.Introduce, func(q request, ns *namespace.Namespace, _ *wire.Empty) (wire.IntroduceReply, error) {
		_, known := ns.Node(wire.NodeName(q.user().Name))
		return wire.IntroduceReply{Cluster: s.journal.Cluster(), Known: known}, nil
	})
	rpc.Handle(rt.server, wire.Register, s.register)
	rpc.Handle(rt.server, wire.Heartbeat, s.heartbeat)
}

func (s *dataNodeService) register(ctx context.Context, call *rpc.Call, r *wire.RegisterRequest) (reply wire.RegisterReply, err error) {
	node := wire.Node{Name: wire.NodeName(call.Identity.Name), Address: r.Address, Rack: r.Rack}
	if r.Cluster != s.journal.Cluster() {
		return reply, s.refuseForeign(node.Name, r.Cluster)
	}
	if _, _, err := net.SplitHostPort(r.Address); err != nil || len(r.Address)+len(r.Rack) > 1024 || !printable(r.Address+r.Rack) {
		return reply, wire.Invalid.Errorf("the address %.100q or the rack %.100q is not usable", r.Address, r.Rack)
	}
	if err := r.Tier.OrDefault().Check(); err != nil {
		return reply, err
	}
	if node.Rack, err = s.racks.rackOf(ctx, node, call.Host); err != nil {
		return reply, err
	}
	s.builds.noteVolumes(r.VolumeLevel)
	s.revocations.noteRegistration(node.Name, r.Cluster, call.Payload)
	s.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		now := s.clock.now()
		if twin, ok := blocks.Node(node.Name, now); ok && twin.Reported && twin.Address != r.Address && twin.Silent < 2*ns.Policy().Heartbeat {
			err = wire.Busy.Errorf("a DataNode named %s is already running at %s; give each its own certificate", node.Name, twin.Address)
			return
		}
		s.foreign.forget(node.Name)
		reply = wire.RegisterReply{Registration: blocks.Register(node, call.Host, r.Seen, now), Settings: ns.Settings}
		blocks.SetTier(node.Name, r.Tier)
	})
	if a := s.leadership.current.Load(); a != nil && err == nil {
		err = a.hear(ctx, node.Name)
	}
	return reply, err
}

func printable(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

func (s *dataNodeService) refuseForeign(name wire.NodeName, cluster wire.ClusterID) error {
	err := wire.Incompatible.Errorf("%s holds blocks of the cluster %.40s, but the NameNode %s was formatted as %s. "+
		"Nothing was deleted. Put the NameNode's old directory back or, if that is gone, use `dfsctl meta restore --from-datanodes`. "+
		"Otherwise point the DataNode at its own NameNode",
		name, cluster, s.name, s.journal.Cluster())
	if s.foreign.see(name, s.clock.now()) {
		s.events.record(wire.SeverityCrit, wire.CodeForeignNode, "", "%v", err)
	}
	return err
}

func (s *dataNodeService) heartbeat(ctx context.Context, call *rpc.Call, r *wire.HeartbeatRequest) (reply wire.HeartbeatReply, err error) {
	name := wire.NodeName(call.Identity.Name)
	report, err := wire.ParseReport(call.Payload)
	if err != nil {
		return reply, err
	}
	s.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { err = blocks.Heartbeat(name, r, s.clock.now()) })
	if err != nil {
		return reply, err
	}
	a := s.leadership.current.Load()
	if a != nil {
		if err := a.hear(ctx, name); err != nil {
			return reply, err
		}
	}
	for some := range slices.Chunk(report, reportAtOnce) {
		s.replicas.updateInBackground(func(_ *namespace.Namespace, blocks *replicas.Map) { err = blocks.Report(name, r, some) })
		if err != nil {
			return reply, err
		}
	}
	reply.Roster = s.journal.Roster()
	s.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		blocks.EndHeartbeat(name, r)
		if r.Settings != ns.Settings.Version {
			reply.Settings = new(ns.Settings)
		}
		if _, seen, _ := blocks.Registered(name); a != nil && s.safeMode.historyTrusted(ns) && ns.Knows(seen) {
			reply.Order, reply.Mark = new(a.editor.order(ns)), new(ns.Mark())
			record, _ := ns.Node(name)
			reply.SlowVolumes = blocks.SlowVolumes(name)
			reply.Draining = record.Service != wire.InService
			reply.EvenVolumes = a.balancer.volumeGoal(ns, name)
		}
	})
	return reply, nil
}
