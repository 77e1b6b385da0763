package draw

import (
	"math"
	"slices"

	"dfsctl/tui/tone"
)

// Glyphs are the characters of rules, meters and strips.
type Glyphs struct {
	rule, ellipsis, full, empty, edge, heard, missed string
	// levels are those of a spark, which keeps clear of the row above, and bars those of a chart, from empty to full.
	levels, bars []rune
	// portions tell apart the parts of a stack without colour.
	portions []rune
}

// The sets of glyphs.
var (
	Unicode = &Glyphs{"─", "…", "■", "·", "│", "●", "·", []rune("▁▂▃▄▅▆"), []rune(" ▁▂▃▄▅▆▇█"), []rune("■□◆")}
	ASCII   = &Glyphs{"-", "...", "#", ".", "|", "|", ".", []rune("_.-=#"), []rune(" _=#"), []rune("#xs")}
)

// cells is how many of width a share fills. Anything at all fills one.
func cells(share float64, width int) int {
	if !(share > 0) {
		return 0
	}
	return min(max(int(math.Round(min(share, 1)*float64(width))), 1), width)
}

// Meter shows a share from 0 to 1.
func (g *Glyphs) Meter(t tone.Tone, share float64, width int) Line {
	filled := cells(share, width)
	return Line{repeat(t, g.full, filled), repeat(tone.Dim, g.empty, width-filled)}
}

// Portion is a part of a stack.
type Portion struct {
	Tone  tone.Tone
	Share float64
}

// Mark is one cell of a stack's portion, for a legend.
func (g *Glyphs) Mark(t tone.Tone, portion int) tone.Span { return t.Of(string(g.portions[portion])) }

// Stack is a meter of up to three shares, one after another.
func (g *Glyphs) Stack(portions []Portion, width int) (line Line) {
	sum, filled := 0.0, 0
	for i, p := range portions {
		sum += p.Share
		part := cells(sum, width) - filled
		line, filled = append(line, repeat(p.Tone, string(g.portions[i]), part)), filled+part
	}
	return append(line, repeat(tone.Dim, g.empty, width-filled))
}

// Band is a meter with an edge drawn at each of two shares.
func (g *Glyphs) Band(t tone.Tone, share, low, high float64, width int) (line Line) {
	width -= 2
	filled, from := cells(share, width), 0
	for i, to := range []int{cells(low, width), cells(high, width), width} {
		if i > 0 {
			line = append(line, tone.Strong.Of(g.edge))
		}
		part := min(max(filled-from, 0), to-from)
		line, from = append(line, repeat(t, g.full, part), repeat(tone.Dim, g.empty, to-from-part)), to
	}
	return line
}

// Strip shows which heartbeats were heard, newest at the right.
func (g *Glyphs) Strip(heard []bool, width int) Line {
	line := Line{space(width - len(heard))}
	for len(heard) > 0 {
		run := slices.Index(heard, !heard[0])
		if run < 0 {
			run = len(heard)
		}
		if heard[0] {
			line = append(line, repeat(tone.Good, g.heard, run))
		} else {
			line = append(line, repeat(tone.Bad, g.missed, run))
		}
		heard = heard[run:]
	}
	return line
}

// Peak is the greatest of the last values.
func Peak(values []float64, width int) float64 {
	return slices.Max(append([]float64{0}, values[max(len(values)-width, 0):]...))
}

// Spark shows the last values against a peak, newest at the right. Sparks that share a peak can be compared.
func (g *Glyphs) Spark(t tone.Tone, values []float64, peak float64, width int) Line {
	values = values[max(len(values)-width, 0):]
	marks := make([]rune, len(values))
	for i, value := range values {
		marks[i] = g.levels[cells(value/peak, len(g.levels)-1)]
	}
	return Line{repeat(tone.Dim, string(g.levels[0]), width-len(values)), t.Of(string(marks))}
}
