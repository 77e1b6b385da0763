// Package policy changes the settings that a running cluster keeps.
package policy

import (
	"cmp"
	"time"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// Change applies KEY=VALUE assignments to the policy of j's cluster, keeping what others change meanwhile.
// It asks before a change that loses data.
func Change(j *shell.Job, assignments ...string) error {
	return j.DFS.UpdatePolicy(j.Ctx, func(policy *wire.Policy) error {
		wanted := settings.Default()
		wanted.Policy = *policy
		if err := cmp.Or(wanted.Assign(assignments), wanted.Policy.Check()); err != nil {
			return shell.Usage(err)
		}
		shorter := wanted.Policy.TrashPeriod < policy.TrashPeriod
		if *policy = wanted.Policy; shorter {
			return confirmTrashPeriod(j, policy.TrashPeriod)
		}
		return nil
	})
}

func confirmTrashPeriod(j *shell.Job, period time.Duration) error {
	if period == 0 {
		return j.Confirm(j.Ctx, "turn the trash off, so that whatever anyone deletes or replaces is gone for good")
	}
	// At level 1 a period holds for earlier deletions too.
	if level, err := j.DFS.Level(j.Ctx); err != nil || level >= wire.Level2 {
		return err
	}
	for oldest, err := range j.DFS.Trash(j.Ctx) {
		if err != nil || time.Since(oldest.Deleted.Std()) < period {
			return err
		}
		return j.Confirm(j.Ctx, "destroy for good what any user deleted more than "+text.FormatDuration(period)+" ago")
	}
	return nil
}
