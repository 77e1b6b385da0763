// Package fsck has `dfsctl fsck`.
package fsck

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/filecheck"
	"dfsctl/cli/shell"
)

// Command returns `dfsctl fsck`.
func Command(env *shell.Env) *cobra.Command {
	var options filecheck.Options
	cmd := env.Define(options.Run, &cobra.Command{
		Use:   "fsck [PATH]",
		Short: "Find files that have lost data or copies, and say what to do",
		Long: `Check the files under PATH, or all files and the trash, against what the DataNodes have reported.
Each finding names the path, the last known holders and the next step. Checking changes no file.

The exit code is 1 if some file cannot be read in full, and 0 if copies are merely too few.
HDFS's spellings, such as -files and -blockId, work too.`,
		Example: `  dfsctl fsck
  dfsctl fsck /data -files -blocks -locations
  dfsctl fsck /data --verify --repair
  dfsctl fsck /data -move`,
		Args: cobra.MaximumNArgs(1),
	})
	options.AddFlags(cmd.Flags())
	return cmd
}
