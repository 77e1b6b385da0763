package fsck

import (
	"context"
	"path"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Forgetting is a plan to give up a DataNode or, if it has a Dir, one volume that the node misses.
type Forgetting struct {
	Node wire.Endpoint
	Dir  string
	// Held counts the blocks with no good copy on a live node that the node is known to hold, and MayHold those that it may.
	Held, MayHold int
}

// PlanForget refuses what may not be forgotten, and otherwise checks every file to find what waits for the node.
// progress, if set, is called as Options.Progress is.
func PlanForget(ctx context.Context, dfs *client.Client, name wire.NodeName, dir string, progress func(int64)) (Forgetting, error) {
	node, err := dfs.NodeNamed(ctx, name)
	if err != nil {
		return Forgetting{}, err
	}
	plan := Forgetting{Node: node.Endpoint()}
	if dir != "" {
		plan.Dir = path.Clean(dir)
		list, err := dfs.Volumes(ctx, node)
		if err != nil {
			return plan, err
		}
		if !slices.ContainsFunc(list.Volumes, func(v wire.VolumeStatus) bool { return v.State == wire.VolumeMissing && v.Dir == plan.Dir }) {
			return plan, wire.NotFound.Errorf("%s misses no volume in %s; drain a volume that works, and take one that has failed out of the node's settings file first. See `dfsctl node show %[1]s`", node.Name, plan.Dir)
		}
	} else if node.State == wire.NodeLive {
		return plan, wire.Busy.Errorf("%s is live; stop it first, and wait until `dfsctl node ls` shows it as late or dead", node.Name)
	}
	blocks := map[Outlook]int{}
	_, err = Check(ctx, dfs, Options{Path: "/", Progress: progress}, func(file *File) error {
		for _, finding := range file.Findings {
			if slices.Contains(finding.Awaited, node.Name) {
				blocks[finding.Outlook] += len(finding.Blocks)
			}
		}
		return nil
	})
	plan.Held, plan.MayHold = blocks[Returns], blocks[MayReturn]
	return plan, err
}

// Forget carries out a plan.
func Forget(ctx context.Context, dfs *client.Client, plan Forgetting) (err error) {
	if plan.Dir == "" {
		_, err = client.Change(ctx, dfs, wire.ForgetNode, &wire.NodeRequest{Node: plan.Node.Name})
	} else {
		_, err = client.CallNode(ctx, dfs, plan.Node, wire.ForgetVolume, &wire.ForgetVolumeRequest{Dir: plan.Dir})
	}
	return err
}
