package files

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/shell"
)

func duCommand(env *shell.Env) *cobra.Command {
	var o inspect.UsageOptions
	cmd := batch.Command(env, with(inspect.Usage, &o), &cobra.Command{
		Use:   "du [PATH...]",
		Short: "Show the space that files and directories take",
		Long: `For each entry in each PATH, print its size, the space that it takes with all
replicas, and its path.

--trash and --snapshots each add a column, which also counts all replicas, and a
last line for PATH itself.`,
		Example: "  dfsctl du -h /data\n  dfsctl du -s --trash --snapshots '/user/*'",
	})
	cmd.Flags().BoolVarP(&o.TotalOnly, "summarize", "s", false, "one line for each PATH")
	cmd.Flags().BoolVar(&o.Trash, "trash", false, "add what the trash holds of each directory")
	cmd.Flags().BoolVar(&o.Snapshots, "snapshots", false, "add what only the snapshots in each directory hold")
	o.AddFlag(cmd.Flags())
	cmd.Flags().BoolVarP(&o.Header, "header", "v", false, "print the columns' names")
	tolerate(cmd, "exclude-snapshots,x")
	return cmd
}

func countCommand(env *shell.Env) *cobra.Command {
	var o inspect.CountOptions
	cmd := batch.Command(env, with(inspect.Count, &o), &cobra.Command{
		Use:   "count [PATH...]",
		Short: "Count directories, files and bytes",
		Long: `For each PATH, print the number of directories, the number of files, their total
size, and the path. If PATH is a directory, it is counted too.`,
		Example: "  dfsctl count -v -h '/user/*'",
	})
	o.AddFlag(cmd.Flags())
	cmd.Flags().BoolVarP(&o.Header, "header", "v", false, "print the columns' names")
	cmd.Flags().BoolVarP(&o.Quotas, "quotas", "q", false, "print HDFS's quota columns first")
	cmd.Flags().BoolVarP(&o.OnlyQuotas, "only-quotas", "u", false, "print only the quota columns")
	tolerate(cmd, "exclude-snapshots,x")
	return cmd
}

func dfCommand(env *shell.Env) *cobra.Command {
	o := inspect.SpaceOptions{Scheme: "dfs"}
	run := func(j *batch.Job, args []string) error {
		o.Breakdown = o.Breakdown || j.StdoutIsTerminal
		return inspect.Space(j, args, o)
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "df [PATH...]",
		Short: "Show the cluster's capacity and free space",
		Long: `Print the DataNodes' space in raw bytes: a file takes its size once for each
replica or, where it is coded, the size of its fragments.`,
		Example: "  dfsctl df -h",
	})
	cmd.Flags().BoolVarP(&o.Breakdown, "verbose", "v", false, "say what the used space holds, as on a terminal")
	o.AddFlag(cmd.Flags())
	return cmd
}
