package files

import (
	"fmt"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
)

const skipTrashUsage = "destroy it at once, instead of moving it to the trash"

func rmCommand(env *shell.Env) *cobra.Command {
	var o change.RemoveOptions
	cmd := batch.Command(env, with(change.Remove, &o), &cobra.Command{
		Use:   "rm PATH...",
		Short: "Move files and directories to the trash",
		Long: `Move each PATH to the trash, from which "dfsctl trash restore PATH" brings it
back.

To guard against unset shell variables, nothing is deleted if any argument is
empty, is /, or contains //. With -r --skip-trash, an argument that ends in / is
refused too. A glob that matches everything, such as /*, asks first.`,
		Example: "  dfsctl rm '/tmp/*.part'\n  dfsctl rm -r --skip-trash /scratch/run7",
		Args:    batch.Needs("PATH"),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.Recursive, "recursive", "r", false, "delete directories and all in them (also -R)")
	flags.BoolVarP(&o.Force, "force", "f", false, "ignore paths that do not exist")
	flags.BoolVar(&o.SkipTrash, "skip-trash", false, skipTrashUsage)
	flags.BoolVar(&o.Safely, "safely", false, fmt.Sprintf("ask before deleting a directory of more than %d files", change.SafelyAbove))
	alias(cmd, "recursive", "R")
	return cmd
}

func rmdirCommand(env *shell.Env) *cobra.Command {
	var o change.RemoveDirOptions
	cmd := batch.Command(env, with(change.RemoveDirs, &o), &cobra.Command{
		Use:     "rmdir DIR...",
		Short:   "Move empty directories to the trash",
		Example: "  dfsctl rmdir /staging/done",
		Args:    batch.Needs("DIR"),
	})
	cmd.Flags().BoolVar(&o.IgnoreNotEmpty, "ignore-fail-on-non-empty", false, "leave a directory with entries without complaint")
	cmd.Flags().BoolVar(&o.SkipTrash, "skip-trash", false, skipTrashUsage)
	return cmd
}
