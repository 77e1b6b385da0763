package transfer

import (
	"cmp"
	"context"
	"path"
	"slices"
)

// Clashes calls found for each two entries, not both directories, that tasks would give one path.
// Every task goes to dir itself or to an entry of it. What cannot be listed is left for the copy to report.
func Clashes(ctx context.Context, source Source, dir string, tasks []Task, found func(first, second Entry)) {
	if len(tasks) < 2 {
		return
	}
	var named []Entry
	var cursors []*Cursor
	for _, task := range tasks {
		if task.To == dir {
			cursors = append(cursors, NewCursor(ctx, source, task.From))
		} else {
			task.From.Name = path.Base(task.To)
			named = append(named, task.From)
		}
	}
	slices.SortStableFunc(named, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	cursors = append(cursors, cursorOver(dir, func(yield func(Entry, error) bool) {
		for _, entry := range named {
			if !yield(entry, nil) {
				return
			}
		}
	}))
	clashesAmong(ctx, source, cursors, found)
}

func clashesAmong(ctx context.Context, source Source, cursors []*Cursor, found func(first, second Entry)) {
	for _, c := range cursors {
		defer c.Close()
	}
	for ctx.Err() == nil {
		namesakes := takeLeast(cursors)
		switch {
		case len(namesakes) == 0:
			return
		case len(namesakes) == 1:
		case slices.ContainsFunc(namesakes, func(e Entry) bool { return !e.Dir }):
			for _, other := range namesakes[1:] {
				found(namesakes[0], other)
			}
		default:
			inner := make([]*Cursor, len(namesakes))
			for i, dir := range namesakes {
				inner[i] = NewCursor(ctx, source, dir)
			}
			clashesAmong(ctx, source, inner, found)
		}
	}
}

// takeLeast takes from cursors all the entries that have the least name.
func takeLeast(cursors []*Cursor) (namesakes []Entry) {
	var least string
	for _, c := range cursors {
		for c.Err != nil {
			c.Advance()
		}
		if c.More && (least == "" || c.Head.Name < least) {
			least = c.Head.Name
		}
	}
	for _, c := range cursors {
		for ; c.More && c.Head.Name == least; c.Advance() {
			namesakes = append(namesakes, c.Head)
		}
	}
	return namesakes
}
