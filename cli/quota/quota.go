// Package quota holds the commands that limit the names and the space under a directory.
package quota

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// Command returns `dfsctl quota`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "quota",
		Short: "Limit the names and the space under a directory",
		Long: `Limit what a directory may hold. A name quota limits the number of files and
directories, and counts the directory itself. A space quota limits the bytes,
and counts every replica and the data that only snapshots still hold.

Files deleted from the directory do not count towards its space quota, but have
a limit of the same size in the trash.`,
	}
	cmd.AddCommand(setCommand(env), clearCommand(env), lsCommand(env))
	return cmd
}

func setCommand(env *shell.Env) *cobra.Command {
	var names int64
	var space string
	run := func(j *batch.Job, args []string) error {
		var quota change.Quota
		if j.Given("names") {
			quota.Names = &names
		}
		if j.Given("space") {
			size, err := text.ParseSize(space)
			if err != nil {
				return shell.Usagef("--space: %v", err)
			}
			quota.Space = &size
		}
		if quota == (change.Quota{}) {
			return shell.Usagef("give --names, --space or both")
		}
		return change.SetQuota(j, args, quota)
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use: "set DIR...", Short: "Set quotas, as an administrator", Args: batch.Needs("DIR"),
		Example: "  dfsctl quota set /user/ann --names 100000 --space 2T",
	})
	cmd.Flags().Int64Var(&names, "names", 0, "allow `N` files and directories")
	cmd.Flags().StringVar(&space, "space", "", "allow `SIZE` bytes, counting every replica")
	return cmd
}

func clearCommand(env *shell.Env) *cobra.Command {
	var names, space bool
	run := func(j *batch.Job, args []string) error {
		return change.ClearQuota(j, args, change.ClearQuotaOptions{Names: names || !space, Space: space || !names})
	}
	cmd := batch.Command(env, run, &cobra.Command{Use: "clear DIR...", Short: "Remove quotas, as an administrator", Args: batch.Needs("DIR")})
	cmd.Flags().BoolVar(&names, "names", false, "remove only the name quota")
	cmd.Flags().BoolVar(&space, "space", false, "remove only the space quota")
	return cmd
}

func lsCommand(env *shell.Env) *cobra.Command {
	var sizes columns.Sizes
	cmd := batch.Command(env, func(j *batch.Job, args []string) error {
		table := columns.NewTable(env, "  ", 1, 1, 1, 1, 1)
		defer table.Flush()
		if !j.JSON {
			table.Add("NAMES", "NAMES_QUOTA", "SPACE", "SPACE_QUOTA", "TRASH", "PATH")
		}
		return inspect.Guards(j, args, func(g wire.GuardedDirectory) bool { return g.Quota != wire.Quota{} }, func(g wire.GuardedDirectory) {
			table.Add(columns.Number(g.Used.Names), columns.Sizes{}.Limit(g.Quota.Names), sizes.Spell(g.Used.Space), sizes.Limit(g.Quota.Space), sizes.Spell(g.Trash), g.Path)
		})
	}, &cobra.Command{Use: "ls [PATH...]", Short: "List the quotas and their use"})
	sizes.AddFlag(cmd.Flags())
	return cmd
}
