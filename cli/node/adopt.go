package node

import (
	"fmt"
	"path"

	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func adoptVolumes(j *shell.Job, args []string) error {
	node, err := j.DFS.NodeNamed(j.Ctx, wire.NodeName(args[0]))
	if err != nil {
		return err
	}
	const whenDown = "a DataNode without a usable volume does not start: run `dfsctl datanode --adopt --config FILE` once on its host"
	if node.State != wire.NodeLive {
		return wire.Unavailable.Errorf("%s is %s; %s", node.Name, node.State, whenDown)
	}
	dirs := args[1:]
	if len(dirs) == 0 {
		for _, volume := range node.Volumes {
			if volume.State == wire.VolumeBlank {
				dirs = append(dirs, volume.Dir)
			}
		}
	}
	if len(dirs) == 0 {
		if _, err := client.CallNode(j.Ctx, j.DFS, node.Endpoint(), wire.Ping, &wire.Empty{}); err != nil {
			return fmt.Errorf("%w; %s", err, whenDown)
		}
		return wire.NotFound.Errorf("%s has no blank volume; for a failed one whose disk was replaced, name its folder. See `dfsctl node show %[1]s`", node.Name)
	}
	for _, dir := range dirs {
		switch _, err := client.CallNode(j.Ctx, j.DFS, node.Endpoint(), wire.AdoptVolume, &wire.AdoptVolumeRequest{Dir: dir}); wire.KindOf(err) {
		case "":
			j.Announce(map[string]string{"node": string(node.Name), "dir": path.Clean(dir)}, "%s now stores blocks in %s", node.Name, dir)
		case wire.Unavailable:
			return fmt.Errorf("%w; %s", err, whenDown)
		default:
			j.Report("", err)
		}
	}
	return nil
}
