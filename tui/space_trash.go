package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// trashList is what was deleted from a tree, the newest first.
type trashList struct {
	fetchedList[*wire.TrashItem]
	screen *spaceScreen
	dir    string
}

func newTrashList(s *spaceScreen) *trashList {
	type item = *wire.TrashItem
	dir := s.dir
	return &trashList{screen: s, dir: dir, fetchedList: fetchedList[item]{
		app: s.app,
		list: list[item]{
			id: func(t item) string { return fmt.Sprintf("Item %d", t.ID) }, words: func(t item) string { return t.Path + " " + t.User + " " + t.CommandText },
			orders: []order[item]{
				{"time", func(a, b item) int { return cmp.Compare(b.ID, a.ID) }},
				{"size", func(a, b item) int { return cmp.Compare(b.Bytes, a.Bytes) }},
				{"path", func(a, b item) int { return cmp.Compare(a.Path, b.Path) }},
			},
		},
		fetch: func(ctx context.Context) ([]item, error) {
			items, err := s.dfs.TrashAround(ctx, dir)
			return pointers(items), err
		},
	}}
}

func (l *trashList) command() []string { return []string{"trash", "ls", "-h", l.dir} }

func (l *trashList) keys() []binding {
	item, ok := l.current()
	if !ok {
		return nil
	}
	restore := func(to string) tea.Cmd {
		return l.app.proposeThen("Restore", func(ctx context.Context) (Plan, error) { return l.restoration(ctx, item, to) }, just(l.screen.forget))
	}
	return []binding{
		action("U", "restore", func() tea.Cmd { return restore(item.Path) }),
		action("T", "restore to", func() tea.Cmd {
			return l.app.prompt("Restore "+item.Path+" to which path?", item.Path+".restored", func(typed string) (tea.Cmd, error) {
				to, err := l.screen.typedPath(typed)
				if err != nil {
					return nil, err
				}
				return restore(to), nil
			})
		}),
	}
}

// restoreTally counts the results of a restore, and keeps the first failure.
type restoreTally struct {
	done, failed int
	first        error
}

func (t *restoreTally) add(r client.Restored) {
	if errors.Is(r.Err, wire.Exists) {
		r.Err = wire.Exists.Errorf("%s exists; move it away, or press T to restore to another path", r.To)
	}
	if r.Err == nil {
		t.done++
		return
	}
	t.failed, t.first = t.failed+1, cmp.Or(t.first, r.Err)
}

func (l *trashList) restoration(ctx context.Context, item *wire.TrashItem, to string) (Plan, error) {
	dfs, foreseen := l.app.dfs, restoreTally{}
	steps, err := dfs.PlanRestore(ctx, client.RestorePath{Path: item.Path, ID: item.ID, To: to})
	if err == nil {
		err = dfs.PreviewRestore(ctx, steps, foreseen.add)
	}
	if err == nil && foreseen.done == 0 {
		err = foreseen.first
	}
	words, place := []string{"trash", "restore", "--id", fmt.Sprintf("%d", item.ID)}, ""
	if to != item.Path {
		words, place = append(words, "--to", to), " to "+to
	}
	plan := Plan{
		Question: fmt.Sprintf("Restore %s (%s)%s?", item.Path, text.Size(item.Bytes), place),
		Effects:  []string{describeDeletion(item) + " Nothing is overwritten."},
		Command:  onPath(item.Path, words...),
		Do: func(ctx context.Context) (string, error) {
			var result restoreTally
			err := cmp.Or(dfs.Restore(ctx, steps, result.add), result.first)
			if err != nil && result.done > 0 {
				err = fmt.Errorf("only %s came back: %w", text.Count(result.done, "part"), err)
			}
			return "Restored " + to + ".", err
		},
	}
	if foreseen.failed > 0 {
		plan.Warnings = []string{fmt.Sprintf("%s of it will stay in the trash: %v.", text.Count(foreseen.failed, "part"), foreseen.first)}
	}
	return plan, err
}

func describeDeletion(item *wire.TrashItem) string {
	deed, by := "deleted", ""
	if item.Replaced {
		deed = "replaced"
	}
	if item.CommandText != "" {
		by = ", with `" + item.CommandText + "`"
	}
	return fmt.Sprintf("%s %s it at %s%s.", item.User, deed, item.Deleted.Std().Format(time.DateTime), by)
}

func (l *trashList) drawAll(c *draw.Canvas) {
	const pane = 3
	var bytes int64
	for _, item := range l.all {
		bytes += item.Bytes
	}
	c.Add(tone.Dim.Of("Trash of "), tone.Strong.Of(l.dir))
	l.draw(c, table[*wire.TrashItem]{
		summary: plain(text.Size(bytes) + " in " + text.Count(len(l.all), "item")), empty: "Nothing that you may see was deleted here.",
		columns: []draw.Column{
			{Title: "SIZE", Right: true}, {Title: "DELETED"}, {Title: "EXPIRES", Right: true}, {Title: "USER", Yields: true}, {Title: "PATH", Yields: true},
			{Title: "COMMAND", Yields: true, From: wide},
		},
		cells: func(t *wire.TrashItem) []draw.Line {
			name := plain(t.Path)
			if t.Dir {
				name = cell(tone.Strong, t.Path+"/")
			} else if t.Replaced {
				name = append(name, tone.Dim.Of("  (old version)"))
			}
			return []draw.Line{plain(text.Size(t.Bytes)), l.app.when(t.Deleted), plain("in " + text.Age(time.Until(t.Expires.Std()))), plain(t.User), name, cell(tone.Dim, t.CommandText)}
		},
	}, pane)
	c.Leave(pane)
	if item, ok := l.current(); ok {
		c.Rule(tone.Dim, tone.Strong.Of(item.Path))
		c.Wrap(tone.Span{}, tone.Plain.Of(describeDeletion(item)), c.Free())
	}
}
