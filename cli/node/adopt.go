package node

import (
	"path"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type adoptOptions struct{ rootDisk bool }

func adoptCommand(env *shell.Env) *cobra.Command {
	o := &adoptOptions{}
	cmd := env.Define(shell.Connected(o.run), &cobra.Command{
		Use:   "adopt NAME [DIR]",
		Short: "Have a DataNode use a new or replaced disk",
		Long: `Have a running DataNode use the folder DIR, which must be among the volumes in
its settings file. The node reads that file again, so a new disk needs no
restart. Make sure first that the disk is mounted.

A blank folder becomes a new volume. A folder that was a volume of this node is
used again, with its replicas. Any other folder is refused, and is not changed.

Without DIR, the node takes the folders that were added to its settings file. If
none was added, it takes those of its folders that are blank.`,
		Example: "  dfsctl node adopt dn3 /disk2",
		Args:    cobra.RangeArgs(1, 2),
	})
	cmd.Flags().BoolVar(&o.rootDisk, "root-disk", false, "allow a new volume on the root file system, though the node's others are elsewhere")
	return cmd
}

func (o *adoptOptions) run(j *shell.Job, args []string) error {
	plan, err := j.DFS.PlanAdoption(j.Ctx, wire.NodeName(args[0]), args[1:]...)
	if err != nil {
		return err
	}
	plan.RootDisk = o.rootDisk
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
