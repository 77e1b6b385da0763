package node

import (
	"path"

	"dfsctl/cli/shell"
	"dfsctl/fsck"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func forgetNode(j *shell.Job, args []string) error {
	result, dir := map[string]string{"forgotten": args[0]}, ""
	if len(args) > 1 {
		dir = path.Clean(args[1]) // which is never empty, so that an unset variable does not forget the whole node
		result["dir"] = dir
	}
	meter := j.Meter("Checking files", text.Number)
	plan, err := fsck.PlanForget(j.Ctx, j.DFS, wire.NodeName(args[0]), dir, meter.Advance)
	if meter.Stop(); err != nil {
		return err
	}
	deed, report := text.Forgetting(plan)
	if err := j.Confirm(j.Ctx, deed); err != nil {
		return err
	}
	if err := fsck.Forget(j.Ctx, j.DFS, plan); err != nil {
		return err
	}
	if dir != "" {
		awaitNameNode(j, plan.Node.Name, dir, func(v wire.VolumeStatus) bool { return v.State != wire.VolumeMissing })
	}
	j.Announce(result, "%s", report)
	return nil
}
