package files

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dfsctl/cli/internal/query"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// findWords are the words of an expression that begin with a dash.
var findWords = []struct {
	name, shorthand, usage string
	takesArgument          bool
}{
	{"name", "", "the name matches `GLOB`", true},
	{"iname", "", "the name matches `GLOB` in any letter case", true},
	{"type", "", "it is a file or a directory: `f|d`", true},
	{"mtime", "", "it was modified `N` whole days ago", true},
	{"mmin", "", "it was modified `N` minutes ago", true},
	{"size", "", "its size, rounded up, is `N` c (bytes), k, M, G or T; else 512-byte blocks", true},
	{"user", "", "its owner is `NAME`", true},
	{"group", "", "its group is `NAME`", true},
	{"empty", "", "it is an empty file or directory", false},
	{"and", "a", "both sides hold, which goes without saying", false},
	{"or", "o", "either side holds", false},
	{"not", "", "the same as !", false},
	{"print", "", "print the path and a newline", false},
	{"print0", "", "print the path and a NUL", false},
	{"delete", "", "move it to the trash, unless it is / or a directory with entries", false},
}

type findOptions struct {
	minDepth, maxDepth int
	skipTrash          bool
	// flagged has, for each number of arguments, the flags that came after that many.
	flagged map[int][]query.Term
}

// termFlag records where on the command line a word of the expression stood.
type termFlag struct {
	word    string
	flags   *pflag.FlagSet
	options *findOptions
}

func (f termFlag) String() string { return "" }
func (f termFlag) Type() string   { return "bool" }

func (f termFlag) Set(argument string) error {
	at := f.flags.NArg()
	f.options.flagged[at] = append(f.options.flagged[at], query.Term{Word: f.word, Argument: argument})
	return nil
}

func findCommand(env *shell.Env) *cobra.Command {
	o := findOptions{flagged: map[int][]query.Term{}}
	cmd := define(env, o.run, &cobra.Command{
		Use:   "find [PATH...] [EXPRESSION]",
		Short: "Find files and directories, and print or delete them",
		Long: `Walk each PATH, or your home directory, and evaluate EXPRESSION for everything
in it, as find(1) does. Its words take one dash or two, and combine with !, -o
and parentheses. A number is +N for more than N, -N for less and N for exactly.
Without an action, what matches is printed.`,
		Example: "  dfsctl find /data -name '*.csv' -size +1G\n  dfsctl find /logs -type f -mtime +30 -delete",
	})
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, word := range findWords {
		flag := flags.VarPF(termFlag{"-" + word.name, flags, &o}, word.name, word.shorthand, word.usage)
		if !word.takesArgument {
			flag.NoOptDefVal = "true"
		}
	}
	o.maxDepth = anyDepth
	flags.Func("mindepth", "skip what is less than `N` levels below a PATH", parseDepth(&o.minDepth))
	flags.Func("maxdepth", "go at most `N` levels below a PATH", parseDepth(&o.maxDepth))
	flags.BoolVar(&o.skipTrash, "skip-trash", false, "make -delete final")
	return cmd
}

func parseDepth(depth *int) func(string) error {
	return func(text string) (err error) {
		if *depth, err = strconv.Atoi(text); err != nil || *depth < 0 {
			return errors.New("use a whole number from 0")
		}
		return nil
	}
}

// split puts the expression back together from the flags and the arguments that follow the paths.
func (o *findOptions) split(args []string) (paths []string, terms []query.Term) {
	for i, arg := range args {
		terms = append(terms, o.flagged[i]...)
		if len(terms) == 0 && !slices.Contains([]string{"(", ")", "!"}, arg) {
			paths = append(paths, arg)
		} else {
			terms = append(terms, query.Term{Word: arg})
		}
	}
	return paths, append(terms, o.flagged[len(args)]...)
}

func (o *findOptions) run(j *job, args []string) error {
	paths, terms := o.split(args)
	expression, err := query.Parse(terms, time.Now())
	if err != nil {
		return shell.Usage(err)
	}
	f := finder{job: j, findOptions: o, expression: expression}
	w := walker{job: j, maxDepth: o.maxDepth, visit: f.visit}
	if expression.Does(query.Delete) {
		if len(paths) == 0 {
			return shell.Usagef("-delete needs a PATH; is a variable unset?")
		}
		w.visit, w.leave = f.visitDeleting, f.leaveDeleting
	}
	for top := range j.each(orHome(paths)) {
		w.walk(top)
	}
	f.deletions.wait()
	return nil
}

type finder struct {
	*job
	*findOptions
	expression *query.Query
	deletions  queue
	// entered has the directories that the walk is in, outermost first.
	entered []*emptying
}

// emptying follows what -delete does to the entries of one directory.
type emptying struct {
	underWay sync.WaitGroup
	deleted  atomic.Int64
}

func (f *finder) visit(found item, depth int) {
	if depth >= f.minDepth {
		f.expression.Run(&found.FileStatus, func(action query.Action) bool {
			f.print(found, action)
			return true
		})
	}
}

func (f *finder) print(found item, action query.Action) {
	switch {
	case f.JSON:
		f.PrintJSON(found.json())
	case action == query.Print0:
		f.Printf("%s\x00", f.Text(found.shown))
	default:
		f.Printf("%s\n", f.Text(found.shown))
	}
}

// visitDeleting puts off a directory until its entries are dealt with.
func (f *finder) visitDeleting(found item, depth int) {
	f.entered = append(f.entered[:depth], &emptying{})
	if !found.Dir {
		f.leaveDeleting(found, depth)
	}
}

// leaveDeleting runs the expression in the background, and prints in order.
func (f *finder) leaveDeleting(found item, depth int) {
	if depth < f.minDepth {
		return
	}
	entries, siblings := f.entered[depth], &emptying{}
	if depth > 0 {
		siblings = f.entered[depth-1]
	}
	siblings.underWay.Add(1)
	f.deletions.start(func() func() {
		defer siblings.underWay.Done()
		entries.underWay.Wait()
		found.Children = max(found.Children-entries.deleted.Load(), 0)
		prints, deleted, err := f.evaluate(found)
		if deleted {
			siblings.deleted.Add(1)
		}
		return func() {
			for _, action := range prints {
				f.print(found, action)
			}
			f.ok(found.shown, err)
		}
	})
}

func (f *finder) evaluate(found item) (prints []query.Action, deleted bool, err error) {
	f.expression.Run(&found.FileStatus, func(action query.Action) bool {
		if action != query.Delete {
			prints = append(prints, action)
			return true
		}
		if !deleted {
			deleted, err = f.delete(found)
		}
		return deleted
	})
	return prints, deleted, err
}

// delete leaves alone whatever has been replaced or filled since it was listed.
func (f *finder) delete(found item) (bool, error) {
	if found.path == "/" || found.Children > 0 || found.unmade {
		return false, nil
	}
	_, err := f.dfs.Delete(f.ctx, found.path, client.DeleteOptions{SkipTrash: f.skipTrash, Only: found.ID})
	if errors.Is(err, wire.NotFound) || errors.Is(err, wire.NotEmpty) {
		return false, nil
	}
	return err == nil, err
}
