package admin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/config"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

type nodeJSON struct {
	Name    wire.NodeName  `json:"name"`
	Rack    string         `json:"rack"`
	State   wire.NodeState `json:"state"`
	Address string         `json:"address"`
	spaceJSON
	Blocks  int64        `json:"blocks"`
	Silent  float64      `json:"silent_seconds"`
	Volumes []volumeJSON `json:"volumes,omitzero"`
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
	return nodeJSON{
		Name: node.Name, Rack: node.Rack, State: node.State, Address: node.Address,
		spaceJSON: spaceJSON(node.Space), Blocks: node.Blocks, Silent: node.Silent.Round(time.Millisecond).Seconds(),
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
	nodes, err := fetchNodes(ctx, env)
	if err != nil {
		return wire.NodeStatus{}, err
	}
	i := slices.IndexFunc(nodes, func(node wire.NodeStatus) bool { return node.Name == name })
	if i < 0 {
		return wire.NodeStatus{}, wire.NoSuchNode(name)
	}
	return nodes[i], nil
}

func fetchNodes(ctx context.Context, env *shell.Env) (nodes []wire.NodeStatus, err error) {
	cluster, err := env.Client()
	if err != nil {
		return nil, err
	}
	for node, err := range cluster.Nodes(ctx) {
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

func silence(node wire.NodeStatus) string {
	return config.FormatDuration(node.Silent.Round(time.Second))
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
			string(node.Name), node.Rack, string(node.State), silence(node), shell.Size(node.Space.Used),
			shell.Size(node.Space.Available), shell.Size(node.Space.Capacity), strconv.FormatInt(node.Blocks, 10), node.Address,
		})
	}
	env.PrintTable(rows)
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
	env.PrintTable([][]string{
		{"Name", string(node.Name)},
		{"State", fmt.Sprintf("%s, silent for %s", node.State, silence(node))},
		{"Rack", node.Rack},
		{"Address", node.Address},
		{"Space", describeSpace(node.Space)},
		{"Blocks", shell.Number(node.Blocks)},
	})
	rows := [][]string{{"VOLUME", "USED", "FREE", "CAPACITY", "STATE"}}
	for _, volume := range node.Volumes {
		state := strings.TrimSuffix(string(volume.State)+": "+volume.Reason, ": ")
		rows = append(rows, []string{volume.Dir, shell.Size(volume.Used), shell.Size(volume.Available), shell.Size(volume.Capacity), state})
	}
	env.Printf("\n")
	env.PrintTable(rows)
}
