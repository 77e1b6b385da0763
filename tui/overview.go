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
	return &overviewScreen{app: a, problems: list[wire.Problem]{id: id, words: func(p wire.Problem) string { return string(p.Code) + " " + p.Message }}}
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
		part := c.Part(1 + min(count, max(c.Free()-s.figureRows()-2, 1)))
		s.problems.draw(part, table[wire.Problem]{
			summary: cell(tone.Dim, "PROBLEMS"), columns: []draw.Column{{}, {}, {Yields: true}},
			cells: func(p wire.Problem) []draw.Line {
				return []draw.Line{{severityWord(p.Severity)}, plain(p.Code), plain(p.Message)}
			},
		}, 0)
		c.Append(part, 0)
	}
	c.Add()
	if c.Width >= medium && c.Free() >= 16 {
		s.drawRoomy(c)
	} else {
		s.drawFigures(c)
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

// figures are the rows that describe the cluster, but for the balancer's.
func (s *overviewScreen) figures(c *draw.Canvas, width int) []draw.Line {
	status := &s.snapshot.status
	space := fullness(c, status.Space, min(width-36, 30))
	if status.Space.Capacity > 0 {
		space = append(space, tone.Plain.Sprintf("  %s free", text.Size(status.Space.Available)))
	}
	row := func(name string, value draw.Line) draw.Line { return append(draw.Line{label(name)}, value...) }
	rows := []draw.Line{
		row("Nodes", nodeCounts(status.Nodes)), row("Space", space), row("Files", plain(text.Number(status.Files)+" in "+text.Count(status.Blocks.Total, "block"))),
		row("Blocks", blockCounts(status.Blocks)),
	}
	if usesRules(status) {
		rows = append(rows, row("Storage", storageCounts(status.Storage)))
	}
	return append(rows, row("HA", s.ha.brief()), row("Fsck", draw.Line{s.fsck.brief()}))
}

func usesRules(status *wire.ClusterStatus) bool { return status.Storage != wire.StorageCounts{} }

func storageCounts(counts wire.StorageCounts) draw.Line {
	spans := []tone.Span{tone.Plain.Of(text.Number(counts.CodedBlocks) + " coded")}
	if counts.Saved > 0 {
		spans = append(spans, tone.Good.Of(text.Size(counts.Saved)+" saved"))
	}
	return joined(append(spans, counted(tone.Accent, counts.Converting, "to convert"))...)
}

func (s *overviewScreen) figureRows() int {
	if usesRules(&s.snapshot.status) {
		return 7
	}
	return 6
}

// drawFigures puts the rates and the balancer beside the figures.
func (s *overviewScreen) drawFigures(c *draw.Canvas) {
	left, traffic := max(c.Width/2, 46), trafficSeries(s.rates.read, s.rates.write, s.rates.calls)
	for i, row := range s.figures(c, left) {
		switch {
		case i == s.figureRows()-1:
			row = append(c.Fit(row, left), tone.Dim.Of(" Balancer  "), balancerState(s.snapshot.balancer.State))
		case i < len(traffic) && c.Width >= 80:
			rate, width := traffic[i], min(c.Width-left-18, 60)
			row = slices.Concat(c.Fit(row, left), draw.Line{tone.Dim.Sprintf(" %-6s", rate.name)},
				c.Spark(rate.tone, rate.values, draw.Peak(rate.values, width), width), draw.Line{tone.Plain.Sprintf("%11s", rate.now())})
		}
		c.Add(row...)
	}
}

// drawRoomy puts the rates in charts and, if it is wide enough, the racks beside the figures.
func (s *overviewScreen) drawRoomy(c *draw.Canvas) {
	drawCharts(c, min(c.Free()/5, 8), trafficSeries(s.rates.read, s.rates.write, s.rates.calls)...)
	c.Add()
	panels := c.Split(1, s.figureRows()+2)
	if racks := s.nodes.racks.all; c.Width >= wide && len(racks) > 0 {
		panels = c.Split(2, max(c.Free()/2, s.figureRows()+2))
		panels[1].Rule(tone.Dim, tone.Dim.Of("Racks"))
		drawRackRows(panels[1], racks[:min(len(racks), panels[1].Free())])
	}
	cluster := panels[0]
	cluster.Rule(tone.Dim, tone.Dim.Of("Cluster"))
	for _, row := range s.figures(cluster, cluster.Width) {
		cluster.Add(row...)
	}
	cluster.Add(label("Balancer"), balancerState(s.snapshot.balancer.State))
	c.Join(panels)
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
