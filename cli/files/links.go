package files

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/shell"
)

func lnCommand(env *shell.Env) *cobra.Command {
	var o change.LinkOptions
	cmd := batch.Command(env, withDest(change.Link, &o), &cobra.Command{
		Use:   "ln -s TARGET... NAME",
		Short: "Make symbolic links",
		Long: `Make NAME a symbolic link to TARGET or, if NAME is a directory, make a link to
each TARGET in it. TARGET is a path in the cluster, and need not exist. A
relative one starts at the link's directory. There are no hard links.`,
		Example: "  dfsctl ln -s /data/2030 /data/this-year\n  dfsctl ln -sfn v2 /app/current    # changes the link in one step",
		Args:    batch.Needs("TARGET", "NAME"),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.Symbolic, "symbolic", "s", false, "make a symbolic link, which is the only kind")
	flags.BoolVarP(&o.KeepLink, "no-dereference", "n", false, "if NAME is a link to a directory, treat it as a file")
	flags.BoolVarP(&o.Exact, "no-target-directory", "T", false, "make the link at NAME itself, never inside a directory called NAME")
	overwriteFlags(cmd, &o.Overwrite, &o.SkipTrash)
	batch.HideGlobFlag(cmd)
	return cmd
}

func readlinkCommand(env *shell.Env) *cobra.Command {
	var o inspect.ReadlinkOptions
	cmd := batch.Command(env, with(inspect.Readlink, &o), &cobra.Command{
		Use:     "readlink LINK...",
		Short:   "Print the targets of symbolic links",
		Example: "  dfsctl readlink /app/current\n  dfsctl readlink -f /app/current/config",
		Args:    batch.Needs("LINK"),
	})
	cmd.Flags().BoolVarP(&o.Resolve, "canonicalize", "f", false, "follow every link in any path, and print where that ends")
	return cmd
}

// addKeepLinksFlag adds the -h of the commands that follow a link unless they are told not to.
func addKeepLinksFlag(cmd *cobra.Command, keep *bool) {
	cmd.Flags().BoolVarP(keep, "no-dereference", "h", false, "change a symbolic link itself, and not what it leads to")
}
