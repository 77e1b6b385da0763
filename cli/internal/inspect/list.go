// Package inspect does the work of the commands that read files and their attributes, and change nothing.
// Each function prints its result, which is the same in the native spelling and in HDFS's.
package inspect

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// ListOptions are ls's.
type ListOptions struct {
	columns.Sizes
	PathsOnly, Itself, Recursive, HideControl bool
	ByTime, BySize, Reverse, AccessTime       bool
	// FollowLinks shows what an argument that is a link leads to.
	FollowLinks bool
	// Code, if set, fills a column for the erasure code.
	Code func(batch.Item) string
}

type lister struct {
	*batch.Job
	ListOptions
	table *columns.Table
	bare  bool // no path was typed, so none is shown
}

// codeColumn comes after the group.
const codeColumn = 3

func newLister(j *batch.Job, o ListOptions) *lister {
	widths := []int{-14, -1, -1, 10, -1}
	if o.Code != nil {
		widths = slices.Insert(widths, codeColumn, -1)
	}
	return &lister{Job: j, ListOptions: o, table: columns.NewTable(j.Env, " ", widths...)}
}

// List lists each of paths, or the home directory.
func List(j *batch.Job, paths []string, o ListOptions) error {
	j.KeepLinks = !o.FollowLinks
	l := newLister(j, o)
	l.bare = len(paths) == 0
	for _, text := range batch.OrHome(paths) {
		j.ArgumentOK(text, l.listArgument(text))
		l.table.Flush()
	}
	return nil
}

// listArgument asks for the entries along with the status, so that a plain directory costs one call.
func (l *lister) listArgument(text string) error {
	a, err := l.Parse(text)
	if err != nil {
		return err
	}
	ctx := l.Ctx
	if l.KeepLinks && !a.WantsDir() {
		ctx = client.NoFollowLast(ctx)
	}
	status, entries, err := l.DFS.StatList(ctx, a.Path)
	found, err := l.ItemOf(a, status, err)
	if err == nil {
		l.show(found, func() batch.Listing { return batch.Listing{Entries: entries} })
		return nil
	}
	matches, err := l.Expand(a, err)
	for found := range l.arrange(slices.Values(matches)) {
		l.show(found, func() batch.Listing { return l.List(found) })
	}
	return err
}

func (l *lister) show(found batch.Item, list func() batch.Listing) {
	if !found.Dir || l.Itself {
		l.print(found)
		return
	}
	w := batch.Walker{Job: l.Job, MaxDepth: 1, Arrange: l.arrange, Visit: func(entry batch.Item, _ int) { l.print(entry) }}
	if l.Recursive {
		var err error
		if found, err = l.Anchor(found); !l.OK(found.Shown, err) {
			return
		}
		w.MaxDepth = batch.AnyDepth
	} else if found.Children > 0 && !l.PathsOnly && !l.JSON {
		l.table.Flush()
		l.Printf("Found %d items\n", found.Children)
	}
	w.Descend(found, list(), 0)
}

// arrange streams entries unless they have to be sorted.
func (o *ListOptions) arrange(entries iter.Seq[batch.Item]) iter.Seq[batch.Item] {
	if !o.ByTime && !o.BySize && !o.Reverse {
		return entries
	}
	sorted := slices.SortedStableFunc(entries, func(a, b batch.Item) int {
		switch {
		case o.ByTime:
			return cmp.Compare(o.timeOf(b), o.timeOf(a))
		case o.BySize:
			return cmp.Compare(b.Size, a.Size)
		}
		return 0
	})
	if o.Reverse {
		slices.Reverse(sorted)
	}
	return slices.Values(sorted)
}

func (o *ListOptions) timeOf(found batch.Item) wire.Time {
	if o.AccessTime {
		return found.AccessTime
	}
	return found.ModTime
}

func (l *lister) print(found batch.Item) {
	if l.JSON {
		l.PrintJSON(found.JSON())
		return
	}
	shown := found.Shown
	if l.bare {
		shown = strings.TrimPrefix(shown, "./")
	}
	if !l.PathsOnly {
		shown = withTarget(shown, found)
	}
	if l.HideControl {
		shown = strings.Map(printableOrMark, shown)
	}
	if l.PathsOnly {
		l.Printf("%s\n", l.Text(shown))
		return
	}
	replication := columns.Number(found.Replication)
	if found.Dir || found.IsLink() {
		replication = "-"
	}
	if found.Open && l.StdoutIsTerminal {
		shown += "  (open)"
	}
	cells := []string{fmt.Sprintf("%-11s%3s", perm.Long(found.FileStatus), replication), found.Owner, found.Group, l.Spell(found.Size), shell.Minute(l.timeOf(found)), shown}
	if l.Code != nil {
		cells = slices.Insert(cells, codeColumn, l.Code(found))
	}
	l.table.Add(cells...)
}

// withTarget adds to the name of a link where it leads.
func withTarget(name string, found batch.Item) string {
	if found.IsLink() {
		return name + " -> " + found.Target
	}
	return name
}

func printableOrMark(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return '?'
}
