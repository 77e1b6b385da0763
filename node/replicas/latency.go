package replicas

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"dfsctl/node/latency"
	"dfsctl/wire"
)

const (
	// pingsAtOnce is how many nodes have their turn to be pinged in one interval, and handshakesAtOnce how many
	// if there are more nodes than connections that can be kept.
	pingsAtOnce, handshakesAtOnce = 200, 25
	// pingsOutOfTurn bounds the suspects that are pinged besides. To an overloaded NameNode all are, and pinging them would keep it so.
	pingsOutOfTurn = 20
	// stall is a latency for which a node or a volume that stands out is avoided at once, before any verdict.
	stall = 500 * time.Millisecond
)

// Ping is a NameNode's call to a DataNode, to time its answer.
type Ping struct {
	Node wire.Node
	// Heavy asks for a packet's worth of payload, because a slow node has no pipelines by which to judge its link.
	Heavy bool
	// Took and Refused are the caller's to fill in. Refused means that no connection could be made.
	Took    time.Duration
	Refused bool
	// retried means that the node has been heard since a ping was refused, so that it is not simply down.
	retried bool
}

// pace is what a NameNode knows of how promptly a node answers.
type pace struct {
	pinged    time.Time // zero unless a ping is under way
	roundTrip time.Duration
	pings     latency.Window
	refused   time.Time // the first time since the last answer
	// hops are the node's own latest report.
	hops []wire.Hop

	reading              latency.Reading
	verdict              latency.Verdict
	stalled, unreachable bool
	volumes              map[string]volumePace // by folder
}

type volumePace struct {
	verdict latency.Verdict
	stalled bool
}

func (p *pace) lags() bool { return p.verdict.Slow || p.stalled || p.unreachable }

// laggingVolumes reports whether some of the node's working volumes are to be avoided, and whether all are.
func (n *node) laggingVolumes() (some, all bool) {
	all = true
	for _, v := range n.pace.volumes {
		lags := v.verdict.Slow || v.stalled
		some, all = some || lags, all && lags
	}
	return some, some && all
}

// refreshLag updates what writers and readers see. Nobody here knows which volume has a replica,
// so readers avoid a node for any of them.
func (n *node) refreshLag() {
	some, all := n.laggingVolumes()
	n.Slow, n.slowToRead = n.pace.lags() || all, n.pace.lags() || some
}

// JudgeLatency is called once in each latency.Interval, with the pings that have ended. It returns those to begin.
// The caller can keep connections to so many nodes.
func (m *Map) JudgeLatency(ended []Ping, connections int, now time.Time) (begin []Ping) {
	for _, ping := range ended {
		if n := m.byName[ping.Node.Name]; n != nil {
			n.pace.endPing(ping, now)
		}
	}
	live := make([]*node, 0, len(m.nodes))
	for _, n := range m.nodes {
		if n.enrolled && n.live() && !n.mayBeDown() {
			live = append(live, n)
		} else {
			n.pace = pace{pinged: n.pace.pinged}
			n.refreshLag()
		}
	}
	m.judgeNodes(live, now)
	m.judgeVolumes(live, now)
	m.pingRound++
	suspects, rounds := 0, 1+len(live)/pingsAtOnce
	if len(live) > connections {
		rounds = 1 + len(live)/handshakesAtOnce
	}
	for i, n := range live {
		n.refreshLag()
		p := &n.pace
		suspect := p.pinged.IsZero() && (n.Slow || p.roundTrip >= latency.NodeFloor || !p.refused.IsZero())
		suspects += oneIf(suspect)
		due := (i+m.pingRound)%rounds == 0 || suspect && suspects <= pingsOutOfTurn
		if due && p.pinged.IsZero() {
			p.pinged = now
			begin = append(begin, Ping{Node: n.Node.Node, Heavy: p.verdict.Slow, retried: !p.refused.IsZero() && n.heard.After(p.refused)})
		}
	}
	return begin
}

func (p *pace) endPing(ping Ping, now time.Time) {
	p.pinged, p.roundTrip = time.Time{}, max(ping.Took, 1)
	switch {
	case !ping.Refused:
		p.refused, p.unreachable = time.Time{}, false
	case p.refused.IsZero():
		p.refused = now
	case ping.retried:
		p.unreachable = true
	}
}

func (m *Map) judgeNodes(live []*node, now time.Time) {
	hops := hopLatencies(live)
	latest, readings := make([]latency.Reading, len(live)), make([]latency.Reading, len(live))
	for i, n := range live {
		p := &n.pace
		if latest[i].Latency = p.roundTrip; !p.pinged.IsZero() {
			latest[i].Latency = max(p.roundTrip, now.Sub(p.pinged))
		}
		if latest[i].Latency > 0 {
			p.pings.Add(latest[i].Latency)
		}
		p.reading = latency.Reading{Latency: max(p.pings.Typical(), hops[n.Name]), Working: hops[n.Name] > 0}
		readings[i] = p.reading
	}
	peers, latestPeers := latency.PeersOf(readings), latency.PeersOf(latest)
	for i, n := range live {
		p := &n.pace
		p.stalled = latestPeers.StandsOut(latest[i], stall)
		if p.verdict.Weigh(peers.StandsOut(p.reading, latency.NodeFloor), now) {
			m.announce(p.verdict, wire.CodeNodeSlow, string(n.Name), p.reading, peers)
		}
	}
}

// hopLatencies gives each node the latency of most hops into it, or of most hops out of it if that is longer.
// One hop alone counts for neither of its ends, as nobody can tell which is at fault.
func hopLatencies(nodes []*node) map[wire.NodeName]time.Duration {
	into, outOf := map[wire.NodeName][]time.Duration{}, map[wire.NodeName][]time.Duration{}
	for _, n := range nodes {
		for _, hop := range n.pace.hops {
			into[hop.To], outOf[n.Name] = append(into[hop.To], hop.Latency.Duration()), append(outOf[n.Name], hop.Latency.Duration())
		}
	}
	byNode := map[wire.NodeName]time.Duration{}
	for _, side := range []map[wire.NodeName][]time.Duration{into, outOf} {
		for name, hops := range side {
			if len(hops) > 1 {
				byNode[name] = max(byNode[name], latency.Median(hops))
			}
		}
	}
	return byNode
}

func volumeReading(v wire.VolumeStatus) latency.Reading {
	return latency.Reading{Latency: v.Latency.Duration(), Working: v.Syncing}
}

func (m *Map) judgeVolumes(live []*node, now time.Time) {
	readings := make([]latency.Reading, 0, len(live))
	for _, n := range live {
		for _, v := range n.volumes {
			readings = append(readings, volumeReading(v))
		}
	}
	peers := latency.PeersOf(readings)
	for _, n := range live {
		if n.pace.volumes == nil {
			n.pace.volumes = map[string]volumePace{}
		}
		maps.DeleteFunc(n.pace.volumes, func(dir string, _ volumePace) bool {
			return !slices.ContainsFunc(n.volumes, func(v wire.VolumeStatus) bool { return v.Dir == dir && v.State == wire.VolumeOK })
		})
		for _, v := range n.volumes {
			if v.State != wire.VolumeOK {
				continue
			}
			p, reading := n.pace.volumes[v.Dir], volumeReading(v)
			p.stalled = peers.StandsOut(reading, stall)
			// A process that is paused finds that its operations took long, through no fault of its disks.
			paused := n.pace.reading.Latency >= stall
			if !paused && p.verdict.Weigh(reading.Latency >= latency.Frozen || peers.StandsOut(reading, latency.VolumeFloor), now) {
				m.announce(p.verdict, wire.CodeVolumeSlow, fmt.Sprintf("%s: volume %s", n.Name, v.Dir), reading, peers)
			}
			n.pace.volumes[v.Dir] = p
		}
	}
}

func (m *Map) announce(verdict latency.Verdict, code wire.Code, subject string, reading latency.Reading, peers latency.Peers) {
	if verdict.Slow {
		m.notify(wire.SeverityWarn, code, fmt.Sprintf("%s is slow: it takes %v, and its peers %v", subject, wire.LatencyOf(reading.Latency), wire.LatencyOf(peers.Usual(reading))))
	} else {
		m.notify(wire.SeverityOK, wire.CodeSlowEnded, subject+" is no longer slow")
	}
}

// describePace adds the measurements and verdicts to a live node's status.
func (n *node) describePace(status *wire.NodeStatus) {
	p := &n.pace
	status.Throughput, status.Slow, status.Unreachable = n.throughput.rate, p.verdict.Slow && !p.unreachable, p.unreachable
	if !p.unreachable {
		status.Latency = wire.LatencyOf(p.reading.Latency)
	}
	if slow := n.slowVolumes(); len(slow) > 0 {
		status.Volumes = slices.Clone(n.volumes)
		for i, v := range n.volumes {
			status.Volumes[i].Slow = slices.Contains(slow, v.Dir)
		}
	}
}

func (n *node) slowVolumes() (dirs []string) {
	if !n.slowToRead {
		return nil
	}
	for _, v := range n.volumes {
		if v.State == wire.VolumeOK && n.pace.volumes[v.Dir].verdict.Slow {
			dirs = append(dirs, v.Dir)
		}
	}
	return dirs
}

// SlowVolumes returns the folders of a node's slow volumes. It only reads.
func (m *Map) SlowVolumes(name wire.NodeName) []string {
	if n := m.byName[name]; n != nil {
		return n.slowVolumes()
	}
	return nil
}

// SlowAmong names those of nodes that placement avoids. It only reads.
func (m *Map) SlowAmong(nodes []wire.Node) (slow []wire.NodeName) {
	for _, node := range nodes {
		if m.byName[node.Name].Slow {
			slow = append(slow, node.Name)
		}
	}
	return slow
}
