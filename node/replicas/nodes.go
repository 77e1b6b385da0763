package replicas

import (
	"cmp"
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"time"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

type node struct {
	placement.Node
	index    uint64
	enrolled bool
	state    wire.NodeState
	wire.ServiceOrder
	// draining means that the node has confirmed that it takes no new blocks.
	draining bool
	// settings is the version of the policy that the node has.
	settings    wire.TxID
	heard       time.Time
	heartbeats  heartbeatHistory
	traffic     wire.Traffic
	throughput  throughput
	volumes     []wire.VolumeStatus
	volumeMoves wire.VolumeMoves
	space       wire.Space
	pace        pace
	// slowToRead means that readers try other replicas first.
	slowToRead bool
	// room is the available space of the volumes that have inodes too.
	room int64
	// scheduled is the bytes allocated to the node since its last heartbeat, and before that one.
	// Later heartbeats account for them.
	scheduled [2]int64
	// repairing, balancing and converting are the weights of the tasks that the node takes part in.
	repairing, balancing, converting int64
	// deleting means that a batch of garbage is on its way to the node.
	deleting bool
	// describing means that the node is being asked about its strays.
	describing bool

	registration wire.Registration
	seq          uint64
	seen         wire.Mark
	// reported means that the current registration's full report is complete.
	reported bool
	// Each registration is a generation, which its replicas carry. A full report ends by invalidating the
	// generations before it, so that no index from nodes to blocks is needed.
	generation, validFrom uint64
	// replicas counts the valid ones, and fresh those of the current generation.
	replicas, fresh int64
}

func (m *Map) nodeNamed(name wire.NodeName) *node {
	n := m.byName[name]
	if n == nil {
		n = &node{index: uint64(len(m.nodes)), state: wire.NodeLate, heard: m.started}
		n.Name = name
		m.nodes, m.byName[name] = append(m.nodes, n), n
		m.sorted = slices.Insert(m.sorted, m.countUpTo(name), n)
		n.refresh()
	}
	return n
}

// countUpTo counts the nodes whose names are not after name.
func (m *Map) countUpTo(name wire.NodeName) int {
	i, found := slices.BinarySearchFunc(m.sorted, name, func(n *node, name wire.NodeName) int { return cmp.Compare(n.Name, name) })
	return i + oneIf(found)
}

func (n *node) busy() int64 { return n.repairing + n.balancing + n.converting }

// refresh updates what placement sees.
func (n *node) refresh() {
	n.Room = n.room - n.scheduled[0] - n.scheduled[1]
	switch {
	case n.Service == wire.Maintenance:
		n.Absent = "is in maintenance"
	case n.Service != wire.InService:
		n.Absent = "is " + string(n.Service)
	case n.state != wire.NodeLive:
		n.Absent = "is " + string(n.state)
	case !n.reported:
		n.Absent = "is still reporting its blocks"
	case n.space.Capacity == 0:
		n.Absent = "has no working volume"
	default:
		n.Absent = ""
	}
}

// invalidate forgets the node's replicas from before a generation.
func (m *Map) invalidate(n *node, generation uint64) {
	if generation > n.generation {
		n.generation, n.fresh = generation, 0
	}
	if n.replicas != n.fresh {
		m.sweep.request()
	}
	n.validFrom, n.replicas = generation, n.fresh
}

func (m *Map) enrolmentChanged(name wire.NodeName) {
	n := m.nodeNamed(name)
	record, enrolled := m.catalog.Node(name)
	if n.enrolled = enrolled; !enrolled {
		m.invalidate(n, n.generation+1)
		n.registration, n.reported, n.state, n.seen = 0, false, wire.NodeDead, wire.Mark{}
	} else if n.registration == 0 {
		n.Node.Node = record.Node
	}
	if n.Service != record.Service {
		m.sweep.request()
	}
	n.ServiceOrder = record.ServiceOrder
	n.refresh()
	m.outdated = true
}

// Register starts a DataNode's registration, in place of any earlier one.
func (m *Map) Register(info wire.Node, host netip.Addr, seen wire.Mark, now time.Time) wire.Registration {
	n := m.nodeNamed(info.Name)
	m.outdated = m.outdated || n.Rack != info.Rack || n.Host != host
	if n.Rack != info.Rack && n.replicas > 0 {
		m.sweep.request()
	}
	n.Node.Node, n.Host, n.seen = info, host, seen
	n.pace.refused, n.pace.unreachable = time.Time{}, false
	n.registration, n.seq, n.reported = wire.Registration(m.rng.Uint64()|1), 0, false
	n.generation, n.fresh = n.generation+1, 0
	m.markAlive(n, now)
	return n.registration
}

// Heartbeat takes in a heartbeat. The caller then passes its replicas to Report and calls EndHeartbeat.
func (m *Map) Heartbeat(name wire.NodeName, beat *wire.HeartbeatRequest, now time.Time) error {
	n := m.byName[name]
	if n == nil || n.registration == 0 || n.registration != beat.Registration {
		return wire.Unregistered.Errorf("%s is not registered", name)
	}
	if beat.Seq <= n.seq {
		return wire.Stale.Errorf("heartbeat %d came after %d", beat.Seq, n.seq)
	}
	m.countTraffic(n, beat.Traffic, now)
	m.noteVolumes(n, beat)
	n.seq, n.Load, n.draining, n.scheduled = beat.Seq, beat.Load, beat.Draining, [2]int64{0, n.scheduled[0]}
	n.settings = beat.Settings
	if beat.Seen != nil {
		n.seen = *beat.Seen
	}
	n.pace.hops = beat.Hops
	m.markAlive(n, now)
	return nil
}

// current returns the node if the heartbeat is its latest, so that an overtaken report changes nothing.
func (m *Map) current(name wire.NodeName, beat *wire.HeartbeatRequest) *node {
	if n := m.byName[name]; n != nil && n.registration == beat.Registration && n.seq == beat.Seq {
		return n
	}
	return nil
}

// EndHeartbeat ends a heartbeat, and with it the node's full report if that is complete.
func (m *Map) EndHeartbeat(name wire.NodeName, beat *wire.HeartbeatRequest) {
	n := m.current(name, beat)
	if n != nil && beat.Complete && !n.reported {
		n.reported = true
		m.invalidate(n, n.generation)
		n.refresh()
		m.notify(wire.SeverityOK, wire.CodeNodeRegistered, fmt.Sprintf("%s registered from %s with %d replicas", name, n.Address, n.replicas))
	}
}

func (m *Map) markAlive(n *node, now time.Time) {
	if n.state != wire.NodeLive && n.reported {
		m.notify(wire.SeverityOK, wire.CodeNodeLive, fmt.Sprintf("%s is back after %v", n.Name, now.Sub(n.heard).Round(time.Second)))
	}
	n.heartbeats = n.heartbeats.record(n.heard, now, m.catalog.Policy().Heartbeat)
	n.heard = now
	m.setState(n, wire.NodeLive)
	n.refresh()
}

func (m *Map) setState(n *node, state wire.NodeState) {
	if n.state == state {
		return
	}
	m.outdated = m.outdated || state == wire.NodeDead || n.state == wire.NodeDead
	n.state = state
	n.refresh()
	if n.replicas > 0 || len(m.pending) > 0 { // it may have stored blocks that it never got to report
		m.sweep.request()
	}
}

func (m *Map) checkLiveness(now time.Time) {
	policy := m.catalog.Policy()
	load, serving := 0, 0
	for _, n := range m.nodes {
		switch silent := now.Sub(n.heard); {
		case silent >= policy.DeadAfter && n.state != wire.NodeDead:
			m.setState(n, wire.NodeDead)
			m.notify(n.severity(), wire.CodeNodeDead, fmt.Sprintf("%s is dead: silent for %v", n.Name, silent.Round(time.Second)))
		case silent >= policy.LateAfter && n.state == wire.NodeLive:
			m.setState(n, wire.NodeLate)
			m.notify(n.severity(), wire.CodeNodeLate, fmt.Sprintf("%s is late: silent for %v", n.Name, silent.Round(time.Second)))
		case n.Absent == "":
			load, serving = load+n.Load, serving+1
		}
	}
	m.rebuildTopology()
	m.topology.MeanLoad = float64(load) / float64(max(serving, 1))
}

// mayBeDown reports whether an operator has said that the node need not be running.
func (n *node) mayBeDown() bool {
	return n.Service == wire.Maintenance || n.Service == wire.Decommissioned
}

func (n *node) severity() wire.Severity {
	if n.mayBeDown() {
		return wire.SeverityOK
	}
	return wire.SeverityWarn
}

// rebuildTopology rebuilds the topology if it is outdated.
func (m *Map) rebuildTopology() {
	if !m.outdated {
		return
	}
	var members []*placement.Node
	racks := map[string]bool{}
	for _, n := range m.nodes {
		if n.enrolled && !n.Service.Retiring() {
			if racks[n.Rack] = true; n.counts() {
				members = append(members, &n.Node)
			}
		}
	}
	before := m.topology
	m.topology, m.severalRacks, m.outdated = placement.NewTopology(members), len(racks) > 1, false
	if !before.JudgesLike(m.topology) || m.usesCodes {
		m.sweep.request()
	}
}

func (n *node) describe(now time.Time) wire.NodeStatus {
	status := wire.NodeStatus{
		Node: n.Node.Node, Tier: n.Tier, State: n.state, ServiceOrder: n.ServiceOrder, Reported: n.reported, Silent: max(now.Sub(n.heard), 0),
		Space: n.space, Blocks: n.replicas, Load: n.Load, Volumes: n.volumes,
	}
	if n.state == wire.NodeLive {
		n.describePace(&status)
	}
	return status
}

// Node describes an enrolled DataNode, with its recent heartbeats. It only reads.
func (m *Map) Node(name wire.NodeName, now time.Time) (wire.NodeStatus, bool) {
	n := m.byName[name]
	if n == nil || !n.enrolled {
		return wire.NodeStatus{}, false
	}
	status := n.describe(now)
	status.Heartbeats = n.heartbeats.list(n.heard, now, m.catalog.Policy().Heartbeat)
	return status, true
}

// NodePage is Node for up to limit DataNodes, in order from the one after a name. It only reads.
func (m *Map) NodePage(after wire.NodeName, limit int, now time.Time) (page []wire.NodeStatus, more bool) {
	for _, n := range m.sorted[m.countUpTo(after):] {
		if status, ok := m.Node(n.Name, now); ok {
			if len(page) == limit {
				return page, true
			}
			page = append(page, status)
		}
	}
	return page, false
}

// EachNode describes the enrolled DataNodes by name, without their heartbeats. It only reads.
func (m *Map) EachNode(now time.Time) iter.Seq[wire.NodeStatus] {
	return func(yield func(wire.NodeStatus) bool) {
		for _, n := range m.sorted {
			if n.enrolled && !yield(n.describe(now)) {
				return
			}
		}
	}
}

// Nodes collects EachNode, which in a large cluster is too dear for work that repeats. It only reads.
func (m *Map) Nodes(now time.Time) []wire.NodeStatus {
	return slices.AppendSeq(slices.Grow([]wire.NodeStatus(nil), len(m.nodes)), m.EachNode(now))
}

// AllSeen reports whether known accepts the mark of every registered DataNode. It only reads.
func (m *Map) AllSeen(known func(wire.Mark) bool) bool {
	return !slices.ContainsFunc(m.nodes, func(n *node) bool { return n.enrolled && n.registration != 0 && !known(n.seen) })
}

// NodesIn names the enrolled DataNodes that are in a state. It only reads.
func (m *Map) NodesIn(state wire.NodeState) (names []wire.NodeName) {
	for _, n := range m.nodes {
		if n.enrolled && n.state == state {
			names = append(names, n.Name)
		}
	}
	return names
}

// Registered returns where a node said that it is, and the last of the cluster's history
// that it has told of. It only reads.
func (m *Map) Registered(name wire.NodeName) (info wire.Node, seen wire.Mark, ok bool) {
	n := m.byName[name]
	if n == nil || n.registration == 0 {
		return info, seen, false
	}
	return n.Node.Node, n.seen, true
}

// ForceReregister makes a node register and report again, after an order of unknown outcome.
func (m *Map) ForceReregister(name wire.NodeName) { m.byName[name].registration += 2 }
