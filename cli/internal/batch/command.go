package batch

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dfsctl/cli/shell"
)

// Command defines cmd as one that takes paths in the cluster. It has --no-glob, and a shell can complete its arguments.
func Command(env *shell.Env, run func(j *Job, args []string) error, cmd *cobra.Command) *cobra.Command {
	var noGlob bool
	AddGlobFlag(cmd.Flags(), &noGlob)
	if cmd.Args == nil {
		cmd.Args = cobra.ArbitraryArgs
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = CompletePath(env)
	}
	return env.Define(func(command *shell.Job, args []string) error {
		return Run(command, func(j *Job) error {
			j.NoGlob = noGlob
			return run(j, args)
		})
	}, cmd)
}

const globFlag = "no-glob"

// AddGlobFlag adds --no-glob.
func AddGlobFlag(flags *pflag.FlagSet, noGlob *bool) {
	flags.BoolVar(noGlob, globFlag, false, "take *, ?, [ ], { } and \\ in paths literally")
}

// HideGlobFlag is for a command whose paths are always literal.
func HideGlobFlag(cmd *cobra.Command) { cmd.Flags().Lookup(globFlag).Hidden = true }

// Needs requires at least the arguments named, and says which one is missing.
func Needs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return errors.New("missing " + strings.Join(names[len(args):], " and "))
		}
		return nil
	}
}
