package operate

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/admin"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
)

type repairJSON struct {
	Paused          bool  `json:"paused"`
	Bandwidth       int64 `json:"bandwidth"`
	UnderReplicated int64 `json:"under_replicated"`
	Misplaced       int64 `json:"mis_replicated"`
	Excess          int64 `json:"excess"`
	Corrupt         int64 `json:"corrupt"`
	Missing         int64 `json:"missing"`
	Unreachable     int64 `json:"unreachable"`
}

// RepairCommand returns `dfsctl repair`.
func RepairCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Watch, pause and pace the making of new copies",
		Long:  "Repair runs by itself. To wait for it, or to learn what stands in its way, run `dfsctl fsck --repair`.",
	}
	cmd.AddCommand(define(env, func(j job, _ []string) error { return j.showRepair() }, &cobra.Command{
		Use:   "status",
		Short: "Show whether repair runs, and how much it has to do",
	}), define(env, func(j job, _ []string) error { return j.steerRepair("repair_paused=true") }, &cobra.Command{
		Use:   "pause",
		Short: "Start no more copies or removals, until `repair resume`",
	}), define(env, func(j job, _ []string) error { return j.steerRepair("repair_paused=false") }, &cobra.Command{
		Use:   "resume",
		Short: "Let repair go on",
	}), define(env, func(j job, args []string) error { return j.steerRepair("repair_bandwidth=" + args[0]) }, &cobra.Command{
		Use:     "bandwidth SIZE",
		Short:   "Set the bytes a second that each DataNode takes in for repair; 0 is no limit",
		Example: "  dfsctl repair bandwidth 50M",
		Args:    cobra.ExactArgs(1),
	}))
	return cmd
}

func (j job) steerRepair(assignment string) error {
	if err := admin.ChangePolicy(j.ctx, j.dfs, []string{assignment}); err != nil || j.Quiet && !j.JSON {
		return err
	}
	return j.showRepair()
}

func (j job) showRepair() error {
	policy, _, err := j.dfs.Policy(j.ctx)
	if err != nil {
		return err
	}
	status, err := j.dfs.Status(j.ctx)
	if err != nil {
		return err
	}
	b := status.Blocks
	if j.JSON {
		j.PrintJSON(repairJSON{policy.RepairPaused, policy.RepairBandwidth, b.UnderReplicated, b.Misplaced, b.Excess, b.Corrupt, b.Missing, b.Unreachable})
		return nil
	}
	state, bandwidth := "running", "no limit"
	if policy.RepairPaused {
		state = "paused; `dfsctl repair resume` lets it go on"
	} else if len(status.SafeMode) > 0 {
		state = "waiting for safe mode to end"
	}
	if policy.RepairBandwidth > 0 {
		bandwidth = text.Size(policy.RepairBandwidth) + "/s into each DataNode"
	}
	j.PrintTable([][]string{
		{"Repair", state},
		{"Bandwidth", bandwidth},
		{"Too few copies", text.Count(b.UnderReplicated, "block")},
		{"In the wrong places", text.Count(b.Misplaced, "block")},
		{"Copies to remove", text.Count(b.Excess, "block")},
		{"No good copy in reach", text.Count(b.Missing+b.Corrupt+b.Unreachable, "block")},
	})
	return nil
}
