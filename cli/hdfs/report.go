package hdfs

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"dfsctl/tui/text"
	"dfsctl/wire"
)

const defaultRack = "/default-rack"

// nodeGroups are the sections of a report. A node may be in two.
var nodeGroups = []struct {
	flag, title string
	holds       func(wire.NodeStatus) bool
}{
	{"-live", "Live", func(n wire.NodeStatus) bool { return n.State != wire.NodeDead }},
	{"-dead", "Dead", func(n wire.NodeStatus) bool { return n.State == wire.NodeDead }},
	{"-decommissioning", "Decommissioning", func(n wire.NodeStatus) bool { return n.Service == wire.Decommissioning }},
	{"-enteringmaintenance", enteringMaintenance, func(n wire.NodeStatus) bool { return adminState(n) == enteringMaintenance }},
	{"-inmaintenance", inMaintenance, func(n wire.NodeStatus) bool { return adminState(n) == inMaintenance }},
}

const (
	enteringMaintenance = "Entering maintenance"
	inMaintenance       = "In maintenance"
)

func adminState(node wire.NodeStatus) string {
	switch {
	case node.Service == wire.Decommissioning:
		return "Decommission in progress"
	case node.Service == wire.Decommissioned:
		return "Decommissioned"
	case node.Service != wire.Maintenance:
		return "Normal"
	case node.Drain != nil && node.Drain.Safe:
		return inMaintenance
	}
	return enteringMaintenance
}

func report(c *call) error {
	status, err := c.DFS.Status(c.Ctx)
	if err != nil {
		return err
	}
	nodes, err := c.DFS.AllNodes(c.Ctx)
	if err == nil {
		c.sayReport(status, nodes, time.Now())
	}
	return err
}

func (c *call) sayReport(status wire.ClusterStatus, nodes []wire.NodeStatus, now time.Time) {
	if len(status.SafeMode) > 0 {
		c.saySafeMode(status.SafeMode)
	}
	space, blocks := status.Space, status.Blocks
	c.sayBytes("Configured Capacity", space.Capacity)
	c.sayBytes("Present Capacity", space.Used+space.Available)
	c.sayBytes("DFS Remaining", space.Available)
	c.sayBytes("DFS Used", space.Used)
	c.sayShare("DFS Used", space.Used, space.Used+space.Available)
	c.say("Replicated Blocks:")
	c.say("\tUnder replicated blocks: %d", blocks.UnderReplicated)
	c.say("\tBlocks with corrupt replicas: %d", blocks.Corrupt)
	c.say("\tMissing blocks: %d", blocks.Missing+blocks.Corrupt) // alerts take this for all that cannot be read
	c.say("\tPending deletion blocks: %d", blocks.Garbage)
	c.say("\n%s", strings.Repeat("-", 49))
	for _, group := range nodeGroups {
		members := slices.DeleteFunc(slices.Clone(nodes), func(n wire.NodeStatus) bool { return !group.holds(n) })
		if !c.has(group.flag) && (len(c.flags) > 0 || len(members) == 0) {
			continue
		}
		c.say("%s datanodes (%d):\n", group.title, len(members))
		for _, node := range members {
			c.sayNode(node, now)
		}
	}
}

func (c *call) sayNode(node wire.NodeStatus, now time.Time) {
	c.say("Name: %s", nameOf(node))
	c.say("Hostname: %s", hostOf(node.Address))
	if node.Rack != defaultRack {
		c.say("Rack: %s", node.Rack)
	}
	c.say("Decommission Status : %s", adminState(node))
	space := node.Space
	c.sayBytes("Configured Capacity", space.Capacity)
	c.sayBytes("DFS Used", space.Used)
	c.sayBytes("Non DFS Used", max(space.Capacity-space.Used-space.Available, 0))
	c.sayBytes("DFS Remaining", space.Available)
	c.sayShare("DFS Used", space.Used, space.Capacity)
	c.sayShare("DFS Remaining", space.Available, space.Capacity)
	c.say("Xceivers: %d", node.Load)
	c.say("Last contact: %s", now.Add(-node.Silent).Format("Mon Jan 02 15:04:05 MST 2006"))
	c.say("Num of Blocks: %d\n\n", node.Blocks)
}

func nameOf(node wire.NodeStatus) string { return fmt.Sprintf("%s (%s)", node.Address, node.Name) }

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return cmp.Or(host, address)
}

func (c *call) sayBytes(label string, n int64) { c.say("%s: %d (%s)", label, n, describeBytes(n)) }

func (c *call) sayShare(label string, part, whole int64) {
	c.say("%s%%: %.2f%%", label, 100*float64(part)/float64(max(whole, 1)))
}

// describeBytes writes "512 B", "64 MB" or "1.50 GB".
func describeBytes(n int64) string {
	number, prefix, _ := strings.Cut(text.HadoopSize(n, 2), " ")
	return number + " " + prefix + "B"
}

func printTopology(c *call) error {
	nodes, err := c.DFS.AllNodes(c.Ctx)
	slices.SortFunc(nodes, func(a, b wire.NodeStatus) int {
		return cmp.Or(cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.Address, b.Address))
	})
	for i, node := range nodes {
		if i == 0 || nodes[i-1].Rack != node.Rack {
			c.say("Rack: %s", node.Rack)
		}
		c.say("   %s", nameOf(node))
		if i == len(nodes)-1 || nodes[i+1].Rack != node.Rack {
			c.say("")
		}
	}
	return err
}
