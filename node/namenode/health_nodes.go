package namenode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"dfsctl/wire"
)

// excused reports whether an operator has said that the node need not be running.
func excused(node wire.NodeStatus) bool {
	return node.Service == wire.Maintenance || node.Service == wire.Decommissioned
}

// repaired reports whether no block is short of copies.
func (e *examination) repaired() bool {
	b := e.status.Blocks
	return !e.status.Recounting && b.UnderReplicated+unreadableOf(b).total() == 0 && len(e.status.SafeMode) == 0
}

// aftermath says what the loss of a node or a volume means by now.
func (e *examination) aftermath() string {
	if e.repaired() {
		return "and repair is done, so every block has its copies elsewhere"
	}
	return "so the blocks there need new copies"
}

func (e *examination) checkNodes() {
	silent := map[wire.NodeState][]string{}
	for _, node := range e.nodes {
		switch {
		case excused(node):
		case node.State == wire.NodeLive:
			e.status.Nodes.Live++
		default:
			silent[node.State] = append(silent[node.State], fmt.Sprintf("%s (%v)", node.Name, node.Silent.Round(time.Second)))
		}
	}
	late, dead := silent[wire.NodeLate], silent[wire.NodeDead]
	e.status.Nodes.Late, e.status.Nodes.Dead = len(late), len(dead)
	if len(e.foreignNodes) > 0 {
		e.report(wire.SeverityCrit, wire.CodeForeignNode, "If the NameNode was formatted by mistake, stop it and put its old directory back. "+
			"If that is gone, move the new one away, start the DataNodes and run `dfsctl meta restore --from-datanodes`. Nothing has been deleted.",
			"DataNodes with another cluster's blocks were refused: %s.", some(e.foreignNodes))
	}
	if len(dead) > 0 {
		next := "Restart each dead DataNode, or run `dfsctl node forget NAME` if it is gone for good."
		if !e.repaired() {
			next += " Keep the others up until repair ends."
		}
		e.report(wire.SeverityWarn, wire.CodeNodeDead, next, "%s dead, %s: %s.", english.Plural(len(dead), "DataNode is", "DataNodes are"), e.aftermath(), some(dead))
	}
	if len(late) > 0 {
		e.report(wire.SeverityWarn, wire.CodeNodeLate, fmt.Sprintf("Check each host. After %v of silence, a node's blocks are copied elsewhere.", e.policy.DeadAfter),
			"%s late with heartbeats, and avoided by readers and writers: %s.", english.Plural(len(late), "DataNode is", "DataNodes are"), some(late))
	}
}

// checkRacks names the racks in which nothing answers, unless that is so of all. The silence of one node says nothing about its rack.
func (e *examination) checkRacks() {
	type rack struct{ live, late, dead int }
	racks := map[string]*rack{}
	for _, node := range e.nodes {
		r := cmp.Or(racks[node.Rack], new(rack))
		switch racks[node.Rack] = r; {
		case node.State == wire.NodeLive:
			r.live++
		case excused(node):
		case node.State == wire.NodeLate:
			r.late++
		default:
			r.dead++
		}
	}
	var down []string
	anyUp, aftermath := false, e.aftermath()
	for _, name := range slices.Sorted(maps.Keys(racks)) {
		r := racks[name]
		if anyUp = anyUp || r.live > 0; r.live > 0 || r.late+r.dead < 2 {
			continue
		}
		if down = append(down, fmt.Sprintf("%s (%d DataNodes)", name, r.late+r.dead)); r.late > 0 {
			aftermath = "so the copies there are out of reach"
		}
	}
	if len(down) > 0 && anyUp {
		e.report(wire.SeverityWarn, wire.CodeRackDown, "Check the rack's switch and power. Until it is back, the copies lie in fewer racks.",
			"%s down, %s: %s.", english.Plural(len(down), "whole rack is", "whole racks are"), aftermath, some(down))
	}
}

func (e *examination) checkVolumes() {
	var failed, missing []string
	for _, node := range e.nodes {
		if excused(node) || node.State != wire.NodeLive {
			continue
		}
		for _, v := range node.Volumes {
			if v.State == wire.VolumeMissing {
				missing = append(missing, fmt.Sprintf("%s:%s", node.Name, v.Dir))
			} else if v.Faulty() {
				failed = append(failed, fmt.Sprintf("%s:%s (%s)", node.Name, v.Dir, v.State))
			}
		}
	}
	if len(missing) > 0 {
		e.report(wire.SeverityWarn, wire.CodeVolumeMissing, "Mount the disk at a folder that is listed in the node's `volumes`, and run `dfsctl node adopt NAME DIR`. If the disk is gone for good, run `dfsctl node forget NAME DIR`.",
			"%s missing from the folders in the settings, %s: %s.", english.Plural(len(missing), "volume is", "volumes are"), e.aftermath(), some(missing))
	}
	if len(failed) > 0 {
		e.report(wire.SeverityWarn, wire.CodeVolumeFailed, "`dfsctl node show NAME` gives the cause. Mount the disk, or a new one, and run `dfsctl node adopt NAME DIR`.",
			"%s out of use, %s: %s.", english.Plural(len(failed), "volume is", "volumes are"), e.aftermath(), some(failed))
	}
}
