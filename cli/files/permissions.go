package files

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
)

func chmodCommand(env *shell.Env) *cobra.Command {
	var line change.ChmodLine
	cmd := batch.Command(env, line.Run, &cobra.Command{
		Use:   "chmod MODE PATH...",
		Short: "Change permissions",
		Long: `Change the permissions of each PATH. MODE is octal, such as 640 or 1777, or
clauses such as u+rwX,go-w. A clause that names none of u, g and o means all of
them. X is x for directories, and for files that have an x already. s is the
setuid or setgid bit, and t the sticky bit. Where there is an ACL, the group's
bits are its mask.`,
		Example: "  dfsctl chmod 1777 /tmp\n  dfsctl chmod -R g+rwX,o= /team",
	})
	line.AddFlags(cmd.Flags())
	return cmd
}

func chownCommand(env *shell.Env) *cobra.Command {
	return ownerCommand(env, change.ParseOwner, &cobra.Command{
		Use:     "chown [OWNER][:GROUP] PATH...",
		Short:   "Change owners, groups or both",
		Example: "  dfsctl chown -R ann:dev /user/ann",
		Args:    batch.Needs("OWNER", "PATH"),
	})
}

func chgrpCommand(env *shell.Env) *cobra.Command {
	return ownerCommand(env, change.ParseGroup, &cobra.Command{
		Use:     "chgrp GROUP PATH...",
		Short:   "Change groups",
		Example: "  dfsctl chgrp -R dev /team",
		Args:    batch.Needs("GROUP", "PATH"),
	})
}

func ownerCommand(env *shell.Env, parse func(string) (change.Ownership, error), cmd *cobra.Command) *cobra.Command {
	var o change.ChownOptions
	change.AddRecursiveFlag(cmd.Flags(), &o.Recursive)
	addKeepLinksFlag(cmd, &o.KeepLinks)
	return batch.Command(env, func(j *batch.Job, args []string) (err error) {
		if o.Ownership, err = parse(args[0]); err != nil {
			return err
		}
		return change.Chown(j, args[1:], o)
	}, cmd)
}
