package admin

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type nodeJSON struct {
	Name     wire.NodeName  `json:"name"`
	Rack     string         `json:"rack"`
	State    string         `json:"state"`
	Liveness wire.NodeState `json:"liveness"`
	Until    time.Time      `json:"until,omitzero"`
	Drain    *drainJSON     `json:"drain,omitempty"`
	Address  string         `json:"address"`
	spaceJSON
	Blocks  int64        `json:"blocks"`
	Silent  float64      `json:"silent_seconds"`
	Volumes []volumeJSON `json:"volumes,omitzero"`
}

type drainJSON struct {
	Safe     bool   `json:"safe"`
	Blocks   int64  `json:"blocks"`
	Bytes    int64  `json:"bytes"`
	Obstacle string `json:"obstacle,omitempty"`
}

type volumeJSON struct {
	Dir       string           `json:"dir"`
	State     wire.VolumeState `json:"state"`
	Reason    string           `json:"reason,omitempty"`
	Capacity  int64            `json:"capacity"`
	Used      int64            `json:"used"`
	Available int64            `json:"available"`
}

func nodeOf(node wire.NodeStatus) nodeJSON {
	shown := nodeJSON{
		Name: node.Name, Rack: node.Rack, State: node.Condition(), Liveness: node.State, Drain: (*drainJSON)(node.Drain), Address: node.Address,
		spaceJSON: spaceJSON(node.Space), Blocks: node.Blocks, Silent: node.Silent.Round(time.Millisecond).Seconds(),
	}
	if node.Until != 0 {
		shown.Until = node.Until.Std()
	}
	return shown
}

// NodeJSON is a DataNode as --json shows it.
func NodeJSON(node wire.NodeStatus) any { return nodeOf(node) }

// DescribeDrain says how far a node that is out of service is from being safe to stop, as in "dn3 has ...".
func DescribeDrain(node wire.NodeStatus) string {
	switch drain := node.Drain; {
	case drain == nil:
		return "yet to have its blocks counted"
	case drain.Safe:
		return "nothing left to copy, and is safe to stop"
	case drain.Blocks == 0:
		return strings.TrimSuffix("nothing to copy, but is not yet safe to stop: "+drain.Obstacle, ": ")
	default:
		return strings.TrimSuffix(fmt.Sprintf("%s (%s) to go: %s", text.Count(drain.Blocks, "block"), text.Size(drain.Bytes), drain.Obstacle), ": ")
	}
}

// NodeCommand returns `dfsctl node` with the commands that change nothing.
func NodeCommand(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{Use: "node", Short: "List, inspect and look after DataNodes"}
	cmd.AddCommand(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the DataNodes",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			nodes, err := fetchNodes(cmd.Context(), env)
			if err == nil {
				printNodes(env, nodes)
			}
			return err
		},
	}, &cobra.Command{
		Use:   "show NAME",
		Short: "Show a DataNode and its volumes",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			node, err := FindNode(cmd.Context(), env, wire.NodeName(args[0]))
			if err == nil {
				printNode(env, node)
			}
			return err
		},
	})
	return cmd
}

// FindNode describes one DataNode.
func FindNode(ctx context.Context, env *shell.Env, name wire.NodeName) (wire.NodeStatus, error) {
	cluster, err := env.Client()
	if err != nil {
		return wire.NodeStatus{}, err
	}
	nodes, err := cluster.NodesNamed(ctx, name)
	if err != nil {
		return wire.NodeStatus{}, err
	}
	return nodes[0], nil
}

func fetchNodes(ctx context.Context, env *shell.Env) ([]wire.NodeStatus, error) {
	cluster, err := env.Client()
	if err != nil {
		return nil, err
	}
	return cluster.AllNodes(ctx)
}

func silence(node wire.NodeStatus) string {
	return text.FormatDuration(node.Silent.Round(time.Second))
}

func printNodes(env *shell.Env, nodes []wire.NodeStatus) {
	if env.JSON {
		for _, node := range nodes {
			env.PrintJSON(nodeOf(node))
		}
		return
	}
	rows := [][]string{{"NAME", "RACK", "STATE", "SILENT", "USED", "FREE", "CAPACITY", "BLOCKS", "ADDRESS"}}
	for _, node := range nodes {
		rows = append(rows, []string{
			string(node.Name), node.Rack, node.Condition(), silence(node), text.Size(node.Space.Used),
			text.Size(node.Space.Available), text.Size(node.Space.Capacity), strconv.FormatInt(node.Blocks, 10), node.Address,
		})
	}
	env.PrintTable(rows)
	gap := "\n"
	for _, node := range nodes {
		if node.Service != wire.InService {
			env.Printf("%s%s\n", gap, env.Text(fmt.Sprintf("%s has %s.", node.Name, DescribeDrain(node))))
			gap = ""
		}
	}
}

func printNode(env *shell.Env, node wire.NodeStatus) {
	if env.JSON {
		shown := nodeOf(node)
		shown.Volumes = []volumeJSON{}
		for _, volume := range node.Volumes {
			shown.Volumes = append(shown.Volumes, volumeJSON(volume))
		}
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
		{"Address", node.Address},
		{"Space", describeSpace(node.Space)},
		{"Blocks", text.Number(node.Blocks)},
	}
	if node.Service != wire.InService {
		rows = append(rows, []string{"Drain", DescribeDrain(node)})
	}
	env.PrintTable(rows)
	rows = [][]string{{"VOLUME", "USED", "FREE", "CAPACITY", "STATE"}}
	for _, volume := range node.Volumes {
		state := strings.TrimSuffix(string(volume.State)+": "+volume.Reason, ": ")
		rows = append(rows, []string{volume.Dir, text.Size(volume.Used), text.Size(volume.Available), text.Size(volume.Capacity), state})
	}
	env.Printf("\n")
	env.PrintTable(rows)
}
