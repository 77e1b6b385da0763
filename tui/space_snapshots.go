package tui

import (
	"cmp"
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// snapshotList is the snapshots of a tree, with what each alone holds.
type snapshotList struct {
	fetchedList[*wire.Snapshot]
	screen *spaceScreen
	dir    string
	sized  bool
}

func newSnapshotList(s *spaceScreen) *snapshotList {
	type snapshot = *wire.Snapshot
	l := &snapshotList{screen: s, dir: s.dir, sized: s.snapshot.status.Level >= wire.Level2}
	l.fetchedList = fetchedList[snapshot]{app: s.app, list: list[snapshot]{id: snapshot.Path, words: snapshot.Path, orders: []order[snapshot]{
		{"size", func(a, b snapshot) int { return cmp.Or(cmp.Compare(b.Unique, a.Unique), cmp.Compare(b.ID, a.ID)) }},
		{"time", func(a, b snapshot) int { return cmp.Compare(b.ID, a.ID) }},
		byName[snapshot](),
	}}, fetch: func(ctx context.Context) ([]snapshot, error) {
		if l.sized {
			return collect(s.dfs.SizedSnapshots(ctx, l.dir), nil)
		}
		return collect(s.dfs.Snapshots(ctx, l.dir), nil)
	}}
	return l
}

func (l *snapshotList) command() []string { return []string{"snapshot", "ls", l.dir} }

func (l *snapshotList) keys() []binding {
	snapshot, ok := l.current()
	if !ok {
		return nil
	}
	return []binding{forward("its files", func() tea.Cmd { return l.app.files.arrive(snapshot.Path(), wire.FileStatus{Dir: true}) })}
}

func (l *snapshotList) drawAll(c *draw.Canvas) {
	c.Add(tone.Dim.Of("Snapshots in "), tone.Strong.Of(l.dir))
	l.draw(c, table[*wire.Snapshot]{
		summary: plain(text.Count(len(l.all), "snapshot")), empty: "There are none. `dfsctl snapshot create` takes one.",
		columns: []draw.Column{{Title: "ONLY IN IT", Right: true}, {Title: "TAKEN"}, {Title: "BY"}, {Title: "NAME", Yields: true}, {Title: "DIRECTORY", Yields: true}},
		cells: func(s *wire.Snapshot) []draw.Line {
			unique, by := draw.Line{dash}, "hand"
			if l.sized {
				unique = cell(tone.Third, text.Size(s.Unique))
			}
			if s.Scheduled {
				by = "schedule"
			}
			return []draw.Line{unique, l.app.when(s.Created), plain(by), plain(s.Name), plain(s.Dir)}
		},
	}, 0)
}
