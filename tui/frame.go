package tui

import (
	"cmp"
	"slices"
	"strings"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

const (
	// Below this size there is room only for the verdict.
	leastWidth, leastHeight = 40, 12
	// From these widths, and from a body that is tall, screens add detail.
	medium, wide, wider, tall = 100, 120, 160, 26
)

var (
	dash = tone.Dim.Of("-")
	// indent lines a paragraph up with one that a verdict leads.
	indent = tone.Plain.Of("      ")
)

// lead makes a word the start of a paragraph.
func lead(word tone.Span) tone.Span { return word.Tone.Of(word.Text + "  ") }

// size is the window's. A serial line reports none.
func (a *app) size() (width, height int) { return cmp.Or(a.width, 80), cmp.Or(a.height, 24) }

func (a *app) tooSmall() bool {
	width, height := a.size()
	return width < leastWidth || height < leastHeight
}

func (a *app) View() string {
	width, height := a.size()
	c := &draw.Canvas{Width: width, Height: height, Glyphs: a.glyphs}
	if a.tooSmall() {
		c.Add(badge(a.verdict()), tone.Key.Of(" q"), tone.Plain.Of(" quit"))
		c.Wrap(tone.Span{}, tone.Dim.Of("Enlarge the window to see more."), 0)
		return c.Render(a.palette)
	}
	a.drawHeader(c)
	foot := c.Part(c.Free())
	a.drawFooter(foot)
	sheet := foot
	if a.dialog != nil {
		sheet = c.Part(c.Free())
		sheet.Add()
		a.dialog.draw(sheet)
	}
	// A dialog covers the screen without moving it.
	body := c.Part(c.Free() - foot.Used())
	if a.page != nil {
		a.page.draw(body)
	} else {
		a.screen().draw(body)
	}
	visible := c.Part(c.Free() - sheet.Used())
	visible.Append(body, 0)
	if a.dialog != nil {
		visible.Fade()
	}
	c.Append(visible, 0)
	c.Leave(sheet.Used())
	c.Append(sheet, 0)
	return c.Render(a.palette)
}

func (a *app) verdict() wire.Severity {
	if !a.snapshot.known() || a.stale() {
		return wire.SeverityUnknown
	}
	return a.snapshot.status.Health
}

func badge(severity wire.Severity) tone.Span {
	tones := map[wire.Severity]tone.Tone{wire.SeverityOK: tone.GoodBadge, wire.SeverityWarn: tone.WarnBadge, wire.SeverityCrit: tone.BadBadge}
	return cmp.Or(tones[severity], tone.UnknownBadge).Sprintf(" %s ", severity)
}

func severityWord(severity wire.Severity) tone.Span {
	tones := map[wire.Severity]tone.Tone{wire.SeverityOK: tone.Good, wire.SeverityWarn: tone.Warn}
	return cmp.Or(tones[severity], tone.Bad).Sprintf("%-4s", severity)
}

func (a *app) drawHeader(c *draw.Canvas) {
	left := draw.Line{badge(a.verdict()), tone.Strong.Sprintf(" %.20s", cmp.Or(a.Name, "dfsctl"))}
	right := draw.Line{tone.Dim.Of("connecting")}
	if status := &a.snapshot.status; a.snapshot.known() {
		mode := tone.Dim.Of("  safe mode off")
		if len(status.SafeMode) > 0 {
			mode = tone.Warn.Of("  SAFE MODE ON")
		}
		left = append(left, tone.Dim.Of("  active "), tone.Plain.Of(string(status.Active)), mode)
		right = draw.Line{tone.Dim.Sprintf("updated %s ago", text.Age(a.age()))}
	}
	if a.ReadOnly {
		right = slices.Insert(right, 0, tone.Accent.Of("read-only  "))
	}
	c.Spread(left, right)

	c.Add(a.tabs(c)...)

	switch {
	case a.paused:
		c.Rule(tone.Warn, tone.WarnBadge.Of(" PAUSED "), tone.Warn.Of(" p resumes"))
	case a.stale():
		c.Rule(tone.Warn, tone.UnknownBadge.Sprintf(" STALE %s ", text.Age(a.age())),
			tone.Warn.Sprintf(" cannot reach %s, retrying", cmp.Or(a.snapshot.status.Active, "a NameNode")))
	case a.pollError != nil:
		c.Rule(tone.Warn, tone.Warn.Of("The last poll failed, retrying"))
	default:
		c.Rule(tone.Dim)
	}
}

// tabs names the screens as fully as the width allows.
func (a *app) tabs(c *draw.Canvas) (tabs draw.Line) {
	const padded, titled = 82, 74 // the widths that hold them all with room between, and without
	gap, pad := " ", ""
	if c.Width >= padded {
		gap, pad = "", " "
	}
	for i, title := range Titles {
		tabs = append(tabs, tone.Plain.Of(strings.Repeat(gap, min(i, 1))))
		switch {
		case Screen(i) == a.Screen:
			tabs = append(tabs, tone.Chosen.Sprintf("[%d %s]", i+1, title))
		case c.Width < titled:
			tabs = append(tabs, tone.Key.Sprintf("%d", i+1))
		default:
			tabs = append(tabs, tone.Key.Sprintf("%s%d", pad, i+1), tone.Plain.Of(" "+title+pad))
		}
	}
	return tabs
}

func (a *app) drawFooter(c *draw.Canvas) {
	switch list := a.screen().list(); {
	case a.filtering:
		c.Add(tone.Key.Of("/"), tone.Plain.Of(list.filterText()), caret)
	case a.notice.Text != "":
		c.Wrap(tone.Span{}, a.notice, 3)
	case list.goneNotice() != "" && a.page == nil && !list.empty():
		c.Add(tone.Warn.Sprintf("%s is no longer listed. Move to choose another.", list.goneNotice()))
	default:
		c.Add(tone.Dim.Of("$ " + a.commandLine(a.shownCommand())))
	}
	if len(a.Extras) > 0 {
		c.Add(hints(a.extraKeys())...)
	}
	if a.filtering {
		c.Add(hints([]binding{on("Enter", "keep", nil), on("Esc", "clear", nil)})...)
		return
	}
	keys, always := a.offered(a.localKeys()), hints(last(a.globalKeys(), 2))
	for len(keys) > 0 && c.Measure(hints(keys))+draw.Gap+c.Measure(always) > c.Width {
		keys = keys[:len(keys)-1]
	}
	c.Spread(hints(keys), always)
}

// offered leaves out what --read-only forbids.
func (a *app) offered(keys []binding) []binding {
	return slices.DeleteFunc(keys, func(b binding) bool { return a.ReadOnly && b.changes() })
}

func hints(keys []binding) (line draw.Line) {
	for i, b := range keys {
		line = append(line, tone.Plain.Of(strings.Repeat("  ", min(i, 1))), tone.Key.Of(b.Help().Key), tone.Plain.Of(" "+b.Help().Desc))
	}
	return line
}

// label starts a row of a name and its value.
func label(name string) tone.Span { return tone.Dim.Sprintf("%-10s", name) }

// next adds the next step.
func next(c *draw.Canvas, step string, limit int) {
	c.Wrap(tone.Accent.Of("Next  "), tone.Plain.Of(step), limit)
}

// cell is a table's cell of one span.
func cell(t tone.Tone, text string) draw.Line { return draw.Line{t.Of(text)} }

func plain[Text ~string](text Text) draw.Line { return cell(tone.Plain, string(text)) }

// counted shows a count of something bad, which stands out unless it is zero.
func counted[N int | int64](t tone.Tone, n N, what string) tone.Span {
	if n == 0 {
		t = tone.Plain
	}
	return t.Of(text.Number(int64(n)) + " " + what)
}

// joined puts commas between spans.
func joined(spans ...tone.Span) (line draw.Line) {
	for i, span := range spans {
		line = append(line, tone.Plain.Of(strings.Repeat(", ", min(i, 1))), span)
	}
	return line
}

// fullTone is the colour that status would give a share of space that is used.
func fullTone(share float64) tone.Tone {
	switch {
	case share >= wire.CritFull:
		return tone.Bad
	case share >= wire.WarnFull:
		return tone.Warn
	}
	return tone.Accent
}

// fullness shows the share of space that is used.
func fullness(c *draw.Canvas, space wire.Space, width int) draw.Line {
	if space.Capacity == 0 {
		return draw.Line{dash}
	}
	return append(c.Meter(fullTone(space.Full()), space.Full(), width), tone.Plain.Sprintf(" %3.0f%%", 100*space.Full()))
}

// orDash is a cell for a name that may be unknown.
func orDash(name string) draw.Line {
	if name == "" {
		return draw.Line{dash}
	}
	return plain(name)
}
