// Package files holds the commands that work on files and directories. docs/files.md is their manual.
package files

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Commands returns the commands that read and change files.
func Commands(env *shell.Env) []*cobra.Command {
	return []*cobra.Command{
		lsCommand(env), putCommand(env), getCommand(env), catCommand(env), headCommand(env), tailCommand(env),
		textCommand(env), appendCommand(env), cpCommand(env), mvCommand(env), rmCommand(env), mkdirCommand(env),
		rmdirCommand(env), touchCommand(env), statCommand(env), testCommand(env), duCommand(env), dfCommand(env),
		countCommand(env), findCommand(env), getmergeCommand(env), truncateCommand(env), concatCommand(env),
		setrepCommand(env), checksumCommand(env), locateCommand(env), syncCommand(env),
	}
}

// ProtectCommands returns the commands for permissions, the trash, quotas and snapshots.
func ProtectCommands(env *shell.Env) []*cobra.Command {
	return []*cobra.Command{
		chmodCommand(env), chownCommand(env), chgrpCommand(env), protectCommand(env), trashCommand(env),
		quotaCommand(env), snapshotCommand(env),
	}
}

// job is one run of a file command.
type job struct {
	*shell.Env
	// ctx ends when the command is interrupted, or finds the cluster unavailable.
	ctx    context.Context
	stop   context.CancelFunc
	noGlob bool
	// failures counts what has been reported.
	failures *atomic.Int64
	// others are the clients that were opened for clusters other than the configured one.
	others *[]*client.Client

	// cluster has the settings and credentials of the cluster that dfs talks to.
	cluster *shell.Env
	dfs     *client.Client
	home    string
}

// define completes cmd, which calls run with a job and its arguments.
func define(env *shell.Env, run func(j *job, args []string) error, cmd *cobra.Command) *cobra.Command {
	noGlob := cmd.Flags().Bool("no-glob", false, "take *, ?, [ ], { } and \\ in paths literally")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		j, err := newJob(cmd.Context(), env)
		if err != nil {
			return err
		}
		defer j.end()
		j.noGlob = *noGlob
		return run(j, args)
	}
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completePath(env)
	}
	return cmd
}

func newJob(ctx context.Context, env *shell.Env) (*job, error) {
	j := &job{Env: env, failures: new(atomic.Int64), others: new([]*client.Client)}
	if err := j.connect(env); err != nil {
		return nil, err
	}
	j.ctx, j.stop = context.WithCancel(ctx)
	return j, nil
}

func (j *job) connect(cluster *shell.Env) (err error) {
	j.cluster = cluster
	if j.dfs, err = cluster.Client(); err == nil {
		j.home, err = cluster.Home()
	}
	return err
}

// in returns the job as it goes on in the cluster that the path text lies in.
func (j *job) in(text string) (*job, error) {
	cluster, err := j.ClusterOf(text)
	if err != nil || cluster == j.cluster {
		return j, err
	}
	other := *j
	if err := other.connect(cluster); err != nil {
		return nil, err
	}
	*j.others = append(*j.others, other.dfs)
	return &other, nil
}

// end frees what the job holds.
func (j *job) end() {
	j.stop()
	for _, other := range *j.others {
		other.Close()
	}
}

// needs requires at least the arguments named, and says which one is missing.
func needs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return errors.New("missing " + strings.Join(names[len(args):], " and "))
		}
		return nil
	}
}

// tolerate accepts flags that scripts and fingers give, but that have nothing to do here.
// Each is "name" or "name,shorthand".
func tolerate(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		name, shorthand, _ := strings.Cut(flag, ",")
		cmd.Flags().BoolP(name, shorthand, false, "")
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// alias gives the switch name a second shorthand.
func alias(cmd *cobra.Command, name, shorthand string) {
	flag := cmd.Flags().VarPF(cmd.Flags().Lookup(name).Value, name+"-"+shorthand, shorthand, "")
	flag.NoOptDefVal, flag.Hidden = "true", true
}

func (j *job) stopped() bool { return j.ctx.Err() != nil }

// ok reports err, if there is one, as a failure at path. A failure that every other path would
// meet too stops the job, so that an outage costs one timeout.
func (j *job) ok(path string, err error) bool {
	j.report(path, err)
	if isOutage(err) {
		j.stop()
	}
	return err == nil
}

// readOK is ok for reading content. One file's replicas may be out of reach while the rest are fine.
func (j *job) readOK(path string, err error) bool {
	if wire.KindOf(err) == wire.Unavailable && !j.stopped() && j.servesData() {
		j.report(path, err)
		return false
	}
	return j.ok(path, err)
}

// probeTimeout bounds a question that is asked after a failure, which may have taken a whole timeout.
const probeTimeout = time.Second

// servesData reports whether any DataNode answers. The NameNode may not have missed them yet.
func (j *job) servesData() bool {
	ctx, cancel := context.WithTimeout(j.ctx, probeTimeout)
	defer cancel()
	var pings sync.WaitGroup
	var answered atomic.Bool
	for node, err := range j.dfs.Nodes(ctx) {
		if err != nil {
			break
		}
		pings.Go(func() {
			if _, err := client.CallNode(ctx, j.dfs, node.Endpoint(), wire.Ping, &wire.Empty{}); err == nil {
				answered.Store(true)
				cancel()
			}
		})
	}
	pings.Wait()
	return answered.Load()
}

func (j *job) report(path string, err error) {
	if err == nil || j.stopped() && shell.CodeOf(err) != shell.ExitUncertain {
		return
	}
	if named, ok := errors.AsType[*wire.Error](err); ok && named.Kind == wire.Invalid && strings.HasSuffix(named.Path, "...") {
		path = "" // the error has it abridged
	}
	j.failures.Add(1)
	j.Report(path, err)
}

func isOutage(err error) bool {
	switch wire.KindOf(err) {
	case wire.Unavailable, wire.SafeMode, wire.NotActive, wire.NoAnswer, wire.Unauthenticated, wire.Incompatible:
		return true
	}
	return false
}
