package tui

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/fsck"
	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

const figureRows = 6

type overviewScreen struct {
	*app
	problems list[wire.Problem]
}

func newOverview(a *app) *overviewScreen {
	// A message changes as counts and ages do. The next step tells apart problems that share a code.
	id := func(p wire.Problem) string {
		if p.Code == wire.CodeDrainBlocked {
			node, _, _ := strings.Cut(p.Message, " ")
			return string(p.Code) + node
		}
		return string(p.Code) + p.Next
	}
	return &overviewScreen{a, list[wire.Problem]{id: id, words: func(p wire.Problem) string { return string(p.Code) + " " + p.Message }}}
}

func (s *overviewScreen) list() cursor      { return &s.problems }
func (s *overviewScreen) command() []string { return []string{"status"} }
func (s *overviewScreen) follow() tea.Cmd   { return nil }

// take keeps the cursor on some problem: a remedy's dialog names its node, and one that has gone is good news.
func (s *overviewScreen) take(problems []wire.Problem) {
	s.problems.set(problems)
	if s.problems.rest(); s.problems.gone {
		s.problems.choose(0)
	}
}

func (s *overviewScreen) keys() []binding {
	problem, ok := s.problems.current()
	if !ok {
		return nil
	}
	return append([]binding{on("Enter", "see what is affected", func() tea.Cmd { return s.open(problem.Code.Subject()) })}, s.remedies(problem.Code)...)
}

// open goes to the screen that shows what a problem affects.
func (s *overviewScreen) open(subject wire.Subject) tea.Cmd {
	switch subject {
	case wire.SubjectBlocks:
		return tea.Batch(s.show(Fsck), s.fsck.start(fsck.Options{Path: "/"}))
	case wire.SubjectBalance:
		return s.show(Balancer)
	case wire.SubjectSpace:
		return s.show(Space)
	case wire.SubjectMembers:
		return s.show(HA)
	case wire.SubjectDataNodes:
		s.nodes.showWorst()
		return s.show(Nodes)
	}
	return s.show(Events)
}

func (s *overviewScreen) draw(c *draw.Canvas) {
	s.drawVerdict(c)
	if !s.snapshot.known() {
		return
	}
	if count := len(s.problems.all); count > 0 {
		part := c.Part(1 + min(count, max(c.Free()-figureRows-2, 1)))
		s.problems.draw(part, table[wire.Problem]{
			summary: cell(tone.Dim, "PROBLEMS"), columns: []draw.Column{{}, {}, {Yields: true}},
			cells: func(p wire.Problem) []draw.Line {
				return []draw.Line{{severityWord(p.Severity)}, plain(p.Code), plain(p.Message)}
			},
		}, 0)
		c.Append(part, 0)
	}
	c.Add()
	s.drawFigures(c)
	if c.Width >= wide && c.Free() > 8 && len(s.snapshot.nodes) > 0 {
		c.Add()
		c.Rule(tone.Dim, tone.Dim.Of("Racks"))
		drawRackRows(c, s.nodes.racks.all[:min(len(s.nodes.racks.all), c.Free()/2-2)])
	}
	if c.Free() > 5 {
		c.Add()
	}
	s.events.drawLatest(c, func(*wire.Event) bool { return true })
}

func (s *overviewScreen) drawVerdict(c *draw.Canvas) {
	status := s.snapshot.status
	if s.stale() && !s.paused || !s.snapshot.known() {
		s.drawSilence(c)
		return
	}
	c.Wrap(lead(severityWord(status.Health)), tone.Strong.Of(text.Consequence(status)), 2)
	if len(status.Problems) == 0 {
		return
	}
	// The same height for each problem keeps the list still under the cursor.
	rows := 2
	if c.Width >= wider {
		rows = 1
	}
	part := c.Part(2*rows + 1)
	if problem, ok := s.problems.current(); ok {
		part.Wrap(indent, tone.Plain.Of(problem.Message+s.outlook(problem)), rows)
		next(part, problem.Next, rows)
	}
	part.Leave(0)
	c.Append(part, 0)
}

func (s *overviewScreen) drawSilence(c *draw.Canvas) {
	silence := "The cluster could not be asked."
	switch {
	case s.snapshot.known():
		silence = "The cluster does not answer. The figures are " + text.Age(s.age()) + " old."
	case !s.stale():
		c.Add(tone.Dim.Of("Asking the cluster..."))
		return
	}
	c.Add(lead(tone.Warn.Of(string(wire.SeverityUnknown))), tone.Strong.Of(silence))
	if err := cmp.Or(s.ha.err, s.pollError); err != nil {
		c.Wrap(indent, tone.Plain.Of(err.Error()), 2)
	}
	step := "Check that a NameNode is running, and that the settings name it."
	if _, active := s.ha.group.Active(); s.ha.err == nil && len(s.ha.group) > 0 && !active {
		step = text.GroupVerdict(s.ha.group)
	}
	next(c, step, 2)
	if len(s.problems.all) > 0 {
		c.Add()
	}
}

func (s *overviewScreen) outlook(problem wire.Problem) string {
	if problem.Code != wire.CodeUnderReplicated || s.rates.repair == 0 {
		return ""
	}
	return " At " + perSecond(s.rates.repair) + ", repair ends in about " +
		text.Age(timeFor(s.snapshot.status.Blocks.UnderReplicated, s.rates.repair)) + "."
}

func (s *overviewScreen) drawFigures(c *draw.Canvas) {
	status, blocks := &s.snapshot.status, s.snapshot.status.Blocks
	leftWidth, charts := max(c.Width/2, 46), c.Width >= medium && c.Free() >= 18
	space := fullness(c, status.Space, min(leftWidth-36, 30))
	if status.Space.Capacity > 0 {
		space = append(space, tone.Plain.Sprintf("  %s free", text.Size(status.Space.Available)))
	}
	traffic := trafficSeries(s.rates.read, s.rates.write, s.rates.calls)
	withRate := func(name string, value draw.Line, rate series) {
		row := append(draw.Line{label(name)}, value...)
		if c.Width < 80 || charts {
			c.Add(row...)
			return
		}
		c.Add(slices.Concat(c.Fit(row, leftWidth), draw.Line{tone.Dim.Sprintf(" %-6s", rate.name)},
			c.Spark(rate.tone, rate.values, min(c.Width-leftWidth-18, 60)), draw.Line{tone.Plain.Sprintf("%11s", rate.now())})...)
	}
	if charts {
		drawCharts(c, min(c.Free()/5, 8), traffic...)
		c.Add()
	}
	withRate("Nodes", nodeCounts(status.Nodes), traffic[0])
	withRate("Space", space, traffic[1])
	withRate("Files", plain(text.Number(status.Files)+" in "+text.Count(blocks.Total, "block")), traffic[2])
	c.Add(append(draw.Line{label("Blocks")}, blockCounts(blocks)...)...)
	c.Add(append(draw.Line{label("HA")}, s.ha.brief()...)...)
	c.Add(slices.Concat(c.Fit(draw.Line{label("Fsck"), s.fsck.brief()}, leftWidth),
		draw.Line{tone.Dim.Of(" Balancer  "), balancerState(s.snapshot.balancer.State)})...)
}

func blockCounts(b wire.BlockCounts) draw.Line {
	spans := []tone.Span{counted(tone.Bad, b.Missing, "missing"), counted(tone.Bad, b.Corrupt, "corrupt")}
	if b.Unreachable > 0 {
		spans = append(spans, counted(tone.Bad, b.Unreachable, "unreachable"))
	}
	return joined(append(spans, counted(tone.Warn, b.UnderReplicated, "under-replicated"))...)
}

func nodeCounts(n wire.NodeCounts) draw.Line {
	spans := []tone.Span{counted(tone.Good, n.Live, "live"), counted(tone.Warn, n.Late, "late"), counted(tone.Bad, n.Dead, "dead")}
	if out := n.Maintenance + n.Decommissioned; out > 0 {
		spans = append(spans, counted(tone.Accent, out, "off duty"))
	}
	return joined(spans...)
}

func balancerState(state wire.BalancerState) tone.Span {
	tones := map[wire.BalancerState]tone.Tone{
		wire.BalancerRunning: tone.Accent, wire.BalancerPaused: tone.Warn, wire.BalancerDone: tone.Good, wire.BalancerStuck: tone.Bad,
	}
	return tones[state].Of(cmp.Or(string(state), "idle"))
}
