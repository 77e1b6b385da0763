package namenode

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dfsctl/node/placement"
	"dfsctl/wire"
)

// examination turns facts into a verdict and problems. docs/runbook.md has an entry for each code.
type examination struct {
	status       *wire.ClusterStatus
	nodes        []wire.NodeStatus
	policy       *wire.Policy
	minCopies    int
	foreignNodes []string
	rackFailures []string
	members      []wire.MemberStatus
}

func (e *examination) run() {
	e.checkBlocks()
	e.checkSafeMode()
	e.checkNodes()
	e.checkDrains()
	e.checkSpace()
	e.checkReplication()
	e.checkMembers()
	s := e.status
	slices.SortStableFunc(s.Problems, func(a, b wire.Problem) int { return strings.Compare(string(a.Severity), string(b.Severity)) }) // CRIT, then WARN
	if s.Health = wire.SeverityOK; len(s.Problems) > 0 {
		s.Health = s.Problems[0].Severity
	}
}

func (e *examination) report(severity wire.Severity, code wire.Code, next, format string, args ...any) {
	e.status.Problems = append(e.status.Problems, wire.Problem{Code: code, Severity: severity, Message: fmt.Sprintf(format, args...), Next: next})
}

func blocksHave(n int64) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), "block has", "blocks have")
}

// some lists a few of many.
func some(items []string) string {
	const most = 5
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func (e *examination) checkBlocks() {
	b := e.status.Blocks
	if b.Missing > 0 {
		e.report(wire.SeverityCrit, wire.CodeBlocksMissing, "Bring back the DataNodes or disks that are down. `dfsctl fsck /` names the files and their last holders.",
			"%s no replica, so some files cannot be read.", blocksHave(b.Missing))
	}
	if b.Corrupt > 0 {
		e.report(wire.SeverityCrit, wire.CodeBlocksCorrupt, "`dfsctl fsck /` names the files. Put them again, or salvage them with `dfsctl fsck -move`.",
			"%s only damaged replicas, so parts of some files cannot be read.", blocksHave(b.Corrupt))
	}
	if b.Unreachable > 0 {
		e.report(wire.SeverityCrit, wire.CodeBlocksUnreachable, "Bring back the late DataNodes. `dfsctl fsck /` names the files.",
			"%s replicas only on late DataNodes, so some files may not be readable.", blocksHave(b.Unreachable))
	}
}

func (e *examination) checkSafeMode() {
	for _, reason := range e.status.SafeMode {
		severity := wire.SeverityCrit
		if reason.Code == wire.SafeModeOperator || reason.Code == wire.SafeModeStartup || reason.Code == wire.SafeModeUnconfirmed {
			severity = wire.SeverityWarn
		}
		refused := "written"
		if reason.Code == wire.SafeModeRollback {
			refused = "read or written"
		}
		e.report(severity, wire.CodeSafeMode, reason.Next, "Nothing can be %s, because the NameNode is in safe mode: %s.", refused, reason.Message)
	}
}

func (e *examination) checkNodes() {
	silent := map[wire.NodeState][]string{}
	var volumes, missing []string
	writable := 0
	for _, node := range e.nodes {
		if node.Service == wire.Maintenance || node.Service == wire.Decommissioned {
			continue
		}
		if node.State != wire.NodeLive {
			silent[node.State] = append(silent[node.State], fmt.Sprintf("%s (%v)", node.Name, node.Silent.Round(time.Second)))
			continue
		}
		e.status.Nodes.Live++
		if node.Service == wire.InService && placement.HasRoom(node.Space.Available, wire.MinBlockSize) {
			writable++
		}
		for _, v := range node.Volumes {
			if v.State == wire.VolumeMissing {
				missing = append(missing, fmt.Sprintf("%s:%s", node.Name, v.Dir))
			} else if v.State != wire.VolumeOK {
				volumes = append(volumes, fmt.Sprintf("%s:%s (%s)", node.Name, v.Dir, v.State))
			}
		}
	}
	late, dead := silent[wire.NodeLate], silent[wire.NodeDead]
	e.status.Nodes.Late, e.status.Nodes.Dead = len(late), len(dead)
	if len(e.foreignNodes) > 0 {
		e.report(wire.SeverityCrit, wire.CodeForeignNode, "If the NameNode was formatted by mistake, stop it and put its old directory back. "+
			"If that is gone, move the new one away, start the DataNodes and run `dfsctl meta restore --from-datanodes`. Nothing has been deleted.",
			"DataNodes with another cluster's blocks were refused: %s.", some(e.foreignNodes))
	}
	if writable < e.minCopies && len(e.status.SafeMode) == 0 {
		e.report(wire.SeverityCrit, wire.CodeCannotWrite, "Start DataNodes, or free space on them. See `dfsctl node ls`.",
			"Writes fail: they need %s with room, and there are %d.", english.Plural(e.minCopies, "live DataNode", ""), writable)
	}
	if len(dead) > 0 {
		e.report(wire.SeverityWarn, wire.CodeNodeDead, "Restart it, or run `dfsctl node forget NAME` if it is gone for good. Keep the others up until repair ends.",
			"%s dead, so the blocks there need new copies: %s.", english.Plural(len(dead), "DataNode is", "DataNodes are"), some(dead))
	}
	if len(late) > 0 {
		e.report(wire.SeverityWarn, wire.CodeNodeLate, fmt.Sprintf("Check the host. After %v of silence its blocks are copied elsewhere.", e.policy.DeadAfter),
			"%s late, so readers and writers avoid it: %s.", english.Plural(len(late), "DataNode is", "DataNodes are"), some(late))
	}
	if len(missing) > 0 {
		e.report(wire.SeverityWarn, wire.CodeVolumeMissing, "Put it back in the node's `volumes` and restart the node. If the disk is gone for good, run `dfsctl node forget NAME DIR`.",
			"%s left out of the settings, so the blocks there need new copies: %s.", english.Plural(len(missing), "volume is", "volumes are"), some(missing))
	}
	if len(volumes) > 0 {
		e.report(wire.SeverityWarn, wire.CodeVolumeFailed, "`dfsctl node show NAME` gives the cause. Mount the disk and restart the node, or fit a new one and run `dfsctl node adopt`.",
			"%s out of use, so the blocks there need new copies: %s.", english.Plural(len(volumes), "volume is", "volumes are"), some(volumes))
	}
}

func (e *examination) checkDrains() {
	for _, node := range e.nodes {
		switch node.Service {
		case wire.Maintenance:
			e.status.Nodes.Maintenance++
		case wire.Decommissioned:
			e.status.Nodes.Decommissioned++
		}
		if node.Drain != nil && node.Drain.Obstacle != "" {
			e.report(wire.SeverityWarn, wire.CodeDrainBlocked, "Keep the node up. Remove the obstacle, or run `dfsctl node recommission`.",
				"%s is not safe to stop: %s.", node.Name, node.Drain.Obstacle)
		}
	}
	if len(e.rackFailures) > 0 {
		e.report(wire.SeverityWarn, wire.CodeTopologyScript, "Mend the script. Known DataNodes keep their racks; new ones wait.",
			"The topology script failed: %s.", some(e.rackFailures))
	}
}

func (e *examination) checkSpace() {
	const next = "Delete files, run `dfsctl trash empty`, or add a DataNode. `dfsctl df` shows what takes the space."
	var full []string
	for _, node := range e.nodes {
		if node.State == wire.NodeLive && !node.Service.Retiring() && node.Space.Full() >= wire.CritFull {
			full = append(full, string(node.Name))
		}
	}
	switch share := e.status.Space.Full(); {
	case share >= wire.CritFull:
		e.report(wire.SeverityCrit, wire.CodeSpaceLow, next, "The cluster is %.0f%% full, so writes and repair will soon fail.", 100*share)
	case share >= wire.WarnFull:
		e.report(wire.SeverityWarn, wire.CodeSpaceLow, next, "The cluster is %.0f%% full.", 100*share)
	case len(full) > 0:
		e.report(wire.SeverityWarn, wire.CodeNodeFull, "Run `dfsctl balancer`.", "Some DataNodes are over %.0f%% full, so new blocks go elsewhere: %s.", 100*wire.CritFull, some(full))
	}
}

func (e *examination) checkReplication() {
	b := e.status.Blocks
	next := "Repair is under way. If the count does not fall, `dfsctl fsck /` says what stands in its way."
	if e.policy.RepairPaused {
		next = "Run `dfsctl repair resume`."
		e.report(wire.SeverityWarn, wire.CodeRepairPaused, next, "Repair is paused, so lost copies are not replaced.")
	}
	if b.UnderReplicated > 0 {
		e.report(wire.SeverityWarn, wire.CodeUnderReplicated, next, "%s too few copies. The files can be read.", blocksHave(b.UnderReplicated))
	}
	if b.Misplaced > 0 {
		e.report(wire.SeverityWarn, wire.CodeMisReplicated, next, "%s copies in too few racks, or away from the nodes that a directory is kept on.", blocksHave(b.Misplaced))
	}
	if b.SetAside > 0 {
		e.report(wire.SeverityWarn, wire.CodeBlocksSetAside, "`dfsctl fsck --set-aside list` shows them; salvage or purge them.",
			"%s no place in this cluster's history. They are kept, and take space.", blocksHave(b.SetAside))
	}
}
