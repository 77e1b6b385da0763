package main

import (
	"bytes"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"github.com/hinshun/vt10x"
)

const (
	cellWidth, cellHeight, margin = 8, 16, 12
	background, foreground        = "#14161b", "#d5d9e0"
	// bold is the emulator's bit for it, which it does not export.
	bold = 1 << 2
)

var palette = [16]string{
	background, "#f2686f", "#86cf7b", "#e8c268", "#4f86d9", "#c98be6", "#52c3d1", foreground,
	"#7a8290", "#f2686f", "#86cf7b", "#e8c268", "#6fa8f7", "#c98be6", "#6fdcea", "#ffffff",
}

func colour(c vt10x.Color) string {
	switch {
	case int(c) < len(palette):
		return palette[c]
	case c == vt10x.DefaultBG:
		return background
	}
	return foreground
}

// shape returns the top and the height of the band that a character fills in its cell. Fonts would leave seams between such characters.
func shape(char rune) (top, height int, ok bool) {
	switch {
	case char >= '▁' && char <= '█':
		height = int(char-'▁'+1) * cellHeight / 8
		return cellHeight - height, height, true
	case char == '─':
		return cellHeight / 2, 1, true
	}
	return 0, 0, false
}

// svg draws a screen. Each word is stretched to its cells, so that columns line up in any font.
func svg(screen vt10x.View) []byte {
	columns, rows := screen.Size()
	var words bytes.Buffer
	boxes := map[string]string{} // the outlines of each colour
	box := func(c vt10x.Color, x, y, width, height int) {
		boxes[colour(c)] += fmt.Sprintf("M%d %dh%dv%dh-%[3]dz", margin+x, margin+y, width, height)
	}
	for row := range rows {
		for end := 0; end < columns; {
			column, first, word := end, screen.Cell(end, row), ""
			for ; end < columns && continues(first, screen.Cell(end, row)); end++ {
				word += string(screen.Cell(end, row).Char)
			}
			left, top, width := column*cellWidth, row*cellHeight, (end-column)*cellWidth
			if first.BG != vt10x.DefaultBG {
				box(first.BG, left, top, width, cellHeight)
			}
			if y, height, ok := shape(first.Char); ok {
				box(first.FG, left, top+y, width, height)
			} else if strings.TrimSpace(word) != "" {
				weight := ""
				if first.Mode&bold != 0 {
					weight = ` font-weight="bold"`
				}
				fmt.Fprintf(&words, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n",
					margin+left, margin+top+cellHeight*3/4, width, colour(first.FG), weight, html.EscapeString(word))
			}
		}
	}
	picture := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="13.3">`+"\n"+`<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n",
		columns*cellWidth+2*margin, rows*cellHeight+2*margin, background)
	for _, fill := range slices.Sorted(maps.Keys(boxes)) {
		picture = fmt.Appendf(picture, `<path fill="%s" d="%s"/>`+"\n", fill, boxes[fill])
	}
	return fmt.Appendf(picture, "%s</svg>\n", &words)
}

// continues reports whether a cell is drawn together with the first of its word, gap or shape.
func continues(first, next vt10x.Glyph) bool {
	alone := func(char rune) bool {
		_, _, isShape := shape(char)
		return isShape || char == ' '
	}
	return first.FG == next.FG && first.BG == next.BG && first.Mode&bold == next.Mode&bold &&
		(first.Char == next.Char || !alone(first.Char) && !alone(next.Char))
}
