// Package snapshot holds the commands that freeze a directory's tree, and compare, restore and destroy what was frozen.
package snapshot

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/internal/snapshots"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Command returns `dfsctl snapshot`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Freeze a directory's tree, to read it later as it was",
		Long: `A snapshot is read at DIR/.snapshot/NAME with the usual commands, and never
changes. Taking one is instant and copies nothing.`,
	}
	cmd.AddCommand(
		batch.Command(env, create, &cobra.Command{
			Use: "create DIR [NAME]", Short: "Take a snapshot, named by the time unless given a NAME", Args: cobra.RangeArgs(1, 2),
			Example: "  dfsctl snapshot create /data monday\n  dfsctl cp /data/.snapshot/monday/lost.csv /data/",
		}),
		lsCommand(env),
		scheduleCommand(env),
		batch.Command(env, diff, &cobra.Command{
			Use: "diff DIR FROM [TO]", Short: "List what changed between two snapshots, or since one", Args: cobra.RangeArgs(2, 3),
			Long: `List what changed in DIR between the snapshots FROM and TO. Each line starts
with + (created), - (deleted), M (modified) or R (renamed). FROM or TO may be
"." for the directory as it is now, which is the default for TO.`,
			Example: "  dfsctl snapshot diff /data monday tuesday",
		}),
		restoreCommand(env),
		batch.Command(env, rename, &cobra.Command{Use: "rename DIR OLD NEW", Short: "Rename a snapshot", Args: cobra.ExactArgs(3)}),
		batch.Command(env, remove, &cobra.Command{Use: "rm DIR NAME...", Short: "Destroy snapshots, and free what only they hold", Args: batch.Needs("DIR", "NAME")}),
	)
	return cmd
}

func restoreCommand(env *shell.Env) *cobra.Command {
	var dryRun bool
	run := func(j *batch.Job, args []string) error { return snapshots.Restore(j, args[0], args[1], dryRun) }
	cmd := batch.Command(env, run, &cobra.Command{
		Use: "restore DIR NAME", Short: "Return a directory's tree to a snapshot", Args: cobra.ExactArgs(2),
		Long: `Return DIR and everything in it to the snapshot NAME, with its owners, groups,
modes and times. No bytes are copied, and what is deleted or replaced goes to
the trash. Each change is printed with + (created), - (deleted) or M (modified).

The command asks first if the restore would let more people read something, or
if the trash is off.`,
		Example: "  dfsctl snapshot restore /data monday --dry-run",
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and change nothing")
	return cmd
}

func create(j *batch.Job, args []string) error {
	if len(args) == 1 {
		return snapshots.Create(j, args[0], nil)
	}
	return snapshots.Create(j, args[0], &args[1])
}

func rename(j *batch.Job, args []string) error { return snapshots.Rename(j, args[0], args[1], args[2]) }

func remove(j *batch.Job, args []string) error { return snapshots.Delete(j, args[0], args[1:]...) }

func diff(j *batch.Job, args []string) error {
	args = append(args, snapshots.Current)
	return snapshots.Diff(j, args[0], args[1], args[2], func(d client.Difference) { snapshots.PrintDifference(j.Env, d) })
}

func orRoot(args []string) []string {
	if len(args) == 0 {
		return []string{"/"}
	}
	return args
}

type listedJSON struct {
	snapshots.JSON
	// Unique is null until an upgrade from 0.1 is finalized.
	Unique    *int64 `json:"unique"`
	Scheduled bool   `json:"scheduled"`
}

func lsCommand(env *shell.Env) *cobra.Command {
	var sizes columns.Sizes
	cmd := batch.Command(env, func(j *batch.Job, args []string) error { return list(j, args, sizes) }, &cobra.Command{
		Use: "ls [PATH]", Short: "List the snapshots at and below PATH, oldest first", Args: cobra.MaximumNArgs(1),
		Long: `List the snapshots at and below PATH, oldest first.

The column UNIQUE shows the bytes, counting all replicas, that removing just
that snapshot would free. It leaves out data that a live file, the trash or
another snapshot also holds.`,
	})
	sizes.AddFlag(cmd.Flags())
	return cmd
}

func list(j *batch.Job, args []string, sizes columns.Sizes) error {
	level, err := j.DFS.Level(j.Ctx)
	if err != nil {
		return err
	}
	all, sized := j.DFS.Snapshots, level >= wire.Level2
	if sized {
		all = j.DFS.SizedSnapshots
	}
	table := columns.NewTable(j.Env, "  ", -1, -1, 1)
	defer table.Flush()
	for top := range j.Each(orRoot(args)) {
		if !j.JSON {
			table.Add("CREATED", "NAME", "UNIQUE", "PATH")
		}
		for s, err := range all(j.Ctx, top.Path) {
			listed, unique := listedJSON{snapshots.Describe(s), nil, s.Scheduled}, "-"
			if sized {
				listed.Unique, unique = &s.Unique, sizes.Spell(s.Unique)
			}
			switch {
			case !j.OK(top.Shown, err):
			case j.JSON:
				j.PrintJSON(listed)
			default:
				table.Add(shell.Minute(s.Created), s.Name, unique, s.Path())
			}
		}
	}
	return nil
}
