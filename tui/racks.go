package tui

import (
	"cmp"
	"maps"
	"slices"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// rack sums up the nodes that share one. Its space leaves out the dead.
type rack struct {
	name   string
	counts wire.NodeCounts
	space  wire.Space
}

func newRackList() list[*rack] {
	name := func(r *rack) string { return r.name }
	return list[*rack]{id: name, words: name, orders: []order[*rack]{
		{"state", func(a, b *rack) int { return cmp.Or(b.counts.Dead-a.counts.Dead, b.counts.Late-a.counts.Late) }},
		byName[*rack](),
		{"use", func(a, b *rack) int { return cmp.Compare(b.space.Full(), a.space.Full()) }},
	}}
}

func racksOf(nodes []*wire.NodeStatus) []*rack {
	racks := map[string]*rack{}
	for _, n := range nodes {
		r := racks[n.Rack]
		if r == nil {
			r = &rack{name: n.Rack}
			racks[n.Rack] = r
		}
		switch {
		case n.Service == wire.Maintenance:
			r.counts.Maintenance++
		case n.Service == wire.Decommissioned:
			r.counts.Decommissioned++
		case n.State == wire.NodeDead:
			r.counts.Dead++
		case n.State == wire.NodeLate:
			r.counts.Late++
		default:
			r.counts.Live++
		}
		if n.State != wire.NodeDead {
			r.space = r.space.Plus(n.Space)
		}
	}
	return slices.Collect(maps.Values(racks))
}

var rackColumns = []draw.Column{{Title: "RACK", Yields: true}, {Title: "NODES"}, {Title: "USED"}, {Title: "FREE", Right: true}}

func rackCells(c *draw.Canvas, r *rack) []draw.Line {
	free := draw.Line{dash}
	if r.space.Capacity > 0 {
		free = plain(text.Size(r.space.Available))
	}
	return []draw.Line{plain(r.name), nodeCounts(r.counts), fullness(c, r.space, c.Width/7), free}
}

func (s *nodesScreen) drawRacks(c *draw.Canvas) {
	s.racks.draw(c, table[*rack]{
		summary: cell(tone.Plain, text.Count(len(s.racks.all), "rack")), empty: s.orUnknown("No DataNode has registered."),
		columns: rackColumns, cells: func(r *rack) []draw.Line { return rackCells(c, r) },
	}, 0)
}

func drawRackRows(c *draw.Canvas, racks []*rack) {
	rows := make([][]draw.Line, len(racks))
	for i, r := range racks {
		rows[i] = rackCells(c, r)
	}
	c.Table(rackColumns, rows, -1)
}
