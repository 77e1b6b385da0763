package operate

import (
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/admin"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// SafeModeCommand returns `dfsctl safemode`.
func SafeModeCommand(env *shell.Env) *cobra.Command {
	cmd := admin.SafeModeCommand(env)
	cmd.AddCommand(define(env, enterSafeMode, &cobra.Command{
		Use:   "enter",
		Short: "Make the cluster read-only until `safemode leave`, also across restarts",
	}), define(env, leaveSafeMode, &cobra.Command{
		Use:   "leave",
		Short: "End safe mode",
		Long: `Lift an operator's order for safe mode. While another reason stands, this is dangerous and asks first:
it ends the wait for DataNodes at start-up, and accepts metadata that was rolled back. It deletes nothing.

A low or failed disk keeps safe mode on, and the exit code is then 1.`,
	}))
	return cmd
}

func enterSafeMode(j job, _ []string) error {
	_, err := j.setSafeMode(&wire.SetSafeModeRequest{On: true})
	return err
}

func leaveSafeMode(j job, _ []string) error {
	status, err := j.dfs.Status(j.ctx)
	if err != nil {
		return err
	}
	var others []string
	for _, reason := range status.SafeMode {
		if reason.Code != wire.SafeModeOperator {
			others = append(others, reason.Message)
		}
	}
	if len(others) > 0 {
		if err := j.Confirm(j.ctx, "force the NameNode out of safe mode, although "+strings.Join(others, ", and ")); err != nil {
			return err
		}
	}
	on, err := j.setSafeMode(&wire.SetSafeModeRequest{Force: len(others) > 0})
	if err == nil && on {
		return wire.Failed.Errorf("safe mode is still on, for reasons that this did not lift; see `dfsctl safemode get`")
	}
	return err
}

// setSafeMode gives the order, and prints what stands afterwards.
func (j job) setSafeMode(request *wire.SetSafeModeRequest) (on bool, err error) {
	if _, err := client.Change(j.ctx, j.dfs, wire.SetSafeMode, request); err != nil {
		return false, err
	}
	status, err := j.dfs.Status(j.ctx)
	if err == nil && (j.JSON || !j.Quiet) {
		admin.PrintSafeMode(j.Env, status)
	}
	return len(status.SafeMode) > 0, err
}
