// Package files holds the commands that work on files and directories. docs/using/files.md is their manual.
// A command here reads its flags and arguments, and calls a function in cli/internal that does the work.
package files

import (
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/shell"
)

// Commands returns the commands that read and change files.
func Commands(env *shell.Env) []*cobra.Command {
	return []*cobra.Command{
		lsCommand(env), putCommand(env), getCommand(env), catCommand(env), headCommand(env), tailCommand(env),
		textCommand(env), appendCommand(env), cpCommand(env), mvCommand(env), rmCommand(env), mkdirCommand(env),
		rmdirCommand(env), lnCommand(env), readlinkCommand(env), touchCommand(env), statCommand(env), testCommand(env), duCommand(env), dfCommand(env),
		countCommand(env), findCommand(env), getmergeCommand(env), truncateCommand(env), concatCommand(env),
		setrepCommand(env), checksumCommand(env), locateCommand(env), getfattrCommand(env), setfattrCommand(env),
	}
}

// PermissionCommands returns the commands that show or change modes, ACLs, owners and groups.
func PermissionCommands(env *shell.Env) []*cobra.Command {
	return []*cobra.Command{chmodCommand(env), chownCommand(env), chgrpCommand(env), getfaclCommand(env), setfaclCommand(env)}
}

// with returns the body of a command that calls work with the options that its flags have filled in.
func with[Options any](work func(*batch.Job, []string, Options) error, o *Options) func(*batch.Job, []string) error {
	return func(j *batch.Job, paths []string) error { return work(j, paths, *o) }
}

// withDest is with for a command whose last argument is a destination.
func withDest[Options any](work func(*batch.Job, []string, string, Options) error, o *Options) func(*batch.Job, []string) error {
	return func(j *batch.Job, args []string) error {
		sources, dest := batch.CutDestination(args)
		return work(j, sources, dest, *o)
	}
}

// tolerate accepts flags that scripts and fingers give, but that have nothing to do here.
// Each is "name" or "name,shorthand".
func tolerate(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		name, shorthand, _ := strings.Cut(flag, ",")
		cmd.Flags().BoolP(name, shorthand, false, "")
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// alias gives the switch name a second shorthand.
func alias(cmd *cobra.Command, name, shorthand string) {
	flag := cmd.Flags().VarPF(cmd.Flags().Lookup(name).Value, name+"-"+shorthand, shorthand, "")
	flag.NoOptDefVal, flag.Hidden = "true", true
}
