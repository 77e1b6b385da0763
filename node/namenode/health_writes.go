package namenode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

// hindrance is why a DataNode takes no block, as in "dn1 is late", and what to do about it.
type hindrance struct{ cause, next string }

// hindranceOf returns none for a node that takes blocks.
func (e *examination) hindranceOf(node wire.NodeStatus) hindrance {
	const start = "Start the DataNodes that are down."
	switch v := e.vitals[node.Name]; {
	case node.Service != wire.InService:
		return hindrance{"is out of service", "Run `dfsctl node recommission`, or add a DataNode."}
	case v.expired(e.now):
		return hindrance{"has an expired certificate", "Run `dfsctl cert renew NAME`."}
	case node.State != wire.NodeLive:
		return hindrance{"is " + string(node.State), start}
	case e.disconnected(node.Name):
		return hindrance{"has disconnected", start}
	case node.Unreachable:
		return hindrance{"cannot be reached at " + node.Address, mendAddress}
	case v.skew >= e.policy.TokenLife: // every block token has expired for it
		return hindrance{"has a clock that is " + describeSkew(v.skew), "Set the clocks."}
	case placement.HasRoom(wire.RoomIn(node.Volumes), wire.MinBlockSize):
		return hindrance{}
	case len(node.Volumes) == 0:
		return hindrance{"has yet to report", "Wait for the DataNodes to report."}
	case node.Space.Capacity == 0:
		return hindrance{"has no working volume", "`dfsctl node show NAME` says why a volume is out of use."}
	case wire.RoomIn(node.Volumes) < node.Space.Available:
		return hindrance{"has run out of inodes", freeInodes}
	}
	return hindrance{"is full", e.freeSpace}
}

func (e *examination) checkWrites() {
	var causes, steps []string
	for _, node := range e.nodes {
		if h := e.hindranceOf(node); h.cause != "" {
			if causes = append(causes, fmt.Sprint(node.Name, " ", h.cause)); !slices.Contains(steps, h.next) {
				steps = append(steps, h.next)
			}
		}
	}
	writable := len(e.nodes) - len(causes)
	if writable >= e.minCopies || len(e.status.SafeMode) > 0 {
		return
	}
	if len(e.nodes) == 0 {
		causes, steps = []string{"none has registered"}, []string{"Start a DataNode."}
	}
	e.report(wire.SeverityCrit, wire.CodeCannotWrite, strings.Join(steps, " "),
		"Writes fail: they need %s with room, and there are %d: %s.", english.Plural(e.minCopies, "live DataNode", ""), writable, some(causes))
}

const freeInodes = "Delete other files on those disks (`df -i` counts them), delete files in the cluster, or add a disk."

func (e *examination) checkInodes() {
	var low []string
	for _, node := range e.nodes {
		if node.State != wire.NodeLive || node.Service.Retiring() {
			continue
		}
		for _, v := range node.Volumes {
			if wire.OutOfInodes(v.Inodes, v.InodesUsed) {
				low = append(low, fmt.Sprintf("%s:%s (none to spare)", node.Name, v.Dir))
			} else if share := float64(v.InodesUsed) / float64(max(v.Inodes, 1)); share >= wire.CritFull {
				low = append(low, fmt.Sprintf("%s:%s (%.0f%% used)", node.Name, v.Dir, 100*share))
			}
		}
	}
	if len(low) > 0 {
		e.report(wire.SeverityWarn, wire.CodeInodesLow, freeInodes,
			"%s short of inodes, and will take no more blocks when they run out: %s.", english.Plural(len(low), "volume is", "volumes are"), some(low))
	}
}
