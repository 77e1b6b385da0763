package operate

import (
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"dfsctl/cli/admin"
	"dfsctl/cli/service"
	"dfsctl/cli/shell"
	"dfsctl/fsck"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// NodeCommand returns `dfsctl node`.
func NodeCommand(env *shell.Env) *cobra.Command {
	cmd := admin.NodeCommand(env)
	cmd.AddCommand(define(env, forgetNode, &cobra.Command{
		Use:   "forget NAME",
		Short: "Give up a DataNode that is gone for good",
		Long: `Drop a late or dead DataNode and its replicas from the cluster's records. Files that only it could bring
back then count as lost, so that fsck may move or delete them. If it starts again, it joins with what it has.`,
		Args: cobra.ExactArgs(1),
	}), define(env, adoptVolumes, &cobra.Command{
		Use:   "adopt NAME [DIR]",
		Short: "Have a DataNode use a new or replaced disk",
		Long: `Have a running DataNode make a volume in DIR, or in each of its folders that is blank.
Make sure first that the disk is mounted. A folder that holds a volume is refused.`,
		Example: "  dfsctl node adopt dn3 /disk2",
		Args:    cobra.RangeArgs(1, 2),
	}))
	cmd.AddCommand(service.Commands(env)...)
	return cmd
}

func forgetNode(j job, args []string) error {
	node, err := admin.FindNode(j.ctx, j.Env, wire.NodeName(args[0]))
	if err != nil {
		return err
	}
	if node.State == wire.NodeLive {
		return wire.Busy.Errorf("%s is live; stop it, and forget it once it is late or dead", node.Name)
	}
	stake, err := j.stakeOn(node.Name)
	if err != nil {
		return err
	}
	if err := j.Confirm(j.ctx, fmt.Sprintf("forget %s and its replicas (%s)", node.Name, stake)); err != nil {
		return err
	}
	if _, err := client.Change(j.ctx, j.dfs, wire.ForgetNode, &wire.NodeRequest{Node: node.Name}); err != nil {
		return err
	}
	j.Announce(map[string]wire.NodeName{"forgotten": node.Name}, "Forgot %s: %s.", node.Name, stake)
	return nil
}

// stakeOn says how many blocks wait for a node.
func (j job) stakeOn(name wire.NodeName) (string, error) {
	meter := j.Meter("Checking files", text.Number)
	defer meter.Stop()
	blocks := map[fsck.Outlook]int{}
	_, err := fsck.Check(j.ctx, j.dfs, fsck.Options{Path: "/", Progress: meter.Advance}, func(file *fsck.File) error {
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

func adoptVolumes(j job, args []string) error {
	node, err := admin.FindNode(j.ctx, j.Env, wire.NodeName(args[0]))
	if err != nil {
		return err
	}
	const whenDown = "a DataNode without a usable volume does not start: run `dfsctl datanode --adopt` once on its host"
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
		if _, err := client.CallNode(j.ctx, j.dfs, node.Endpoint(), wire.Ping, &wire.Empty{}); err != nil {
			return fmt.Errorf("%w; %s", err, whenDown)
		}
		return wire.NotFound.Errorf("%s has no blank volume; for a failed one whose disk was replaced, name its folder. See `dfsctl node show %[1]s`", node.Name)
	}
	for _, dir := range dirs {
		switch _, err := client.CallNode(j.ctx, j.dfs, node.Endpoint(), wire.AdoptVolume, &wire.AdoptVolumeRequest{Dir: dir}); wire.KindOf(err) {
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
