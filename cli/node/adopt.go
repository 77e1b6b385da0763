package node

import (
	"path"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

func adoptVolumes(j *shell.Job, args []string) error {
	plan, err := j.DFS.PlanAdoption(j.Ctx, wire.NodeName(args[0]), args[1:]...)
	if err != nil {
		return err
	}
	return j.DFS.Adopt(j.Ctx, plan, func(dir string, err error) {
		if j.Report("", err); err == nil {
			announceAdopted(j, plan.Node.Name, path.Clean(dir))
		}
	})
}

func announceAdopted(j *shell.Job, name wire.NodeName, dir string) {
	node := awaitNameNode(j, name, dir, func(v wire.VolumeStatus) bool { return v.State == wire.VolumeOK })
	j.Announce(map[string]string{"node": string(name), "dir": dir}, "%s now stores blocks in %s", name, dir)
	if list, _ := j.DFS.Volumes(j.Ctx, node); list.SharedDisks[dir] != "" {
		j.Warnf("%s", text.SharedDisk(dir, list.SharedDisks[dir]))
	}
}
