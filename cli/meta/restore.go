package meta

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"dfsctl/cli/daemon"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/local"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func restoreCommand(env *shell.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE|DIR",
		Short: "Bring a cluster back from a backup, or from a stopped member's directory",
		Long: `Bring a cluster back after losing every NameNode, or most voters for good. If a quorum is left, use "ha replace".

Stop all members first. Run this with the settings of a NameNode whose directory is blank: nothing is overwritten.
It becomes the only member, and the others are then added again. For a local cluster, its client's settings do too.

The source is a backup, or the directory of a NameNode, JournalNode or checkpoint node, with all its edits. Take the
newest. Later changes are lost: blocks written since are set aside, and files deleted since may lack their blocks.`,
		Example: `  dfsctl meta restore dfs.backup --config nn1/node.toml
  dfsctl meta restore /srv/cn1/data --config nn1/node.toml --yes`,
		Args: onePath,
		RunE: func(cmd *cobra.Command, args []string) error { return restore(cmd.Context(), env, args[0]) },
	}
}

func restore(ctx context.Context, env *shell.Env, source string) error {
	conf, err := env.Settings("credentials")
	if err != nil {
		return err
	}
	if _, err := os.Stat(source); err != nil {
		return err
	}
	if dir := local.Owner(conf.File); dir != "" && conf.Source("dir") != settings.CommandLine {
		err := local.Refound(ctx, env, dir, conf.File, func(nodeFile string) error {
			chosen, err := settings.Load(nodeFile, env.Assignments)
			if err != nil {
				return shell.Usage(err)
			}
			return restoreInto(ctx, env, chosen, source)
		})
		if err == nil {
			env.Infof("Next: `dfsctl local start%s`.", local.Flag(env, dir))
			adviseCheck(env)
		}
		return err
	}
	// Two histories must not run at once.
	if other, found := daemon.RunningMember(ctx, conf, ""); found {
		return wire.Busy.Errorf("%s is running at %s; stop every member first or, if a quorum is left, use `dfsctl ha replace`", other.Name, other.Address)
	}
	if err := restoreInto(ctx, env, conf, source); err != nil {
		return err
	}
	env.Infof("Next:")
	env.Infof("  1. Move away every other member's directory. None may start with it again.")
	env.Infof("  2. Start this NameNode. The DataNodes and clients must have its address in namenodes.")
	env.Infof("  3. Run `dfsctl ha add NAME` for each other member, and start it.")
	adviseCheck(env)
	return nil
}

func adviseCheck(env *shell.Env) {
	env.Infof("Then run `dfsctl fsck /`. Newer blocks are set aside. Files that were deleted since are back without their")
	env.Infof("blocks, which can keep the cluster in safe mode until `dfsctl safemode leave`.")
}

func restoreInto(ctx context.Context, env *shell.Env, conf *settings.Settings, source string) error {
	self, err := daemon.NameNode(conf)
	if err != nil {
		return fmt.Errorf("a restore takes a NameNode's settings, as in --config nn1/node.toml: %w", err)
	}
	dir := conf.Dir
	if !journal.IsBlank(disk.OS{}, dir) {
		return wire.Exists.Errorf("it is not blank, and is never overwritten; move it away, as with `mv %s %s`, which can then be the source",
			text.Quote(dir), text.Quote(dir+".old")).At(dir)
	}
	if err := env.Confirm(ctx, fmt.Sprintf("make %s the only member, with the metadata in %s, and give up every later change", self.Name, source)); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	restored, err := checkpoint.Restore(disk.OS{}, source, dir, self.Name, self.Address)
	if err != nil {
		return err
	}
	env.Announce(map[string]any{"cluster": restored.Cluster, "txid": restored.TxID, "name": self.Name, "dir": dir},
		"Restored cluster %s up to transaction %d into %s, for %s.", restored.Cluster, restored.TxID, dir, self.Name)
	return nil
}
