package trash

import (
	"errors"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
)

type emptiedJSON struct {
	Removed int `json:"removed"`
}

func emptyCommand(env *shell.Env) *cobra.Command {
	var o change.EmptyTrashOptions
	run := func(j *batch.Job, _ []string) error {
		return change.EmptyTrash(j, o, func(removed int) {
			j.Announce(emptiedJSON{removed}, "Destroyed %s", text.Count(removed, "item"))
		})
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "empty",
		Short: "Destroy what is in the trash, and free its space",
		Long: `Destroy your trash or, as an administrator, everyone's. It asks first, and
without a terminal needs --yes.`,
		Example: "  dfsctl trash empty --older-than 1d --yes",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("it takes no path; for all that was deleted from a tree give --in DIR, and for single items use `dfsctl trash rm`")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	})
	cmd.Flags().StringVar(&o.In, "in", "", "only what was deleted from the tree at `DIR`, and counts against its quota")
	cmd.Flags().StringVar(&o.User, "user", "", "only what the user `NAME` deleted")
	cmd.Flags().Var(shell.DurationFlag(&o.OlderThan), "older-than", "only what was deleted at least this long ago")
	return cmd
}
