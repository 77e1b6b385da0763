package tui

import (
	"slices"
	"strings"
	"time"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire/client"
)

func (s *topScreen) draw(c *draw.Canvas) {
	roomy := c.Width >= wide && c.Free() >= tall
	if c.Free() > 12 {
		drawCharts(c, c.Free()/6, trafficSeries(s.total.read, s.total.written, s.total.calls)...)
		c.Add()
	}
	s.drawTrouble(c)
	const pane = 2
	rows, others := s.lists[s.by], 0
	if roomy {
		others = max(c.Free()/3, min(c.Free()-pane-len(rows.rows)-3, c.Free()*2/3))
	}
	part := c.Part(c.Free() - others)
	empty := "No work was seen."
	if s.load == nil {
		empty = s.orUnknown("Taking the first sample...")
	}
	rows.draw(part, table[*loadRow]{summary: s.groupings(), empty: empty, columns: s.columns(c), cells: func(r *loadRow) []draw.Line { return s.cells(c, r) }}, pane)
	part.Leave(pane)
	if row, ok := rows.current(); ok {
		part.Rule(tone.Dim, tone.Strong.Of(row.Name))
		part.Add(s.describe(row)...)
	}
	part.Leave(0)
	if c.Append(part, 0); roomy {
		c.Add()
		s.drawOthers(c)
	}
}

func (s *topScreen) drawTrouble(c *draw.Canvas) {
	if s.err != nil {
		c.Wrap(tone.Span{}, tone.Bad.Of("The last sample failed: "+s.err.Error()), 2)
	} else if s.load != nil && len(s.load.Unseen) > 0 {
		c.Add(tone.Warn.Of(text.Capitalize(strings.Join(text.Unseen(s.load.Unseen), "; "))))
	}
}

func (s *topScreen) groupings() (line draw.Line) {
	for _, by := range client.LoadGroupings() {
		if by == s.by {
			line = append(line, tone.Key.Sprintf("[%ss]", by))
		} else {
			line = append(line, tone.Dim.Sprintf(" %ss ", by))
		}
	}
	return line
}

func (s *topScreen) columns(c *draw.Canvas) []draw.Column {
	busiest := "BUSIEST PATH"
	if s.by == client.ByPath || s.by == client.ByNode {
		busiest = "TOP USER"
	}
	// The figures have room for their longest, so that the columns stay where they are.
	return []draw.Column{
		{Title: strings.ToUpper(string(s.by)), Yields: true, Least: c.Width / 8},
		{Title: "CALLS/S", Right: true}, {From: wider}, {Title: "LATENCY", Right: true},
		{Title: "READ/S", Right: true, Least: 8}, {From: wide}, {Title: "WRITE/S", Right: true, Least: 8}, {From: wide},
		{Title: "IO LATENCY", Right: true, From: medium}, {Title: busiest, Yields: true},
	}
}

func (s *topScreen) cells(c *draw.Canvas, r *loadRow) []draw.Line {
	name, busiest := plain(r.Name), r.Path
	if s.by == client.ByPath || s.by == client.ByNode {
		busiest = r.User
	} else if s.by == client.ByUser && s.load.Caps.Of(r.Name).Bounds() {
		name = append(name, tone.Warn.Of(" (capped)"))
	}
	// Each spark is drawn against the whole cluster's peak.
	spark := func(t tone.Tone, own, all []float64) draw.Line {
		width := max(c.Width/5-16, 0)
		return c.Spark(t, own, draw.Peak(all, width), width)
	}
	return []draw.Line{
		name, figure(r.Calls, text.Rate), spark(tone.Third, r.calls, s.total.calls), latencyCell(r.Latency),
		figure(r.Read, byteCount), spark(tone.Accent, r.read, s.total.read), figure(r.Written, byteCount), spark(tone.Second, r.written, s.total.written),
		latencyCell(r.TransferLatency), orDash(busiest),
	}
}

func byteCount(bytes float64) string { return text.Size(int64(bytes)) }

// figure lets a zero recede.
func figure(value float64, spell func(float64) string) draw.Line {
	if value == 0 {
		return cell(tone.Dim, spell(0))
	}
	return plain(spell(value))
}

func latencyCell(d time.Duration) draw.Line {
	if d <= 0 {
		return draw.Line{dash}
	}
	return plain(text.Latency(d))
}

// describe has what a narrow table has no room for.
func (s *topScreen) describe(r *loadRow) (line draw.Line) {
	if limit := s.load.Caps.Of(s.userOf(r)); limit.Bounds() {
		line = cell(tone.Warn, text.Cap(limit)+". ")
	}
	if r.idle > 0 {
		return append(line, tone.Dim.Of("Idle."))
	}
	if r.Transfers > 0 {
		line = append(line, tone.Plain.Sprintf("%s transfers a second take %s each. ", text.Rate(r.Transfers), text.Latency(r.TransferLatency)))
	}
	if r.Path != "" && s.by != client.ByPath {
		line = append(line, tone.Dim.Of("Busiest in "), tone.Plain.Of(r.Path))
	}
	return line
}

// drawOthers shows the other groupings side by side.
func (s *topScreen) drawOthers(c *draw.Canvas) {
	others := slices.DeleteFunc(client.LoadGroupings(), func(by client.LoadGrouping) bool { return by == s.by })
	if c.Width < wider {
		others = others[1:]
	}
	panels := c.Split(len(others), c.Free())
	for i, panel := range panels {
		all := slices.DeleteFunc(slices.Clone(s.lists[others[i]].all), func(r *loadRow) bool { return r.idle > 0 })
		var rows [][]draw.Line
		for _, r := range all[:min(len(all), panel.Free())] {
			rows = append(rows, []draw.Line{plain(r.Name), figure(r.Calls, text.Rate), figure(r.Read, byteCount), figure(r.Written, byteCount)})
		}
		panel.Rule(tone.Dim, tone.Strong.Of(text.Capitalize(string(others[i]))+"s"))
		panel.Table([]draw.Column{
			{Title: strings.ToUpper(string(others[i])), Yields: true, Least: panel.Width},
			{Title: "CALLS/S", Right: true}, {Title: "READ/S", Right: true, Least: 8}, {Title: "WRITE/S", Right: true, Least: 8},
		}, rows, -1)
	}
	c.Join(panels)
}
