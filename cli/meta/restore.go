package meta

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/localcluster"
	"dfsctl/cli/internal/role"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func restoreCommand(env *shell.Env) *cobra.Command {
	return env.Define(restore, &cobra.Command{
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
	})
}

func restore(j *shell.Job, args []string) error {
	source := args[0]
	conf, err := j.Settings("credentials")
	if err != nil {
		return err
	}
	if _, err := os.Stat(source); err != nil {
		return err
	}
	if dir := localcluster.DirOf(conf.File); dir != "" && conf.Source("dir") != settings.CommandLine {
		err := localcluster.Restore(j.Ctx, j.Env, dir, conf.File, func(nodeFile string) error {
			chosen, err := settings.Load(nodeFile, j.Assignments)
			if err != nil {
				return shell.Usage(err)
			}
			return restoreInto(j, chosen, source)
		})
		if err == nil {
			j.Infof("Next: `dfsctl local start%s`.", localcluster.DirFlag(j.Env, dir))
			adviseCheck(j.Env)
		}
		return err
	}
	// Two histories must not run at once.
	if other, found := role.RunningMember(j.Ctx, conf, ""); found {
		return wire.Busy.Errorf("%s is running at %s; stop every member first or, if a quorum is left, use `dfsctl ha replace`", other.Name, other.Address)
	}
	if err := restoreInto(j, conf, source); err != nil {
		return err
	}
	j.Infof("Next:")
	j.Infof("  1. Move away every other member's directory. None may start with it again.")
	j.Infof("  2. Start this NameNode. The DataNodes and clients must have its address in namenodes.")
	j.Infof("  3. Run `dfsctl ha add NAME` for each other member, and start it.")
	adviseCheck(j.Env)
	return nil
}

func adviseCheck(env *shell.Env) {
	env.Infof("Then run `dfsctl fsck /`. Newer blocks are set aside. Files that were deleted since are back without their")
	env.Infof("blocks, which can keep the cluster in safe mode until `dfsctl safemode leave`.")
}

func restoreInto(j *shell.Job, conf *settings.Settings, source string) error {
	self, err := role.Member(conf)
	if err != nil {
		return fmt.Errorf("a restore takes a NameNode's settings, as in --config nn1/node.toml: %w", err)
	}
	dir := conf.Dir
	if !journal.IsBlank(disk.OS{}, dir) {
		return wire.Exists.Errorf("it is not blank, and is never overwritten; move it away, as with `mv %s %s`, which can then be the source",
			text.Quote(dir), text.Quote(dir+".old")).At(dir)
	}
	if err := j.Confirm(j.Ctx, fmt.Sprintf("make %s the only member, with the metadata in %s, and give up every later change", self.Name, source)); err != nil {
		return err
	}
	if j.Ctx.Err() != nil {
		return j.Ctx.Err()
	}
	restored, err := checkpoint.Restore(disk.OS{}, source, dir, self.Name, self.Address)
	if err != nil {
		return err
	}
	j.Announce(map[string]any{"cluster": restored.Cluster, "txid": restored.TxID, "name": self.Name, "dir": dir},
		"Restored cluster %s up to transaction %d into %s, for %s.", restored.Cluster, restored.TxID, dir, self.Name)
	return nil
}
