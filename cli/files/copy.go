package files

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"dfsctl/cli/files/transfer"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// copyOptions are the flags that put, get and cp share.
type copyOptions struct {
	preserve bool
	threads  int
}

func (o *copyOptions) addFlags(cmd *cobra.Command, preserved string) {
	const maxThreads = 256
	flags := cmd.Flags()
	flags.BoolVarP(&o.preserve, "preserve", "p", false, "keep "+preserved)
	flags.FuncP("threads", "t", "copy `N` files at once (default: many small ones, or 3 large)", func(typed string) (err error) {
		if o.threads, err = strconv.Atoi(typed); err != nil || o.threads < 1 || o.threads > maxThreads {
			return errors.New("use a number from 1 to " + number(maxThreads))
		}
		return nil
	})
	flags.IntP("queue", "q", 0, "")
	flags.Lookup("queue").Hidden = true
	tolerate(cmd, "recursive,r")
	alias(cmd, "recursive", "R")
}

// layoutFlags adds the flags that shape new files.
func layoutFlags(cmd *cobra.Command, options *client.CreateOptions) {
	cmd.Flags().Func("replication", "keep `N` replicas of new files (default: the cluster's)", func(typed string) (err error) {
		if options.Replication, err = strconv.Atoi(typed); err != nil {
			return errors.New("use a whole number")
		}
		return wire.CheckReplication(options.Replication)
	})
	cmd.Flags().Func("block-size", "cut new files into blocks of `SIZE` (default: the cluster's)", func(typed string) (err error) {
		if options.BlockSize, err = text.ParseSize(typed); err != nil {
			return err
		}
		return wire.CheckLayout(options.BlockSize, 1)
	})
}

func (j *job) copy(label string, c transfer.Copier, tasks []transfer.Task) transfer.Totals {
	c.Meter = j.Meter(label, text.Size)
	defer c.Meter.Stop()
	c.ReadFailed = func(path string, err error) { j.readOK(path, err) }
	c.WriteFailed = func(path string, err error) { j.ok(path, err) }
	return c.Run(j.ctx, tasks)
}

func (j *job) printTotals(totals transfer.Totals) {
	if j.JSON {
		j.PrintJSON(totals)
	}
}

// uploadOptions are the flags of put and cp.
type uploadOptions struct {
	copyOptions
	create client.CreateOptions
}

func (o *uploadOptions) addFlags(cmd *cobra.Command, preserved string) {
	o.copyOptions.addFlags(cmd, preserved)
	overwriteFlags(cmd, &o.create.Overwrite, &o.create.SkipTrash)
	layoutFlags(cmd, &o.create)
	cmd.Flags().Func("prefer", "put replicas on these `NODES`, as far as they are fit and the racks allow", shell.NodeList(&o.create.Prefer))
	tolerate(cmd, "direct,d")
}

func (o *uploadOptions) target(j *job) (transfer.ClusterTarget, error) {
	credentials, err := j.Credentials()
	if err != nil {
		return transfer.ClusterTarget{}, err
	}
	if len(o.create.Prefer) > 0 {
		if _, err := j.dfs.NodesNamed(j.ctx, o.create.Prefer...); err != nil {
			return transfer.ClusterTarget{}, err
		}
	}
	owners := o.preserve && credentials.Identity.Role == wire.RoleAdmin
	return transfer.ClusterTarget{Client: j.dfs, Options: o.create, Preserve: o.preserve, Owners: owners}, nil
}

func putCommand(env *shell.Env) *cobra.Command {
	var o uploadOptions
	cmd := define(env, o.put, &cobra.Command{
		Use:     "put LOCAL... [DEST]",
		Aliases: []string{"copyFromLocal"},
		Short:   "Copy local files and directories into the cluster",
		Long: `Copy LOCAL to DEST or, if DEST is a directory or ends in /, each LOCAL into it.
Without DEST, copy to your home directory. A LOCAL of - is standard input, and
DIR/. is what is in DIR.

Missing parents are made. A file gets its name only when it is whole and
durable. A symbolic link inside a directory, a device, or a file that changes
while it is read is named and left out.`,
		Example:           "  dfsctl put ./photos /backups/\n  pg_dump shop | dfsctl put -f - /backups/shop.sql",
		Args:              needs("LOCAL"),
		ValidArgsFunction: completeBoth(completeLocal, completePath(env)),
	})
	o.addFlags(cmd, "modes and times and, for an administrator, owners")
	tolerate(cmd, "lazy-persist,l")
	return cmd
}

func (o *uploadOptions) put(j *job, args []string) error {
	if len(args) == 1 {
		args = append(args, ".")
	}
	locals, last := args[:len(args)-1], args[len(args)-1]
	target, err := o.target(j)
	if err != nil {
		return err
	}
	d, _, err := j.clusterDestination(last, len(locals))
	if !j.argumentOK(last, err) {
		return nil
	}
	source := transfer.LocalSource{Stdin: j.Stdin, Owners: target.Owners}
	var tasks []transfer.Task
	for _, local := range locals {
		entry, err := statLocal(source, local)
		if err == nil && entry.Path == transfer.Stdio && d.into {
			return shell.Usagef("`%s': standard input has no name; give the path of the file to make", last)
		}
		var to string
		if err == nil {
			to, err = d.pathFor(local, entry.Dir)
		}
		if j.ok(local, err) {
			tasks = append(tasks, transfer.Task{From: entry, To: to})
		}
	}
	j.printTotals(j.copy("put", transfer.Copier{Source: source, Target: target, Threads: o.threads}, tasks))
	return nil
}

func statLocal(source transfer.LocalSource, local string) (transfer.Entry, error) {
	if local == "" {
		return transfer.Entry{}, errEmptyPath
	}
	return source.Stat(local)
}

func cpCommand(env *shell.Env) *cobra.Command {
	var o uploadOptions
	cmd := define(env, o.cp, &cobra.Command{
		Use:   "cp SOURCE... DEST",
		Short: "Copy files and directories within the cluster",
		Long: `Copy SOURCE to DEST or, if DEST is a directory or ends in /, each SOURCE into
it. DIR/. is what is in DIR. Missing parents are made. A file gets its name only
when it is whole and durable.`,
		Example: "  dfsctl cp -p /data/2030 /archive/",
		Args:    needs("SOURCE", "DEST"),
	})
	o.addFlags(cmd, "modes, times, replication and block size and, for an administrator, owners")
	return cmd
}

func (o *uploadOptions) cp(j *job, args []string) error {
	last := args[len(args)-1]
	target, err := o.target(j)
	if err != nil {
		return err
	}
	sources, count := j.sources(args[:len(args)-1])
	d, _, err := j.clusterDestination(last, count)
	if !j.argumentOK(last, err) {
		return nil
	}
	tasks := j.tasks(sources, d, func(source item, to string) error {
		if within(to, source.path) {
			return wire.Invalid.Errorf("it cannot be copied into or onto itself")
		}
		return nil
	})
	j.printTotals(j.copy("cp", transfer.Copier{Source: transfer.ClusterSource{Client: j.dfs}, Target: target, Threads: o.threads}, tasks))
	return nil
}

// tasks pairs sources in the cluster with their new paths, and reports those that check refuses.
func (j *job) tasks(sources []item, d *destination, check func(source item, to string) error) (tasks []transfer.Task) {
	for _, source := range sources {
		to, err := d.pathFor(source.shown, source.Dir)
		if source.path == "/" {
			to, err = d.path, nil // a URL of the root has no name either
		}
		if j.ok(source.shown, err) && j.ok(source.shown, check(source, to)) {
			tasks = append(tasks, transfer.Task{From: source.entry(), To: to})
		}
	}
	return tasks
}

func (i item) entry() transfer.Entry { return transfer.Entry{Path: i.path, FileStatus: i.FileStatus} }
