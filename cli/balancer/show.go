package balancer

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"dfsctl/cli/internal/balancing"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type runJSON struct {
	State wire.BalancerState `json:"state"`
	wire.BalancerGoal
	User      string    `json:"user,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	Mean      float64   `json:"mean"`
	Moved     int64     `json:"moved"`
	Left      int64     `json:"left"`
	Bandwidth int64     `json:"bandwidth"`
	Reason    string    `json:"reason,omitempty"`
}

type planJSON struct {
	wire.BalancerGoal
	wire.BalancerPlan
	// Nodes stands in for the plan's own, so that it comes last and is never null.
	Nodes []wire.PlannedNode `json:"nodes"`
}

func runOf(status wire.BalancerStatus) runJSON {
	run := runJSON{
		State: cmp.Or(status.State, "idle"), BalancerGoal: status.Goal, User: status.User, Mean: status.Mean,
		Moved: status.Moved, Left: status.Left, Bandwidth: status.Bandwidth, Reason: status.Reason,
	}
	if status.Started != 0 {
		run.Started = status.Started.Std()
	}
	if status.Ended != 0 {
		run.Ended = status.Ended.Std()
	}
	return run
}

func describeBandwidth(perSecond int64) string {
	if perSecond == 0 {
		return "full speed"
	}
	return text.Size(perSecond) + "/s into each node"
}

func describeBalance(goal wire.BalancerGoal, mean float64) string {
	if goal.VolumesOnly {
		return fmt.Sprintf("every volume is within %g points of its node's mean", goal.Threshold)
	}
	return fmt.Sprintf("every node is within %g points of the mean, %.1f%%", goal.Threshold, mean)
}

func printRun(env *shell.Env, status wire.BalancerStatus) {
	run := runOf(status)
	if env.JSON {
		env.PrintJSON(run)
		return
	}
	rows := [][]string{{"State", strings.TrimSuffix(string(run.State)+": "+run.Reason, ": ")}}
	left := text.Size(run.Left)
	if status.State != wire.BalancerIdle {
		moved := text.Size(run.Moved) + " in " + balancing.Duration(status)
		if rate := float64(run.Moved) / max(balancing.Elapsed(status).Seconds(), 1); rate > 0 && run.Left > 0 && status.State == wire.BalancerRunning {
			moved += ", " + text.Size(int64(rate)) + "/s"
			left += ", about " + text.FormatDuration(time.Duration(min(float64(run.Left)/rate+1, 1e9))*time.Second)
		}
		rows = append(rows, []string{"Started", run.Started.Local().Format(time.DateTime) + " by " + run.User}, []string{"Moved", moved})
	}
	env.PrintTable(append(rows,
		[]string{"Left", left},
		[]string{"Goal", balancing.DescribeGoal(status.Goal)},
		[]string{"Mean", fmt.Sprintf("%.1f%% used", run.Mean)},
		[]string{"Bandwidth", describeBandwidth(run.Bandwidth)}))
}

func printPlan(env *shell.Env, goal wire.BalancerGoal, plan wire.BalancerPlan) {
	if env.JSON {
		env.PrintJSON(planJSON{goal, plan, append([]wire.PlannedNode{}, plan.Nodes...)})
		return
	}
	rows := [][]string{{"NODE", "RACK", "BEFORE", "AFTER", "CHANGE"}}
	for _, node := range plan.Nodes {
		change := "0"
		if node.After > node.Before {
			change = "+" + text.Size(node.After-node.Before)
		} else if node.After < node.Before {
			change = "-" + text.Size(node.Before-node.After)
		}
		rows = append(rows, []string{string(node.Name), node.Rack, text.UsedShare(node.Before, node.Capacity), text.UsedShare(node.After, node.Capacity), change})
	}
	env.PrintTable(rows)
	switch moves := fmt.Sprintf("A run would move %s in %s", text.Size(plan.Bytes), text.Count(plan.Moves, "block")); {
	case plan.Obstacle != "":
		env.Printf("\n%s, and then be stuck: %s.\n", moves, env.Text(plan.Obstacle))
	case plan.Moves == 0 && len(plan.Uneven) == 0:
		env.Printf("\nNothing to move: %s.\n", describeBalance(goal, plan.Mean))
	case plan.Moves == 0:
		env.Printf("\nNothing would move between nodes.\n")
	default:
		env.Printf("\n%s, and bring every node within %g points of the mean, %.1f%%.\n", moves, goal.Threshold, plan.Mean)
	}
	for _, node := range plan.Uneven {
		env.Printf("%s would move at least %s between its own volumes.\n", node.Name, text.Size(node.Bytes))
	}
}
