package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// detailRows is the height of the pane under a list.
const detailRows = 6

type nodesScreen struct {
	*app
	rows  list[*wire.NodeStatus]
	racks list[*rack]
	// byRack shows the racks, and inRack only the nodes of one.
	byRack bool
	inRack string
	past   map[wire.NodeName]*nodePast
	// The peaks are those of all nodes' sparks.
	peakRead, peakWritten float64
}

func newNodes(a *app) *nodesScreen {
	type node = *wire.NodeStatus
	return &nodesScreen{app: a, racks: newRackList(), rows: list[node]{
		id: nodeID,
		words: func(n node) string {
			return string(n.Name) + " " + n.Rack + " " + n.Condition() + " " + n.Address + " " + string(n.Tier)
		},
		orders: []order[node]{
			{"state", func(a, b node) int { return cmp.Compare(urgency(b), urgency(a)) }},
			byName[node](),
			{"rack", func(a, b node) int { return compareNames(a.Rack, b.Rack) }},
			{"use", func(a, b node) int { return cmp.Compare(b.Space.Full(), a.Space.Full()) }},
			{"blocks", func(a, b node) int { return cmp.Compare(b.Blocks, a.Blocks) }},
			{"load", func(a, b node) int { return cmp.Compare(b.Load, a.Load) }},
			{"traffic", func(a, b node) int {
				return cmp.Compare(b.Throughput.Read+b.Throughput.Written, a.Throughput.Read+a.Throughput.Written)
			}},
			{"latency", func(a, b node) int { return cmp.Compare(b.Latency, a.Latency) }},
		},
	}}
}

func nodeID(n *wire.NodeStatus) string { return string(n.Name) }

// mayBeDown reports whether an operator has said that the node need not be running.
func mayBeDown(n *wire.NodeStatus) bool {
	return n.Service == wire.Maintenance || n.Service == wire.Decommissioned
}

func volumesOut(n *wire.NodeStatus) (count int) {
	for i := range n.Volumes {
		if n.Volumes[i].Faulty() {
			count++
		}
	}
	return count
}

func slowVolumes(n *wire.NodeStatus) (dirs []string) {
	for i := range n.Volumes {
		if n.Volumes[i].Slow {
			dirs = append(dirs, n.Volumes[i].Dir)
		}
	}
	return dirs
}

// urgency ranks a node by how much attention it needs.
func urgency(n *wire.NodeStatus) int {
	switch {
	case mayBeDown(n):
		return 1
	case n.State == wire.NodeDead:
		return 5
	case n.State == wire.NodeLate:
		return 4
	case volumesOut(n) > 0, n.Unreachable, n.Slow, len(slowVolumes(n)) > 0:
		return 3
	case n.Service != wire.InService:
		return 2
	}
	return 0
}

func nodeTone(n *wire.NodeStatus) tone.Tone {
	return [...]tone.Tone{tone.Good, tone.Accent, tone.Accent, tone.Warn, tone.Warn, tone.Bad}[urgency(n)]
}

func nodeState(n *wire.NodeStatus) tone.Span {
	words := map[wire.Service]string{wire.Maintenance: "MAINT", wire.Decommissioning: "DRAINING", wire.Decommissioned: "RETIRED"}
	word := strings.ToUpper(string(n.State))
	switch {
	case mayBeDown(n), n.State == wire.NodeLive && n.Service != wire.InService:
		word = words[n.Service]
	case n.State == wire.NodeLive && n.Unreachable:
		word = "NO ROUTE"
	case n.State == wire.NodeLive && volumesOut(n) > 0:
		word = "BAD DISK"
	case n.State == wire.NodeLive && n.Slow:
		word = "SLOW"
	case n.State == wire.NodeLive && len(slowVolumes(n)) > 0:
		word = "SLOW DISK"
	}
	return nodeTone(n).Of(word)
}

func (s *nodesScreen) arrange() {
	s.racks.set(racksOf(s.snapshot.nodes))
	s.rows.set(slices.DeleteFunc(slices.Clone(s.snapshot.nodes), func(n *wire.NodeStatus) bool { return s.inRack != "" && n.Rack != s.inRack }))
}

func (s *nodesScreen) scope(byRack bool, inRack string) {
	if s.byRack = byRack; inRack != s.inRack {
		s.inRack = inRack
		s.rows.reset("")
		s.arrange()
	}
	s.list().rest()
}

func (s *nodesScreen) showWorst() {
	s.byRack, s.inRack, s.rows.order = false, "", 0
	s.rows.reset("")
	s.arrange()
}

// tiered reports whether tiers are worth their room on the screen.
func (s *nodesScreen) tiered() bool {
	return slices.ContainsFunc(s.snapshot.nodes, func(n *wire.NodeStatus) bool { return n.Tier.OrDefault() != wire.DefaultTier })
}

func (s *nodesScreen) follow() tea.Cmd { return nil }

func (s *nodesScreen) list() cursor {
	if s.byRack {
		return &s.racks
	}
	return &s.rows
}

func (s *nodesScreen) command() []string {
	if s.byRack {
		return []string{"topology"}
	}
	if node, ok := s.rows.current(); ok {
		return []string{"node", "show", string(node.Name)}
	}
	return []string{"node", "ls"}
}

func (s *nodesScreen) keys() (keys []binding) {
	if s.byRack {
		if rack, ok := s.racks.current(); ok {
			keys = append(keys, on("Enter", "its nodes", just(func() { s.scope(false, rack.name) })))
		}
		return append(keys, onAny("g", "all nodes", just(func() { s.scope(false, "") }), "g", "esc"))
	}
	showRacks := just(func() { s.scope(true, "") })
	racks := on("g", "racks", showRacks)
	if s.inRack != "" {
		keys = append(keys, on("Esc", "back", showRacks))
	}
	if node, ok := s.rows.current(); ok {
		keys = append(keys, on("Enter", "open", just(func() { s.open(node.Name) })))
		if volumesOut(node) > 0 { // the footer has room only for the first
			return slices.Concat(keys, s.forgetKey(node), s.adoptKey(node), s.serviceKeys(node), []binding{racks}, s.drainKey(node))
		}
		return slices.Concat(keys, s.forgetKey(node), s.serviceKeys(node), []binding{racks}, s.adoptKey(node), s.drainKey(node))
	}
	return append(keys, racks)
}

// orUnknown keeps an empty list from passing for an answer.
func (a *app) orUnknown(empty string) string {
	if a.snapshot.known() {
		return empty
	}
	return "Nothing is known until a NameNode answers."
}

func (s *nodesScreen) summary() draw.Line {
	if !s.snapshot.known() {
		return nil
	}
	if i := slices.IndexFunc(s.racks.all, func(r *rack) bool { return r.name == s.inRack }); s.inRack != "" && i >= 0 {
		return append(draw.Line{tone.Strong.Of(s.inRack + "  ")}, nodeCounts(s.racks.all[i].counts)...)
	}
	counts := s.snapshot.status.Nodes
	line := nodeCounts(counts)
	for _, r := range s.racks.all {
		if counts.Dead > 1 && r.counts.Dead == counts.Dead && len(s.racks.all) > 1 {
			line = append(line, tone.Bad.Of("; all the dead are in "+r.name))
		}
	}
	return line
}

// describe says what a node's state means and what to do, and lists its volumes as far as there is room.
func (s *nodesScreen) describe(c *draw.Canvas, n *wire.NodeStatus) {
	meaning, step := s.explain(n)
	c.Wrap(lead(nodeState(n)), tone.Plain.Of(meaning), 3)
	if step != "" {
		next(c, step, 2)
	}
	if n.State == wire.NodeDead || c.Free() < 2 {
		return
	}
	volumes := slices.Clone(n.Volumes)
	slices.SortStableFunc(volumes, func(a, b wire.VolumeStatus) int { return cmp.Compare(volumeRank(a), volumeRank(b)) })
	var rows [][]draw.Line
	for _, v := range volumes {
		free := plain(text.Size(v.Available))
		if v.State != wire.VolumeOK {
			free = draw.Line{dash}
		}
		rows = append(rows, []draw.Line{plain(v.Dir), fullness(c, wire.Space{Capacity: v.Capacity, Used: v.Used, Available: v.Available}, 8),
			free, judgedLatency(v.Latency, v.Slow), {volumeState(v)}})
	}
	c.Table([]draw.Column{{Title: "VOLUME", Yields: true}, {Title: "USED"}, {Title: "FREE", Right: true}, {Title: "LATENCY", Right: true}, {Title: "STATE", Yields: true}}, rows, -1)
}

func volumeState(v wire.VolumeStatus) tone.Span {
	switch {
	case v.Faulty():
		return tone.Bad.Of(strings.TrimSuffix(string(v.State)+": "+v.Reason, ": "))
	case draining(v):
		return tone.Accent.Of("draining: " + text.VolumeDrain(*v.Drain))
	case v.State == wire.VolumeDrained:
		return tone.Accent.Of(string(v.State))
	case v.Slow:
		return tone.Warn.Of("slow")
	}
	return tone.Good.Of(string(v.State))
}

// volumeRank puts first the volumes that need attention.
func volumeRank(v wire.VolumeStatus) int {
	return slices.Index([]tone.Tone{tone.Bad, tone.Warn, tone.Accent, tone.Good}, volumeState(v).Tone)
}

func (s *nodesScreen) explain(n *wire.NodeStatus) (meaning, step string) {
	silence, blocks := "Silent for "+text.Age(n.Silent)+". ", text.Count(n.Blocks, "block")
	switch {
	case n.Service != wire.InService:
		return explainService(n)
	case n.State == wire.NodeDead:
		return silence + "It held " + blocks + ", which get new copies on other nodes.",
			"Restart its DataNode. If it is gone for good, F forgets it."
	case n.State == wire.NodeLate:
		return silence + "Readers and writers avoid it. Its " + blocks + " are copied elsewhere only once it is dead.",
			"Check the host, and the DataNode on it."
	case n.Unreachable:
		return "It sends heartbeats, but the NameNode cannot connect to " + n.Address + ".", "Check its firewall, and the address that it advertises."
	case !n.Reported:
		return "It is still reporting its blocks.", ""
	case len(volumeDirs(n, wire.VolumeMissing)) > 0:
		return "Its settings no longer name a volume that it had. The blocks there get new copies.", "Put it back and restart the node. If the disk is gone for good, F forgets it."
	case volumesOut(n) > 0:
		return text.Count(volumesOut(n), "volume") + " out of use. The blocks there get new copies.", "Mount the disk and restart the node, or fit a new one, which O adopts."
	case n.Slow:
		return "It takes " + n.Latency.String() + " to answer, far longer than its peers. Readers and writers avoid it until it recovers.", "Check the host's load, memory and network."
	case len(slowVolumes(n)) > 0:
		return "Far slower than the other disks: " + strings.Join(slowVolumes(n), ", ") + ".", "Check the disk's health, and what else uses it. E empties it."
	}
	for _, v := range n.Volumes {
		if draining(v) {
			return v.Dir + " is draining: " + text.VolumeDrain(*v.Drain) + ".", "Leave the disk in place until it is drained."
		} else if v.State == wire.VolumeDrained {
			return v.Dir + " is drained.", "Replace the disk and adopt it, or take it out of volumes in the node's settings."
		}
	}
	return "It holds " + blocks + " in " + text.Size(n.Space.Used) + ", with " + text.Size(n.Space.Available) + " free.", ""
}

func explainService(n *wire.NodeStatus) (meaning, step string) {
	meaning = "It is " + n.Condition()
	if n.Service == wire.Maintenance {
		meaning = "It is in maintenance until " + n.Until.Std().Format(time.DateTime)
	}
	if n.State != wire.NodeLive {
		meaning += ", and silent for " + text.Age(n.Silent)
	}
	switch drain := n.Drain; {
	case drain == nil:
		return meaning + ". Its blocks are being counted.", "Keep it up for now."
	case drain.Safe:
		return meaning + ". It is safe to stop.", "U puts it back in service."
	case drain.Obstacle != "":
		return meaning + ". It is not safe to stop: " + drain.Obstacle + ".", "Keep it up. Remove the obstacle, or put it back in service with U."
	}
	return meaning + ". Still to copy: " + text.Count(n.Drain.Blocks, "block") + ", " + text.Size(n.Drain.Bytes) + text.Pace(n.Drain.Pace) + ".", "Keep it up until it is safe to stop."
}

func (s *nodesScreen) open(name wire.NodeName) {
	s.page = &page{title: string(name), fill: func(c *draw.Canvas) {
		i := slices.IndexFunc(s.snapshot.nodes, func(n *wire.NodeStatus) bool { return n.Name == name })
		if i < 0 {
			c.Add(tone.Warn.Of("It is no longer listed."))
			return
		}
		n := s.snapshot.nodes[i]
		c.Add(label("Address"), tone.Plain.Of(n.Address))
		c.Add(label("Rack"), tone.Plain.Of(n.Rack))
		if s.tiered() {
			c.Add(append(draw.Line{label("Tier")}, orDash(string(n.Tier))...)...)
		}
		c.Add(append(draw.Line{label("Version")}, orDash(n.Release)...)...)
		c.Add(slices.Concat(draw.Line{label("Heard")}, c.Strip(n.Heartbeats, 0), draw.Line{tone.Plain.Sprintf("  last %s ago", text.Age(n.Silent))})...)
		if n.State != wire.NodeDead {
			c.Add(slices.Concat(draw.Line{label("Space")}, fullness(c, n.Space, wire.HeartbeatsKept), plain(" of "+text.Size(n.Space.Capacity)))...)
			c.Add(label("Blocks"), tone.Plain.Of(text.Number(n.Blocks)))
			c.Add(label("Load"), tone.Plain.Sprintf("%d writes and copies under way", n.Load))
		}
		if c.Add(); n.State != wire.NodeDead {
			s.drawPast(c, n, 3)
			c.Add()
		}
		s.describe(c, n)
	}}
}
