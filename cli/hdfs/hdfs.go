// Package hdfs lets scripts that were written for HDFS run. A verb reads HDFS's arguments, calls the
// function that the native command calls, and words the result as HDFS does.
// docs/hdfs/scripts.md is its manual.
package hdfs

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
)

// hadoopVersion is the one whose shell this is compared with. Wrappers choose their flags by it.
const hadoopVersion = "3.4.1"

// Commands returns those of HDFS's tools whose names no native command has.
func Commands(env *shell.Env) []*cobra.Command {
	return commands(env, dfs, dfsadmin, haadmin, getconf, groups, snapshotDiff, lsSnapshottableDir, oiv, oev, debug, diskBalancer, ec, storagePolicies, mover)
}

func commands(env *shell.Env, tools ...*tool) (all []*cobra.Command) {
	for _, t := range tools {
		all = append(all, t.command(env))
	}
	return all
}

// Root returns the tree for a command line that is HDFS's as a whole, and nil for any other. That is
// so if the program is called hdfs or hadoop, and for a balancer or fsck with none but HDFS's flags.
func Root(env *shell.Env, program string, args []string, printVersion func(*shell.Env)) *cobra.Command {
	if program != "hdfs" && program != "hadoop" {
		if !spelledForHDFS(args) {
			return nil
		}
		program = "dfsctl"
	}
	root := &cobra.Command{
		Use: program, Short: "HDFS's commands, run by dfsctl",
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	// Hadoop's launcher takes these before the command.
	root.PersistentFlags().String("loglevel", "", "has no effect")
	root.PersistentFlags().Bool("debug", false, "has no effect")
	version := &tool{name: "version", short: "Print the version of Hadoop that is imitated, and dfsctl's", only: &verb{run: func(c *call) error {
		c.say("Hadoop %s", hadoopVersion)
		printVersion(c.Env)
		return nil
	}}}
	root.AddCommand(Commands(env)...)
	root.AddCommand(commands(env, fsck, balancer, version)...)
	return root
}

func spelledForHDFS(args []string) bool {
	if !slices.Contains(args, balancer.name) && !slices.Contains(args, fsck.name) {
		return false
	}
	globals := pflag.NewFlagSet("", pflag.ContinueOnError)
	shell.New(shell.Process{}).AddGlobalFlags(globals)
	taken, args := takeGlobals(globals, args)
	if len(args) < 2 || slices.Contains(taken, "--json") || slices.Contains(taken, "--help") {
		return false
	}
	switch name, args := args[0], args[1:]; name {
	case fsck.name: // the native one takes all that is supported
		return slices.ContainsFunc(args, func(arg string) bool { return fsck.only.refused[arg] != "" })
	case balancer.name:
		foreign := func(arg string) bool { return isFlag(arg) && !balancer.only.knows(arg) }
		return isFlag(args[0]) && !slices.ContainsFunc(args, foreign)
	}
	return false
}

// takeGlobals separates dfsctl's global flags, which need their two dashes here, from the rest.
func takeGlobals(globals *pflag.FlagSet, args []string) (taken, rest []string) {
	for len(args) > 0 && args[0] != "--" {
		word, twoDashes := strings.CutPrefix(args[0], "--")
		name, _, hasValue := strings.Cut(word, "=")
		flag, count := globals.Lookup(name), 1
		setsACL := args[0] == "--set" && len(args) > 1 && !change.IsSetting(args[1]) && slices.Contains(rest, "-setfacl")
		if flag == nil || !twoDashes || setsACL {
			rest, args = append(rest, args[0]), args[1:]
			continue
		}
		if flag.NoOptDefVal == "" && !hasValue {
			count = min(2, len(args))
		}
		taken, args = append(taken, args[:count]...), args[count:]
	}
	return taken, append(rest, args...)
}
