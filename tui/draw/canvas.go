// Package draw lays out lines of toned text for a terminal. All text is escaped on its way in, and
// then cut by cell width, so that nothing drawn here can steer the terminal or overflow a line.
package draw

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"dfsctl/tui/text"
	"dfsctl/tui/tone"
)

// Line is one row's text, or one cell's.
type Line []tone.Span

// Canvas collects the rows of a frame, or of a part of one. Rows beyond its height are dropped.
type Canvas struct {
	Width, Height int
	*Glyphs
	rows []Line
}

// Part returns an empty canvas of the same width.
func (c *Canvas) Part(height int) *Canvas {
	return &Canvas{Width: c.Width, Height: height, Glyphs: c.Glyphs}
}

// Used counts the rows so far.
func (c *Canvas) Used() int { return len(c.rows) }

// Free counts the rows that are left.
func (c *Canvas) Free() int { return max(c.Height-len(c.rows), 0) }

// Add adds a row.
func (c *Canvas) Add(spans ...tone.Span) {
	if c.Free() > 0 {
		c.rows = append(c.rows, c.cut(spans, c.Width))
	}
}

// Append adds the rows of a part, from one of them on.
func (c *Canvas) Append(part *Canvas, from int) {
	rows := part.rows[min(from, len(part.rows)):]
	c.rows = append(c.rows, rows[:min(len(rows), c.Free())]...)
}

// Leave adds blank rows until only so many are free.
func (c *Canvas) Leave(free int) {
	for c.Free() > max(free, 0) {
		c.Add()
	}
}

// Fade dims all that has been added.
func (c *Canvas) Fade() {
	for _, row := range c.rows {
		for i := range row {
			row[i].Tone = tone.Dim
		}
	}
}

// Spread adds a row with text at both edges. The left gives way.
func (c *Canvas) Spread(left, right Line) {
	c.Add(slices.Concat(c.Fit(left, c.Width-c.Measure(right)-2), Line{space(2)}, right)...)
}

// Rule adds a line across, with a title in it.
func (c *Canvas) Rule(t tone.Tone, title ...tone.Span) {
	var row Line
	if len(title) > 0 {
		row = slices.Concat(Line{t.Of(c.rule + c.rule + " ")}, title, Line{space(1)})
	}
	c.Add(append(row, repeat(t, c.rule, c.Width-c.Measure(row)))...)
}

// Wrap adds a paragraph beside a label, in at most limit rows.
func (c *Canvas) Wrap(label tone.Span, body tone.Span, limit int) {
	indent := c.Measure(Line{label})
	rows := wrap(c.escape(body.Text), max(c.Width-indent, 8))
	if len(rows) > limit && limit > 0 {
		rows = append(rows[:limit-1], strings.Join(rows[limit-1:], " "))
	}
	for _, row := range rows {
		c.Add(label, body.Tone.Of(row))
		label = space(indent)
	}
}

// wrap breaks at spaces, and within a word only if it is longer than a row.
func wrap(paragraph string, width int) (rows []string) {
	for ansi.StringWidth(paragraph) > width {
		row := ansi.Truncate(paragraph, width, "")
		if i := strings.LastIndexByte(paragraph[:len(row)+1], ' '); i > 0 {
			row = row[:i]
		}
		rows, paragraph = append(rows, row), strings.TrimPrefix(paragraph[len(row):], " ")
	}
	return append(rows, paragraph)
}

// Render returns the frame.
func (c *Canvas) Render(palette *tone.Palette) string {
	rows := make([]string, len(c.rows))
	for i, row := range c.rows {
		var painted strings.Builder
		for _, span := range row {
			painted.WriteString(palette.Paint(span))
		}
		rows[i] = strings.TrimRight(painted.String(), " ")
	}
	return strings.Join(rows, "\n")
}

// Measure counts a line's cells.
func (c *Canvas) Measure(line Line) (width int) {
	for _, span := range line {
		width += ansi.StringWidth(c.escape(span.Text))
	}
	return width
}

// Fit cuts or pads a line to a width.
func (c *Canvas) Fit(line Line, width int) Line {
	line = c.cut(line, width)
	return append(line, space(width-c.Measure(line)))
}

func (c *Canvas) cut(line Line, width int) (kept Line) {
	mark := ""
	if c.Measure(line) > width {
		mark = ansi.Truncate(c.ellipsis, max(width, 0), "")
		width -= ansi.StringWidth(mark)
	}
	for _, span := range line {
		span.Text = c.escape(span.Text)
		cells := ansi.StringWidth(span.Text)
		if cells > width {
			return append(kept, span.Tone.Of(ansi.Truncate(span.Text, max(width, 0), "")+mark))
		}
		kept, width = append(kept, span), width-cells
	}
	return kept
}

// escape may be applied twice. A terminal without UTF-8 could take a byte of any other character for a control.
func (c *Canvas) escape(s string) string {
	s = text.Escape(s)
	if c.Glyphs != ASCII || !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return s
	}
	var safe strings.Builder
	for _, r := range s {
		if r > unicode.MaxASCII {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func repeat(t tone.Tone, glyph string, count int) tone.Span {
	return t.Of(strings.Repeat(glyph, max(count, 0)))
}

func space(cells int) tone.Span { return repeat(tone.Plain, " ", cells) }
