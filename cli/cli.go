// Package cli is the command line. It builds the tree of commands from the packages below it, and runs one.
package cli

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"dfsctl/cli/audit"
	"dfsctl/cli/balancer"
	"dfsctl/cli/bench"
	"dfsctl/cli/cert"
	"dfsctl/cli/config"
	"dfsctl/cli/daemon"
	"dfsctl/cli/demo"
	"dfsctl/cli/deploy"
	"dfsctl/cli/doctor"
	"dfsctl/cli/events"
	"dfsctl/cli/files"
	"dfsctl/cli/fsck"
	"dfsctl/cli/group"
	"dfsctl/cli/ha"
	"dfsctl/cli/hdfs"
	"dfsctl/cli/lease"
	"dfsctl/cli/local"
	"dfsctl/cli/meta"
	"dfsctl/cli/mount"
	"dfsctl/cli/node"
	"dfsctl/cli/placement"
	"dfsctl/cli/protect"
	"dfsctl/cli/quota"
	"dfsctl/cli/repair"
	"dfsctl/cli/safemode"
	"dfsctl/cli/shell"
	"dfsctl/cli/snapshot"
	"dfsctl/cli/status"
	"dfsctl/cli/storage"
	"dfsctl/cli/sync"
	"dfsctl/cli/token"
	"dfsctl/cli/top"
	"dfsctl/cli/topology"
	"dfsctl/cli/trash"
	"dfsctl/cli/tui"
	"dfsctl/cli/upgrade"
)

// Main runs the command that args name, and returns its exit code.
func Main(args []string, process shell.Process) int {
	env := shell.New(process)
	if env.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	if process.Program == mount.HelperName {
		return mount.Helper(env, args, func(args []string) int { return int(env.Execute(interruptible(), Root(env), args)) })
	}
	root := hdfs.Root(env, process.Program, args, printVersion)
	if root == nil {
		root = Root(env)
	}
	return int(env.Execute(interruptible(), root, args))
}

// interruptible returns a context that SIGINT or SIGTERM ends. A second signal ends the process.
func interruptible() context.Context {
	// A write to a closed pipe then fails instead of killing us, so that we can leave the cluster tidily.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		first := <-signals
		signal.Stop(signals)
		cancel(shell.ExitBySignal(first.(syscall.Signal)))
	}()
	return ctx
}

// Root returns the tree of all commands, which run in env.
func Root(env *shell.Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "dfsctl",
		Short: "A distributed file system in one program",
		Long: `dfsctl stores large files as replicated blocks on ordinary machines, as HDFS
does.

To watch a throwaway cluster break and heal:
  dfsctl demo

To run one that stays, on this machine:
  dfsctl local start
  dfsctl put FILE /
  dfsctl ls /`,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Try", []*cobra.Command{demo.Command(env), local.Command(env)}},
		{"Files", append(files.Commands(env), sync.Command(env), mount.Command(env))},
		{"Protect", append(files.PermissionCommands(env), group.Command(env), protect.Command(env), trash.Command(env), quota.Command(env), snapshot.Command(env))},
		{"Watch", []*cobra.Command{status.Command(env), tui.Command(env), top.Command(env), events.Command(env), audit.Command(env), doctor.Command(env), node.Command(env), topology.Command(env)}},
		{"Operate", []*cobra.Command{fsck.Command(env), balancer.Command(env), placement.Command(env), storage.Command(env), safemode.Command(env), ha.Command(env), repair.Command(env), lease.Command(env), upgrade.Command(env)}},
		{"Metadata", []*cobra.Command{meta.Command(env)}},
		{"Deploy", slices.Concat([]*cobra.Command{deploy.Command(env), cert.Command(env), token.Command(env)}, daemon.Commands(env))},
		{"HDFS's spellings", hdfs.Commands(env)},
		{"Other", []*cobra.Command{config.Command(env), bench.Command(env), versionCommand(env), completionCommand(env)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.SetHelpCommandGroupID("Other")
	addCompletions(env, root)
	return root
}
