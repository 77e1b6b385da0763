// Package node has `dfsctl node`, which lists DataNodes and takes them in and out of service.
package node

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl node`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "node", Short: "List, inspect and look after DataNodes"}
	cmd.AddCommand(env.Define(shell.Connected(list), &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the DataNodes",
	}), env.Define(shell.Connected(show), &cobra.Command{
		Use:   "show NAME",
		Short: "Show a DataNode and its volumes",
		Args:  cobra.ExactArgs(1),
	}), env.Define(shell.Connected(forgetNode), &cobra.Command{
		Use:   "forget NAME [DIR]",
		Short: "Give up a DataNode or a volume that is gone for good",
		Long: `Drop a late or dead DataNode and its replicas from the cluster's records. Files
with a block that only this DataNode had then count as lost, and fsck may move
or delete them. If the DataNode starts again, it rejoins with the replicas that
it has.

With DIR, forget only one volume of a live DataNode. Take DIR out of the node's
settings file first.`,
		Args: cobra.RangeArgs(1, 2),
	}), adoptCommand(env))
	cmd.AddCommand(serviceCommands(env)...)
	cmd.AddCommand(drainVolumeCommand(env), okToStopCommand(env), waitCommand(env))
	return cmd
}

// named is the body of a command whose arguments are nodes' names.
func named(run func(*shell.Job, []wire.NodeName) error) shell.Run {
	return shell.Connected(func(j *shell.Job, args []string) error {
		var names []wire.NodeName
		for _, arg := range args {
			if err := shell.NodeList(&names)(arg); err != nil {
				return shell.Usage(err)
			}
		}
		return run(j, names)
	})
}
