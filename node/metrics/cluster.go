package metrics

import (
	"math"
	"slices"
	"time"

	"dfsctl/wire"
)

// Cluster is the active NameNode's view.
type Cluster struct {
	wire.ClusterStatus
	DataNodes []wire.NodeStatus
	// ClockSkews is how far each node's clock is ahead of the active's.
	ClockSkews map[wire.NodeName]time.Duration
}

// grades are the exit codes of `dfsctl status`.
var grades = map[wire.Severity]float64{wire.SeverityOK: 0, wire.SeverityWarn: 1, wire.SeverityCrit: 2}

// WatchCluster exports the cluster's state whenever view has one. Only the active has, so that sums count it once.
func (s *Set) WatchCluster(view func() (c Cluster, active bool)) {
	s.watch(func(out scrape) {
		if c, active := view(); active {
			c.exportHealth(out)
			c.exportContents(out)
			c.exportDataNodes(out)
			c.exportTiers(out)
			c.exportForecasts(out)
		}
	})
}

func (c *Cluster) exportHealth(out scrape) {
	out.gauge("health", "The verdict of `dfsctl status`: 0 OK, 1 WARN, 2 CRIT", grades[c.Health])
	out.gauge("format_level", "The cluster's format level, which `dfsctl upgrade finalize` raises", float64(c.Level))
	worst := map[wire.Code]float64{}
	// A code is exported even while it does not apply, so that its series has no gaps.
	for _, code := range wire.ClusterProblemCodes() {
		worst[code] = 0
	}
	for _, problem := range c.Problems {
		worst[problem.Code] = max(worst[problem.Code], grades[problem.Severity])
	}
	for code, grade := range worst {
		out.gauge("problem", "Each code of `dfsctl status`: 0 absent, 1 WARN, 2 CRIT", grade, "code", string(code))
	}
	for name, skew := range c.ClockSkews {
		out.gauge("clock_skew_seconds", "How far each node's clock is ahead of the active NameNode's", skew.Seconds(), "node", string(name))
	}
	for _, code := range wire.SafeModeCodes() {
		stands := slices.ContainsFunc(c.SafeMode, func(reason wire.SafeModeReason) bool { return reason.Code == code })
		out.gauge("safe_mode", "1 for each reason that keeps the namespace read-only", oneIf(stands), "reason", code)
	}
}

func (c *Cluster) exportContents(out scrape) {
	out.gauge("capacity_bytes", "The size of the DataNodes' volumes", float64(c.Space.Capacity))
	out.gauge("used_bytes", "Space taken by replicas", float64(c.Space.Used))
	out.gauge("available_bytes", "Space free for new replicas", float64(c.Space.Available))
	out.gauge("files", "Files in the namespace", float64(c.Files))
	out.gauge("directories", "Directories in the namespace", float64(c.Directories))
	b := c.Blocks
	out.gauge("blocks", "Blocks, each counted once", float64(b.Total))
	out.gauge("storage_rules", "Directories that have a storage rule", float64(c.Storage.Rules))
	out.gauge("coded_blocks", "Blocks that are stored as fragments", float64(c.Storage.CodedBlocks))
	out.gauge("converting_blocks", "Blocks that wait to be coded, or to go back to copies", float64(c.Storage.Converting))
	for class, count := range map[string]int64{
		"missing": b.Missing, "corrupt": b.Corrupt, "unreachable": b.Unreachable, "under_replicated": b.UnderReplicated,
		"mis_replicated": b.Misplaced, "excess": b.Excess, "garbage": b.Garbage, "set_aside": b.SetAside, "lost_in_trash": c.LostInTrash,
	} {
		out.gauge("blocks_by_class", "Blocks that need attention, by what is wrong with them", float64(count), "class", class)
	}
}

func (c *Cluster) exportDataNodes(out scrape) {
	states := map[string]int{
		string(wire.NodeLive): 0, string(wire.NodeLate): 0, string(wire.NodeDead): 0,
		string(wire.Maintenance): 0, string(wire.Decommissioning): 0, string(wire.Decommissioned): 0,
	}
	for _, node := range c.DataNodes {
		states[node.Condition()]++
		out.gauge("datanode_silent_seconds", "Time since each DataNode's last heartbeat", node.Silent.Seconds(), "datanode", string(node.Name))
		out.gauge("datanode_replicas", "Replicas that each DataNode has reported", float64(node.Blocks), "datanode", string(node.Name))
		out.gauge("datanode_latency_seconds", "How long each DataNode takes to answer", node.Latency.Duration().Seconds(), "datanode", string(node.Name))
		out.gauge("datanode_slow", "1 for a DataNode that is far slower than the others", oneIf(node.Slow), "datanode", string(node.Name))
		out.gauge("datanode_unreachable", "1 for a DataNode that sends heartbeats, but cannot be reached", oneIf(node.Unreachable), "datanode", string(node.Name))
		for _, v := range node.Volumes {
			out.gauge("volume_slow", "1 for a volume that is slow or frozen", oneIf(v.Slow), "datanode", string(node.Name), "dir", v.Dir)
		}
	}
	for state, count := range states {
		out.gauge("datanodes", "DataNodes by their state in `dfsctl node ls`", float64(count), "state", state)
	}
}

func (c *Cluster) exportTiers(out scrape) {
	tiers := map[wire.Tier]wire.Space{}
	for _, node := range c.DataNodes {
		if sum := tiers[node.Tier]; node.Tier != "" && node.State != wire.NodeDead && !node.Service.Retiring() {
			tiers[node.Tier] = wire.Space{Used: sum.Used + node.Space.Used, Available: sum.Available + node.Space.Available}
		}
	}
	for tier, space := range tiers {
		out.gauge("tier_used_bytes", "Space taken on each tier", float64(space.Used), "tier", string(tier))
		out.gauge("tier_available_bytes", "Space free on each tier", float64(space.Available), "tier", string(tier))
	}
}

func (c *Cluster) exportForecasts(out scrape) {
	fullIn := math.Inf(1)
	if c.FullIn > 0 {
		fullIn = c.FullIn.Seconds()
	}
	out.gauge("full_in_seconds", "How long the free space lasts at the recent rate; +Inf if it is not known to shrink", fullIn)
	out.gauge("repair_blocks", "Blocks that repair and drains have yet to copy", float64(c.Repair.Blocks))
	out.gauge("repair_bytes_per_second", "The rate at which repair and drains copy", float64(c.Repair.Rate))
	out.gauge("repair_left_seconds", "How long they will take at that rate; 0 while nothing moves", float64(c.Repair.SecondsLeft))
}
