// Package balancer has `dfsctl balancer`.
package balancer

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dfsctl/cli/internal/balancing"
	"dfsctl/cli/internal/fullscreen"
	"dfsctl/cli/shell"
	"dfsctl/tui"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// options are the flags of all the balancer's commands.
type options struct {
	balancing.Options
	interactive bool
}

// Command returns `dfsctl balancer`.
func Command(env *shell.Env) *cobra.Command {
	o := &options{}
	o.Goal.Threshold = wire.DefaultThreshold
	cmd := env.Define(o.run, &cobra.Command{
		Use:   "balancer",
		Short: "Even out how full the DataNodes are, and the disks inside each",
		Long: `Move replicas from fuller DataNodes and disks to emptier ones, and show the
progress. If a run is already under way, show that one. The NameNode does the
work, so the run goes on after this command ends, and after a restart or a
failover.

The exit code is 0 once every node's use of space is within the threshold of the
cluster's mean, and every volume's is within the threshold of its node's. It is
1 if the run cannot get there or is stopped, and 3 if it has been paused or held
up for --timeout.`,
		Example: "  dfsctl balancer plan\n  dfsctl balancer --threshold 5 --bandwidth 50M",
	})
	plan := env.Define(shell.Connected(o.plan), &cobra.Command{Use: "plan", Short: "Show what a run would do, and move nothing"})
	start := env.Define(shell.Connected(o.start), &cobra.Command{Use: "start", Short: "Start a run, and do not wait for it"})
	resume := env.Define(o.steer(wire.BalancerRunning), &cobra.Command{Use: "resume", Short: "Let a paused run go on"})
	cmd.AddCommand(plan, start, resume,
		env.Define(shell.Connected(showStatus), &cobra.Command{Use: "status", Short: "Show the latest run"}),
		env.Define(o.steer(wire.BalancerPaused), &cobra.Command{Use: "pause", Short: "Start no more moves until `balancer resume`"}),
		env.Define(o.steer(wire.BalancerStopped), &cobra.Command{Use: "stop", Short: "End the run; moves under way are finished"}),
	)
	for _, c := range []*cobra.Command{cmd, plan, start} {
		o.addGoalFlags(c.Flags())
	}
	for _, c := range []*cobra.Command{cmd, start, resume} {
		c.Flags().Func("bandwidth", "let each node take in `SIZE` a second, from now on; 0 is no limit", o.parseBandwidth)
	}
	cmd.Flags().BoolVarP(&o.interactive, "interactive", "i", false, "preview, start and watch a run in the TUI")
	cmd.MarkFlagsMutuallyExclusive("interactive", "bandwidth")
	return cmd
}

func (o *options) addGoalFlags(flags *pflag.FlagSet) {
	flags.Func("threshold", "how many percentage `POINTS` a node may be from the mean (default 10)", func(typed string) (err error) {
		o.Goal.Threshold, err = text.ParseThreshold(typed)
		return err
	})
	flags.Func("include", "balance only these `NODES`", shell.NodeList(&o.Goal.Include))
	flags.Func("exclude", "leave these `NODES` alone", shell.NodeList(&o.Goal.Exclude))
	flags.Func("source", "take replicas only from these `NODES`", shell.NodeList(&o.Goal.Source))
	flags.BoolVar(&o.Goal.VolumesOnly, "volumes-only", false, "even out the volumes inside each node, and move nothing between nodes")
}

func (o *options) parseBandwidth(typed string) error {
	perSecond, err := text.ParseRate(typed)
	o.Bandwidth = &perSecond
	return err
}

// begin starts or joins a run, and says which.
func (o *options) begin(j *shell.Job) (wire.BalancerStatus, error) {
	status, joined, err := balancing.Start(j, o.Options)
	switch {
	case err != nil:
	case joined:
		j.Infof("Joined the run that %s started. It is %s, at %s, and has moved %s.",
			status.User, status.State, describeBandwidth(status.Bandwidth), text.Size(status.Moved))
	default:
		j.Infof("Started the balancer: %s, at %s.", balancing.DescribeGoal(status.Goal), describeBandwidth(status.Bandwidth))
	}
	return status, err
}

func (o *options) start(j *shell.Job, _ []string) error {
	status, err := o.begin(j)
	if err == nil && j.JSON {
		j.PrintJSON(runOf(status))
	}
	return err
}

func (o *options) run(j *shell.Job, _ []string) error {
	if o.interactive { // the TUI starts no run until the user says so
		return fullscreen.Open(j, tui.Options{Screen: tui.Balancer, Goal: o.Goal})
	}
	if err := j.Connect(); err != nil {
		return err
	}
	status, err := o.begin(j)
	if err != nil {
		return err
	}
	j.Stdout.Flush()
	if status, err = balancing.Follow(j, status); err != nil {
		return err
	}
	if j.JSON {
		j.PrintJSON(runOf(status))
	}
	if err := balancing.Outcome(status); err != nil {
		return err
	}
	j.Infof("Balanced: %s. Moved %s in %s.", describeBalance(status.Goal, status.Mean), text.Size(status.Moved), balancing.Duration(status))
	return nil
}

func showStatus(j *shell.Job, _ []string) error {
	status, err := j.DFS.Balancer(j.Ctx)
	if err == nil {
		printRun(j.Env, status)
	}
	return err
}

func (o *options) steer(state wire.BalancerState) shell.Run {
	return shell.Connected(func(j *shell.Job, _ []string) error {
		if err := balancing.SetBandwidth(j, o.Bandwidth); err != nil {
			return err
		}
		status, err := j.DFS.SteerBalancer(j.Ctx, state)
		if err == nil && (j.JSON || !j.Quiet) {
			printRun(j.Env, status)
		}
		return err
	})
}

func (o *options) plan(j *shell.Job, _ []string) error {
	plan, err := j.DFS.PlanBalancer(j.Ctx, o.Goal)
	if err == nil {
		printPlan(j.Env, o.Goal, plan)
	}
	return err
}
