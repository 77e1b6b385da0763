package change

import (
	"strings"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
)

// ChmodLine reads chmod's command line. Both spellings read it alike, because a mode such as -w passes for flags.
type ChmodLine struct {
	recursive bool
	removed   string // the letters of such a mode
}

// AddRecursiveFlag adds the -R of the commands that change modes and owners.
func AddRecursiveFlag(flags *pflag.FlagSet, recursive *bool) {
	flags.BoolVarP(recursive, "recursive", "R", false, "change everything in a directory too")
}

// AddFlags adds the flags that fill in l.
func (l *ChmodLine) AddFlags(flags *pflag.FlagSet) {
	AddRecursiveFlag(flags, &l.recursive)
	for letter := range strings.SplitSeq("rwxXst", "") {
		flags.BoolFuncP("without-"+letter, letter, "", func(string) error {
			l.removed += letter
			return nil
		})
		flags.Lookup("without-" + letter).Hidden = true
	}
}

// Run calls Chmod. args are what the flags have left.
func (l *ChmodLine) Run(j *batch.Job, args []string) error {
	if l.removed != "" {
		args = append([]string{"-" + l.removed}, args...)
	}
	if err := batch.Needs("MODE", "PATH")(nil, args); err != nil {
		return shell.Usage(err)
	}
	mode, err := perm.Parse(args[0])
	if err != nil {
		return shell.Usage(err)
	}
	if _, err := perm.Parse(args[1]); err == nil && l.removed != "" {
		return shell.Usagef("both %s and %s are modes; -R is the flag for recursion", args[0], args[1])
	}
	return Chmod(j, args[1:], ChmodOptions{mode, l.recursive})
}
