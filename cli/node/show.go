package node

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type nodeJSON struct {
	Name     wire.NodeName  `json:"name"`
	Rack     string         `json:"rack"`
	Tier     wire.Tier      `json:"tier"`
	State    string         `json:"state"`
	Liveness wire.NodeState `json:"liveness"`
	Until    time.Time      `json:"until,omitzero"`
	Drain    *wire.Drain    `json:"drain,omitempty"`
	Address  string         `json:"address"`
	wire.Space
	Blocks      int64               `json:"blocks"`
	Silent      float64             `json:"silent_seconds"`
	Release     string              `json:"version"`
	Latency     wire.Latency        `json:"latency_ms"`
	Slow        bool                `json:"slow"`
	Unreachable bool                `json:"unreachable"`
	Read        int64               `json:"read"`
	Written     int64               `json:"written"`
	Volumes     []wire.VolumeStatus `json:"volumes,omitzero"`
}

func nodeOf(node wire.NodeStatus) nodeJSON {
	shown := nodeJSON{
		Name: node.Name, Rack: node.Rack, Tier: node.Tier, State: node.Condition(), Liveness: node.State, Drain: node.Drain, Address: node.Address,
		Space: node.Space, Blocks: node.Blocks, Silent: node.Silent.Round(time.Millisecond).Seconds(), Release: node.Release,
		Latency: node.Latency, Slow: node.Slow, Unreachable: node.Unreachable, Read: node.Throughput.Read, Written: node.Throughput.Written,
	}
	if node.Until != 0 {
		shown.Until = node.Until.Std()
	}
	return shown
}

// describeDrain says how far a node that is out of service is from being safe to stop, as in "dn3 has ...".
func describeDrain(node wire.NodeStatus) string {
	switch drain := node.Drain; {
	case drain == nil:
		return "yet to have its blocks counted"
	case drain.Safe:
		return "nothing left to copy, and is safe to stop"
	case drain.Blocks == 0:
		return strings.TrimSuffix("nothing to copy, but is not yet safe to stop: "+drain.Obstacle, ": ")
	default:
		return strings.TrimSuffix(fmt.Sprintf("%s (%s) to go%s: %s", text.Count(drain.Blocks, "block"), text.Size(drain.Bytes), text.Pace(drain.Pace), drain.Obstacle), ": ")
	}
}

func silence(node wire.NodeStatus) string {
	return text.FormatDuration(node.Silent.Round(time.Second))
}

// describeLatency adds the NameNode's verdict to a latency.
func describeLatency(latency wire.Latency, slow bool) string {
	if slow {
		return latency.String() + " (slow)"
	}
	return latency.String()
}

func nodeLatency(node wire.NodeStatus) string {
	if node.Unreachable {
		return "unreachable"
	}
	return describeLatency(node.Latency, node.Slow)
}

func printNodes(env *shell.Env, nodes []wire.NodeStatus) {
	if env.JSON {
		for _, node := range nodes {
			env.PrintJSON(nodeOf(node))
		}
		return
	}
	rows := [][]string{{"NAME", "RACK", "STATE", "SILENT", "USED", "FREE", "CAPACITY", "BLOCKS", "LATENCY", "ADDRESS", "VERSION", "TIER"}}
	for _, node := range nodes {
		rows = append(rows, []string{
			string(node.Name), node.Rack, node.Condition(), silence(node), text.Size(node.Space.Used),
			text.Size(node.Space.Available), text.Size(node.Space.Capacity), strconv.FormatInt(node.Blocks, 10), nodeLatency(node),
			node.Address, cmp.Or(node.Release, "-"), string(cmp.Or(node.Tier, "-")),
		})
	}
	env.PrintTable(rows)
	gap := "\n"
	for _, node := range nodes {
		if node.Service != wire.InService {
			env.Printf("%s%s\n", gap, env.Text(fmt.Sprintf("%s has %s.", node.Name, describeDrain(node))))
			gap = ""
		}
	}
}

func printNode(env *shell.Env, node wire.NodeStatus) {
	if env.JSON {
		shown := nodeOf(node)
		shown.Volumes = append([]wire.VolumeStatus{}, node.Volumes...)
		env.PrintJSON(shown)
		return
	}
	state := node.Condition()
	if node.Until != 0 {
		state += " until " + node.Until.Std().Local().Format(time.DateTime)
	}
	rows := [][]string{
		{"Name", string(node.Name)},
		{"State", fmt.Sprintf("%s, silent for %s", state, silence(node))},
		{"Rack", node.Rack},
		{"Tier", string(cmp.Or(node.Tier, "-"))},
		{"Address", node.Address},
		{"Version", cmp.Or(node.Release, "-")},
		{"Space", text.Space(node.Space)},
		{"Blocks", text.Number(node.Blocks)},
		{"Latency", nodeLatency(node)},
		{"Traffic", fmt.Sprintf("%s/s read, %s/s written", text.Size(node.Throughput.Read), text.Size(node.Throughput.Written))},
	}
	if node.Service != wire.InService {
		rows = append(rows, []string{"Drain", describeDrain(node)})
	}
	env.PrintTable(rows)
	rows = [][]string{{"VOLUME", "USED", "FREE", "CAPACITY", "LATENCY", "STATE"}}
	for _, volume := range node.Volumes {
		state := strings.TrimSuffix(string(volume.State)+": "+volume.Reason, ": ")
		if volume.Drain != nil {
			state = "draining: " + text.VolumeDrain(*volume.Drain)
		} else if volume.State == wire.VolumeDrained {
			state = "drained: the disk can be removed"
		}
		rows = append(rows, []string{volume.Dir, text.Size(volume.Used), text.Size(volume.Available), text.Size(volume.Capacity), describeLatency(volume.Latency, volume.Slow), state})
	}
	env.Printf("\n")
	env.PrintTable(rows)
}

func list(j *shell.Job, _ []string) error {
	nodes, err := j.DFS.AllNodes(j.Ctx)
	if err == nil {
		printNodes(j.Env, j.DFS.WithReleases(j.Ctx, nodes...))
	}
	return err
}

func show(j *shell.Job, args []string) error {
	node, err := j.DFS.NodeNamed(j.Ctx, wire.NodeName(args[0]))
	if err == nil {
		printNode(j.Env, j.DFS.WithReleases(j.Ctx, node)[0])
	}
	return err
}
