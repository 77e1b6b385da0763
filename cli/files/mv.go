package files

import (
	"errors"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func mvCommand(env *shell.Env) *cobra.Command {
	var options client.RenameOptions
	run := func(j *job, args []string) error {
		last := args[len(args)-1]
		sources, count := j.sources(args[:len(args)-1])
		if len(sources) == 0 {
			return nil
		}
		d, a, err := j.clusterDestination(last, count)
		if err == nil && d.into && !d.exists {
			err = wire.NotFound
		}
		if !j.argumentOK(last, err) || !j.ok(j.home, j.makeHome(a)) {
			return nil
		}
		var q queue
		for _, source := range sources {
			to, err := d.pathFor(source.path, false)
			if j.ok(source.shown, err) && !j.stopped() {
				q.startOn(source.path, func() func() {
					err := j.dfs.Rename(j.ctx, source.path, to, options)
					return func() { j.renamed(source, a.spell(to), err) }
				})
			}
		}
		q.wait()
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:   "mv SOURCE... DEST",
		Short: "Move or rename files and directories",
		Long: `Rename SOURCE to DEST or, if DEST is a directory, move each SOURCE into it. Each
move is one step, whatever its size.`,
		Example: "  dfsctl mv /staging/day7 /data/\n  dfsctl mv -f /etc/app.conf.new /etc/app.conf",
		Args:    needs("SOURCE", "DEST"),
	})
	overwriteFlags(cmd, &options.Overwrite, &options.SkipTrash)
	return cmd
}

func overwriteFlags(cmd *cobra.Command, overwrite, skipTrash *bool) {
	cmd.Flags().BoolVarP(overwrite, "force", "f", false, "replace a file that exists, which goes to the trash")
	cmd.Flags().BoolVar(skipTrash, "skip-trash", false, "destroy what -f replaces")
}

// renamed reports a failure at the side that it is about.
func (j *job) renamed(from item, to place, err error) {
	named, ok := errors.AsType[*wire.Error](err)
	switch {
	case errors.Is(err, wire.Exists) && !from.Dir:
		j.ok(to.shown, transfer.ErrExists)
	case ok && named.Path != from.path:
		j.ok("", err)
	default:
		j.ok(from.shown, err)
	}
}
