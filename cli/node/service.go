package node

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/exclude"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const pollInterval = 200 * time.Millisecond

// serviceOptions are the flags of the commands that take nodes in and out of service.
type serviceOptions struct {
	wait, end bool
	period    time.Duration
	racks     []string
}

func serviceCommands(env *shell.Env) []*cobra.Command {
	o := &serviceOptions{period: client.DefaultMaintenance}
	decommission := env.Define(named(o.decommission), &cobra.Command{
		Use:   "decommission NAME...",
		Short: "Copy all that DataNodes hold to the others, so that they can be removed",
		Long: `Stop writes to the DataNodes, and copy their blocks to the others. Keep them
running until they are decommissioned. The command fails at once if the other
DataNodes cannot hold the data.`,
		Example: "  dfsctl node decommission dn3 --wait",
		Args:    cobra.MinimumNArgs(1),
	})
	maintenance := env.Define(named(o.maintenance), &cobra.Command{
		Use:   "maintenance [NAME...]",
		Short: "Let DataNodes be down for a while without their blocks being copied",
		Long: `Stop writes to the DataNodes, and count their replicas as present even while
they are down. Only blocks with no live replica elsewhere are copied first.
Maintenance ends by itself, or with --end.`,
		Example: "  dfsctl node maintenance dn3 --for 30m --wait\n  dfsctl node maintenance --rack /rack2 --end",
		Args:    cobra.ArbitraryArgs,
	})
	maintenance.Flags().Var(shell.DurationFlag(&o.period), "for", "how long it lasts")
	maintenance.Flags().StringSliceVar(&o.racks, "rack", nil, "also every DataNode in or under `RACK`")
	maintenance.Flags().BoolVar(&o.end, "end", false, "end it now")
	refresh := env.Define(shell.Connected(o.refresh), &cobra.Command{
		Use:   "refresh FILE",
		Short: "Decommission the DataNodes in HDFS's exclude file",
		Long: `Decommission the DataNodes that FILE lists, and recommission those that an
earlier file listed and FILE does not. A node that you decommissioned or put in
maintenance with another command is left alone.

FILE has node names, host names or addresses, each with or without a port, and
comments after #. If any entry does not match exactly one DataNode, nothing
changes.`,
		Example: "  dfsctl node refresh /etc/hadoop/dfs.exclude --wait",
		Args:    cobra.ExactArgs(1),
	})
	for _, cmd := range []*cobra.Command{decommission, maintenance, refresh} {
		cmd.Flags().BoolVar(&o.wait, "wait", false, "return only when the nodes are safe to stop")
	}
	maintenance.MarkFlagsMutuallyExclusive("end", "for")
	maintenance.MarkFlagsMutuallyExclusive("end", "wait")
	return []*cobra.Command{decommission, maintenance, refresh, env.Define(named(o.recommission), &cobra.Command{
		Use:   "recommission NAME...",
		Short: "Put DataNodes back in service",
		Args:  cobra.MinimumNArgs(1),
	})}
}

func (o *serviceOptions) decommission(j *shell.Job, names []wire.NodeName) error {
	if err := j.DFS.Decommission(j.Ctx, names...); err != nil {
		return err
	}
	return o.report(j, names, names)
}

func (o *serviceOptions) recommission(j *shell.Job, names []wire.NodeName) error {
	if err := j.DFS.Recommission(j.Ctx, names...); err != nil {
		return err
	}
	return o.report(j, names, nil)
}

func (o *serviceOptions) maintenance(j *shell.Job, names []wire.NodeName) error {
	for _, rack := range o.racks {
		inRack, err := j.DFS.NodesInRack(j.Ctx, rack)
		if err != nil {
			return err
		}
		names = append(names, inRack...)
	}
	if len(names) == 0 {
		return shell.Usagef("name the DataNodes, or give --rack")
	}
	if o.end {
		if err := j.DFS.EndMaintenance(j.Ctx, names...); err != nil {
			return err
		}
		return o.report(j, names, nil)
	}
	if err := j.DFS.StartMaintenance(j.Ctx, o.period, names...); err != nil {
		return err
	}
	status, err := j.DFS.Status(j.Ctx)
	if i := slices.IndexFunc(status.Problems, func(p wire.Problem) bool { return p.Code == wire.CodeCannotWrite }); err == nil && i >= 0 {
		j.Warnf("until the maintenance ends: %s", status.Problems[i].Message)
	}
	return o.report(j, names, names)
}

// report waits for the nodes that are draining, if it was asked to, and tells how all that were named stand.
func (o *serviceOptions) report(j *shell.Job, names, draining []wire.NodeName) error {
	if o.wait && len(draining) > 0 {
		if err := awaitSafe(j, draining); err != nil {
			return err
		}
	}
	nodes, err := j.DFS.NodesNamed(j.Ctx, names...)
	for _, node := range nodes {
		j.Announce(nodeOf(node), "%s", describeService(node))
	}
	return err
}

func describeService(node wire.NodeStatus) string {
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

func awaitSafe(j *shell.Job, names []wire.NodeName) error {
	meter := j.Meter("draining", text.Size)
	defer meter.Stop()
	var most int64
	told := map[wire.NodeName]bool{}
	err := j.AwaitQuietly(j.Ctx, pollInterval, func() (pending, err error) {
		d, err := j.DFS.Draining(j.Ctx, names...)
		if err != nil || len(d.Unsafe) == 0 {
			return nil, err
		}
		most = max(most, d.Bytes)
		meter.Set(most-d.Bytes, d.Bytes)
		var texts []string
		for _, node := range d.Unsafe {
			if node.Drain != nil { // the meter shows the pace, whose changes must not pass for progress
				node.Drain.Pace = wire.Pace{}
			}
			words := fmt.Sprintf("%s has %s", node.Name, describeDrain(node))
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
	if j.Ctx.Err() != nil || shell.CodeOf(err) == shell.ExitUnavailable {
		j.Warnf("the cluster goes on moving the blocks; `dfsctl node recommission` cancels it")
	}
	return err
}

func (o *serviceOptions) refresh(j *shell.Job, args []string) error {
	plan, err := exclude.Plan(j, args[0])
	if err != nil {
		return err
	}
	done, err := j.DFS.Refresh(j.Ctx, plan)
	if err != nil {
		j.Report("", err)
		return o.report(j, done.Recommission, nil)
	}
	names := slices.Concat(plan.Decommission, plan.Recommission, plan.ByHand)
	if len(names) == 0 {
		j.Infof("The file lists no DataNode, and none is out of service because of an earlier one.")
	}
	return o.report(j, names, plan.Decommission)
}
