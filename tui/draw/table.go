package draw

import (
	"slices"

	"dfsctl/tui/tone"
)

const (
	// Gutter is the cells before a table's first column, and Gap those between two.
	Gutter, Gap = 2, 2
	// narrowest is how far a column that gives way may shrink.
	narrowest = 10
)

// Column is as wide as its title, its cells and Least.
type Column struct {
	Title string
	Least int
	Right bool
	// Yields cuts this column first when the row is too long.
	Yields bool
	// Optional leaves this column out, before any is cut, when the row is too long. The last such column goes first.
	Optional bool
	// From is the narrowest canvas that has the column.
	From int
}

// Table adds the titles, if there are any, and rows. It marks the chosen one, unless that is negative.
func (c *Canvas) Table(columns []Column, rows [][]Line, chosen int) {
	widths := c.widths(columns, rows)
	if slices.ContainsFunc(columns, func(column Column) bool { return column.Title != "" }) {
		titles := make([]Line, len(columns))
		for i, column := range columns {
			titles[i] = Line{tone.Dim.Of(column.Title)}
		}
		c.addRow(columns, widths, titles, false)
	}
	for i, row := range rows {
		c.addRow(columns, widths, row, i == chosen)
	}
}

func (c *Canvas) widths(columns []Column, rows [][]Line) []int {
	widths, excess := make([]int, len(columns)), Gutter-Gap-c.Width
	for i, column := range columns {
		if column.From > c.Width {
			continue
		}
		widths[i] = max(len(column.Title), column.Least)
		for _, row := range rows {
			widths[i] = max(widths[i], c.Measure(row[i]))
		}
		if widths[i] > 0 {
			excess += widths[i] + Gap
		}
	}
	for i, column := range slices.Backward(columns) {
		if column.Optional && excess > 0 && widths[i] > 0 {
			widths[i], excess = 0, excess-widths[i]-Gap
		}
	}
	for i, column := range slices.Backward(columns) {
		if given := min(excess, widths[i]-narrowest); column.Yields && given > 0 {
			widths[i], excess = widths[i]-given, excess-given
		}
	}
	return widths
}

func (c *Canvas) addRow(columns []Column, widths []int, cells []Line, chosen bool) {
	var row Line
	for i, cell := range cells {
		if widths[i] == 0 {
			continue
		}
		if columns[i].Right {
			cell = append(Line{space(widths[i] - c.Measure(cell))}, cell...)
		}
		row = slices.Concat(row, Line{space(Gap)}, c.Fit(cell, widths[i]))
	}
	if chosen {
		row[0] = tone.Key.Of("> ")
		for i := range row[1:] {
			if span := &row[i+1]; span.Tone == tone.Plain || span.Tone == tone.Strong {
				span.Tone = tone.Key
			}
		}
	}
	c.Add(row...)
}
