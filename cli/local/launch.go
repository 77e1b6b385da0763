package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dfsctl/cli/admin"
	"dfsctl/cli/config"
	"dfsctl/cli/pidfile"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// safeModeGrace is how long safe mode may last once every DataNode has reported. After that, waiting will not end it.
const safeModeGrace = 3 * time.Second

// launch brings nodes up. Each look at a node starts it if need be, so that one that was still
// dying of a signal at the first look is started too.
type launch struct {
	*cluster
	env      *shell.Env
	children map[string]*child
}

// start returns when the nodes are up and, if they are all the cluster's, when writes work.
func (c *cluster) start(ctx context.Context, env *shell.Env, nodes []node, policy []string) error {
	l := launch{c, env, map[string]*child{}}
	nameNodes := slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return n.role != wire.RoleNameNode })
	others := slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return n.role == wire.RoleNameNode })
	if err := l.await(ctx, nameNodes, true); err != nil {
		return err
	}
	// Without a NameNode to register with, the others can do no more than answer.
	served := len(nameNodes) > 0 || l.isServed(ctx)
	if !served && len(policy) > 0 {
		return wire.Unavailable.Errorf("policy can be changed only while a NameNode runs; start one too")
	}
	if err := l.await(ctx, others, served); err != nil || !served {
		return err
	}

	cluster, err := l.connect()
	if err != nil {
		return err
	}
	defer cluster.Close()
	if len(nodes) == len(c.Nodes) {
		err = l.awaitReports(ctx, cluster, nodes)
	}
	// A change of policy, such as a lower threshold, may be what ends safe mode.
	if err == nil && len(policy) > 0 {
		err = admin.ChangePolicy(ctx, cluster, policy)
	}
	if err == nil && len(nodes) == len(c.Nodes) {
		err = l.awaitWritable(ctx, cluster)
	}
	return err
}

func (l launch) isServed(ctx context.Context) bool {
	return slices.ContainsFunc(l.withRole(wire.RoleNameNode), func(n node) bool {
		settings, err := n.settings()
		if err != nil {
			return false
		}
		pid, _ := pidfile.Holder(n.pidFile())
		_, ready := health(ctx, settings.HTTP, pid)
		return ready
	})
}

// await waits until each node answers or, if needReady, until it is ready. A node that fails
// does not keep the others from coming up.
func (l launch) await(ctx context.Context, nodes []node, needReady bool) error {
	var failures []error
	nodes = slices.Clone(nodes)
	err := l.env.Await(ctx, pollInterval, func() (firstPending, _ error) {
		nodes = slices.DeleteFunc(nodes, func(n node) bool {
			pending, err := l.look(ctx, n, needReady)
			failures, firstPending = append(failures, err), cmp.Or(firstPending, pending)
			return pending == nil
		})
		return firstPending, nil
	})
	return errors.Join(append(failures, err)...)
}

// look starts the node unless it is running, and says what it is still waited for.
func (l launch) look(ctx context.Context, n node, needReady bool) (pending, err error) {
	settings, err := n.settings()
	if err != nil {
		return nil, err
	}
	pid, err := pidfile.Holder(n.pidFile())
	switch child := l.children[n.name]; {
	case err != nil:
	case pid == 0 && child == nil:
		l.children[n.name], err = n.spawn()
	case pid == 0:
		err = child.failure()
	}
	if err != nil {
		return nil, err
	}
	switch answers, ready := health(ctx, settings.HTTP, pid); {
	case !answers:
		return fmt.Errorf("%s does not answer; see %s, or restart it with `dfsctl local stop %[1]s`", n.name, n.logFile()), nil
	case needReady && !ready:
		return fmt.Errorf("%s is not ready; see %s", n.name, n.logFile()), nil
	}
	return nil, nil
}

func (l launch) connect() (*client.Client, error) {
	settings, err := config.Load(l.clientFile(), nil)
	if err != nil {
		return nil, shell.Usage(err)
	}
	credentials, err := wire.LoadCredentials(settings.Credentials)
	if err != nil {
		return nil, shell.Usage(err)
	}
	return client.New(client.Config{NameNodes: settings.NameNodes, Credentials: credentials, Timeout: l.env.Timeout})
}

// awaitReports waits for DataNodes that kept running while their NameNode restarted.
func (l launch) awaitReports(ctx context.Context, cluster *client.Client, nodes []node) error {
	return l.env.Await(ctx, pollInterval, func() (pending, err error) {
		reported := map[string]bool{}
		for status, err := range cluster.Nodes(ctx) {
			if err != nil {
				return nil, err
			}
			reported[string(status.Name)] = status.State == wire.NodeLive && status.Reported
		}
		for _, n := range nodes {
			if n.role == wire.RoleDataNode && !reported[n.name] {
				pending, err = l.look(ctx, n, true)
				return cmp.Or(pending, fmt.Errorf("%s has not reported to the NameNode; see %s", n.name, n.logFile())), err
			}
		}
		return nil, nil
	})
}

func (l launch) awaitWritable(ctx context.Context, cluster *client.Client) error {
	deadline := time.Now().Add(safeModeGrace)
	return l.env.Await(ctx, pollInterval, func() (pending, err error) {
		status, err := cluster.Status(ctx)
		if err != nil {
			return nil, err
		}
		if pending = admin.InSafeMode(status); pending != nil && time.Now().After(deadline) {
			return nil, fmt.Errorf("every node is running, but %w", pending)
		}
		return pending, nil
	})
}
