package safemode

import (
	"slices"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// IsOnFor reports whether the cluster is in safe mode for the reason with this code.
func IsOnFor(j *shell.Job, code string) (bool, error) {
	if err := j.Connect(); err != nil {
		return false, err
	}
	status, err := j.DFS.Status(j.Ctx)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(status.SafeMode, func(r wire.SafeModeReason) bool { return r.Code == code }), nil
}
