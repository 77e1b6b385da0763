// Package protect holds the commands that keep directories from being deleted or moved.
package protect

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl protect`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "protect",
		Short: "Keep directories from being deleted or moved",
		Long: `The NameNode refuses to delete or move a protected directory, or any directory
above it, whoever asks. What is inside it can still be changed.`,
	}
	set := func(j *batch.Job, args []string) error { return change.SetProtected(j, args, true) }
	unset := func(j *batch.Job, args []string) error { return change.SetProtected(j, args, false) }
	cmd.AddCommand(
		batch.Command(env, set, &cobra.Command{
			Use: "set DIR...", Short: "Protect directories", Example: "  dfsctl protect set /data '/user/*'", Args: batch.Needs("DIR"),
		}),
		batch.Command(env, unset, &cobra.Command{
			Use: "clear DIR...", Short: "End the protection of directories, as an administrator", Args: batch.Needs("DIR"),
		}),
		batch.Command(env, list, &cobra.Command{Use: "ls [PATH...]", Short: "List the protected directories"}),
	)
	return cmd
}

func list(j *batch.Job, args []string) error {
	protected := func(g wire.GuardedDirectory) bool { return g.Protected }
	return inspect.Guards(j, args, protected, func(g wire.GuardedDirectory) { j.Printf("%s\n", j.Text(g.Path)) })
}
