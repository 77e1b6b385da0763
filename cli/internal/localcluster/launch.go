package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dfsctl/cli/internal/pidfile"
	"dfsctl/cli/internal/policy"
	"dfsctl/cli/internal/safemode"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// safeModeGrace is how long safe mode may last once every DataNode has reported. After that, waiting will not end it.
const safeModeGrace = 3 * time.Second

// launch brings nodes up. Each look at a node starts it if need be, so that one that was still
// dying of a signal at the first look is started too.
type launch struct {
	*Cluster
	env      *shell.Env
	dfs      *client.Client
	children map[string]*child
	// failed has the nodes that did not come up. They do not keep the others from it.
	failed map[string]error
}

func (c *Cluster) newLaunch(env *shell.Env) (launch, error) {
	conf, err := settings.Load(c.ClientFile(), nil)
	if err != nil {
		return launch{}, shell.Usage(err)
	}
	credentials, err := wire.LoadCredentials(conf.Credentials)
	if err != nil {
		return launch{}, shell.Usage(err)
	}
	dfs, err := client.New(client.Config{NameNodes: conf.NameNodes, Credentials: credentials, Timeout: env.Timeout})
	return launch{c, env, dfs, map[string]*child{}, map[string]error{}}, err
}

// start returns when the nodes are up and, if they are all the cluster's, when writes work.
func (c *Cluster) start(ctx context.Context, env *shell.Env, nodes []node, policy []string) error {
	l, err := c.newLaunch(env)
	if err != nil {
		return err
	}
	defer l.dfs.Close()
	err = l.run(ctx, nodes, policy)
	var failures []error
	for _, n := range nodes {
		failures = append(failures, l.failed[n.name])
	}
	return errors.Join(append(failures, err)...)
}

func (l launch) run(ctx context.Context, nodes []node, policy []string) error {
	whole := len(nodes) == len(l.Nodes)
	var formatted, blank, others []node
	for _, n := range nodes {
		switch {
		case !n.isMember():
			others = append(others, n)
		case n.isBlank() && len(l.members()) > 1:
			blank = append(blank, n)
		default:
			formatted = append(formatted, n)
		}
	}
	if len(blank) > 0 && !slices.ContainsFunc(l.withRole(wire.RoleNameNode), func(n node) bool { return !n.isBlank() }) {
		return wire.NotFound.Errorf("no NameNode has its metadata; put a directory back, or run `dfsctl meta restore`").At(l.dir)
	}
	group, err := l.awaitAnswers(ctx, formatted)
	if err != nil {
		return err
	}

	// Without an active NameNode to register with, the others can do no more than answer.
	if !canServe(group) {
		switch {
		case len(l.failed) > 0:
			return nil
		case len(blank) > 0 || whole:
			return cannotServe(group)
		case len(policy) > 0:
			return wire.Unavailable.Errorf("policy can be changed only while a NameNode is active; start more of them")
		}
		return l.await(ctx, others, false)
	}
	// A NameNode admits no member until the DataNodes have confirmed its metadata.
	if err := l.await(ctx, others, false); err != nil {
		return err
	}
	if err := l.invite(ctx, blank); err != nil {
		return err
	}
	if err := l.await(ctx, append(others, blank...), true); err != nil {
		return err
	}
	settling := blank
	if whole {
		settling = l.members()
	}
	if err := l.awaitMembers(ctx, settling, whole); err != nil || len(l.failed) > 0 {
		return err
	}
	if err := l.awaitService(ctx, whole, policy); err != nil {
		return err
	}
	return l.awaitStandbys(ctx, settling)
}

func (l launch) awaitService(ctx context.Context, whole bool, assignments []string) (err error) {
	if whole {
		err = l.awaitReports(ctx)
	}
	// A change of policy, such as a lower threshold, may be what ends safe mode.
	if err == nil && len(assignments) > 0 {
		err = policy.Change(&shell.Job{Env: l.env, Ctx: ctx, DFS: l.dfs}, assignments...)
	}
	if err == nil && whole {
		err = l.awaitWritable(ctx)
	}
	return err
}

// await waits until each node has failed, or answers or, if needReady, is ready.
func (l launch) await(ctx context.Context, nodes []node, needReady bool) error {
	nodes = slices.Clone(nodes)
	return l.env.Await(ctx, pollInterval, func() (firstPending, _ error) {
		nodes = slices.DeleteFunc(nodes, func(n node) bool {
			pending, err := l.probe(ctx, n, needReady)
			if err != nil {
				l.failed[n.name] = err
			}
			firstPending = cmp.Or(firstPending, pending)
			return pending == nil
		})
		return firstPending, nil
	})
}

// probe starts the node unless it is running, and says what it is still waited for.
func (l launch) probe(ctx context.Context, n node, needReady bool) (pending, err error) {
	conf, err := n.conf()
	if err != nil {
		return nil, err
	}
	pid, err := pidfile.Holder(n.pidFile())
	switch child := l.children[n.name]; {
	case err != nil:
	case pid == 0 && child == nil:
		if l.children[n.name], err = n.spawn(l.tethered); err == nil && l.tethered {
			l.spawned = append(l.spawned, l.children[n.name])
		}
	case pid == 0:
		err = child.failure()
	}
	if err != nil {
		return nil, err
	}
	switch answers, ready := health(ctx, conf.HTTP, pid); {
	case !answers:
		return fmt.Errorf("%s does not answer; see %s, or restart it with `dfsctl local stop %[1]s`", n.name, n.logFile()), nil
	case needReady && !ready:
		return fmt.Errorf("%s is not ready; see %s", n.name, n.logFile()), nil
	}
	return nil, nil
}

// awaitReports waits for DataNodes that kept running while their NameNode restarted.
func (l launch) awaitReports(ctx context.Context) error {
	return l.env.Await(ctx, pollInterval, func() (pending, err error) {
		reported := map[string]bool{}
		for status, err := range l.dfs.Nodes(ctx) {
			if err != nil {
				return nil, err
			}
			reported[string(status.Name)] = status.State == wire.NodeLive && status.Reported
		}
		for _, n := range l.withRole(wire.RoleDataNode) {
			if !reported[n.name] {
				pending, err = l.probe(ctx, n, true)
				return cmp.Or(pending, fmt.Errorf("%s has not reported to the NameNode; see %s", n.name, n.logFile())), err
			}
		}
		return nil, nil
	})
}

func (l launch) awaitWritable(ctx context.Context) error {
	deadline := time.Now().Add(safeModeGrace)
	return l.env.Await(ctx, pollInterval, func() (pending, err error) {
		status, err := l.dfs.Status(ctx)
		if err != nil {
			return nil, err
		}
		if pending = safemode.Err(status.SafeMode); pending != nil && time.Now().After(deadline) {
			return nil, fmt.Errorf("every node is running, but %w", pending)
		}
		return pending, nil
	})
}
