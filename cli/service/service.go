// Package service has the commands that take nodes in and out of service.
package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/admin"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	pollInterval       = 200 * time.Millisecond
	defaultMaintenance = 30 * time.Minute
)

// job is one run of a command, with its flags.
type job struct {
	*shell.Env
	wait, end bool
	period    time.Duration
	racks     []string
	state     string

	ctx context.Context
	dfs *client.Client
}

// Commands returns the subcommands of `dfsctl node` that take nodes in and out of service.
func Commands(env *shell.Env) []*cobra.Command {
	j := &job{Env: env, period: defaultMaintenance}
	decommission := j.define(named(j.decommission), &cobra.Command{
		Use:   "decommission NAME...",
		Short: "Copy all that DataNodes hold to the others, so that they can be removed",
		Long: `Stop writes to the DataNodes, and copy their blocks to the others. Keep them running until they are
decommissioned. It is refused at once if the others cannot hold the data.`,
		Example: "  dfsctl node decommission dn3 --wait",
		Args:    cobra.MinimumNArgs(1),
	})
	maintenance := j.define(named(j.maintenance), &cobra.Command{
		Use:   "maintenance [NAME...]",
		Short: "Let DataNodes be down for a while without their blocks being copied",
		Long: `Stop writes to the DataNodes, and count their replicas as present even while they are down. Only blocks
with no live replica elsewhere are copied first. Maintenance ends by itself, or with --end.`,
		Example: "  dfsctl node maintenance dn3 --for 30m --wait\n  dfsctl node maintenance --rack /rack2 --end",
	})
	maintenance.Flags().Var(shell.DurationFlag(&j.period), "for", "how long it lasts")
	maintenance.Flags().StringSliceVar(&j.racks, "rack", nil, "also every DataNode in or under `RACK`")
	maintenance.Flags().BoolVar(&j.end, "end", false, "end it now")
	refresh := j.define(j.refresh, &cobra.Command{
		Use:   "refresh FILE",
		Short: "Decommission the DataNodes in HDFS's exclude file",
		Long: `Decommission the DataNodes that FILE lists, and recommission those that only an earlier file did.
An order given by hand is left alone. FILE has node names, host names or addresses, each with or
without a port, and comments after #. If any entry is not exactly one DataNode, nothing changes.`,
		Example: "  dfsctl node refresh /etc/hadoop/dfs.exclude --wait",
		Args:    cobra.ExactArgs(1),
	})
	for _, cmd := range []*cobra.Command{decommission, maintenance, refresh} {
		cmd.Flags().BoolVar(&j.wait, "wait", false, "return only when the nodes are safe to stop")
	}
	maintenance.MarkFlagsMutuallyExclusive("end", "for")
	maintenance.MarkFlagsMutuallyExclusive("end", "wait")
	return []*cobra.Command{decommission, maintenance, refresh, j.okToStopCommand(), j.waitCommand(), j.define(named(j.recommission), &cobra.Command{
		Use:   "recommission NAME...",
		Short: "Put DataNodes back in service",
		Args:  cobra.MinimumNArgs(1),
	})}
}

func (j *job) define(run func(args []string) error, cmd *cobra.Command) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		j.ctx = cmd.Context()
		if j.dfs, err = j.Client(); err != nil {
			return err
		}
		return run(args)
	}
	return cmd
}

// named takes a command's arguments as nodes' names.
func named(run func([]wire.NodeName) error) func([]string) error {
	return func(args []string) error {
		var names []wire.NodeName
		for _, arg := range args {
			if err := shell.NodeList(&names)(arg); err != nil {
				return shell.Usage(err)
			}
		}
		return run(names)
	}
}

func (j *job) decommission(names []wire.NodeName) error {
	if err := j.dfs.Decommission(j.ctx, names...); err != nil {
		return err
	}
	return j.conclude(names, names)
}

func (j *job) recommission(names []wire.NodeName) error {
	if err := j.dfs.Recommission(j.ctx, names...); err != nil {
		return err
	}
	return j.conclude(names, nil)
}

func (j *job) maintenance(names []wire.NodeName) error {
	for _, rack := range j.racks {
		inRack, err := j.dfs.NodesInRack(j.ctx, rack)
		if err != nil {
			return err
		}
		names = append(names, inRack...)
	}
	if len(names) == 0 {
		return shell.Usagef("name the DataNodes, or give --rack")
	}
	if j.end {
		if err := j.dfs.EndMaintenance(j.ctx, names...); err != nil {
			return err
		}
		return j.conclude(names, nil)
	}
	if err := j.dfs.StartMaintenance(j.ctx, j.period, names...); err != nil {
		return err
	}
	status, err := j.dfs.Status(j.ctx)
	if i := slices.IndexFunc(status.Problems, func(p wire.Problem) bool { return p.Code == "CANNOT_WRITE" }); err == nil && i >= 0 {
		j.Warnf("until the maintenance ends: %s", status.Problems[i].Message)
	}
	return j.conclude(names, names)
}

// conclude waits for the nodes that are draining, if it was asked to, and tells how all that were named stand.
func (j *job) conclude(names, draining []wire.NodeName) error {
	if j.wait && len(draining) > 0 {
		if err := j.awaitSafe(draining); err != nil {
			return err
		}
	}
	nodes, err := j.dfs.NodesNamed(j.ctx, names...)
	for _, node := range nodes {
		j.Announce(admin.NodeJSON(node), "%s", standing(node))
	}
	return err
}

func standing(node wire.NodeStatus) string {
	words := fmt.Sprintf("%s is %s", node.Name, node.Service)
	switch node.Service {
	case wire.InService:
		return fmt.Sprintf("%s is in service, and %s.", node.Name, node.State)
	case wire.Maintenance:
		words = fmt.Sprintf("%s is in maintenance until %s", node.Name, node.Until.Std().Local().Format(time.DateTime))
	}
	if node.Drain != nil && node.Drain.Safe {
		return words + ", and safe to stop."
	}
	return words + ". Keep it up until `dfsctl node ls` calls it safe to stop, or use --wait."
}

func (j *job) awaitSafe(names []wire.NodeName) error {
	meter := j.Meter("draining", text.Size)
	defer meter.Stop()
	var most int64
	told := map[wire.NodeName]bool{}
	err := j.AwaitQuietly(j.ctx, pollInterval, func() (pending, err error) {
		d, err := j.dfs.Draining(j.ctx, names...)
		if err != nil || len(d.Unsafe) == 0 {
			return nil, err
		}
		most = max(most, d.Bytes)
		meter.Set(most-d.Bytes, d.Bytes)
		var texts []string
		for _, node := range d.Unsafe {
			words := fmt.Sprintf("%s has %s", node.Name, admin.DescribeDrain(node))
			if node.Drain != nil && node.Drain.Obstacle != "" && !told[node.Name] {
				told[node.Name] = true
				j.Warnf("%s", words)
			}
			// The drain of a node that has just stopped goes on once it is late, which may take as long as the timeout.
			if node.State == wire.NodeLive && node.Silent > j.Timeout/2 {
				words += fmt.Sprintf(", and has been silent for %v", node.Silent.Round(time.Second))
			}
			texts = append(texts, words)
		}
		return errors.New(strings.Join(texts, "; ")), nil
	})
	if j.ctx.Err() != nil || shell.CodeOf(err) == shell.ExitUnavailable {
		j.Warnf("the order stands, and the drain goes on; `dfsctl node recommission` cancels it")
	}
	return err
}
