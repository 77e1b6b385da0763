package files

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// copyOptions are the flags that put, get and cp share.
type copyOptions struct {
	preserve  bool
	threads   int
	bandwidth transfer.Bandwidth
}

func (o *copyOptions) addFlags(cmd *cobra.Command, preserved string) {
	flags := cmd.Flags()
	flags.BoolVarP(&o.preserve, "preserve", "p", false, "keep "+preserved)
	o.addPaceFlags(cmd)
	flags.IntP("queue", "q", 0, "")
	flags.Lookup("queue").Hidden = true
	tolerate(cmd, "recursive,r")
	alias(cmd, "recursive", "R")
}

func (o *copyOptions) addPaceFlags(cmd *cobra.Command) {
	const maxThreads = 256
	bandwidthFlag(cmd, &o.bandwidth)
	cmd.Flags().FuncP("threads", "t", "copy `N` files at once (default: many small ones, or 3 large)", func(typed string) (err error) {
		if o.threads, err = strconv.Atoi(typed); err != nil || o.threads < 1 || o.threads > maxThreads {
			return errors.New("use a number from 1 to " + number(maxThreads))
		}
		return nil
	})
}

func bandwidthFlag(cmd *cobra.Command, limit *transfer.Bandwidth) {
	cmd.Flags().Func("bandwidth", "copy at most `SIZE` bytes a second, all files together (default: no limit)", func(typed string) error {
		perSecond, err := text.ParseSize(strings.TrimSuffix(typed, "/s"))
		*limit = transfer.NewBandwidth(perSecond)
		return err
	})
}

// copier reports its failures to j, which is the job in the source's cluster if it has one.
func (o *copyOptions) copier(j *job, source transfer.Source, target transfer.Target) transfer.Copier {
	return transfer.Copier{
		Source: source, Target: target, Threads: o.threads, Bandwidth: o.bandwidth,
		ReadFailed:  func(path string, err error) { j.readOK(path, err) },
		WriteFailed: func(path string, err error) { j.ok(path, err) },
	}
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
	atomic bool
}

func (o *uploadOptions) addFlags(cmd *cobra.Command, preserved string) {
	o.copyOptions.addFlags(cmd, preserved)
	overwriteFlags(cmd, &o.create.Overwrite, &o.create.SkipTrash)
	layoutFlags(cmd, &o.create)
	cmd.Flags().Func("prefer", "put replicas on these `NODES`, as far as they are fit and the racks allow", shell.NodeList(&o.create.Prefer))
	tolerate(cmd, "direct,d")
}

func (o *uploadOptions) target(j *job) (transfer.ClusterTarget, error) {
	credentials, err := j.cluster.Credentials()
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
while it is read is named and left out.

With --atomic, all of one LOCAL appears at DEST in one step, or nothing does.
DEST is its new name unless it ends in /. If the same content is there already,
that is a success, so the command can be repeated safely.`,
		Example:           "  dfsctl put ./photos /backups/\n  pg_dump shop | dfsctl put -f - /backups/shop.sql",
		Args:              needs("LOCAL"),
		ValidArgsFunction: completeBoth(completeLocal, completePath(env)),
	})
	o.addFlags(cmd, "modes and times and, for an administrator, owners")
	cmd.Flags().BoolVar(&o.atomic, "atomic", false, "publish the whole tree in one step, under a name that is free")
	cmd.MarkFlagsMutuallyExclusive("atomic", "force")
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
	source := transfer.LocalSource{Stdin: j.Stdin, Owners: target.Owners}
	if o.atomic && len(locals) > 1 {
		return shell.Usagef("--atomic publishes one tree; give one LOCAL and DEST")
	} else if o.atomic {
		return o.putAtomically(j, source, target, locals[0], last)
	}
	d, _, err := j.clusterDestination(last, len(locals))
	if !j.argumentOK(last, err) {
		return nil
	}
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
	if err := j.checkClashes(source, d, tasks); err != nil {
		return err
	}
	j.printTotals(j.copy("put", o.copier(j, source, target), tasks))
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
		Short: "Copy files and directories within a cluster, or to another",
		Long: `Copy SOURCE to DEST or, if DEST is a directory or ends in /, each SOURCE into
it. DIR/. is what is in DIR. Missing parents are made. A file gets its name only
when it is whole and durable.

dfs://NAME/PATH is in the cluster whose settings are in clusters/NAME.toml,
beside your own. All sources must be in one cluster.`,
		Example: "  dfsctl cp -p /data/2030 /archive/\n  dfsctl cp /data/2030 dfs://offsite/archive/",
		Args:    needs("SOURCE", "DEST"),
	})
	o.addFlags(cmd, "modes, times, replication and block size and, for an administrator, owners")
	return cmd
}

func (o *uploadOptions) cp(j *job, args []string) error {
	typed, last := args[:len(args)-1], args[len(args)-1]
	from, err := j.inOne(typed)
	if err != nil {
		return err
	}
	to, err := j.in(last)
	if err != nil {
		return err
	}
	target, err := o.target(to)
	if err != nil {
		return err
	}
	sources, count := from.sources(typed)
	d, _, err := to.clusterDestination(last, count)
	if !j.argumentOK(last, err) {
		return nil
	}
	same, err := sameCluster(from, to)
	if err != nil {
		return err
	}
	tasks := j.tasks(sources, d, func(source item, to string) error {
		if same && within(to, source.path) {
			return wire.Invalid.Errorf("it cannot be copied into or onto itself")
		}
		return nil
	})
	source := transfer.ClusterSource{Client: from.dfs}
	if err := j.checkClashes(source, d, tasks); err != nil {
		return err
	}
	j.printTotals(j.copy("cp", o.copier(from, source, target), tasks))
	return nil
}

// inOne is in for paths that must all lie in one cluster.
func (j *job) inOne(texts []string) (*job, error) {
	first, err := j.in(texts[0])
	if err != nil {
		return nil, err
	}
	for _, text := range texts[1:] {
		cluster, err := j.ClusterOf(text)
		if err != nil {
			return nil, err
		}
		if cluster.ConfigFile != first.cluster.ConfigFile {
			return nil, shell.Usagef("`%s' is not in the same cluster as %s; copy from one at a time", text, texts[0])
		}
	}
	return first, nil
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
