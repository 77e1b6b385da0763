// Package upgrade has `dfsctl upgrade`.
package upgrade

import (
	"fmt"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/upgrade"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl upgrade`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "upgrade", Short: "Follow an upgrade to a new release, and finalize it"}
	cmd.AddCommand(env.Define(shell.Connected(status), &cobra.Command{
		Use:   "status",
		Short: "Show the release that each node runs, and what to do next",
		Long: `Show each node's release, and the highest format level that this release knows.
Both are unknown for a node that is down. A gateway of release 0.1 is seen only
while it is in use.`,
	}), env.Define(shell.Connected(finalize), &cobra.Command{
		Use:   "finalize",
		Short: "Turn on a new release's features, after which you cannot go back",
		Long: `Raise the cluster to this release's format level, so that its new features work.
An older release can then never run the cluster again, so this asks first.

Every node must run the new release, except for dead DataNodes. Otherwise the
command names the nodes that do not, and exits with 1. If the cluster is already
at that level, the command does nothing.`,
	}))
	return cmd
}

func status(j *shell.Job, _ []string) error {
	progress, err := upgrade.Inspect(j)
	if err == nil {
		printProgress(j.Env, progress)
	}
	return err
}

func printProgress(env *shell.Env, progress upgrade.Progress) {
	if env.JSON {
		for _, node := range progress.Nodes {
			env.PrintJSON(node)
		}
		return
	}
	rows := [][]string{{"NAME", "ROLE", "VERSION", "LEVEL"}}
	for _, node := range progress.Nodes {
		release, level := "-", "-"
		if node.Level != 0 {
			release, level = node.Release, fmt.Sprint(node.Level)
		}
		rows = append(rows, []string{string(node.Name), string(node.Role), release, level})
	}
	env.PrintTable(rows)
	env.Infof("")
	env.Infof("%s", progress.Verdict())
}

func finalize(j *shell.Job, _ []string) error {
	levels, err := upgrade.Finalize(j)
	if err == nil {
		printFinalized(j.Env, levels)
	}
	return err
}

func printFinalized(env *shell.Env, levels wire.FinalizeUpgradeReply) {
	if levels.From == levels.To {
		env.Announce(levels, "The cluster is at format level %d already.", levels.To)
		return
	}
	env.Announce(levels, "The upgrade is finalized, and the cluster is at format level %d.", levels.To)
}
