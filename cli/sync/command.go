// Package sync holds the command that makes one tree like another. Package mirror plans and applies the changes.
package sync

import (
	"strconv"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/copying"
	"dfsctl/cli/internal/mirror"
	"dfsctl/cli/shell"
)

type options struct {
	copying.Options
	checksum, delete, dryRun, verbose bool
	exclude                           mirror.Exclusions
	shard                             mirror.Shard
}

// Command returns `dfsctl sync`.
func Command(env *shell.Env) *cobra.Command {
	o := options{Options: copying.Options{Keep: copying.KeepOwnersInCluster}}
	cmd := batch.Command(env, o.run, &cobra.Command{
		Use:   "sync SOURCE TARGET",
		Short: "Make one tree like another, copying only what differs",
		Long: `Make TARGET hold what SOURCE holds, with its symbolic links, modes, ACLs,
attributes and times. A file is copied if its size or time differs, if another
file has taken its name, or if its copy is damaged. Of a file that has grown,
only the new end is sent. With --delete, a file that was renamed in SOURCE is
renamed in TARGET, and is not copied again. After an interruption, run the same
command again.

The permissions of an existing TARGET are never widened. If a copy cannot have
its source's group, its group gets no more rights than others have. When an
administrator copies between cluster paths, owners are kept unless
--owners=false is given.

SOURCE and TARGET must each say where they are. A bare path such as /data is
refused. Write one of these:
  ./DIR, ../DIR, file:///DIR   on this machine
  dfs:///DIR                   in the configured cluster
  dfs://NAME/DIR               in the cluster whose settings are in
                               clusters/NAME.toml, beside your own
  hadoop://HOST:PORT/DIR       in an Apache HDFS, which can only be the SOURCE;
  hadoop://NAMESERVICE/DIR     its settings are read from $HADOOP_CONF_DIR

What is replaced or deleted in a cluster goes to the trash. This machine has no
trash, so sync needs --yes to replace or delete a newer local file that it did
not write, or to put a file or a directory in place of a local link that it did
not make.

--delete deletes nothing if a directory could not be listed. It needs --yes to
delete or rename over half of TARGET's files. The exception is a rotation of
backups: up to five new files arrive, and no more than that number of old ones
go to the trash.

--exclude '*.tmp' matches a name at any depth, /logs/old a path from the top of
SOURCE, and cache/ only directories.`,
		Example: `  dfsctl sync ./photos dfs:///backups/photos
  dfsctl sync --delete --dry-run dfs:///data file:///mnt/copy
  dfsctl sync --bandwidth 50M dfs:///data/.snapshot/monday dfs://offsite/data
  dfsctl sync --shard 2/8 hadoop://prod/data dfs:///data`,
		Args:              cobra.MatchAll(batch.Needs("SOURCE", "TARGET"), cobra.MaximumNArgs(2)),
		ValidArgsFunction: completeSide(batch.CompletePath(env)),
	})
	flags := cmd.Flags()
	batch.HideGlobFlag(cmd) // both sides are always literal
	flags.BoolVarP(&o.checksum, "checksum", "c", false, "compare files by size and content, not by time")
	flags.BoolVar(&o.delete, "delete", false, "delete from TARGET what SOURCE lacks")
	flags.Func("exclude", "neither copy nor delete what matches `PATTERN`; repeat it for more", o.exclude.Add)
	flags.Func("shard", "copy only one part of the files, so that several hosts can share the work: `K/N` is part K of N", o.shard.Set)
	flags.BoolFunc("owners", "keep owners and groups too, as an administrator or root", func(typed string) error {
		owners, err := strconv.ParseBool(typed)
		if o.Keep = copying.KeepModes; owners {
			o.Keep = copying.KeepOwners
		}
		return err
	})
	flags.BoolVar(&o.Unlimited, "exact-modes", false, "keep a group's rights even where the copy gets another group")
	flags.BoolVarP(&o.dryRun, "dry-run", "n", false, "list the changes, and make none")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "list the changes as they are made")
	flags.BoolVar(&o.SkipTrash, "skip-trash", false, "destroy what is replaced or deleted in a cluster")
	o.AddFollowFlag(flags)
	o.AddPaceFlags(flags)
	copying.AddLayoutFlags(flags, &o.Layout)
	return cmd
}

func completeSide(inCluster cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if isHadoop(typed) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if _, isLocal := localPath(typed); isLocal || typed == "" {
			return batch.CompleteLocal(cmd, args, typed)
		}
		return inCluster(cmd, args, typed)
	}
}
