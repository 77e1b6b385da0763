package hdfs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"time"

	"dfsctl/cli/internal/balancing"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var diskBalancer = &tool{name: "diskbalancer", short: "Even out the disks inside a DataNode, spelled as in HDFS", verbs: []verb{
	{name: "-plan", synopsis: "NODE [-out DIR] [-thresholdPercentage POINTS] [-bandwidth MB] [-maxerror N] [-v]", run: connected(planDisks)},
	{name: "-execute", synopsis: "PLAN [-skipDateCheck]", run: connected(executeDiskPlan)},
	{name: "-query", synopsis: "NODES [-v]", run: connected(queryDisks)},
	{name: "-cancel", synopsis: "PLAN [-node NODE]", run: connected(cancelDiskPlan)},
	{name: "-report", synopsis: "[-node NODES] [-top N]", run: connected(reportDisks)},
}}

// diskPlan is a goal and no list of moves, so it does not grow old.
type diskPlan struct {
	Node      wire.NodeName `json:"nodeName"`
	Threshold float64       `json:"threshold"`
	// Bandwidth is in MiB a second. 0 stands for the policy balancer_bandwidth.
	Bandwidth uint32 `json:"bandwidth,omitempty"`
}

func volumeGoal(threshold float64, nodes ...wire.NodeName) wire.BalancerGoal {
	return wire.BalancerGoal{Threshold: threshold, Include: nodes, VolumesOnly: true}
}

func planDisks(c *call) error {
	plan := diskPlan{Node: wire.NodeName(c.operands[0]), Threshold: wire.DefaultThreshold}
	err := cmp.Or(c.read("-thresholdPercentage", func(typed string) (err error) {
		plan.Threshold, err = text.ParseThreshold(typed)
		return err
	}), c.read("-bandwidth", countInto(&plan.Bandwidth)))
	if err != nil {
		return err
	}
	work, err := c.DFS.PlanBalancer(c.Ctx, volumeGoal(plan.Threshold, plan.Node))
	if err != nil || len(work.Uneven) == 0 {
		return c.sayUnless(err, "No plan generated. DiskBalancing not needed for node: %s threshold used: %.1f", string(plan.Node), plan.Threshold)
	}
	dir, err := c.Path(cmp.Or(c.value("-out"), "/system/diskbalancer/"+time.Now().Format("2006-Jan-02-15-04-05")))
	if err != nil {
		return err
	}
	file := path.Join(dir, string(plan.Node)+".plan.json")
	content, _ := json.Marshal(plan) // it has only a name and finite numbers
	if _, err := c.DFS.Put(c.Ctx, file, bytes.NewReader(content), client.CreateOptions{Overwrite: true}); err != nil {
		return err
	}
	if c.has("-v") {
		c.say("At least %s would move between the volumes of %s.", describeBytes(work.Uneven[0].Bytes), string(plan.Node))
	}
	c.say("Writing plan to:\n%s", file)
	return nil
}

func countInto(count *uint32) func(string) error {
	return func(typed string) error {
		n, err := strconv.ParseUint(typed, 10, 32)
		if *count = uint32(n); err != nil {
			return fmt.Errorf("%q is not a whole number", typed)
		}
		return nil
	}
}

func readDiskPlan(c *call) (plan diskPlan, err error) {
	const maxPlanBytes = 4096
	file, err := c.Path(c.operands[0])
	if err != nil {
		return plan, err
	}
	r, err := c.DFS.Open(c.Ctx, file)
	if err != nil {
		return plan, err
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, maxPlanBytes))
	if err == nil && (json.Unmarshal(content, &plan) != nil || plan.Node == "" || plan.Threshold == 0) {
		err = wire.Invalid.Errorf("this plan was not made by dfsctl; make one with -plan").At(file)
	}
	return plan, err
}

// isDiskRun reports whether a run is made of plans. The cluster has one run at a time, so the plans of several nodes share it.
func isDiskRun(run wire.BalancerStatus) bool {
	return run.State == wire.BalancerRunning && run.Goal.VolumesOnly && len(run.Goal.Include) > 0 && len(run.Goal.Exclude) == 0
}

func covers(run wire.BalancerStatus, node wire.NodeName) bool {
	return run.State != wire.BalancerIdle && !slices.Contains(run.Goal.Exclude, node) && (len(run.Goal.Include) == 0 || slices.Contains(run.Goal.Include, node))
}

func executeDiskPlan(c *call) error {
	plan, err := readDiskPlan(c)
	if err != nil {
		return err
	}
	if _, err := c.DFS.NodeNamed(c.Ctx, plan.Node); err != nil {
		return err
	}
	run, err := c.DFS.Balancer(c.Ctx)
	options := balancing.Options{Goal: volumeGoal(plan.Threshold, plan.Node)}
	options.Goal.VolumeBandwidth = int64(plan.Bandwidth) << 20
	switch {
	case err != nil:
		return err
	case !run.State.Active():
	case !isDiskRun(run) || run.Goal.Threshold != plan.Threshold || run.Goal.VolumeBandwidth != options.Goal.VolumeBandwidth:
		return errOtherRun(run)
	case covers(run, plan.Node):
		options.Goal = run.Goal
	default:
		options.Goal.Include = append(options.Goal.Include, run.Goal.Include...)
		if _, err := c.DFS.SteerBalancer(c.Ctx, wire.BalancerStopped); err != nil {
			return err
		}
	}
	if run, _, err = balancing.Start(&c.Job, options); err == nil && !covers(run, plan.Node) {
		return errOtherRun(run)
	}
	return err
}

func errOtherRun(run wire.BalancerStatus) error {
	return wire.Busy.Errorf("the balancer is %s with another goal (%s); wait for it, or run `dfsctl balancer stop`", run.State, balancing.DescribeGoal(run.Goal))
}

func cancelDiskPlan(c *call) (err error) {
	plan := diskPlan{Node: wire.NodeName(c.value("-node"))}
	if plan.Node == "" {
		if plan, err = readDiskPlan(c); err != nil {
			return err
		}
	}
	run, err := c.DFS.Balancer(c.Ctx)
	switch {
	case err != nil:
		return err
	case !run.State.Active() || !covers(run, plan.Node):
		return wire.NotFound.Errorf("no plan is under way on %s", plan.Node)
	case !isDiskRun(run):
		return errOtherRun(run)
	}
	_, err = c.DFS.SteerBalancer(c.Ctx, wire.BalancerStopped)
	run.Goal.Include = slices.DeleteFunc(run.Goal.Include, func(name wire.NodeName) bool { return name == plan.Node })
	if err == nil && len(run.Goal.Include) > 0 {
		_, _, err = c.DFS.StartBalancer(c.Ctx, run.Goal)
	}
	return err
}

func queryDisks(c *call) error {
	var names []wire.NodeName
	if err := shell.NodeList(&names)(c.operands[0]); err != nil {
		return shell.Usage(err)
	}
	nodes, err := c.DFS.NodesNamed(c.Ctx, names...)
	if err != nil {
		return err
	}
	run, err := c.DFS.Balancer(c.Ctx)
	if err != nil {
		return err
	}
	work, err := c.DFS.PlanBalancer(c.Ctx, volumeGoal(run.Goal.Threshold, names...))
	if err != nil {
		return err
	}
	for _, node := range nodes {
		uneven := slices.ContainsFunc(work.Uneven, func(n wire.UnevenNode) bool { return n.Name == node.Name })
		c.say("DataNode: %s\nResult: %s", string(node.Name), diskResult(run, node.Name, uneven))
		if c.has("-v") {
			c.sayVolumes(node)
		}
	}
	return nil
}

// diskResult goes by the volumes as they are, because only the latest run is remembered.
func diskResult(run wire.BalancerStatus, node wire.NodeName, uneven bool) string {
	switch covered := covers(run, node); {
	case covered && run.State.Active():
		return "PLAN_UNDER_PROGRESS"
	case !uneven && run.State != wire.BalancerIdle:
		return "PLAN_DONE"
	case covered:
		return "PLAN_CANCELLED"
	}
	return "NO_PLAN"
}

// density sums how far each volume's used share is from the node's.
func density(node wire.NodeStatus) (sum float64) {
	for _, v := range node.Volumes {
		if v.Capacity > 0 {
			off := float64(v.Used)/float64(v.Capacity) - float64(node.Space.Used)/float64(node.Space.Capacity)
			sum += max(off, -off)
		}
	}
	return sum
}

func reportDisks(c *call) error {
	var names []wire.NodeName
	top := uint32(100)
	if err := cmp.Or(c.read("-node", shell.NodeList(&names)), c.read("-top", countInto(&top))); err != nil {
		return err
	}
	nodes, err := c.DFS.AllNodes(c.Ctx)
	if len(names) > 0 {
		nodes, err = c.DFS.NodesNamed(c.Ctx, names...)
	}
	if err != nil {
		return err
	}
	slices.SortStableFunc(nodes, func(a, b wire.NodeStatus) int { return cmp.Compare(density(b), density(a)) })
	nodes = nodes[:min(len(nodes), int(top))]
	for i, node := range nodes {
		c.say("%d/%d %s[%s]: %d volumes with node data density %.2f.", i+1, len(nodes), string(node.Name), node.Address, len(node.Volumes), density(node))
		if len(names) > 0 {
			c.sayVolumes(node)
		}
	}
	return nil
}

func (c *call) sayVolumes(node wire.NodeStatus) {
	for _, v := range node.Volumes {
		c.say("[DISK: volume-%s] - %.2f used: %d/%d, free: %d, state: %s.", v.Dir, float64(v.Used)/float64(max(v.Capacity, 1)), v.Used, v.Capacity, v.Available, string(v.State))
	}
}
