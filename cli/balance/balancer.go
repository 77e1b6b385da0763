// Package balance has the commands that show and steer where replicas lie.
package balance

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/screen"
	"dfsctl/cli/shell"
	"dfsctl/tui"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const pollInterval = 200 * time.Millisecond

// balancer is one run of a balancer command.
type balancer struct {
	*shell.Env
	goal      wire.BalancerGoal
	bandwidth int64

	cmd *cobra.Command
	ctx context.Context
	dfs *client.Client
}

// BalancerCommand returns `dfsctl balancer`.
func BalancerCommand(env *shell.Env) *cobra.Command {
	b := &balancer{Env: env, goal: wire.BalancerGoal{Threshold: wire.DefaultThreshold}}
	cmd := b.define(b.run, &cobra.Command{
		Use:   "balancer",
		Short: "Even out how full the DataNodes are",
		Long: `Start a run, or join the current one, and follow it. The NameNode does the work, so the run
outlives this command, a restart and a failover.

The exit code is 0 once every node is within the threshold of the mean, and 1 if the run
cannot get there or is stopped. It is 3 if the run has been paused or held up for --timeout.`,
		Example: "  dfsctl balancer plan\n  dfsctl balancer --threshold 5 --bandwidth 50M",
	}, b.goalFlags, b.bandwidthFlag)
	b.interactiveFlag(cmd)
	steer := func(state wire.BalancerState) func() error { return func() error { return b.steer(state) } }
	cmd.AddCommand(
		b.define(b.plan, &cobra.Command{Use: "plan", Short: "Show what a run would do, and move nothing"}, b.goalFlags),
		b.define(b.start, &cobra.Command{Use: "start", Short: "Start a run, and do not wait for it"}, b.goalFlags, b.bandwidthFlag),
		b.define(b.status, &cobra.Command{Use: "status", Short: "Show the latest run"}),
		b.define(steer(wire.BalancerPaused), &cobra.Command{Use: "pause", Short: "Start no more moves until `balancer resume`"}),
		b.define(steer(wire.BalancerRunning), &cobra.Command{Use: "resume", Short: "Let a paused run go on"}, b.bandwidthFlag),
		b.define(steer(wire.BalancerStopped), &cobra.Command{Use: "stop", Short: "End the run; moves under way are finished"}),
	)
	return cmd
}

func (b *balancer) define(run func() error, cmd *cobra.Command, flags ...func(*cobra.Command)) *cobra.Command {
	for _, add := range flags {
		add(cmd)
	}
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		b.cmd, b.ctx = cmd, cmd.Context()
		if b.dfs, err = b.Client(); err != nil {
			return err
		}
		return run()
	}
	return cmd
}

// interactiveFlag lets the TUI take the command's place. It starts no run until the user says so.
func (b *balancer) interactiveFlag(cmd *cobra.Command) {
	interactive, run := cmd.Flags().BoolP("interactive", "i", false, "preview, start and watch a run in the TUI"), cmd.RunE
	cmd.MarkFlagsMutuallyExclusive("interactive", "bandwidth")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *interactive {
			return screen.Open(cmd, b.Env, tui.Options{Screen: tui.Balancer, Goal: b.goal})
		}
		return run(cmd, args)
	}
}

func (b *balancer) goalFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("threshold", "how many percentage `POINTS` a node may be from the mean (default 10)", func(typed string) (err error) {
		if b.goal.Threshold, err = strconv.ParseFloat(strings.TrimSuffix(typed, "%"), 64); err != nil {
			return errors.New("use a number of percentage points, such as 5 or 2.5")
		}
		return b.goal.Check()
	})
	flags.Func("include", "balance only these `NODES`", shell.NodeList(&b.goal.Include))
	flags.Func("exclude", "leave these `NODES` alone", shell.NodeList(&b.goal.Exclude))
	flags.Func("source", "take replicas only from these `NODES`", shell.NodeList(&b.goal.Source))
}

func (b *balancer) bandwidthFlag(cmd *cobra.Command) {
	cmd.Flags().Func("bandwidth", "let each node take in `SIZE` a second, from now on; 0 is no limit", func(typed string) (err error) {
		b.bandwidth, err = text.ParseSize(strings.TrimSuffix(typed, "/s"))
		return err
	})
}

func (b *balancer) applyBandwidth() error {
	if !b.cmd.Flags().Changed("bandwidth") {
		return nil
	}
	err := b.dfs.SetBalancerBandwidth(b.ctx, b.bandwidth)
	if errors.Is(err, wire.Invalid) {
		return shell.Usage(err)
	}
	return err
}

// begin starts or joins a run, and says which.
func (b *balancer) begin() (status wire.BalancerStatus, err error) {
	// A mistyped node must not leave the bandwidth changed.
	if _, err := b.dfs.NodesNamed(b.ctx, b.goal.Nodes()...); err != nil {
		return status, err
	}
	if err := b.applyBandwidth(); err != nil {
		return status, err
	}
	status, joined, err := b.dfs.StartBalancer(b.ctx, b.goal)
	switch {
	case err != nil:
		return status, err
	case !joined:
		b.Infof("Started the balancer: %s, at %s.", describeGoal(status.Goal), describeBandwidth(status.Bandwidth))
		return status, nil
	case !client.SameGoal(status.Goal, b.goal):
		b.Warnf("the run under way keeps its own goal (%s); for another, run `dfsctl balancer stop` first", describeGoal(status.Goal))
	}
	b.Infof("Joined the run that %s started. It is %s, at %s, and has moved %s.",
		status.User, status.State, describeBandwidth(status.Bandwidth), text.Size(status.Moved))
	return status, nil
}

func (b *balancer) start() error {
	status, err := b.begin()
	if err == nil && b.JSON {
		b.PrintJSON(runOf(status))
	}
	return err
}

func (b *balancer) run() error {
	status, err := b.begin()
	if err != nil {
		return err
	}
	b.Stdout.Flush()
	if status, err = b.follow(status); err != nil {
		if status.State.Active() {
			b.Warnf("the run stays on the NameNode; `dfsctl balancer` joins it again, and `dfsctl balancer stop` ends it")
		}
		return err
	}
	if b.JSON {
		b.PrintJSON(runOf(status))
	}
	switch moved := text.Size(status.Moved); status.State {
	case wire.BalancerStuck:
		return fmt.Errorf("stuck after moving %s: %s", moved, status.Reason)
	case wire.BalancerStopped:
		return fmt.Errorf("the run was stopped after moving %s, with %s left", moved, text.Size(status.Left))
	default:
		b.Infof("Balanced: every node is within %g points of the mean, %.1f%%. Moved %s in %s.", status.Goal.Threshold, status.Mean, moved, duration(status))
		return nil
	}
}

// follow returns the run as it was last seen.
func (b *balancer) follow(first wire.BalancerStatus) (wire.BalancerStatus, error) {
	meter := b.Meter("balancing", text.Size)
	defer meter.Stop()
	last, told := first, ""
	err := b.AwaitQuietly(b.ctx, pollInterval, func() (pending, err error) {
		status, err := b.dfs.Balancer(b.ctx)
		if err != nil {
			return nil, err
		}
		if status.ID != first.ID {
			last.State = wire.BalancerIdle
			return nil, errors.New("the run has ended and another has begun; see `dfsctl balancer status`")
		}
		last = status
		meter.Set(status.Moved-first.Moved, status.Left)
		switch held := holdUp(status); {
		case !status.State.Active():
			return nil, nil
		case held == "":
			// One move may take longer than any timeout. The NameNode judges whether they are getting anywhere.
			told = ""
			return fmt.Errorf("it has been moving blocks for %s", duration(status)), nil
		case held != told:
			told = held
			b.Warnf("%s", held)
		}
		return errors.New(told), nil
	})
	return last, err
}

// holdUp says why an active run is moving nothing, or "".
func holdUp(status wire.BalancerStatus) string {
	if status.State == wire.BalancerPaused {
		return "the run is paused; `dfsctl balancer resume` lets it go on"
	}
	return status.Reason
}

func (b *balancer) status() error {
	status, err := b.dfs.Balancer(b.ctx)
	if err == nil {
		printRun(b.Env, status)
	}
	return err
}

func (b *balancer) steer(state wire.BalancerState) error {
	if err := b.applyBandwidth(); err != nil {
		return err
	}
	status, err := b.dfs.SteerBalancer(b.ctx, state)
	if err == nil && (b.JSON || !b.Quiet) {
		printRun(b.Env, status)
	}
	return err
}

func (b *balancer) plan() error {
	plan, err := b.dfs.PlanBalancer(b.ctx, b.goal)
	if err == nil {
		printPlan(b.Env, b.goal, plan)
	}
	return err
}
