package files

import (
	"strconv"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/copying"
	"dfsctl/cli/shell"
)

func putCommand(env *shell.Env) *cobra.Command {
	var o copying.Options
	var atomic bool
	run := func(j *batch.Job, args []string) error {
		locals, dest := batch.CutDestination(args)
		switch {
		case !atomic:
			return copying.Put(j, locals, dest, o)
		case len(locals) > 1:
			return shell.Usagef("--atomic publishes one tree; give one LOCAL and DEST")
		}
		return copying.PutAtomically(j, locals[0], dest, o)
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:     "put LOCAL... [DEST]",
		Aliases: []string{"copyFromLocal"},
		Short:   "Copy local files and directories into the cluster",
		Long: `Copy LOCAL to DEST or, if DEST is a directory or ends in /, each LOCAL into it.
Without DEST, copy to your home directory. If LOCAL is -, read standard input.
To copy only what is in a directory, write DIR/. as the LOCAL.

Missing parent directories are made. A file gets its name only when it is whole
and durable. Its permissions are never wider than those of its source, or of the
file that it replaces.

A file that grows during the copy is stored at the length that it had when it
was opened. A file that changes in any other way is reported and left out, and
so is a device. A symbolic link inside a directory is stored as a link, unless
-L is given. A link that is named as LOCAL is followed.

With --atomic, all of one LOCAL appears at DEST in one step, or nothing does.
DEST is then the name of the copy, unless DEST ends in /. If the same content is
there already, the command succeeds, so it can be repeated safely.`,
		Example:           "  dfsctl put ./photos /backups/\n  pg_dump shop | dfsctl put -f - /backups/shop.sql",
		Args:              batch.Needs("LOCAL"),
		ValidArgsFunction: completeBoth(batch.CompleteLocal, batch.CompletePath(env)),
	})
	uploadFlags(cmd, &o, "modes, ACLs, attributes and times and, for an administrator, owners")
	cmd.Flags().BoolVar(&atomic, "atomic", false, "publish the whole tree in one step, under a name that is free")
	cmd.MarkFlagsMutuallyExclusive("atomic", "force")
	tolerate(cmd, "lazy-persist,l")
	return cmd
}

func cpCommand(env *shell.Env) *cobra.Command {
	var o copying.Options
	cmd := batch.Command(env, withDest(copying.Copy, &o), &cobra.Command{
		Use:   "cp SOURCE... DEST",
		Short: "Copy files and directories within a cluster, or to another",
		Long: `Copy SOURCE to DEST or, if DEST is a directory or ends in /, each SOURCE into
it. To copy only what is in a directory, write DIR/. as the SOURCE.

Missing parent directories are made. A file gets its name only when it is whole
and durable. A symbolic link is copied as a link, unless it is named as SOURCE
or -L is given. No link below DEST is followed.

dfs://NAME/PATH is a path in another cluster. That cluster's settings are read
from clusters/NAME.toml, in the folder of your own settings file. All sources
must be in one cluster.`,
		Example: "  dfsctl cp -p /data/2030 /archive/\n  dfsctl cp /data/2030 dfs://offsite/archive/",
		Args:    batch.Needs("SOURCE", "DEST"),
	})
	uploadFlags(cmd, &o, "modes, ACLs, attributes, times, replication and block size and, for an administrator, owners")
	return cmd
}

func getCommand(env *shell.Env) *cobra.Command {
	var o copying.Options
	cmd := batch.Command(env, withDest(copying.Get, &o), &cobra.Command{
		Use:     "get SOURCE... [LOCAL]",
		Aliases: []string{"copyToLocal"},
		Short:   "Copy files and directories out of the cluster",
		Long: `Copy SOURCE to LOCAL or, if LOCAL is a directory or ends in /, each SOURCE into
it. Without LOCAL, copy to the current directory. If LOCAL is -, write to
standard output. To copy only what is in a directory, write DIR/. as the SOURCE.

Missing parent directories are made. A file gets its name only when it is whole
and on the disk. A symbolic link is copied as a link, unless it is named as
SOURCE or -L is given. No link below LOCAL is followed.`,
		Example:           "  dfsctl get /backups/photos .\n  dfsctl get /backups/shop.sql - | psql shop",
		Args:              batch.Needs("SOURCE"),
		ValidArgsFunction: completeBoth(batch.CompletePath(env), batch.CompleteLocal),
	})
	copyFlags(cmd, &o, "modes, ACLs, attributes and times and, for root, owners")
	cmd.Flags().BoolVarP(&o.Overwrite, "force", "f", false, forceLocalUsage)
	tolerate(cmd, "ignore-crc")
	return cmd
}

func getmergeCommand(env *shell.Env) *cobra.Command {
	var o copying.MergeOptions
	cmd := batch.Command(env, withDest(copying.Merge, &o), &cobra.Command{
		Use:   "getmerge SOURCE... LOCAL",
		Short: "Join files into one local file",
		Long: `Join each SOURCE, or the files directly in it in order of their names, into the
local file LOCAL. If LOCAL is -, write to standard output. LOCAL appears only if
every part could be read.`,
		Example:           "  dfsctl getmerge --nl /out/report report.txt",
		Args:              batch.Needs("SOURCE", "LOCAL"),
		ValidArgsFunction: completeBoth(batch.CompletePath(env), batch.CompleteLocal),
	})
	copying.AddBandwidthFlag(cmd.Flags(), &o.Bandwidth)
	cmd.Flags().BoolVar(&o.Newline, "nl", false, "add a newline after each file")
	cmd.Flags().BoolVar(&o.SkipEmpty, "skip-empty-file", false, "with --nl, add no newline for an empty file")
	cmd.Flags().BoolVarP(&o.Overwrite, "force", "f", false, forceLocalUsage)
	return cmd
}

func appendCommand(env *shell.Env) *cobra.Command {
	var o copying.AppendOptions
	cmd := batch.Command(env, withDest(copying.Append, &o), &cobra.Command{
		Use:     "append LOCAL... FILE",
		Aliases: []string{"appendToFile"},
		Short:   "Add local files or standard input to the end of a file",
		Long: `Add each LOCAL, or standard input for -, to the end of FILE, which is made if it
does not exist. What comes from a stream is synced every second, so that readers
see it. A file has one writer at a time.

Local files are added whole or not at all. If a stream fails midway, the bytes
that have arrived stay in FILE, and the exit code is 5.`,
		Example:           "  dfsctl append today.csv /data/all.csv\n  journalctl -f | dfsctl append - /logs/host1",
		Args:              batch.Needs("LOCAL", "FILE"),
		ValidArgsFunction: completeBoth(batch.CompleteLocal, batch.CompletePath(env)),
	})
	copying.AddLayoutFlags(cmd.Flags(), &o.Layout)
	copying.AddBandwidthFlag(cmd.Flags(), &o.Bandwidth)
	return cmd
}

const forceLocalUsage = "replace a local file that exists"

// copyFlags adds the flags that put, get and cp share.
func copyFlags(cmd *cobra.Command, o *copying.Options, preserved string) {
	flags := cmd.Flags()
	flags.BoolFuncP("preserve", "p", "keep "+preserved, func(typed string) error {
		preserve, err := strconv.ParseBool(typed)
		o.Keep = copying.Preserving(preserve)
		return err
	})
	o.AddFollowFlag(flags)
	o.AddPaceFlags(flags)
	flags.IntP("queue", "q", 0, "")
	flags.Lookup("queue").Hidden = true
	tolerate(cmd, "recursive,r")
	alias(cmd, "recursive", "R")
}

// uploadFlags adds the flags of put and cp.
func uploadFlags(cmd *cobra.Command, o *copying.Options, preserved string) {
	copyFlags(cmd, o, preserved)
	overwriteFlags(cmd, &o.Overwrite, &o.SkipTrash)
	copying.AddLayoutFlags(cmd.Flags(), &o.Layout)
	cmd.Flags().Func("prefer", "put replicas on these `NODES`, as far as they are fit and the racks allow", shell.NodeList(&o.Prefer))
	tolerate(cmd, "direct,d")
}

func overwriteFlags(cmd *cobra.Command, overwrite, skipTrash *bool) {
	cmd.Flags().BoolVarP(overwrite, "force", "f", false, "replace a file that exists, which goes to the trash")
	cmd.Flags().BoolVar(skipTrash, "skip-trash", false, "destroy what -f replaces")
}

// completeBoth is for commands whose first argument is on one side, and whose last on the other.
func completeBoth(first, rest cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return first(cmd, args, typed)
		}
		return rest(cmd, args, typed)
	}
}
