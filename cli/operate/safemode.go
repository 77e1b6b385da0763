package operate

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/admin"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// SafeModeCommand returns `dfsctl safemode`.
func SafeModeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "safemode", Short: "See whether the cluster is read-only and why, or turn that on and off"}
	cmd.AddCommand(define(env, getSafeMode, &cobra.Command{
		Use:   "get",
		Short: "Say whether safe mode is on, why, and how it ends",
	}), define(env, awaitWritable, &cobra.Command{
		Use:   "wait",
		Short: "Wait until safe mode is off",
		Long:  "Wait until safe mode is off. Exit with 3 if its reasons have not changed for --timeout.",
	}), define(env, enterSafeMode, &cobra.Command{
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

func getSafeMode(j job, _ []string) error {
	status, err := j.dfs.Status(j.ctx)
	if err == nil {
		admin.PrintSafeMode(j.Env, status)
	}
	return err
}

func awaitWritable(j job, _ []string) error {
	var status wire.ClusterStatus
	err := j.Await(j.ctx, 50*time.Millisecond, func() (pending, err error) {
		if status, err = j.dfs.Status(j.ctx); err != nil {
			return nil, err
		}
		return admin.InSafeMode(status), nil
	})
	if err == nil {
		admin.PrintSafeMode(j.Env, status)
	}
	return err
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
