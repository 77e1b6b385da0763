package node

import (
	"path"

	"dfsctl/cli/shell"
	"dfsctl/wire"
)

func adoptVolumes(j *shell.Job, args []string) error {
	plan, err := j.DFS.PlanAdoption(j.Ctx, wire.NodeName(args[0]), args[1:]...)
	if err != nil {
		return err
	}
	return j.DFS.Adopt(j.Ctx, plan, func(dir string, err error) {
		if j.Report("", err); err == nil {
			j.Announce(map[string]string{"node": string(plan.Node.Name), "dir": path.Clean(dir)}, "%s now stores blocks in %s", plan.Node.Name, dir)
		}
	})
}
