package namenode

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// reportAtOnce bounds how many replicas of a report share one turn at the lock.
const reportAtOnce = 2048

func (n *nameNode) serveDataNodes(server *rpc.Server) {
	handleLookup(n, server, wire.Introduce, func(q *request, _ *wire.Empty) (wire.IntroduceReply, error) {
		_, known := q.ns.Node(wire.NodeName(q.Identity.Name))
		return wire.IntroduceReply{Cluster: q.journal.Cluster(), Known: known}, nil
	})
	rpc.Handle(server, wire.Register, n.register)
	rpc.Handle(server, wire.Heartbeat, n.heartbeat)
}

func (n *nameNode) register(ctx context.Context, call *rpc.Call, r *wire.RegisterRequest) (reply wire.RegisterReply, err error) {
	node := wire.Node{Name: wire.NodeName(call.Identity.Name), Address: r.Address, Rack: r.Rack}
	if r.Cluster != n.journal.Cluster() {
		return reply, n.refuseStranger(node.Name, r.Cluster)
	}
	if _, _, err := net.SplitHostPort(r.Address); err != nil || len(r.Address)+len(r.Rack) > 1024 || !printable(r.Address+r.Rack) {
		return reply, wire.Invalid.Errorf("the address %.100q or the rack %.100q is not usable", r.Address, r.Rack)
	}
	if node.Rack, err = n.rackOf(ctx, node); err != nil {
		return reply, err
	}
	n.update(func() {
		now := n.clock.now()
		if twin, ok := n.replicas.Node(node.Name, now); ok && twin.Reported && twin.Address != r.Address && twin.Silent < 2*n.ns.Policy().Heartbeat {
			err = wire.Busy.Errorf("a DataNode named %s is already running at %s; give each its own certificate", node.Name, twin.Address)
			return
		}
		delete(n.strangers, node.Name)
		reply = wire.RegisterReply{Registration: n.replicas.Register(node, call.Host, r.Seen, now), Settings: n.ns.Settings}
	})
	if o := n.office.Load(); o != nil && err == nil {
		err = o.admit(ctx, node.Name)
	}
	return reply, err
}

func printable(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

func (n *nameNode) refuseStranger(name wire.NodeName, cluster wire.ClusterID) error {
	err := wire.Incompatible.Errorf("%s holds blocks of the cluster %.40s, but the NameNode %s was formatted as %s. "+
		"Nothing was deleted. Put the NameNode's old directory back, or point the DataNode at its own NameNode",
		name, cluster, n.name(), n.journal.Cluster())
	n.update(func() {
		if _, known := n.strangers[name]; !known {
			n.record(wire.SeverityCrit, "FOREIGN_NODE", "", "%v", err)
		}
		n.strangers[name] = n.clock.now()
	})
	return err
}

// admit logs what a registered DataNode has told us that the log must hold: that our history
// lacks what it has seen, and that it exists.
func (o *office) admit(ctx context.Context, name wire.NodeName) error {
	o.mu.RLock()
	node, seen, registered := o.replicas.Registered(name)
	record, _ := o.ns.Node(name)
	rolledBack := !o.ns.Knows(seen) && o.ns.SafeMode.Rollback == nil
	o.mu.RUnlock()
	if !registered || o.broken.Load() != nil {
		return nil
	}
	if rolledBack {
		if _, err := logEdit(ctx, o, namespace.NoteRollback, o.self, &namespace.Rollback{Node: name, Seen: seen}); err != nil {
			return err
		}
		o.record(wire.SeverityCrit, "ROLLED_BACK", "", "%s has seen transaction %d, which this NameNode's history lacks: "+
			"its directory is an old copy. It stays in safe mode and deletes nothing", name, seen.TxID)
	}
	if record.Node == node {
		return nil
	}
	_, err := logEdit(ctx, o, namespace.Enroll, o.self, &node)
	return err
}

func (n *nameNode) heartbeat(ctx context.Context, call *rpc.Call, r *wire.HeartbeatRequest) (reply wire.HeartbeatReply, err error) {
	name := wire.NodeName(call.Identity.Name)
	report, err := wire.ParseReport(call.Payload)
	if err != nil {
		return reply, err
	}
	o := n.office.Load()
	if o != nil {
		if err := o.admit(ctx, name); err != nil {
			return reply, err
		}
	}
	if err := writing(n, func() error { return n.replicas.Heartbeat(name, r, n.clock.now()) }); err != nil {
		return reply, err
	}
	for some := range slices.Chunk(report, reportAtOnce) {
		if n.inBackground(func() { err = n.replicas.Report(name, r, some) }); err != nil {
			return reply, err
		}
	}
	reply.Roster = n.journal.Roster()
	n.update(func() {
		n.replicas.EndHeartbeat(name, r)
		if r.Settings != n.ns.Settings.Version {
			reply.Settings = new(n.ns.Settings)
		}
		if _, seen, _ := n.replicas.Registered(name); o != nil && n.ns.SafeMode.Rollback == nil && n.ns.Knows(seen) {
			reply.Order, reply.Mark = new(o.order()), new(n.ns.Mark())
			record, _ := n.ns.Node(name)
			reply.Draining = record.Service != wire.InService
		}
	})
	return reply, nil
}

// watchDataNodes keeps the replica map up with the time, on every NameNode.
func (n *nameNode) watchDataNodes(ctx context.Context) {
	every(ctx, tickInterval, func() {
		n.clock.tick()
		n.update(func() {
			n.replicas.Tick(n.clock.now())
			n.sweep() // so that, in a small cluster, no call sees a dead node whose blocks still count
		})
	})
}

// sweepBlocks runs apart from the clock, which must not take its waits for a stall.
func (n *nameNode) sweepBlocks(ctx context.Context) {
	every(ctx, tickInterval, func() {
		for begun, more := time.Now(), true; more && time.Since(begun) < tickInterval; {
			n.inBackground(func() { more = n.sweep() })
		}
	})
}

// sweep does one step, and reports whether more remains. Start-up ends here, but not before the log
// has been replayed, when blocks would look fewer than they are.
func (n *nameNode) sweep() bool {
	if n.office.Load() != nil && n.replicas.StartupDone(n.clock.now()) {
		n.replicas.EndStartup()
		n.record(wire.SeverityOK, "STARTUP_DONE", "", "enough blocks have been reported")
	}
	return n.replicas.Sweep()
}
