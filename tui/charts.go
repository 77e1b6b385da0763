package tui

import (
	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
)

// series is a rate's last values, oldest first.
type series struct {
	name   string
	tone   tone.Tone
	values []float64
	spell  func(float64) string
}

func trafficSeries(read, written, calls []float64) []series {
	return []series{{"Read", tone.Accent, read, bytesPerSecond}, {"Write", tone.Second, written, bytesPerSecond}, {"Calls", tone.Third, calls, perSecond}}
}

func (s series) now() string {
	if len(s.values) == 0 {
		return "-"
	}
	return s.spell(s.values[len(s.values)-1])
}

// drawCharts adds a chart of each series, side by side, under a row of titles. The top of each is its peak.
func drawCharts(c *draw.Canvas, height int, all ...series) {
	panels := c.Split(len(all), 1+height)
	for i, panel := range panels {
		s := all[i]
		title := draw.Line{tone.Dim.Of(s.name + " "), tone.Strong.Of(s.now())}
		if peak := draw.Peak(s.values, panel.Width); peak > 0 && panel.Width >= 34 {
			panel.Spread(title, cell(tone.Dim, "peak "+s.spell(peak)))
		} else {
			panel.Add(title...)
		}
		panel.Chart(s.tone, s.values, height)
	}
	c.Join(panels)
}

func perSecond(rate float64) string { return text.Number(int64(rate+0.999)) + "/s" }

func bytesPerSecond(rate float64) string { return byteCount(rate) + "/s" }
