package local

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/pidfile"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl local`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Run a whole cluster on this machine",
		Long:  "Run a whole cluster on this machine: real, separate processes on loopback, in the background.",
	}
	place := &place{env: env, group: cmd}
	cmd.PersistentFlags().StringVar(&place.dir, "dir", "", "the cluster's `DIR` (default: ~/.local/state/dfsctl/local)")
	cmd.AddCommand(startCommand(env, place), stopCommand(env, place), statusCommand(env, place),
		addCommand(env, place), destroyCommand(env, place))
	return cmd
}

// place is the --dir flag.
type place struct {
	env   *shell.Env
	group *cobra.Command
	dir   string
}

func (p *place) isGiven() bool { return p.group.PersistentFlags().Changed("dir") }

// run gives a command the cluster's folder. It never guesses: the wrong cluster may be about to be destroyed.
func (p *place) run(command func(ctx context.Context, dir string, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dir := p.dir
		if !p.isGiven() {
			dir = settings.LocalClusterDir(p.env.Getenv)
		}
		switch {
		case dir == "" && p.isGiven():
			return shell.Usagef("--dir is empty")
		case dir == "":
			return shell.Usagef("HOME is not set; name the cluster's folder with --dir")
		case p.env.ConfigFile != "" && !p.isGiven():
			return shell.Usagef("--config does not choose a local cluster; name its folder with --dir")
		}
		dir, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		return command(cmd.Context(), dir, args)
	}
}

// change is run for a command that changes a cluster that exists.
func (p *place) change(command func(ctx context.Context, c *cluster, args []string) error) func(*cobra.Command, []string) error {
	return p.run(func(ctx context.Context, dir string, args []string) error {
		return withCluster(ctx, p.env, dir, func(c *cluster) error { return command(ctx, c, args) })
	})
}

func stopCommand(env *shell.Env, place *place) *cobra.Command {
	return &cobra.Command{
		Use:   "stop [NODE...]",
		Short: "Stop all nodes, or those named, and keep their data",
		RunE: place.change(func(ctx context.Context, c *cluster, names []string) error {
			nodes, err := c.nodes(names...)
			if err != nil {
				return err
			}
			if err := stopNodes(ctx, nodes, env.Timeout); err != nil {
				return err
			}
			if env.JSON {
				return c.printStatus(env)
			}
			if len(names) == 0 {
				names = c.Nodes
			}
			env.Infof("Stopped %s. The data stays in %s", strings.Join(names, ", "), c.dir)
			return nil
		}),
	}
}

func statusCommand(env *shell.Env, place *place) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "List the nodes, and whether each is running",
		Args:  cobra.NoArgs,
		RunE: place.run(func(_ context.Context, dir string, _ []string) error {
			c, err := readCluster(dir)
			if err != nil {
				return err
			}
			if err := c.checkWhole(); err != nil {
				return err
			}
			return c.printStatus(env)
		}),
	}
}

type nodeJSON struct {
	Name    string    `json:"name"`
	Role    wire.Role `json:"role"`
	Running bool      `json:"running"`
	PID     int       `json:"pid"`
	Dir     string    `json:"dir"`
	Address string    `json:"address"`
	HTTP    string    `json:"http"`
	URL     string    `json:"url,omitempty"` // a gateway's
	Config  string    `json:"config"`
	Log     string    `json:"log"`
}

func gatewayURL(conf *settings.Settings) string { return "http://" + conf.Listen }

func (c *cluster) printStatus(env *shell.Env) error {
	rows := [][]string{{"NAME", "ROLE", "STATE", "PID", "ADDRESS", "DIR"}}
	for _, n := range c.all() {
		pid, err := pidfile.Holder(n.pidFile())
		if err != nil {
			return err
		}
		shown := nodeJSON{Name: n.name, Role: n.role, Running: pid != 0, PID: pid, Config: n.file(), Log: n.logFile()}
		if conf, err := n.conf(); err != nil {
			env.Warnf("%v", err)
		} else {
			shown.Dir, shown.Address, shown.HTTP = append(conf.Volumes, conf.Dir)[0], conf.Listen, "http://"+conf.HTTP
			if n.role == wire.RoleGateway {
				shown.Dir, shown.URL = n.dir, gatewayURL(conf)
			}
		}
		if env.JSON {
			env.PrintJSON(shown)
		}
		state, process := "stopped", "-"
		if shown.Running {
			state, process = "running", strconv.Itoa(pid)
		}
		rows = append(rows, []string{n.name, string(n.role), state, process, cmp.Or(shown.URL, shown.Address), shown.Dir})
	}
	if !env.JSON {
		env.PrintTable(rows)
	}
	return nil
}

func addCommand(env *shell.Env, place *place) *cobra.Command {
	var rack string
	cmd := &cobra.Command{
		Use:       "add datanode|namenode|journalnode|checkpointnode|gateway",
		Short:     "Add a node, and start it",
		Example:   "  dfsctl local add datanode --rack /rack3 --set volume_capacity=1G\n  dfsctl local add namenode",
		ValidArgs: []string{string(wire.RoleDataNode), string(wire.RoleNameNode), string(wire.RoleJournalNode), string(wire.RoleCheckpointNode), string(wire.RoleGateway)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: place.change(func(ctx context.Context, c *cluster, args []string) error {
			role := wire.Role(args[0])
			if err := cmp.Or(c.checkWhole(), c.checkAddition(ctx, env, role, rack)); err != nil {
				return err
			}
			changes, err := sortChanges(env.Assignments)
			if err != nil {
				return err
			}
			var ports portPicker
			defer ports.close()
			added, err := c.add(role, rack, &ports)
			if err != nil {
				return err
			}
			if err := c.keep(ctx, env, changes, []node{added}); err != nil {
				return err
			}
			if err := c.start(ctx, env, []node{added}, changes.policy); err != nil {
				return err
			}
			return c.announce(env, false)
		}),
	}
	cmd.Flags().StringVar(&rack, "rack", "", "a new DataNode's `RACK` (default: the next in turn)")
	return cmd
}

// checkAddition refuses, before anything is written, a member that could not join.
func (c *cluster) checkAddition(ctx context.Context, env *shell.Env, role wire.Role, rack string) error {
	switch {
	case role == wire.RoleDataNode:
		return nil
	case rack != "":
		return shell.Usagef("--rack is for a datanode, not for a %s", role)
	case role == wire.RoleGateway:
		return nil
	case len(c.members()) >= maxMembers:
		return shell.Usagef("a local cluster has at most %d NameNodes, JournalNodes and checkpoint nodes", maxMembers)
	}
	l, err := c.newLaunch(env)
	if err != nil {
		return err
	}
	defer l.dfs.Close()
	if !canServe(l.survey(ctx)) {
		return wire.Unavailable.Errorf("a %s can join only a cluster that is serving; run `dfsctl local start` first", role)
	}
	return nil
}

func destroyCommand(env *shell.Env, place *place) *cobra.Command {
	return &cobra.Command{
		Use:   "destroy",
		Short: "Stop the cluster, and delete it with all its data",
		Args:  cobra.NoArgs,
		RunE: place.change(func(ctx context.Context, c *cluster, _ []string) error {
			if err := env.Confirm(ctx, "delete the cluster in "+c.dir+" and every file that it stores"); err != nil {
				return err
			}
			if err := c.destroy(ctx, env); err != nil {
				return err
			}
			env.Infof("Destroyed the cluster in %s", c.dir)
			return nil
		}),
	}
}
