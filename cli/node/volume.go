package node

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// volumeIn returns the zero value if no volume is in dir.
func volumeIn(volumes []wire.VolumeStatus, dir string) wire.VolumeStatus {
	if i := slices.IndexFunc(volumes, func(v wire.VolumeStatus) bool { return path.Clean(v.Dir) == dir }); i >= 0 {
		return volumes[i]
	}
	return wire.VolumeStatus{}
}

// awaitNameNode gives the NameNode a moment to hear of a change that is made, so that the next command sees it.
func awaitNameNode(j *shell.Job, name wire.NodeName, dir string, heard func(wire.VolumeStatus) bool) wire.NodeStatus {
	const patience, interval = 3 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(patience); ; wait.Sleep(j.Ctx, interval) {
		if node, err := j.DFS.NodeNamed(j.Ctx, name); err != nil || heard(volumeIn(node.Volumes, dir)) || time.Now().After(deadline) {
			return node
		}
	}
}

type drainOptions struct{ wait, cancel bool }

type drainJSON struct {
	Node wire.NodeName `json:"node"`
	wire.VolumeStatus
}

func drainVolumeCommand(env *shell.Env) *cobra.Command {
	o := &drainOptions{}
	cmd := env.Define(shell.Connected(o.run), &cobra.Command{
		Use:   "drain-volume NAME DIR",
		Short: "Empty one disk of a running DataNode, so that it can be removed",
		Long: `Have a DataNode move all that the volume in DIR holds to its other volumes, at
up to repair_bandwidth. The command fails at once if those volumes lack the
room. The drain goes on after this command ends, and after a restart of the
node.

When the volume is drained, the node closes it. Then replace the disk and run
"node adopt", or take DIR out of the node's settings file and remove the disk.`,
		Example: "  dfsctl node drain-volume dn3 /disk2 --wait",
		Args:    cobra.ExactArgs(2),
	})
	cmd.Flags().BoolVar(&o.wait, "wait", false, "return only when the disk can be removed")
	cmd.Flags().BoolVar(&o.cancel, "cancel", false, "stop the drain, and let the volume take blocks again")
	cmd.MarkFlagsMutuallyExclusive("wait", "cancel")
	return cmd
}

func (o *drainOptions) run(j *shell.Job, args []string) error {
	node, err := j.DFS.NodeNamed(j.Ctx, wire.NodeName(args[0]))
	if err != nil {
		return err
	}
	dir := path.Clean(args[1])
	if err := j.DFS.DrainVolume(j.Ctx, node, wire.DrainVolumeRequest{Dir: dir, Cancel: o.cancel}); err != nil {
		return err
	}
	var volume wire.VolumeStatus
	if o.wait {
		volume, err = awaitDrained(j, node, dir)
	} else {
		volume, err = askVolume(j, node, dir)
	}
	if err != nil {
		return err
	}
	awaitNameNode(j, node.Name, dir, func(v wire.VolumeStatus) bool {
		return v.State == volume.State && (v.Drain == nil) == (volume.Drain == nil) || !o.cancel && (v.State == wire.VolumeDrained || v.State == "")
	})
	switch result := (drainJSON{node.Name, volume}); {
	case volume.State == wire.VolumeDrained:
		if volume.Reason != "" {
			j.Warnf("%s", volume.Reason)
		}
		j.Announce(result, "%s of %s is drained. Replace the disk and run `dfsctl node adopt`, or take the folder out of volumes in the node's settings file.", dir, node.Name)
	case volume.Drain != nil:
		j.Announce(result, "%s of %s is draining: %s. Leave the disk in place until `dfsctl node show %[2]s` calls it drained, or use --wait.",
			dir, node.Name, text.VolumeDrain(*volume.Drain))
	default:
		j.Announce(result, "%s of %s takes blocks again.", dir, node.Name)
	}
	return nil
}

// askVolume fails for a volume that is faulty. One that is no longer listed was drained, since any other would be missing.
func askVolume(j *shell.Job, node wire.NodeStatus, dir string) (wire.VolumeStatus, error) {
	list, err := j.DFS.Volumes(j.Ctx, node)
	volume := volumeIn(list.Volumes, dir)
	switch {
	case err != nil:
	case volume.State == "":
		volume = wire.VolumeStatus{Dir: dir, State: wire.VolumeDrained}
	case volume.Faulty():
		err = wire.Failed.Errorf("%s of %s is %s, and was not drained: %s", dir, node.Name, volume.State, volume.Reason)
	}
	return volume, err
}

// awaitDrained waits out a restart of the node too.
func awaitDrained(j *shell.Job, node wire.NodeStatus, dir string) (volume wire.VolumeStatus, err error) {
	meter := j.Meter("draining", text.Size)
	defer meter.Stop()
	var most int64
	told := ""
	err = j.AwaitQuietly(j.Ctx, pollInterval, func() (pending, err error) {
		switch volume, err = askVolume(j, node, dir); {
		case errors.Is(err, wire.Unavailable), errors.Is(err, wire.NoAnswer):
			return err, nil
		case err != nil, volume.State == wire.VolumeDrained:
			return nil, err
		case volume.Drain == nil:
			return nil, fmt.Errorf("the drain of %s was cancelled", dir)
		}
		drain := *volume.Drain
		most = max(most, drain.Bytes)
		meter.Set(most-drain.Bytes, drain.Bytes)
		if drain.Obstacle == "" { // one replica may take longer than any timeout, and the node judges whether it gets on
			return fmt.Errorf("%s is still draining at %s", dir, time.Now().Format(time.TimeOnly)), nil
		}
		if drain.Obstacle != told {
			told = drain.Obstacle
			j.Warnf("the drain is held up: %s", told)
		}
		return fmt.Errorf("%s has %s", dir, text.VolumeDrain(drain)), nil
	})
	if j.Ctx.Err() != nil || shell.CodeOf(err) == shell.ExitUnavailable {
		j.Warnf("the drain goes on; the same command waits again, and --cancel ends it")
	}
	return volume, err
}
