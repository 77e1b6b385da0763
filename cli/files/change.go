package files

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire/client"
)

func mvCommand(env *shell.Env) *cobra.Command {
	var o client.RenameOptions
	cmd := batch.Command(env, withDest(change.Move, &o), &cobra.Command{
		Use:   "mv SOURCE... DEST",
		Short: "Move or rename files and directories",
		Long: `Rename SOURCE to DEST or, if DEST is a directory, move each SOURCE into it. Each
move is atomic, however large the file or directory is.

You are asked first if the storage rule of DEST would make files less safe.`,
		Example: "  dfsctl mv /staging/day7 /data/\n  dfsctl mv -f /etc/app.conf.new /etc/app.conf",
		Args:    batch.Needs("SOURCE", "DEST"),
	})
	overwriteFlags(cmd, &o.Overwrite, &o.SkipTrash)
	return cmd
}

func truncateCommand(env *shell.Env) *cobra.Command {
	var o change.TruncateOptions
	var lengthText string
	run := func(j *batch.Job, args []string) (err error) {
		if lengthText != "" {
			args = append([]string{lengthText}, args...)
		}
		if err := batch.Needs("LENGTH", "FILE")(nil, args); err != nil {
			return shell.Usage(err)
		}
		if o.Length, err = text.ParseSize(args[0]); err != nil {
			return shell.Usage(err)
		}
		return change.Truncate(j, args[1:], o)
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "truncate LENGTH FILE...",
		Short: "Shorten files",
		Long: `Cut each FILE to LENGTH, such as 0, 4096 or 1G. A file never grows.

The longer version goes to the trash, from which "dfsctl trash restore FILE
--to PATH" brings it back.`,
		Example: "  dfsctl truncate 10M /logs/app.log",
	})
	cmd.Flags().StringVarP(&lengthText, "size", "s", "", "another way to give `LENGTH`")
	cmd.Flags().BoolVar(&o.SkipTrash, "skip-trash", false, "destroy what is cut off")
	tolerate(cmd, "wait,w")
	return cmd
}

func concatCommand(env *shell.Env) *cobra.Command {
	run := func(j *batch.Job, args []string) error { return change.Concat(j, args[1:], args[0]) }
	return batch.Command(env, run, &cobra.Command{
		Use:   "concat TARGET SOURCE...",
		Short: "Join files into one without moving data",
		Long: `Move the content of each SOURCE, in order, to the end of TARGET, in one step.
The sources no longer exist afterwards.`,
		Example: "  dfsctl concat /out/all '/out/part-*'",
		Args:    batch.Needs("TARGET", "SOURCE"),
	})
}

func setrepCommand(env *shell.Env) *cobra.Command {
	var o change.ReplicationOptions
	run := func(j *batch.Job, args []string) (err error) {
		if o.Replicas, err = change.ParseReplication(args[0]); err == nil {
			_, err = change.SetReplication(j, args[1:], o)
		}
		return err
	}
	cmd := batch.Command(env, run, &cobra.Command{
		Use:   "setrep N PATH...",
		Short: "Set how many replicas files have",
		Long: `Set the replication of each file in or at PATH. The cluster then makes or drops
replicas in the background.`,
		Example: "  dfsctl setrep -w 2 /archive",
		Args:    batch.Needs("N", "PATH"),
	})
	cmd.Flags().BoolVarP(&o.Wait, "wait", "w", false, "return only when every block has N replicas")
	tolerate(cmd, "recursive,R")
	return cmd
}
