// Package balancing starts a run of the balancer, and follows it to its end.
package balancing

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const pollInterval = 200 * time.Millisecond

// Options say what a run is to do.
type Options struct {
	Goal wire.BalancerGoal
	// Bandwidth, if set, becomes the cluster's balancer_bandwidth.
	Bandwidth *int64
}

// SetBandwidth bounds the bytes a second that each DataNode takes in. A nil bound changes nothing.
func SetBandwidth(j *shell.Job, perSecond *int64) error {
	if perSecond == nil {
		return nil
	}
	err := j.DFS.SetBalancerBandwidth(j.Ctx, *perSecond)
	if errors.Is(err, wire.Invalid) {
		return shell.Usage(err)
	}
	return err
}

// Start starts a run, or joins the one under way. It warns if that one has another goal.
func Start(j *shell.Job, o Options) (status wire.BalancerStatus, joined bool, err error) {
	// A mistyped node must not leave the bandwidth changed.
	if _, err := j.DFS.NodesNamed(j.Ctx, o.Goal.Nodes()...); err != nil {
		return status, false, err
	}
	if err := SetBandwidth(j, o.Bandwidth); err != nil {
		return status, false, err
	}
	status, joined, err = j.DFS.StartBalancer(j.Ctx, o.Goal)
	if err == nil && joined && !client.SameGoal(status.Goal, o.Goal) {
		j.Warnf("the balancer is already running with other options (%s); to change them, run `dfsctl balancer stop` first", DescribeGoal(status.Goal))
	}
	return status, joined, err
}

// Follow shows a run's progress until it ends, and returns it as it was last seen.
func Follow(j *shell.Job, first wire.BalancerStatus) (wire.BalancerStatus, error) {
	meter := j.Meter("balancing", text.Size)
	defer meter.Stop()
	last, told := first, ""
	err := j.AwaitQuietly(j.Ctx, pollInterval, func() (pending, err error) {
		status, err := j.DFS.Balancer(j.Ctx)
		if err != nil {
			return nil, err
		}
		if status.ID != first.ID {
			last.State = wire.BalancerIdle
			return nil, errors.New("the run has ended and another has begun; see `dfsctl balancer status`")
		}
		last = status
		meter.Set(status.Moved-first.Moved, status.Left)
		switch held := stallReason(status); {
		case !status.State.Active():
			return nil, nil
		case held == "":
			// One move may take longer than any timeout. The NameNode judges whether they are getting anywhere.
			told = ""
			return fmt.Errorf("it has been moving blocks for %s", Duration(status)), nil
		case held != told:
			told = held
			j.Warnf("%s", held)
		}
		return errors.New(told), nil
	})
	if err != nil && last.State.Active() {
		j.Warnf("the run has not been stopped; `dfsctl balancer` shows its progress again, and `dfsctl balancer stop` ends it")
	}
	return last, err
}

// stallReason says why an active run is moving nothing, or "".
func stallReason(status wire.BalancerStatus) string {
	if status.State == wire.BalancerPaused {
		return "the run is paused; `dfsctl balancer resume` lets it go on"
	}
	return status.Reason
}

// Outcome returns nil for a run that ended balanced, and otherwise says how it ended.
func Outcome(status wire.BalancerStatus) error {
	switch moved := text.Size(status.Moved); status.State {
	case wire.BalancerStuck:
		return fmt.Errorf("stuck after moving %s: %s", moved, status.Reason)
	case wire.BalancerStopped:
		return fmt.Errorf("the run was stopped after moving %s, with %s left", moved, text.Size(status.Left))
	}
	return nil
}

// DescribeGoal words a goal for people.
func DescribeGoal(goal wire.BalancerGoal) string {
	parts := []string{fmt.Sprintf("within %g points of the mean", goal.Threshold)}
	if goal.VolumesOnly {
		parts = append(parts, "only between the volumes inside each node")
	}
	if goal.VolumeBandwidth > 0 {
		parts = append(parts, "at "+text.Size(goal.VolumeBandwidth)+"/s")
	}
	for i, names := range [][]wire.NodeName{goal.Include, goal.Exclude, goal.Source} {
		if len(names) > 0 {
			parts = append(parts, []string{"only ", "not ", "from "}[i]+text.Names(names))
		}
	}
	return strings.Join(parts, "; ")
}

// Elapsed is how long a run took, or has taken so far.
func Elapsed(status wire.BalancerStatus) time.Duration {
	return max(cmp.Or(status.Ended, wire.TimeOf(time.Now())).Std().Sub(status.Started.Std()), 0)
}

// Duration is Elapsed for people.
func Duration(status wire.BalancerStatus) string {
	return text.FormatDuration(Elapsed(status).Round(time.Second))
}
