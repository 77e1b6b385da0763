package namenode

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dfsctl/wire"
)

// examination turns facts into a verdict and problems. docs/operating/runbook.md has an entry for each code.
type examination struct {
	status       *wire.ClusterStatus
	nodes        []wire.NodeStatus
	policy       *wire.Policy
	minCopies    int
	foreignNodes []string
	rackFailures []string
	members      []wire.MemberStatus
	now          time.Time
	vitals       map[wire.NodeName]vitals
	lostInTrash  unreadable
	// coded means that some blocks are stored as fragments.
	coded bool
	// freeSpace is the advice for a cluster that is short of space.
	freeSpace string
	// disconnected reports whether a node has closed its connections, which shows sooner than its silence.
	disconnected func(wire.NodeName) bool
}

func (e *examination) run() {
	e.checkBlocks()
	e.checkSafeMode()
	e.checkVitals()
	e.checkWrites()
	e.checkRacks()
	e.checkNodes()
	e.checkVolumes()
	e.checkLatency()
	e.checkInodes()
	e.checkDrains()
	e.checkVolumeDrains()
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

// ifCoded is for the words of a problem that only a cluster with coded blocks needs.
func (e *examination) ifCoded(words string) string {
	if e.coded {
		return words
	}
	return ""
}

// roughly words a forecast, as in "about 3 days".
func roughly(d time.Duration) string {
	var start time.Time
	return "about " + strings.TrimSpace(humanize.RelTime(start, start.Add(max(d, time.Second)), "", ""))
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
	b, lost := e.status.Blocks, e.lostInTrash
	b.Missing, b.Corrupt, b.Unreachable = b.Missing-lost.missing, b.Corrupt-lost.corrupt, b.Unreachable-lost.unreachable
	e.status.LostInTrash = lost.total()
	if b.Missing > 0 {
		e.report(wire.SeverityCrit, wire.CodeBlocksMissing, "Bring back the DataNodes or disks that are down. `dfsctl fsck /` names the files and their last holders.",
			"%s no replica%s, so some files cannot be read.", blocksHave(b.Missing), e.ifCoded(" or too few fragments"))
	}
	if b.Corrupt > 0 {
		e.report(wire.SeverityCrit, wire.CodeBlocksCorrupt, "`dfsctl fsck /` names the files. Put them again, or salvage them with `dfsctl fsck -move`.",
			"%s only damaged replicas%s, so parts of some files cannot be read.", blocksHave(b.Corrupt), e.ifCoded(" or too few sound fragments"))
	}
	if b.Unreachable > 0 {
		e.report(wire.SeverityCrit, wire.CodeBlocksUnreachable, "Bring back the late DataNodes. `dfsctl fsck /` names the files.",
			"%s replicas%s only on late DataNodes, so some files may not be readable.", blocksHave(b.Unreachable), e.ifCoded(", or fragments that are needed,"))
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

func (e *examination) checkDrains() {
	for _, node := range e.nodes {
		switch node.Service {
		case wire.Maintenance:
			e.status.Nodes.Maintenance++
		case wire.Decommissioned:
			e.status.Nodes.Decommissioned++
		}
		if node.Drain != nil && node.Drain.Obstacle != "" {
			e.report(wire.SeverityWarn, wire.CodeDrainBlocked, "Keep the node running, and fix that cause. To put the node back in service, run `dfsctl node recommission NAME`.",
				"%s is not safe to stop: %s.", node.Name, node.Drain.Obstacle)
		}
	}
	if len(e.rackFailures) > 0 {
		e.report(wire.SeverityWarn, wire.CodeTopologyScript, "Fix the NameNode's `topology_script`. Until then, known DataNodes keep their racks, and new ones cannot join.",
			"The topology script failed: %s.", some(e.rackFailures))
	}
}

func (e *examination) checkSpace() {
	next, forecast := e.freeSpace, ""
	if e.status.FullIn > 0 {
		forecast = " At the recent rate it will be full in " + roughly(e.status.FullIn) + "."
	}
	var full []string
	for _, node := range e.nodes {
		if node.State == wire.NodeLive && !node.Service.Retiring() && node.Space.Full() >= wire.CritFull {
			full = append(full, string(node.Name))
		}
	}
	switch share := e.status.Space.Full(); {
	case share >= wire.CritFull:
		e.report(wire.SeverityCrit, wire.CodeSpaceLow, next, "The cluster is %.0f%% full, so writes and repair will soon fail.%s", 100*share, forecast)
	case share >= wire.WarnFull:
		e.report(wire.SeverityWarn, wire.CodeSpaceLow, next, "The cluster is %.0f%% full.%s", 100*share, forecast)
	case len(full) > 0:
		e.report(wire.SeverityWarn, wire.CodeNodeFull, "Run `dfsctl balancer`.", "Some DataNodes are over %.0f%% full, so new blocks go elsewhere: %s.", 100*wire.CritFull, some(full))
	}
}

func (e *examination) checkReplication() {
	b := e.status.Blocks
	next := "Repair is under way. If the count does not fall, `dfsctl fsck /` says what stands in its way."
	if repair := e.status.Repair; repair.Obstacle != "" {
		next = fmt.Sprintf("Repair is held up: %s. `dfsctl fsck /` has more.", repair.Obstacle)
	} else if repair.SecondsLeft > 0 {
		next = fmt.Sprintf("Repair is under way at %s/s, with %s left.", size(repair.Rate), roughly(time.Duration(repair.SecondsLeft)*time.Second))
	}
	if e.policy.RepairPaused {
		next = "Run `dfsctl repair resume`."
		e.report(wire.SeverityWarn, wire.CodeRepairPaused, next, "Repair is paused, so lost copies are not replaced.")
	}
	if b.UnderReplicated > 0 {
		e.report(wire.SeverityWarn, wire.CodeUnderReplicated, next, "%s too few copies%s. The files can be read.", blocksHave(b.UnderReplicated), e.ifCoded(" or fragments"))
	}
	if b.Misplaced > 0 {
		e.report(wire.SeverityWarn, wire.CodeMisReplicated, next, "%s copies%s in too few racks, or on other nodes than a placement rule or a tier asks for.", blocksHave(b.Misplaced), e.ifCoded(" or fragments"))
	}
	if b.SetAside > 0 {
		e.report(wire.SeverityWarn, wire.CodeBlocksSetAside, "Run `dfsctl fsck --set-aside salvage` to copy them to /lost+found, and then `dfsctl fsck --set-aside purge` to delete them.",
			"%s no record in the NameNode, as happens after restoring an older backup. They are kept, and take space.", blocksHave(b.SetAside))
	}
}
