package local

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const (
	maxDataNodes = 256
	maxMembers   = 15
)

type startOptions struct {
	shape
	flags *pflag.FlagSet
}

func startCommand(env *shell.Env, place *place) *cobra.Command {
	var o startOptions
	cmd := &cobra.Command{
		Use:   "start [NODE...]",
		Short: "Make the cluster if need be, and start the nodes that are not running",
		Long: `Make the cluster the first time, and start the nodes that are not running, or only those named.
It returns when writes work or, with nodes named, when they answer.

Settings given with --set are kept. A running node whose own settings change is restarted.`,
		Example: `  dfsctl local start
  dfsctl local start --dir /tmp/five --datanodes 5 --set block_size=16M
  dfsctl local start --dir /tmp/ha --namenodes 2 --journalnodes 1
  dfsctl local start --gateway
  dfsctl local start dn2`,
		RunE: place.run(func(ctx context.Context, dir string, names []string) error {
			c, err := o.start(ctx, env, dir, names)
			if err != nil {
				return err
			}
			if !place.isGiven() {
				if err := c.becomeDefault(env); err != nil {
					env.Warnf("it did not become your default cluster: %v", err)
				}
			}
			return c.announce(env, len(names) == 0)
		}),
	}
	o.flags = cmd.Flags()
	o.flags.IntVar(&o.NameNodes, "namenodes", 1, "how many NameNodes")
	o.flags.IntVar(&o.JournalNodes, "journalnodes", 0, "how many JournalNodes")
	o.flags.IntVar(&o.DataNodes, "datanodes", 3, "how many DataNodes")
	o.flags.IntVar(&o.Racks, "racks", 2, "how many racks, which the DataNodes take in turn")
	o.flags.BoolVar(&o.CheckpointNode, "checkpointnode", false, "run a checkpoint node too")
	o.flags.BoolVar(&o.Gateway, "gateway", false, "run a WebHDFS gateway too")
	return cmd
}

func (o *startOptions) check() error {
	switch {
	case o.NameNodes < 1 || o.NameNodes >= maxMembers:
		return shell.Usagef("--namenodes must be from 1 to %d, not %d", maxMembers-1, o.NameNodes)
	case o.JournalNodes < 0 || o.JournalNodes >= maxMembers-o.NameNodes:
		return shell.Usagef("--journalnodes must be from 0 to %d, not %d", maxMembers-1-o.NameNodes, o.JournalNodes)
	case o.DataNodes < 1 || o.DataNodes > maxDataNodes:
		return shell.Usagef("--datanodes must be from 1 to %d, not %d", maxDataNodes, o.DataNodes)
	case o.Racks < 1:
		return shell.Usagef("--racks must be at least 1, not %d", o.Racks)
	}
	return nil
}

// checkFits accepts the flags that made the cluster, also after it has grown, and flags that describe it now.
func (o *startOptions) checkFits(c *cluster) error {
	for _, count := range []struct {
		role         wire.Role
		noun         string
		asked, first int
	}{
		{wire.RoleNameNode, "NameNode", o.NameNodes, c.Shape.NameNodes},
		{wire.RoleJournalNode, "JournalNode", o.JournalNodes, c.Shape.JournalNodes},
		{wire.RoleDataNode, "DataNode", o.DataNodes, c.Shape.DataNodes},
	} {
		if now := len(c.withRole(count.role)); o.flags.Changed(string(count.role)+"s") && count.asked != count.first && count.asked != now {
			return shell.Usagef("the cluster in %s already has %s; grow it with `dfsctl local add %s`, or give another --dir",
				c.dir, text.Count(now, count.noun), count.role)
		}
	}
	if o.CheckpointNode && len(c.withRole(wire.RoleCheckpointNode)) == 0 {
		return shell.Usagef("the cluster in %s has no checkpoint node; add one with `dfsctl local add checkpointnode`, or give another --dir", c.dir)
	}
	if o.flags.Changed("racks") && o.Racks != c.Shape.Racks {
		return shell.Usagef("the cluster in %s already has %s; give another --dir", c.dir, text.Count(c.Shape.Racks, "rack"))
	}
	return nil
}

// checkNew refuses, before anything is written, what cannot make a cluster.
func checkNew(dir string, names []string, changes changes) error {
	if len(names) > 0 {
		return shell.Usagef("`%s': no local cluster is there; to make one, leave out the names of nodes", dir)
	}
	_, err := settings.Load("", changes.policy)
	return shell.Usage(err)
}

func (o *startOptions) start(ctx context.Context, env *shell.Env, dir string, names []string) (*cluster, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	changes, err := sortChanges(env.Assignments)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil {
		if err := checkNew(dir, names, changes); err != nil {
			return nil, err
		}
	}
	if err := disk.MkdirAll(disk.OS{}, dir); err != nil {
		return nil, shell.Usage(err)
	}
	lock, err := lockFolder(ctx, env, dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var ports portPicker
	defer ports.close()

	c, err := readCluster(dir)
	switch {
	case errors.Is(err, wire.NotFound) || err == nil && !c.Whole:
		if err = checkNew(dir, names, changes); err == nil {
			c, err = create(dir, o.shape, changes, &ports)
		}
	case err == nil:
		if err = o.checkFits(c); err == nil && o.Gateway && len(c.withRole(wire.RoleGateway)) == 0 {
			_, err = c.add(wire.RoleGateway, "", &ports)
		}
	}
	if err != nil {
		return nil, err
	}
	nodes, err := c.nodes(names...)
	if err != nil {
		return nil, err
	}
	if err := c.keep(ctx, env, changes, nodes); err != nil {
		return nil, err
	}
	return c, c.start(ctx, env, nodes, changes.policy)
}

// announce lists the nodes and, if asked to advise, commands that work as they are printed.
func (c *cluster) announce(env *shell.Env, advise bool) error {
	if env.Quiet && !env.JSON {
		return nil
	}
	if err := c.printStatus(env); err != nil || !advise {
		return err
	}
	program, where := invocation(), Flag(env, c.dir)
	env.Infof("")
	env.Infof("The cluster is ready. Try:")
	if file := settings.Find(env.Getenv); file != c.clientFile() && !c.isLinkedFrom(file) {
		env.Infof("  export DFSCTL_CONFIG=%s", text.Quote(c.clientFile()))
	}
	env.Infof("  echo hello | %s put - /hello.txt", program)
	env.Infof("  %s ls /", program)
	env.Infof("  %s status", program)
	for _, n := range c.withRole(wire.RoleGateway) {
		if conf, err := n.conf(); err == nil {
			env.Infof(`  curl -H "Authorization: Bearer $(%s token issue %s)" '%s/webhdfs/v1/?op=LISTSTATUS'`, program, adminName, gatewayURL(conf))
		}
	}
	env.Infof("  %s local stop%s", program, where)
	return nil
}

// Flag is what `dfsctl local` needs after it to find the cluster in dir: nothing for the default one.
func Flag(env *shell.Env, dir string) string {
	if sameFile(dir, settings.LocalClusterDir(env.Getenv)) {
		return ""
	}
	return " --dir " + text.Quote(dir)
}

// invocation is what the user types to run this program again.
func invocation() string {
	self, err := os.Executable()
	if err != nil {
		return "dfsctl"
	}
	if found, err := exec.LookPath("dfsctl"); err == nil && sameFile(found, self) {
		return "dfsctl"
	}
	if strings.Contains(self, "/go-build") {
		return "go run ."
	}
	return text.Quote(self)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
