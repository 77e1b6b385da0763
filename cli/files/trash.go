package files

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func trashCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trash",
		Short: "List, restore or destroy what was deleted",
		Long: `What is deleted or overwritten stays in the trash, and takes its space, for the
cluster's trash_period.`,
	}
	cmd.AddCommand(trashLsCommand(env), trashRestoreCommand(env), trashEmptyCommand(env))
	for _, sub := range cmd.Commands() {
		sub.Flags().Lookup("no-glob").Hidden = true // paths in the trash are always literal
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

func trashLsCommand(env *shell.Env) *cobra.Command {
	var sizes sizeStyle
	run := func(j *job, args []string) error {
		var wanted []string
		for _, typed := range args {
			a, err := j.parse(typed)
			if err != nil {
				return err
			}
			wanted = append(wanted, a.path)
		}
		table := columns{env: env, gap: "  ", widths: []int{1, -1, 1, -1, -1}}
		defer table.flush()
		if !j.JSON {
			table.add("ID", "USER", "SIZE", "DELETED", "EXPIRES", "PATH")
		}
		for t, err := range j.dfs.Trash(j.ctx) {
			related := func(path string) bool { return within(t.Path, path) || t.Dir && within(path, t.Path) }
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
				table.add(number(int64(t.ID)), t.User, sizes.spell(t.Bytes), shell.Minute(t.Deleted), shell.Minute(t.Expires), t.Path)
			}
		}
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "ls [PATH...]",
		Short: "List the trash, oldest first",
		Long: `List what you deleted, or as an administrator what anyone did. With PATH, list
only what was at, below or around it.`,
		Example: "  dfsctl trash ls -h /data",
	})
	cmd.Flags().BoolVarP(&sizes.human, "human-readable", "h", false, humanUsage)
	return cmd
}

type restoredJSON struct {
	Path string `json:"path"`
	To   string `json:"to"`
}

func trashRestoreCommand(env *shell.Env) *cobra.Command {
	var id uint64
	var toText string
	restore := func(j *job, typed string) error {
		from, err := j.parse(typed)
		to := from
		if err == nil && toText != "" {
			to, err = j.parse(toText)
		}
		if err != nil {
			return err
		}
		err = j.dfs.RestoreTrash(j.ctx, from.path, client.RestoreOptions{ID: wire.TrashID(id), To: to.path})
		if errors.Is(err, wire.Exists) {
			return wire.Exists.Errorf("%s exists; move it away, or restore to another path with --to", to.shown)
		}
		if err == nil {
			j.Announce(restoredJSON{from.path, to.path}, "Restored %s", to.shown)
		}
		return err
	}
	run := func(j *job, args []string) error {
		if toText != "" && len(args) > 1 {
			return shell.Usagef("--to takes one PATH")
		}
		for _, typed := range args {
			j.argumentOK(typed, restore(j, typed))
		}
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "restore PATH...",
		Short: "Bring back what was deleted or overwritten",
		Long: `Bring back the newest deletion of each PATH, which may lie inside a deleted
directory. Nothing is overwritten.`,
		Example: "  dfsctl trash restore /data/2030\n  dfsctl trash restore /etc/app.conf --id 41 --to /etc/app.conf.old",
		Args:    needs("PATH"),
	})
	cmd.Flags().Uint64Var(&id, "id", 0, "take it from the deletion `N` of \"trash ls\"")
	cmd.Flags().StringVar(&toText, "to", "", "restore it to `PATH`")
	return cmd
}

type emptiedJSON struct {
	Removed int `json:"removed"`
}

func trashEmptyCommand(env *shell.Env) *cobra.Command {
	var user string
	var olderThan time.Duration
	var cmd *cobra.Command
	run := func(j *job, _ []string) error {
		credentials, err := j.Credentials()
		if err != nil {
			return err
		}
		action := "destroy for good what you deleted"
		switch {
		case user != "":
			action = "destroy for good what " + user + " deleted"
		case cmd.Flags().Changed("user"):
			return shell.Usagef("--user is empty; is a variable unset?")
		case credentials.Identity.Role == wire.RoleAdmin:
			action = "destroy for good what any user deleted"
		}
		if olderThan > 0 {
			action += " more than " + text.FormatDuration(olderThan) + " ago"
		}
		if err := j.Confirm(j.ctx, action); err != nil {
			return err
		}
		removed, err := j.dfs.EmptyTrash(j.ctx, user, olderThan)
		if err == nil || removed > 0 {
			j.Announce(emptiedJSON{removed}, "Destroyed %s", text.Count(removed, "item"))
		}
		return err
	}
	cmd = define(env, run, &cobra.Command{
		Use:   "empty",
		Short: "Destroy what is in the trash, and free its space",
		Long: `Destroy your trash or, as an administrator, everyone's. It asks first, and
without a terminal needs --yes.`,
		Example:           "  dfsctl trash empty --older-than 1d --yes",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	})
	cmd.Flags().StringVar(&user, "user", "", "only what the user `NAME` deleted")
	cmd.Flags().Var(shell.DurationFlag(&olderThan), "older-than", "only what was deleted at least this long ago")
	return cmd
}
