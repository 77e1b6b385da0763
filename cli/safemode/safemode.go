// Package safemode has `dfsctl safemode`.
package safemode

import (
	"github.com/spf13/cobra"

	"dfsctl/cli/internal/safemode"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Command returns `dfsctl safemode`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "safemode", Short: "See whether the cluster is read-only and why, or turn that on and off"}
	cmd.AddCommand(env.Define(shell.Connected(get), &cobra.Command{
		Use:   "get",
		Short: "Say whether safe mode is on, why, and how it ends",
	}), env.Define(shell.Connected(wait), &cobra.Command{
		Use:   "wait",
		Short: "Wait until safe mode is off",
		Long: `Wait until safe mode is off. Exit with 3 if its reasons have not changed for
--timeout.`,
	}), env.Define(shell.Connected(enter), &cobra.Command{
		Use:   "enter",
		Short: "Make the cluster read-only until `safemode leave`, also across restarts",
	}), env.Define(shell.Connected(leave), &cobra.Command{
		Use:   "leave",
		Short: "End safe mode",
		Long: `End the safe mode that "dfsctl safemode enter" began.

If the NameNode is in safe mode for another reason too, leaving is dangerous, so
the command asks first. It then stops waiting for DataNodes to report after a
start, and accepts metadata that was rolled back to an older copy. It deletes
nothing.

If the NameNode's disk is nearly full or has failed, safe mode stays on, and the
exit code is 1.`,
	}))
	return cmd
}

func get(j *shell.Job, _ []string) error {
	status, err := j.DFS.Status(j.Ctx)
	if err == nil {
		show(j.Env, status.SafeMode)
	}
	return err
}

func wait(j *shell.Job, _ []string) error {
	err := safemode.Await(j)
	if err == nil {
		show(j.Env, nil)
	}
	return err
}

func enter(j *shell.Job, _ []string) error {
	reasons, err := j.DFS.EnterSafeMode(j.Ctx)
	if err == nil && (j.JSON || !j.Quiet) {
		show(j.Env, reasons)
	}
	return err
}

func leave(j *shell.Job, _ []string) error {
	remaining, err := safemode.Leave(j)
	if (err == nil || len(remaining) > 0) && (j.JSON || !j.Quiet) {
		show(j.Env, remaining)
	}
	return err
}

// show says whether safe mode is on, why, and how it ends.
func show(env *shell.Env, reasons []wire.SafeModeReason) {
	if env.JSON {
		env.PrintJSON(safemode.Describe(reasons))
		return
	}
	env.Printf("Safe mode is %s\n", safemode.OnOrOff(reasons))
	var rows [][]string
	for _, reason := range reasons {
		rows = append(rows, []string{reason.Code, reason.Message})
		for _, node := range reason.Nodes {
			rows = append(rows, []string{"", "Waiting for DataNode " + string(node)})
		}
		for _, path := range reason.Paths {
			rows = append(rows, []string{"", "Waiting for " + path})
		}
		rows = append(rows, []string{"", "Next: " + reason.Next})
	}
	env.PrintTable(rows)
}
