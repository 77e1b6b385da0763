// Package safemode describes safe mode, waits for its end, and leaves it.
package safemode

import (
	"strings"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const pollInterval = 50 * time.Millisecond

// JSON is safe mode as --json shows it.
type JSON struct {
	On      bool                  `json:"on"`
	Reasons []wire.SafeModeReason `json:"reasons"`
}

// Describe returns safe mode as --json shows it.
func Describe(reasons []wire.SafeModeReason) JSON {
	return JSON{On: len(reasons) > 0, Reasons: append([]wire.SafeModeReason{}, reasons...)}
}

// OnOrOff returns "ON" if there is any reason for safe mode, and otherwise "OFF".
func OnOrOff(reasons []wire.SafeModeReason) string {
	if len(reasons) > 0 {
		return "ON"
	}
	return "OFF"
}

// Err returns an error that gives the reasons for safe mode, or nil if there are none.
func Err(reasons []wire.SafeModeReason) error {
	if len(reasons) == 0 {
		return nil
	}
	return wire.SafeMode.Errorf("the NameNode is in safe mode: %s; see `dfsctl safemode get`", join(reasons, "; "))
}

func join(reasons []wire.SafeModeReason, separator string) string {
	messages := make([]string, len(reasons))
	for i, reason := range reasons {
		messages[i] = reason.Message
	}
	return strings.Join(messages, separator)
}

// Await returns once safe mode is off. It gives up when the reasons have not changed for --timeout.
func Await(j *shell.Job) error {
	return j.Await(j.Ctx, pollInterval, func() (pending, err error) {
		status, err := j.DFS.Status(j.Ctx)
		return Err(status.SafeMode), err
	})
}

// Leave ends safe mode, and asks first if that takes force. If reasons remain, it returns them with an error.
func Leave(j *shell.Job) (remaining []wire.SafeModeReason, err error) {
	status, err := j.DFS.Status(j.Ctx)
	if err != nil {
		return nil, err
	}
	if forced := client.NeedForce(status.SafeMode); len(forced) > 0 {
		if err := j.Confirm(j.Ctx, "force the NameNode out of safe mode, although "+join(forced, ", and ")); err != nil {
			return nil, err
		}
	}
	if remaining, err = j.DFS.LeaveSafeMode(j.Ctx, status.SafeMode); len(remaining) > 0 {
		err = wire.Failed.Errorf("safe mode is still on, for reasons that this did not lift; see `dfsctl safemode get`")
	}
	return remaining, err
}

// IsOnFor reports whether the cluster is in safe mode for the reason with this code.
func IsOnFor(j *shell.Job, code string) (bool, error) {
	if err := j.Connect(); err != nil {
		return false, err
	}
	status, err := j.DFS.Status(j.Ctx)
	return status.InSafeModeFor(code), err
}
