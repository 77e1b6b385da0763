package files

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

type lsOptions struct {
	sizeStyle
	pathsOnly, itself, recursive, hideControl bool
	byTime, bySize, reverse, accessTime       bool
}

func lsCommand(env *shell.Env) *cobra.Command {
	var o lsOptions
	cmd := define(env, o.run, &cobra.Command{
		Use:   "ls [PATH...]",
		Short: "List files and directories",
		Long: `List each PATH, or your home directory. The columns are mode, replication,
owner, group, size, time and path. On a terminal, a file that is being written
is marked (open).`,
		Example: "  dfsctl ls -h /data\n  dfsctl ls -t '/logs/2030-*/*.gz'",
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.pathsOnly, "paths", "C", false, "print only the paths")
	flags.BoolVarP(&o.itself, "directory", "d", false, "list a directory itself, not its entries")
	flags.BoolVarP(&o.human, "human-readable", "h", false, humanUsage)
	flags.BoolVarP(&o.hideControl, "hide-control-chars", "q", false, "print ? for unprintable characters")
	flags.BoolVarP(&o.recursive, "recursive", "R", false, "list subdirectories too")
	flags.BoolVarP(&o.byTime, "sort-time", "t", false, "newest first")
	flags.BoolVarP(&o.bySize, "sort-size", "S", false, "largest first")
	flags.BoolVarP(&o.reverse, "reverse", "r", false, "reverse the order")
	flags.BoolVarP(&o.accessTime, "atime", "u", false, "show and sort by access time")
	alias(cmd, "paths", "1")
	tolerate(cmd, "long,l", "all,a")
	return cmd
}

type lister struct {
	*job
	*lsOptions
	table columns
	bare  bool // no path was typed, so none is shown
}

func (o *lsOptions) run(j *job, args []string) error {
	l := lister{j, o, columns{env: j.Env, gap: " ", widths: []int{-10, 3, -1, -1, 10, -1}}, len(args) == 0}
	for _, text := range orHome(args) {
		j.argumentOK(text, l.listArgument(text))
		l.table.flush()
	}
	return nil
}

// listArgument asks for the entries along with the status, so that a plain directory costs one call.
func (l *lister) listArgument(text string) error {
	a, err := l.parse(text)
	if err != nil {
		return err
	}
	status, entries, err := l.dfs.StatList(l.ctx, a.path)
	found, err := l.itemOf(a, status, err)
	if err == nil {
		l.show(found, func() listing { return listing{entries: entries} })
		return nil
	}
	matches, err := l.expand(a, err)
	for found := range l.arrange(slices.Values(matches)) {
		l.show(found, func() listing { return l.list(found) })
	}
	return err
}

func (l *lister) show(found item, list func() listing) {
	if !found.Dir || l.itself {
		l.print(found)
		return
	}
	w := walker{job: l.job, maxDepth: 1, arrange: l.arrange, visit: func(entry item, _ int) { l.print(entry) }}
	if l.recursive {
		w.maxDepth = anyDepth
	} else if found.Children > 0 && !l.pathsOnly && !l.JSON {
		l.table.flush()
		l.Printf("Found %d items\n", found.Children)
	}
	w.descend(found, list(), 0)
}

// arrange streams entries unless they have to be sorted.
func (o *lsOptions) arrange(entries iter.Seq[item]) iter.Seq[item] {
	if !o.byTime && !o.bySize && !o.reverse {
		return entries
	}
	sorted := slices.SortedStableFunc(entries, func(a, b item) int {
		switch {
		case o.byTime:
			return cmp.Compare(o.timeOf(b), o.timeOf(a))
		case o.bySize:
			return cmp.Compare(b.Size, a.Size)
		}
		return 0
	})
	if o.reverse {
		slices.Reverse(sorted)
	}
	return slices.Values(sorted)
}

func (o *lsOptions) timeOf(found item) wire.Time {
	if o.accessTime {
		return found.AccessTime
	}
	return found.ModTime
}

func (l *lister) print(found item) {
	if l.JSON {
		l.PrintJSON(found.json())
		return
	}
	shown := found.shown
	if l.bare {
		shown = strings.TrimPrefix(shown, "./")
	}
	if l.hideControl {
		shown = strings.Map(printableOrMark, shown)
	}
	if l.pathsOnly {
		l.Printf("%s\n", l.Text(shown))
		return
	}
	kind, replication := "-", number(found.Replication)
	if found.Dir {
		kind, replication = "d", "-"
	}
	if found.Open && l.StdoutIsTerminal {
		shown += "  (open)"
	}
	l.table.add(kind+perm.Symbolic(found.Mode), replication, found.Owner, found.Group, l.spell(found.Size), shell.Minute(l.timeOf(found)), shown)
}

func printableOrMark(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return '?'
}
