package namenode

import "dfsctl/wire"

// checkVolumeDrains lists the volumes that are being emptied. Only one that is held up is a problem, or one that has left the settings too soon.
func (e *examination) checkVolumeDrains() {
	for _, node := range e.nodes {
		for _, v := range node.Volumes {
			if v.Unlisted && node.State == wire.NodeLive {
				e.report(wire.SeverityWarn, wire.CodeVolumeUnlisted, "Leave the disk in place, and put it back in the node's `volumes`. To retire it, run `dfsctl node drain-volume NAME DIR --wait` first.",
					"%s:%s is still in use, but the node's settings no longer list it, so a restart would leave its blocks behind.", node.Name, v.Dir)
			}
			if v.Drain == nil || node.State != wire.NodeLive {
				continue
			}
			e.status.VolumeDrains = append(e.status.VolumeDrains, wire.VolumeDrain{Node: node.Name, Dir: v.Dir, Drain: *v.Drain})
			if v.Drain.Obstacle != "" {
				e.report(wire.SeverityWarn, wire.CodeDrainBlocked, "Leave the disk in place, and fix that cause. To end the drain, run `dfsctl node drain-volume NAME DIR --cancel`.",
					"The drain of %s:%s is held up: %s.", node.Name, v.Dir, v.Drain.Obstacle)
			}
		}
	}
}
