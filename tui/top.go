package tui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// lingering is for how many samples an idle row stays, so that it does not go from under the cursor.
const lingering = 15

// Load is one sample of the cluster's work, grouped in every way.
type Load struct {
	Rows   map[client.LoadGrouping][]client.LoadRow
	Caps   wire.Caps
	Unseen []client.UnseenNode
}

// topScreen takes one sample after another while it is shown. Nodes count only then.
type topScreen struct {
	*app
	by    client.LoadGrouping
	lists map[client.LoadGrouping]*list[*loadRow]
	// total is the work of all users.
	total loadRow

	sampling task
	load     *Load
	err      error
}

// loadRow is a row of the last sample, with its past.
type loadRow struct {
	client.LoadRow
	calls, read, written []float64
	// rank is the place in the sample, which has the busiest first, and idle counts the samples that lacked the row.
	rank, idle int
}

func (r *loadRow) add(row client.LoadRow) {
	r.LoadRow = row
	r.calls, r.read, r.written = append(last(r.calls, keptRates), row.Calls), append(last(r.read, keptRates), row.Read), append(last(r.written, keptRates), row.Written)
}

func newTop(a *app) *topScreen {
	type row = *loadRow
	s := &topScreen{app: a, by: client.ByUser, lists: map[client.LoadGrouping]*list[row]{}}
	for _, by := range client.LoadGroupings() {
		s.lists[by] = &list[row]{
			id: func(r row) string { return r.Name }, words: func(r row) string { return r.Name + " " + r.User + " " + r.Path },
			orders: []order[row]{
				{"work", func(a, b row) int { return cmp.Or(cmp.Compare(a.idle, b.idle), cmp.Compare(a.rank, b.rank)) }},
				{"calls", func(a, b row) int { return cmp.Compare(b.Calls, a.Calls) }},
				{"read", func(a, b row) int { return cmp.Compare(b.Read, a.Read) }},
				{"written", func(a, b row) int { return cmp.Compare(b.Written, a.Written) }},
				{"latency", func(a, b row) int {
					return cmp.Compare(max(b.Latency, b.TransferLatency), max(a.Latency, a.TransferLatency))
				}},
				byName[row](),
			},
		}
	}
	return s
}

func (s *topScreen) list() cursor      { return s.lists[s.by] }
func (s *topScreen) command() []string { return []string{"top", "--by", string(s.by)} }

// window is how long a sample takes. A shorter one than a second has unsteady rates.
func (s *topScreen) window() time.Duration { return min(max(s.Refresh, time.Second), 10*time.Second) }

// leave ends the sampling. The figures go too, since they would pass for current when the screen is next shown.
func (s *topScreen) leave() {
	s.sampling.stop()
	by := s.by
	*s = *newTop(s.app)
	s.by = by
}

func (s *topScreen) follow() tea.Cmd {
	if s.sampling.running() {
		return nil
	}
	window, began := s.window(), time.Now()
	ctx := s.sampling.start(s.ctx)
	return ask(ctx, window+askTimeout, func(ctx context.Context) (Load, error) { return s.dfs.Load(ctx, window) }, func(load Load, err error) tea.Cmd {
		if s.paused && s.load != nil {
			s.sampling.stop()
			return nil
		}
		if s.err = err; err == nil {
			s.take(&load)
		}
		return after(max(s.Refresh, window)-time.Since(began), unlessEnded(ctx, func() tea.Cmd {
			if s.sampling.stop(); s.paused {
				return nil
			}
			return s.follow()
		}))
	})
}

func (s *topScreen) take(load *Load) {
	s.load = load
	var total client.LoadRow
	for _, row := range load.Rows[client.ByUser] {
		total.Calls, total.Read, total.Written = total.Calls+row.Calls, total.Read+row.Read, total.Written+row.Written
	}
	s.total.add(total)
	for by, l := range s.lists {
		var capped wire.Caps
		if by == client.ByUser {
			capped = load.Caps
		}
		l.set(mergeLoad(l.all, load.Rows[by], capped))
	}
}

// mergeLoad adds a sample to the rows so far. A user who is capped always has a row, so that the cap can be lifted.
func mergeLoad(before []*loadRow, sample []client.LoadRow, caps wire.Caps) []*loadRow {
	rows := map[string]*loadRow{}
	for _, c := range caps {
		rows[c.User] = &loadRow{idle: 1}
	}
	for _, r := range before {
		if r.idle++; r.idle <= lingering || rows[r.Name] != nil {
			rows[r.Name] = r
		}
	}
	for rank, row := range sample {
		r := cmp.Or(rows[row.Name], &loadRow{})
		rows[row.Name], r.rank, r.idle = r, rank, 0
		r.add(row)
	}
	for name, r := range rows {
		if r.idle > 0 {
			r.add(client.LoadRow{Name: name})
		}
	}
	return slices.Collect(maps.Values(rows))
}

func (s *topScreen) keys() (keys []binding) {
	groupings := client.LoadGroupings()
	turn := func(by int) step {
		return just(func() {
			s.by = groupings[(slices.Index(groupings, s.by)+by+len(groupings))%len(groupings)]
			s.list().rest()
		})
	}
	keys = append(keys, onAny("g", "next grouping", turn(1), "g", "right", "l"))
	if row, ok := s.lists[s.by].current(); ok {
		keys = append(keys, s.capKeys(s.userOf(row))...)
		if name := row.Path; name != "" {
			keys = append(keys, on("Enter", "its path", func() tea.Cmd { return s.files.jump(name, s.files.arrive) }))
		}
	}
	return append(keys, onAny("Left", "previous grouping", turn(-1), "left", "h"))
}

// userOf is the row's user, or its busiest.
func (s *topScreen) userOf(row *loadRow) string {
	if s.by == client.ByUser {
		return row.Name
	}
	return row.User
}
