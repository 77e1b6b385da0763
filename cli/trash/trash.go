// Package trash holds the commands that list, restore and destroy what was deleted.
package trash

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Command returns `dfsctl trash`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trash",
		Short: "List, restore or destroy what was deleted",
		Long: `What is deleted or overwritten stays in the trash, and takes its space, for the
cluster's trash_period.`,
	}
	cmd.AddCommand(lsCommand(env), restoreCommand(env), emptyCommand(env))
	for _, sub := range cmd.Commands() {
		batch.HideGlobFlag(sub) // paths in the trash are always literal
	}
	return cmd
}

type trashJSON struct {
	ID      wire.TrashID    `json:"id"`
	Path    string          `json:"path"`
	Type    string          `json:"type"`
	User    string          `json:"user"`
	Size    int64           `json:"size"`
	Deleted shell.Timestamp `json:"deleted"`
	Expires shell.Timestamp `json:"expires"`
}

func lsCommand(env *shell.Env) *cobra.Command {
	var sizes columns.Sizes
	run := func(j *batch.Job, args []string) error {
		var wanted []string
		for _, typed := range args {
			a, err := j.Parse(typed)
			if err != nil {
				return err
			}
			wanted = append(wanted, a.Path)
		}
		table := columns.NewTable(env, "  ", 1, -1, 1, -1, -1)
		defer table.Flush()
		if !j.JSON {
			table.Add("ID", "USER", "SIZE", "DELETED", "EXPIRES", "PATH")
		}
		for t, err := range j.DFS.Trash(j.Ctx) {
			related := func(path string) bool { return batch.Within(t.Path, path) || t.Dir && batch.Within(path, t.Path) }
			switch {
			case err != nil:
				return err
			case len(wanted) > 0 && !slices.ContainsFunc(wanted, related):
			case j.JSON:
				j.PrintJSON(trashJSON{t.ID, t.Path, shell.FileType(t.Dir), t.User, t.Bytes, shell.Timestamp(t.Deleted), shell.Timestamp(t.Expires)})
			default:
				if t.Dir {
					t.Path += "/"
				}
				table.Add(columns.Number(int64(t.ID)), t.User, sizes.Spell(t.Bytes), shell.Minute(t.Deleted), shell.Minute(t.Expires), t.Path)
			}
		}
		return nil
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "ls [PATH...]",
		Short: "List the trash, oldest first",
		Long: `List what you deleted, or as an administrator what anyone did. With PATH, list
only what was at, below or around it.`,
		Example: "  dfsctl trash ls -h /data",
	})
	sizes.AddFlag(cmd.Flags())
	return cmd
}

type restoredJSON struct {
	Path string `json:"path"`
	To   string `json:"to"`
}

func restoreCommand(env *shell.Env) *cobra.Command {
	var id uint64
	var toText string
	restore := func(j *batch.Job, typed string) error {
		from, err := j.Parse(typed)
		to := from
		if err == nil && toText != "" {
			to, err = j.Parse(toText)
		}
		if err != nil {
			return err
		}
		err = j.DFS.RestoreTrash(j.Ctx, from.Path, client.RestoreOptions{ID: wire.TrashID(id), To: to.Path})
		if errors.Is(err, wire.Exists) {
			return wire.Exists.Errorf("%s exists; move it away, or restore to another path with --to", to.Shown)
		}
		if err == nil {
			j.Announce(restoredJSON{from.Path, to.Path}, "Restored %s", to.Shown)
		}
		return err
	}
	run := func(j *batch.Job, args []string) error {
		if toText != "" && len(args) > 1 {
			return shell.Usagef("--to takes one PATH")
		}
		for _, typed := range args {
			j.ArgumentOK(typed, restore(j, typed))
		}
		return nil
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "restore PATH...",
		Short: "Bring back what was deleted or overwritten",
		Long: `Bring back the newest deletion of each PATH, which may lie inside a deleted
directory. Nothing is overwritten.`,
		Example: "  dfsctl trash restore /data/2030\n  dfsctl trash restore /etc/app.conf --id 41 --to /etc/app.conf.old",
		Args:    batch.Needs("PATH"),
	})
	cmd.Flags().Uint64Var(&id, "id", 0, "take it from the deletion `N` of \"trash ls\"")
	cmd.Flags().StringVar(&toText, "to", "", "restore it to `PATH`")
	return cmd
}

type emptiedJSON struct {
	Removed int `json:"removed"`
}

func emptyCommand(env *shell.Env) *cobra.Command {
	var o change.EmptyTrashOptions
	run := func(j *batch.Job, _ []string) error {
		if o.User == "" && j.Given("user") {
			return shell.Usagef("--user is empty; is a variable unset?")
		}
		return change.EmptyTrash(j, o, func(removed int) {
			j.Announce(emptiedJSON{removed}, "Destroyed %s", text.Count(removed, "item"))
		})
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "empty",
		Short: "Destroy what is in the trash, and free its space",
		Long: `Destroy your trash or, as an administrator, everyone's. It asks first, and
without a terminal needs --yes.`,
		Example:           "  dfsctl trash empty --older-than 1d --yes",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	})
	cmd.Flags().StringVar(&o.User, "user", "", "only what the user `NAME` deleted")
	cmd.Flags().Var(shell.DurationFlag(&o.OlderThan), "older-than", "only what was deleted at least this long ago")
	return cmd
}
