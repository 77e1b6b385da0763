package tui

import (
	"slices"

	"dfsctl/tui/draw"
	"dfsctl/tui/tone"
)

const longestPage = 5000

// page is text that scrolls, in place of the screen. It is drawn afresh for each frame.
type page struct {
	title string
	fill  func(c *draw.Canvas)
	top   int
	// command, if set, stands in for the screen's.
	command []string
}

func (p *page) move(rows int) { p.top = min(max(p.top+rows, 0), longestPage) }

func (p *page) draw(c *draw.Canvas) {
	whole := c.Part(longestPage)
	p.fill(whole)
	rows := c.Free() - 1
	p.top = max(min(p.top, whole.Used()-rows), 0)
	var position draw.Line
	if whole.Used() > rows {
		position = draw.Line{tone.Dim.Sprintf("lines %d-%d of %d", p.top+1, p.top+rows, whole.Used())}
	}
	c.Spread(cell(tone.Strong, p.title), position)
	c.Append(whole, p.top)
}

func (a *app) showHelp() {
	a.page = nil
	left, right := a.offered(slices.Concat(a.localKeys(), a.extraKeys())), slices.Concat(a.movement(), a.globalKeys())
	a.page = &page{title: "Keys", fill: func(c *draw.Canvas) {
		rows := make([][]draw.Line, max(len(left), len(right)))
		for i := range rows {
			for _, keys := range [][]binding{left, right} {
				if i < len(keys) {
					rows[i] = append(rows[i], cell(tone.Key, keys[i].Help().Key), plain(keys[i].Help().Desc))
				} else {
					rows[i] = append(rows[i], nil, nil)
				}
			}
		}
		c.Table([]draw.Column{{Title: "HERE"}, {Least: 26}, {Title: "ANYWHERE"}, {}}, rows, -1)
		c.Add(tone.Dim.Of("  Only capitals start a change, and each asks first."))
	}}
}
