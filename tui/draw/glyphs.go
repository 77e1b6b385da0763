package draw

import (
	"math"
	"slices"

	"dfsctl/tui/tone"
)

// Glyphs are the characters of rules, meters and strips.
type Glyphs struct {
	rule, ellipsis, full, empty, edge, heard, missed string
	levels                                           []rune
}

// The sets of glyphs.
var (
	Unicode = &Glyphs{"─", "…", "■", "·", "│", "●", "·", []rune("▁▂▃▄▅▆")}
	ASCII   = &Glyphs{"-", "...", "#", ".", "|", "|", ".", []rune("_.-=#")}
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

// Spark shows the last values against the greatest of them, newest at the right.
func (g *Glyphs) Spark(values []float64, width int) Line {
	values = values[max(len(values)-width, 0):]
	marks := make([]rune, len(values))
	for i, value := range values {
		marks[i] = g.levels[cells(value/slices.Max(values), len(g.levels)-1)]
	}
	return Line{repeat(tone.Dim, string(g.levels[0]), width-len(values)), tone.Accent.Of(string(marks))}
}
