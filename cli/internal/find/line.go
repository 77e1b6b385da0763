package find

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/query"
	"dfsctl/cli/shell"
)

// words are the words of an expression that begin with a dash.
var words = []struct {
	name, shorthand, usage string
	takesArgument          bool
}{
	{"name", "", "the name matches `GLOB`", true},
	{"iname", "", "the name matches `GLOB` in any letter case", true},
	{"path", "", "the path, as it is printed, matches `GLOB`, in which * matches / too", true},
	{"ipath", "", "the path matches `GLOB` in any letter case", true},
	{"type", "", "it is a file, a directory or a symbolic link: `f|d|l`", true},
	{"newer", "", "it was modified later than `PATH`, in the cluster", true},
	{"mtime", "", "it was modified `N` whole days ago", true},
	{"mmin", "", "it was modified `N` minutes ago", true},
	{"size", "", "its size, rounded up, is `N` units: c (bytes), k, M, G or T, or 512 bytes if no unit is given", true},
	{"user", "", "its owner is `NAME`", true},
	{"group", "", "its group is `NAME`", true},
	{"empty", "", "it is an empty file or directory", false},
	{"and", "a", "both tests are true; this is the default between two tests", false},
	{"or", "o", "either test is true", false},
	{"not", "", "the same as !", false},
	{"print", "", "print the path and a newline", false},
	{"print0", "", "print the path and a NUL", false},
	{"delete", "", "move it to the trash, unless it is / or a directory with entries", false},
	{"prune", "", "do not enter this directory", false},
	{"exec", "", "run `COMMAND` here, with the path for {}; end it in \\; or, for many paths at once, in {} +", true},
}

// Line reads find's command line, which is the same in both spellings.
type Line struct {
	options Options
	// flagged has, for each number of arguments, the flags that came after that many.
	flagged map[int][]query.Term
}

// AddFlags adds the flags that fill in l.
func (l *Line) AddFlags(flags *pflag.FlagSet) {
	l.options.MaxDepth, l.flagged = batch.AnyDepth, map[int][]query.Term{}
	flags.SortFlags = false
	for _, word := range words {
		flag := flags.VarPF(termFlag{"-" + word.name, flags, l}, word.name, word.shorthand, word.usage)
		if !word.takesArgument {
			flag.NoOptDefVal = "true"
		}
	}
	shell.TakesCommand(flags, "exec")
	flags.Func("mindepth", "skip what is less than `N` levels below a PATH", parseDepth(&l.options.MinDepth))
	flags.Func("maxdepth", "go at most `N` levels below a PATH", parseDepth(&l.options.MaxDepth))
	flags.BoolVar(&l.options.SkipTrash, "skip-trash", false, "make -delete destroy files, instead of moving them to the trash")
}

// Run calls Find. args are what the flags have left.
func (l *Line) Run(j *batch.Job, args []string) (err error) {
	j.KeepLinks = true
	paths, terms := l.split(args)
	for i, term := range terms {
		switch term.Word {
		case "-exec":
			terms[i].Command = shell.UnfoldCommand(term.Argument)
		case "-newer":
			reference, err := j.MatchOne(term.Argument)
			if !j.ArgumentOK(term.Argument, err) {
				return nil
			}
			terms[i].ModTime = reference.ModTime
		}
	}
	if l.options.Expression, err = query.Parse(terms, time.Now()); err != nil {
		return shell.Usage(err)
	}
	return Find(j, paths, l.options)
}

// split puts the expression back together from the flags and the arguments that follow the paths.
func (l *Line) split(args []string) (paths []string, terms []query.Term) {
	for i, arg := range args {
		terms = append(terms, l.flagged[i]...)
		if len(terms) == 0 && !slices.Contains([]string{"(", ")", "!"}, arg) {
			paths = append(paths, arg)
		} else {
			terms = append(terms, query.Term{Word: arg})
		}
	}
	return paths, append(terms, l.flagged[len(args)]...)
}

// termFlag records where on the command line a word of the expression stood.
type termFlag struct {
	word  string
	flags *pflag.FlagSet
	line  *Line
}

func (f termFlag) String() string { return "" }

func (f termFlag) Type() string { return "bool" }

func (f termFlag) Set(argument string) error {
	at := f.flags.NArg()
	f.line.flagged[at] = append(f.line.flagged[at], query.Term{Word: f.word, Argument: argument})
	return nil
}

func parseDepth(depth *int) func(string) error {
	return func(text string) (err error) {
		if *depth, err = strconv.Atoi(text); err != nil || *depth < 0 {
			return errors.New("use a whole number from 0")
		}
		return nil
	}
}
