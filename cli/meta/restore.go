package meta

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/localcluster"
	"dfsctl/cli/internal/role"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/metacopy"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// restoreOptions say where the metadata comes from.
type restoreOptions struct {
	path          string
	fromDataNodes bool
	beforeRestore bool
	txid          uint64
	addresses     []string
	authorityDir  string
	volumes       []string // of a local cluster
}

func restoreCommand(env *shell.Env) *cobra.Command {
	var o restoreOptions
	cmd := &cobra.Command{
		Use:   "restore FILE|DIR | --from-datanodes [ADDRESS...]",
		Short: "Bring a cluster back from its DataNodes, a backup, or a stopped member's directory",
		Long: `Bring a cluster back after losing every NameNode, or most voters for good. If
more than half of the voters are left, use "dfsctl ha replace" instead.

Stop all members first. Run this with the settings of a NameNode whose directory
is blank: nothing is overwritten. That NameNode becomes the only member, and you
then add the others again. For a local cluster, your usual settings are enough.

Three DataNodes keep a copy of the metadata, a few seconds behind.
--from-datanodes takes the newest undamaged copy from the DataNodes that you
name, and decrypts it with the authority's key. A local cluster needs no address
and no --ca.

After a restore, the DataNodes keep their earlier copy for seven days. If the
restore was a mistake, add --before-restore to go back to that copy. If there
are several, the one with the most transactions is taken, unless --txid names
another.

The source can also be a backup, or the directory of a NameNode, JournalNode or
checkpoint node. If a directory's edits are damaged, those before the damage are
used. Changes made after the source are lost: blocks written since are set aside
(see "dfsctl fsck --set-aside"), and files deleted since may lack their blocks.
You are told first if a DataNode has a newer copy.`,
		Example: `  dfsctl meta restore --from-datanodes
  dfsctl meta restore --from-datanodes dn1:9866 dn2:9866 dn3:9866 --ca ca --config nn1/node.toml
  dfsctl meta restore --from-datanodes --before-restore
  dfsctl meta restore dfs.backup --config nn1/node.toml
  dfsctl meta restore /srv/cn1/data --config nn1/node.toml --yes`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("txid") && !o.beforeRestore {
				return shell.Usagef("--txid goes with --before-restore")
			}
			if !o.fromDataNodes {
				if o.beforeRestore {
					return shell.Usagef("--before-restore goes with --from-datanodes")
				}
				if o.authorityDir != "" {
					return shell.Usagef("--ca goes with --from-datanodes")
				}
				return onePath(cmd, args)
			}
			for _, address := range args {
				if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
					return shell.Usagef("%s is not a DataNode's HOST:PORT; to restore a file or a directory, leave out --from-datanodes", text.Quote(address))
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&o.fromDataNodes, "from-datanodes", false, "restore the copy that the DataNodes keep")
	cmd.Flags().BoolVar(&o.beforeRestore, "before-restore", false, "take the copy that the DataNodes had before a restore")
	cmd.Flags().Uint64Var(&o.txid, "txid", 0, "with --before-restore, take the copy that ends at the transaction `TXID`")
	cmd.Flags().StringVar(&o.authorityDir, "ca", "", "the authority's `DIR`, whose key decrypts the DataNodes' copy")
	return env.Define(func(j *shell.Job, args []string) error {
		if o.fromDataNodes {
			o.addresses = args
		} else {
			o.path = args[0]
		}
		return restore(j, o)
	}, cmd)
}

func restore(j *shell.Job, o restoreOptions) error {
	conf, err := j.Settings("credentials")
	if err != nil {
		return err
	}
	if _, err := os.Stat(o.path); err != nil && !o.fromDataNodes {
		return err
	}
	if dir := localcluster.DirOf(conf.File); dir != "" && conf.Source("dir") != settings.CommandLine {
		err := localcluster.Restore(j.Ctx, j.Env, dir, conf.File, func(c *localcluster.Cluster, nodeFile string) error {
			chosen, err := settings.Load(nodeFile, j.Assignments)
			if err != nil {
				return shell.Usage(err)
			}
			o.authorityDir, o.volumes = cmp.Or(o.authorityDir, c.AuthorityDir()), c.Volumes()
			return restoreInto(j, chosen, o)
		})
		if err == nil {
			j.Infof("Next: `dfsctl local start%s`.", localcluster.DirFlag(j.Env, dir))
			adviseCheck(j.Env)
		}
		return err
	}
	if o.fromDataNodes && (len(o.addresses) == 0 || o.authorityDir == "") {
		return shell.Usagef("give the DataNodes' addresses and the authority's folder, as in --from-datanodes dn1:9866 dn2:9866 dn3:9866 --ca DIR")
	}
	// Two histories must not run at once.
	if other, found := role.RunningMember(j.Ctx, conf, ""); found {
		return wire.Busy.Errorf("%s is running at %s; stop every member first or, if a quorum is left, use `dfsctl ha replace`", other.Name, other.Address)
	}
	if err := restoreInto(j, conf, o); err != nil {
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

func restoreInto(j *shell.Job, conf *settings.Settings, o restoreOptions) error {
	self, err := role.Member(conf)
	if err != nil {
		return fmt.Errorf("a restore takes a NameNode's settings, as in --config nn1/node.toml: %w", err)
	}
	dir := conf.Dir
	if !journal.IsBlank(disk.OS{}, dir) {
		return wire.Exists.Errorf("it is not blank, and is never overwritten; move it away, as with `mv %s %s`, which can then be the source",
			text.Quote(dir), text.Quote(unusedName(dir+".old"))).At(dir)
	}
	credentials, err := wire.LoadCredentials(conf.Credentials)
	if err != nil {
		return err
	}
	restored, what, err := loadSource(j, credentials, o)
	if err != nil {
		return err
	}
	if err := j.Confirm(j.Ctx, fmt.Sprintf("make %s the only member, with %s", self.Name, what)); err != nil {
		return err
	}
	if j.Ctx.Err() != nil {
		return j.Ctx.Err()
	}
	if err := restored.Install(disk.OS{}, dir, self.Name, self.Address); err != nil {
		return err
	}
	j.Announce(map[string]any{"cluster": restored.Cluster, "txid": restored.TxID, "name": self.Name, "dir": dir},
		"Restored cluster %s up to transaction %d into %s, for %s.", restored.Cluster, restored.TxID, dir, self.Name)
	return nil
}

// unusedName numbers path if it exists, because `mv` would move a directory into it, and the earlier one would pass for the source.
func unusedName(path string) string {
	for name, n := path, 2; ; name, n = fmt.Sprintf("%s%d", path, n), n+1 {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}

// loadSource also returns the words for the question: what the source is, and what restoring it gives up.
func loadSource(j *shell.Job, credentials *wire.Credentials, o restoreOptions) (source *checkpoint.Source, what string, err error) {
	c := copies{pool: rpc.NewPool(credentials, nil), credentials: credentials, volumes: o.volumes}
	defer c.pool.Close()
	if c.trust, err = metacopy.TrustOf(credentials); err != nil {
		return nil, "", fmt.Errorf("the NameNode's certificate cannot be used, so renew it first: %w", err)
	}
	what = "the metadata in " + o.path
	var chosen *metacopy.Copy
	if o.fromDataNodes {
		if source, chosen, err = c.load(j, o); err == nil {
			what = fmt.Sprintf("the copy at %v up to transaction %d", chosen.Place, chosen.Head.Whole.Mark.TxID)
		}
	} else {
		source, err = checkpoint.Load(disk.OS{}, o.path)
	}
	if err != nil {
		return nil, "", err
	}
	if source.Damage != nil {
		j.Warnf("%v", source.Damage)
		what += fmt.Sprintf(" up to the damage after transaction %d", source.TxID)
	}
	return source, what + ", and give up " + c.compare(j, source, chosen, o), nil
}
