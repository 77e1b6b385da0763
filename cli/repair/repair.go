// Package repair has `dfsctl repair`.
package repair

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/policy"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type repairJSON struct {
	Paused          bool                `json:"paused"`
	Bandwidth       int64               `json:"bandwidth"`
	UnderReplicated int64               `json:"under_replicated"`
	Misplaced       int64               `json:"mis_replicated"`
	Excess          int64               `json:"excess"`
	Corrupt         int64               `json:"corrupt"`
	Missing         int64               `json:"missing"`
	Unreachable     int64               `json:"unreachable"`
	Progress        wire.RepairProgress `json:"progress"`
}

// Command returns `dfsctl repair`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Watch, pause or slow down the repair of blocks that lack copies",
		Long:  "Repair runs by itself. To wait for it, or to learn what stands in its way, run\n`dfsctl fsck --repair`.",
	}
	cmd.AddCommand(env.Define(shell.Connected(show), &cobra.Command{
		Use:   "status",
		Short: "Show whether repair runs, how much it has to do, and how long that will take",
	}), env.Define(shell.Connected(setPaused(true)), &cobra.Command{
		Use:   "pause",
		Short: "Start no more copies or removals, until `repair resume`",
	}), env.Define(shell.Connected(setPaused(false)), &cobra.Command{
		Use:   "resume",
		Short: "Let repair go on",
	}), env.Define(shell.Connected(setBandwidth), &cobra.Command{
		Use:     "bandwidth SIZE",
		Short:   "Set the bytes a second that each DataNode takes in for repair; 0 is no limit",
		Example: "  dfsctl repair bandwidth 50M",
		Args:    cobra.ExactArgs(1),
	}))
	return cmd
}

func setPaused(paused bool) shell.Run {
	return func(j *shell.Job, _ []string) error { return showAfter(j, j.DFS.SetRepairPaused(j.Ctx, paused)) }
}

func setBandwidth(j *shell.Job, args []string) error {
	return showAfter(j, policy.Change(j, "repair_bandwidth="+args[0]))
}

// showAfter shows the state after a change, unless that failed with err.
func showAfter(j *shell.Job, err error) error {
	if err != nil || j.Quiet && !j.JSON {
		return err
	}
	return show(j, nil)
}

func show(j *shell.Job, _ []string) error {
	policy, _, err := j.DFS.Policy(j.Ctx)
	if err != nil {
		return err
	}
	status, err := j.DFS.Status(j.Ctx)
	if err != nil {
		return err
	}
	b := status.Blocks
	if j.JSON {
		j.PrintJSON(repairJSON{policy.RepairPaused, policy.RepairBandwidth, b.UnderReplicated, b.Misplaced, b.Excess, b.Corrupt, b.Missing, b.Unreachable, status.Repair})
		return nil
	}
	state, bandwidth := "running", "no limit"
	switch {
	case policy.RepairPaused:
		state = "paused; `dfsctl repair resume` lets it go on"
	case len(status.SafeMode) > 0:
		state = "waiting for safe mode to end"
	case status.Repair.Obstacle != "":
		state = "held up: " + status.Repair.Obstacle
	}
	if policy.RepairBandwidth > 0 {
		bandwidth = text.Size(policy.RepairBandwidth) + "/s into each DataNode"
	}
	j.PrintTable([][]string{
		{"Repair", state},
		{"Bandwidth", bandwidth},
		{"Progress", text.Repair(status.Repair)},
		{"Too few copies", text.Count(b.UnderReplicated, "block")},
		{"In the wrong places", text.Count(b.Misplaced, "block")},
		{"Copies to remove", text.Count(b.Excess, "block")},
		{"No good copy in reach", text.Count(b.Missing+b.Corrupt+b.Unreachable, "block")},
	})
	return nil
}
