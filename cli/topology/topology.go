// Package topology has `dfsctl topology`.
package topology

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// branch is the cluster, a rack at any level, or a DataNode.
type branch struct {
	Name string `json:"name"`
	// Used and Capacity of a rack leave out its dead and decommissioned nodes.
	Used     int64     `json:"used"`
	Capacity int64     `json:"capacity"`
	State    string    `json:"state,omitempty"`
	Racks    []*branch `json:"racks,omitempty"`
	Nodes    []*branch `json:"nodes,omitempty"`

	size int // how many nodes are below it
}

// Command returns `dfsctl topology`.
func Command(env *shell.Env) *cobra.Command {
	return env.Define(shell.Connected(run), &cobra.Command{Use: "topology", Short: "Draw the racks and their DataNodes, with how full each is"})
}

func run(j *shell.Job, _ []string) error {
	nodes, err := j.DFS.AllNodes(j.Ctx)
	if err != nil {
		return err
	}
	if root := treeOf(nodes); j.JSON {
		j.PrintJSON(root)
	} else {
		j.PrintTable(root.draw([][]string{{"NAME", "USE", "USED", "CAPACITY", "STATE"}}, "", ""))
	}
	return nil
}

func treeOf(nodes []wire.NodeStatus) *branch {
	root := &branch{Name: "/"}
	for _, node := range nodes {
		way := []*branch{root}
		for level := range strings.FieldsFuncSeq(node.Rack, func(r rune) bool { return r == '/' }) {
			way = append(way, way[len(way)-1].rack(level))
		}
		for _, rack := range way {
			if rack.size++; node.State != wire.NodeDead && node.Service != wire.Decommissioned {
				rack.Used, rack.Capacity = rack.Used+node.Space.Used, rack.Capacity+node.Space.Capacity
			}
		}
		rack := way[len(way)-1]
		rack.Nodes = append(rack.Nodes, &branch{Name: string(node.Name), Used: node.Space.Used, Capacity: node.Space.Capacity, State: node.Condition()})
	}
	return root
}

// rack finds or adds the rack one level down.
func (b *branch) rack(level string) *branch {
	name := strings.TrimSuffix(b.Name, "/") + "/" + level
	i, found := slices.BinarySearchFunc(b.Racks, name, func(rack *branch, name string) int { return cmp.Compare(rack.Name, name) })
	if !found {
		b.Racks = slices.Insert(b.Racks, i, &branch{Name: name})
	}
	return b.Racks[i]
}

// draw adds the branch's row after stem, and those below it after indent.
func (b *branch) draw(rows [][]string, stem, indent string) [][]string {
	state := cmp.Or(b.State, text.Count(b.size, "node"))
	rows = append(rows, []string{stem + b.Name, text.UsedShare(b.Used, b.Capacity), text.Size(b.Used), text.Size(b.Capacity), state})
	below := slices.Concat(b.Racks, b.Nodes)
	for i, next := range below {
		if i < len(below)-1 {
			rows = next.draw(rows, indent+"├─ ", indent+"│  ")
		} else {
			rows = next.draw(rows, indent+"└─ ", indent+"   ")
		}
	}
	return rows
}
