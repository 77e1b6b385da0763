package node

import (
	"fmt"
	"path"
	"slices"

	"dfsctl/cli/shell"
	"dfsctl/fsck"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func forgetNode(j *shell.Job, args []string) error {
	node, err := j.DFS.NodeNamed(j.Ctx, wire.NodeName(args[0]))
	if err != nil {
		return err
	}
	if len(args) > 1 {
		return forgetVolume(j, node, path.Clean(args[1]))
	}
	if node.State == wire.NodeLive {
		return wire.Busy.Errorf("%s is live; stop it, and forget it once it is late or dead", node.Name)
	}
	dependents, err := describeDependents(j, node.Name)
	if err != nil {
		return err
	}
	if err := j.Confirm(j.Ctx, fmt.Sprintf("forget %s and its replicas (%s)", node.Name, dependents)); err != nil {
		return err
	}
	if _, err := client.Change(j.Ctx, j.DFS, wire.ForgetNode, &wire.NodeRequest{Node: node.Name}); err != nil {
		return err
	}
	j.Announce(map[string]wire.NodeName{"forgotten": node.Name}, "Forgot %s: %s.", node.Name, dependents)
	return nil
}

func forgetVolume(j *shell.Job, node wire.NodeStatus, dir string) error {
	if !slices.ContainsFunc(node.Volumes, func(v wire.VolumeStatus) bool { return v.State == wire.VolumeMissing && v.Dir == dir }) {
		return wire.NotFound.Errorf("%s misses no volume in %s; take it out of the node's volumes, and restart the node, first. See `dfsctl node show %[1]s`", node.Name, dir)
	}
	dependents, err := describeDependents(j, node.Name)
	if err != nil {
		return err
	}
	if err := j.Confirm(j.Ctx, fmt.Sprintf("forget the volume %s of %s (%s)", dir, node.Name, dependents)); err != nil {
		return err
	}
	if _, err := client.CallNode(j.Ctx, j.DFS, node.Endpoint(), wire.ForgetVolume, &wire.ForgetVolumeRequest{Dir: dir}); err != nil {
		return err
	}
	j.Announce(map[string]string{"forgotten": string(node.Name), "dir": dir}, "Forgot the volume %s of %s: %s.", dir, node.Name, dependents)
	return nil
}

// describeDependents says how many blocks wait for a node.
func describeDependents(j *shell.Job, name wire.NodeName) (string, error) {
	meter := j.Meter("Checking files", text.Number)
	defer meter.Stop()
	blocks := map[fsck.Outlook]int{}
	_, err := fsck.Check(j.Ctx, j.DFS, fsck.Options{Path: "/", Progress: meter.Advance}, func(file *fsck.File) error {
		for _, finding := range file.Findings {
			if slices.Contains(finding.Awaited, name) {
				blocks[finding.Outlook] += len(finding.Blocks)
			}
		}
		return nil
	})
	switch known, possible := blocks[fsck.Returns], blocks[fsck.MayReturn]; {
	case known > 0:
		return "it holds " + text.Count(known, "block") + " with no good copy on a live node", err
	case possible > 0:
		return "it may hold " + text.Count(possible, "block") + " with no good copy on a live node", err
	}
	return "no file depends on it", err
}
