// Package local has `dfsctl local`, which runs a whole cluster on this machine.
package local

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/localcluster"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// options are the flags of all the commands.
type options struct {
	dir   string
	shape localcluster.Shape
	rack  string
}

// Command returns `dfsctl local`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Run a whole cluster on this machine",
		Long:  "Run a whole cluster on this machine. Each node is a process of its own, which\nlistens on loopback and runs in the background.",
	}
	o := &options{}
	cmd.PersistentFlags().StringVar(&o.dir, "dir", "", "the cluster's `DIR` (default: ~/.local/state/dfsctl/local)")
	add := env.Define(o.change(o.add), &cobra.Command{
		Use:       "add datanode|namenode|journalnode|checkpointnode|gateway",
		Short:     "Add a node, and start it",
		Example:   "  dfsctl local add datanode --rack /rack3 --set volume_capacity=1G\n  dfsctl local add namenode",
		ValidArgs: []string{string(wire.RoleDataNode), string(wire.RoleNameNode), string(wire.RoleJournalNode), string(wire.RoleCheckpointNode), string(wire.RoleGateway)},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
	})
	add.Flags().StringVar(&o.rack, "rack", "", "a new DataNode's `RACK` (default: the next in turn)")
	cmd.AddCommand(o.startCommand(env), add, env.Define(o.change(remove), &cobra.Command{
		Use:     "remove NODE",
		Aliases: []string{"rm", "drop"},
		Short:   "Take a node out of the running cluster, and delete its folder",
		Long: `Take a node out of the running cluster, stop it and delete its folder. A
DataNode is decommissioned first, which is refused if the others cannot hold its
blocks.`,
		Args: cobra.ExactArgs(1),
	}), env.Define(o.change(stop), &cobra.Command{
		Use:   "stop [NODE...]",
		Short: "Stop all nodes, or those named, and keep their data",
		Args:  cobra.ArbitraryArgs,
	}), env.Define(o.status, &cobra.Command{
		Use:   "status",
		Short: "List the nodes, and whether each is running",
	}), env.Define(o.change(destroy), &cobra.Command{
		Use:   "destroy",
		Short: "Stop the cluster, and delete it with all its data",
	}))
	return cmd
}

// folder returns the folder that --dir names, or the default one.
func (o *options) folder(j *shell.Job) (string, error) {
	dir, given := o.dir, j.Given("dir")
	if !given {
		dir = settings.LocalClusterDir(j.Getenv)
	}
	switch {
	case dir == "":
		return "", shell.Usagef("HOME is not set; name the cluster's folder with --dir")
	case j.ConfigFile != "" && !given:
		return "", shell.Usagef("--config does not choose a local cluster; name its folder with --dir")
	}
	return filepath.Abs(dir)
}

// meantFolder is folder, but never guesses between two clusters: the wrong one may be about to be destroyed.
func (o *options) meantFolder(j *shell.Job) (string, error) {
	dir, err := o.folder(j)
	if err != nil || j.Given("dir") {
		return dir, err
	}
	return dir, localcluster.CheckMeant(j.Env, dir)
}

// change is the body of a command that changes a cluster that exists.
func (o *options) change(run func(j *shell.Job, c *localcluster.Cluster, args []string) error) shell.Run {
	return func(j *shell.Job, args []string) error {
		dir, err := o.meantFolder(j)
		if err != nil {
			return err
		}
		return localcluster.Change(j.Ctx, j.Env, dir, func(c *localcluster.Cluster) error { return run(j, c, args) })
	}
}

func (o *options) add(j *shell.Job, c *localcluster.Cluster, args []string) error {
	if err := c.Add(j.Ctx, j.Env, wire.Role(args[0]), o.rack); err != nil || j.Quiet && !j.JSON {
		return err
	}
	_, err := printStatus(j.Env, c)
	return err
}

func remove(j *shell.Job, c *localcluster.Cluster, args []string) error {
	if err := c.Remove(j.Ctx, j.Env, args[0]); err != nil {
		return err
	}
	j.Announce(map[string]string{"removed": args[0]}, "Removed %s", args[0])
	return nil
}

func stop(j *shell.Job, c *localcluster.Cluster, names []string) error {
	if err := c.Stop(j.Ctx, j.Env, names); err != nil {
		return err
	}
	if j.JSON {
		_, err := printStatus(j.Env, c)
		return err
	}
	if len(names) == 0 {
		names = c.Nodes
	}
	j.Infof("Stopped %s. The data stays in %s", strings.Join(names, ", "), c.Dir())
	return nil
}

func destroy(j *shell.Job, c *localcluster.Cluster, _ []string) error {
	if err := j.Confirm(j.Ctx, "delete the cluster in "+c.Dir()+" and every file that it stores"); err != nil {
		return err
	}
	if err := c.Destroy(j.Ctx, j.Env); err != nil {
		return err
	}
	j.Infof("Destroyed the cluster in %s", c.Dir())
	return nil
}

func (o *options) status(j *shell.Job, _ []string) error {
	dir, err := o.meantFolder(j)
	if err != nil {
		return err
	}
	c, err := localcluster.Read(dir)
	if err != nil {
		return err
	}
	if err := c.CheckComplete(); err != nil {
		return err
	}
	_, err = printStatus(j.Env, c)
	return err
}

// printStatus lists the nodes, and returns them.
func printStatus(env *shell.Env, c *localcluster.Cluster) ([]localcluster.NodeStatus, error) {
	nodes, err := c.Status(env)
	if err != nil {
		return nil, err
	}
	rows := [][]string{{"NAME", "ROLE", "STATE", "PID", "ADDRESS", "DIR"}}
	for _, n := range nodes {
		if env.JSON {
			env.PrintJSON(n)
		}
		state, process := "stopped", "-"
		if n.Running {
			state, process = "running", strconv.Itoa(n.PID)
		}
		rows = append(rows, []string{n.Name, string(n.Role), state, process, strings.TrimSpace(cmp.Or(n.URL, n.Address) + " " + n.HDFSURL), n.Dir})
	}
	if !env.JSON {
		env.PrintTable(rows)
	}
	return nodes, nil
}
