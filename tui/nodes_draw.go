package tui

import (
	"slices"
	"strconv"
	"strings"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// nodeSpark is the width of the sparks in a row.
const nodeSpark = 16

// nodePast is a node's figures at the last polls, oldest first.
type nodePast struct{ read, written, latency []float64 }

// remember adds the last snapshot to the nodes' past.
func (s *nodesScreen) remember() {
	const kept = 100
	before := s.past
	s.past, s.peakRead, s.peakWritten = make(map[wire.NodeName]*nodePast, len(s.snapshot.nodes)), 0, 0
	for _, n := range s.snapshot.nodes {
		p := before[n.Name]
		if p == nil {
			p = &nodePast{}
		}
		p.read, p.written = append(last(p.read, kept), float64(n.Throughput.Read)), append(last(p.written, kept), float64(n.Throughput.Written))
		p.latency, s.past[n.Name] = append(last(p.latency, kept), float64(n.Latency)), p
		s.peakRead, s.peakWritten = max(s.peakRead, draw.Peak(p.read, nodeSpark)), max(s.peakWritten, draw.Peak(p.written, nodeSpark))
	}
}

func (s *nodesScreen) draw(c *draw.Canvas) {
	if s.byRack {
		s.drawRacks(c)
		return
	}
	node, selected := s.rows.current()
	pane, charts := detailRows, 0
	if selected && c.Free() >= tall {
		pane += 1 + min(len(node.Volumes), 12)
		// Charts have what the rows do not need.
		if spare := c.Free() - pane - len(s.rows.rows) - 5; spare >= 2 {
			charts = min(spare, 12)
		}
	}
	tierTitle, tier := "", func(*wire.NodeStatus) string { return "" }
	if s.tiered() {
		tierTitle, tier = "TIER", func(n *wire.NodeStatus) string { return string(n.Tier) }
	}
	s.rows.draw(c, table[*wire.NodeStatus]{
		summary: s.summary(), empty: s.orUnknown("No DataNode has registered. Start one with `dfsctl datanode`."),
		columns: []draw.Column{
			{Title: "NODE", Yields: true}, {Title: "RACK", Optional: true}, {Title: tierTitle, Optional: true},
			{Title: "STATE"}, {Title: "LAST", Right: true, From: medium}, {Title: "HEARTBEATS"},
			{Title: "USED"}, {Title: "FREE", Right: true, Optional: true, From: wide}, {Title: "BLOCKS", Right: true, Optional: true, From: wide},
			{Title: "LOAD", Right: true, Optional: true, From: wide},
			{Title: "READ/S", Right: true, Least: 8}, {Optional: true, From: wider}, {Title: "WRITE/S", Right: true, Least: 8}, {Optional: true, From: wider},
			{Title: "LATENCY", Right: true},
			{Title: "VOLUMES", Right: true, Optional: true, From: wide}, {Title: "ADDRESS", Optional: true, From: wide}, {Title: "VERSION", Optional: true, From: wide},
		},
		cells: func(n *wire.NodeStatus) []draw.Line { return slices.Insert(s.cells(c, n), 2, plain(tier(n))) },
	}, min(pane, c.Free()/2))
	if !selected {
		return
	}
	c.Rule(tone.Dim, tone.Strong.Of(string(node.Name)), tone.Dim.Of("  "+strings.TrimSpace(node.Address+"  "+node.Rack+"  "+strings.TrimSpace(tier(node)+"  "+node.Release))))
	if s.describe(c, node); charts > 0 && node.State != wire.NodeDead {
		c.Add()
		s.drawPast(c, node, charts)
	}
	if c.Free() > 3 {
		c.Add()
		s.events.drawLatest(c, func(e *wire.Event) bool {
			return slices.Contains(strings.FieldsFunc(e.Message, func(r rune) bool { return strings.ContainsRune(" ,:'", r) }), string(node.Name))
		})
	}
}

func (s *nodesScreen) drawPast(c *draw.Canvas, n *wire.NodeStatus, height int) {
	past := s.past[n.Name]
	latency := series{"Latency", tone.Third, past.latency, func(ms float64) string { return wire.Latency(ms).String() }}
	if n.Slow {
		latency.tone = tone.Warn
	}
	drawCharts(c, height, append(trafficSeries(past.read, past.written, nil)[:2], latency)...)
}

// judgedLatency stands out if the NameNode finds it slow.
func judgedLatency(latency wire.Latency, slow bool) draw.Line {
	switch {
	case latency == 0:
		return draw.Line{dash}
	case slow:
		return cell(tone.Warn, latency.String())
	}
	return plain(latency.String())
}

func (s *nodesScreen) cells(c *draw.Canvas, n *wire.NodeStatus) []draw.Line {
	heard := cell(tone.Dim, "now")
	if s.stale() || n.State != wire.NodeLive || !slices.Contains(last(n.Heartbeats, 1), true) {
		heard = plain(text.Age(n.Silent))
	}
	beats, meter := wire.HeartbeatsKept, min(c.Width/12-1, 14)
	state := draw.Line{nodeState(n)}
	if c.Width < medium {
		if beats = len("HEARTBEATS"); n.State != wire.NodeLive { // there is no column for it
			state = append(state, tone.Plain.Of(" "+text.Age(n.Silent)))
		}
	}
	figures := slices.Repeat([]draw.Line{{dash}}, 10)
	figures[5], figures[7] = nil, nil // the sparks
	if past := s.past[n.Name]; n.State != wire.NodeDead && n.Reported {
		figures = []draw.Line{
			fullness(c, n.Space, max(meter, 1)), plain(text.Size(n.Space.Available)), plain(text.Number(n.Blocks)), plain(strconv.Itoa(n.Load)),
			figure(float64(n.Throughput.Read), byteCount), c.Spark(tone.Accent, past.read, s.peakRead, nodeSpark),
			figure(float64(n.Throughput.Written), byteCount), c.Spark(tone.Second, past.written, s.peakWritten, nodeSpark), judgedLatency(n.Latency, n.Slow),
			{tone.Plain.Sprintf("%d of %d", len(volumeDirs(n, wire.VolumeOK)), len(n.Volumes))},
		}
	}
	return slices.Concat([]draw.Line{plain(n.Name), plain(n.Rack), state, heard, c.Strip(last(n.Heartbeats, beats), beats)},
		figures, []draw.Line{plain(n.Address), orDash(n.Release)})
}
