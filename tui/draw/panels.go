package draw

import (
	"slices"

	"dfsctl/tui/tone"
)

// panelGap is the cells between two panels.
const panelGap = 3

// Split returns so many empty canvases that fit side by side.
func (c *Canvas) Split(count, height int) []*Canvas {
	panels := make([]*Canvas, count)
	for i := range panels {
		panels[i] = &Canvas{Width: (c.Width - panelGap*(count-1)) / count, Height: height, Glyphs: c.Glyphs}
	}
	return panels
}

// Join adds the canvases that Split made.
func (c *Canvas) Join(panels []*Canvas) {
	tallest := slices.MaxFunc(panels, func(a, b *Canvas) int { return a.Used() - b.Used() })
	for i := range tallest.Used() {
		var row Line
		for _, panel := range panels {
			var part Line
			if i < panel.Used() {
				part = panel.rows[i]
			}
			row = append(append(row, c.Fit(part, panel.Width)...), space(panelGap))
		}
		c.Add(row[:len(row)-1]...)
	}
}

// Chart adds rows that show the last values against the greatest of them, newest at the right.
func (c *Canvas) Chart(t tone.Tone, values []float64, height int) {
	values = values[max(len(values)-c.Width, 0):]
	steps, peak := len(c.bars)-1, Peak(values, c.Width)
	for row := height - 1; row >= 0; row-- {
		least, before := 0, space(c.Width-len(values))
		if row == 0 { // the floor
			least, before = 1, repeat(tone.Dim, string(c.bars[1]), c.Width-len(values))
		}
		marks := make([]rune, len(values))
		for i, value := range values {
			marks[i] = c.bars[min(max(cells(value/peak, height*steps)-row*steps, least), steps)]
		}
		c.Add(before, t.Of(string(marks)))
	}
}
