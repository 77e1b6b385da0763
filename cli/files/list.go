package files

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/find"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/shell"
)

func lsCommand(env *shell.Env) *cobra.Command {
	var o inspect.ListOptions
	cmd := batch.Command(env, with(inspect.List, &o), &cobra.Command{
		Use:   "ls [PATH...]",
		Short: "List files and directories",
		Long: `List each PATH, or your home directory. The columns are mode, replication,
owner, group, size, time and path. On a terminal, a file that is being written
is marked (open). A + after the mode marks an ACL. A symbolic link is shown with
its target, and LINK/ lists the directory that it leads to.`,
		Example: "  dfsctl ls -h /data\n  dfsctl ls -t '/logs/2030-*/*.gz'",
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.PathsOnly, "paths", "C", false, "print only the paths")
	flags.BoolVarP(&o.Itself, "directory", "d", false, "list a directory itself, not its entries")
	o.AddFlag(flags)
	flags.BoolVarP(&o.HideControl, "hide-control-chars", "q", false, "print ? for unprintable characters")
	flags.BoolVarP(&o.Recursive, "recursive", "R", false, "list subdirectories too")
	flags.BoolVarP(&o.ByTime, "sort-time", "t", false, "newest first")
	flags.BoolVarP(&o.BySize, "sort-size", "S", false, "largest first")
	flags.BoolVarP(&o.Reverse, "reverse", "r", false, "reverse the order")
	flags.BoolVarP(&o.AccessTime, "atime", "u", false, "show and sort by access time")
	flags.BoolVarP(&o.FollowLinks, "dereference-command-line", "H", false, "follow a PATH that is a symbolic link")
	alias(cmd, "paths", "1")
	tolerate(cmd, "long,l", "all,a")
	return cmd
}

func statCommand(env *shell.Env) *cobra.Command {
	var format string
	var followLinks bool
	run := func(j *batch.Job, args []string) error {
		if format == "" {
			format, args = inspect.CutFormat(args)
		}
		return inspect.Stat(j, args, format, followLinks)
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "stat [FORMAT] PATH...",
		Short: "Print attributes of files and directories",
		Long: `For each PATH, print a line in FORMAT. The default FORMAT is %y. --json prints
every attribute.

  %n  name     %b  size in bytes   %a  mode in octal   %y  modified, in UTC
  %N  path     %o  block size      %A  mode as rwx     %x  accessed, in UTC
  %F  type     %r  replication     %u  owner           %Y  %y in ms since 1970
  %%  a %                          %g  group           %X  %x in ms since 1970
  %l  a link's target              %M  type, mode and + for an ACL, as in ls`,
		Example: "  dfsctl stat '%b %r %n' /data/*.csv\n  dfsctl stat --json /data",
		Args:    batch.Needs("PATH"),
	})
	cmd.Flags().StringVarP(&format, "format", "c", "", "another way to give `FORMAT`")
	cmd.Flags().BoolVarP(&followLinks, "dereference", "L", false, "describe what a symbolic link leads to")
	return cmd
}

func testCommand(env *shell.Env) *cobra.Command {
	asked := map[string]*bool{}
	run := func(j *batch.Job, args []string) error {
		return inspect.Test(j, args[0], func(q inspect.Question) bool { return *asked[q.Name] })
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "test -e|-d|-f|-s|-z|-r|-w|-L PATH",
		Short: "Answer a question about a path with the exit code",
		Long: `Exit with 0 if the answer is yes, and with 1 if it is no or PATH does not exist.
For a glob, the answer must be yes for every match. If the cluster does not
answer, the exit code is 3.`,
		Example: "  dfsctl test -e /out/_SUCCESS; [ $? = 1 ] && run-the-job",
		Args:    cobra.MatchAll(batch.Needs("PATH"), cobra.MaximumNArgs(1)),
	})
	for _, q := range inspect.Questions {
		asked[q.Name] = cmd.Flags().BoolP(q.Name, q.Shorthand, false, q.Usage)
	}
	alias(cmd, "link", "h")
	return cmd
}

func findCommand(env *shell.Env) *cobra.Command {
	var line find.Line
	cmd := batch.Command(env, line.Run, &cobra.Command{
		Use:   "find [PATH...] [EXPRESSION]",
		Short: "Find files and directories, and print, delete or run a program on them",
		Long: `Walk each PATH, or your home directory, and evaluate EXPRESSION for everything
in it, as find(1) does. Tests and actions may be written with one dash or two,
and are combined with !, -o and parentheses. A number is +N for more than N, -N
for less and N for exactly. Without an action, what matches is printed. Symbolic
links are not followed.`,
		Example: "  dfsctl find /data -name '*.csv' -size +1G\n  dfsctl find /logs -type f -mtime +30 -delete\n" +
			"  dfsctl find /data -newer /data/_DONE -type f -exec dfsctl checksum {} +",
	})
	line.AddFlags(cmd.Flags())
	return cmd
}

func checksumCommand(env *shell.Env) *cobra.Command {
	var o inspect.ChecksumOptions
	cmd := batch.Command(env, with(inspect.Checksum, &o), &cobra.Command{
		Use:   "checksum FILE...",
		Short: "Print the CRC32C of files",
		Long: `Print the CRC32C of each FILE's whole content, which does not depend on its
block size. The DataNodes work it out from their stored checksums, so the file
is not downloaded.`,
		Example: "  dfsctl checksum /backups/db.dump",
		Args:    batch.Needs("FILE"),
	})
	cmd.Flags().BoolVarP(&o.BlockSize, "verbose", "v", false, "print the block size too")
	return cmd
}

func locateCommand(env *shell.Env) *cobra.Command {
	return batch.Command(env, inspect.Locate, &cobra.Command{
		Use:   "locate FILE...",
		Short: "Show which DataNodes hold each block of files",
		Long: "Print a line for each block, with its replicas as RACK/NODE, nearest first.\n" +
			"The list of a coded block starts with its code, and has each fragment as RACK/NODE#INDEX.",
		Example: "  dfsctl locate /data/big.parquet",
		Args:    batch.Needs("FILE"),
	})
}
