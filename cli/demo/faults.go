package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"

	"dfsctl/fsck"
	"dfsctl/tui"
	"dfsctl/wire"
)

// keys are the demo's additions to the TUI. The tour carries out the same plans.
func (d *demo) keys() []tui.Extra {
	return []tui.Extra{
		{Key: "K", Help: "kill node", Preview: d.kill},
		{Key: "N", Help: "kill active", Preview: d.killActive},
		{Key: "V", Help: "revive", Preview: d.revive},
		{Key: "Z", Help: "slow node", Preview: d.slow},
		{Key: "C", Help: "corrupt byte", Preview: d.corrupt},
		{Key: "A", Help: "add node", Preview: d.add},
	}
}

// victim is the node that is selected, or else the running DataNode with the most blocks.
func (d *demo) victim(ctx context.Context, selected wire.NodeName) (wire.NodeName, error) {
	stopped := d.cluster.Stopped()
	if selected != "" && !slices.Contains(stopped, selected) {
		return selected, nil
	}
	nodes, err := d.dfs.AllNodes(ctx)
	nodes = slices.DeleteFunc(nodes, func(n wire.NodeStatus) bool { return slices.Contains(stopped, n.Name) })
	if len(nodes) == 0 {
		return "", cmp.Or(err, errors.New("no DataNode is running; V revives them"))
	}
	return slices.MaxFunc(nodes, func(a, b wire.NodeStatus) int { return cmp.Compare(a.Blocks, b.Blocks) }).Name, nil
}

func (d *demo) kill(ctx context.Context, selected wire.NodeName) (tui.Plan, error) {
	victim, err := d.victim(ctx, selected)
	if err != nil {
		return tui.Plan{}, err
	}
	effect, watch := "It turns late, then dead, and its blocks get new copies. Every file stays readable meanwhile.", "Screen 2 shows its heartbeats stop."
	group, _ := d.dfs.Members(ctx) // without an answer, it is no running member
	if _, member := group.Named(victim); member {
		effect, watch = "If it is the active, the others elect a new one. Two of the three must run.", "Screen 6 shows who leads."
	}
	plan := tui.Plan{
		Question: fmt.Sprintf("Kill %s with SIGKILL?", victim), Effects: []string{effect},
		Do: func(context.Context) (string, error) {
			return fmt.Sprintf("Killed %s. %s", victim, watch), d.cluster.Kill(victim)
		},
	}
	if stopped := d.cluster.Stopped(); len(stopped) > 0 {
		plan.Warnings = []string{"Down already: " + fsck.List(stopped) + ". Too many at once stop the cluster until they are revived."}
	}
	return plan, nil
}

func (d *demo) killActive(ctx context.Context, _ wire.NodeName) (tui.Plan, error) {
	group, err := d.dfs.Members(ctx)
	active, found := group.Active()
	if !found {
		return tui.Plan{}, cmp.Or(err, errors.New("no NameNode is active; V revives those that are down"))
	}
	return d.kill(ctx, active.Name)
}

func (d *demo) revive(context.Context, wire.NodeName) (tui.Plan, error) {
	stopped := d.cluster.Stopped()
	if len(stopped) == 0 {
		return tui.Plan{}, errors.New("every node is running; K kills one")
	}
	return tui.Plan{
		Question: "Start " + fsck.List(stopped) + " again?",
		Effects:  []string{"A DataNode reports its blocks, and copies that are now surplus are removed. A NameNode catches up."},
		Do: func(ctx context.Context) (string, error) {
			return "Revived " + fsck.List(stopped) + ".", d.cluster.Start(ctx, stopped...)
		},
	}, nil
}

func (d *demo) add(context.Context, wire.NodeName) (tui.Plan, error) {
	return tui.Plan{
		Question: "Add an empty DataNode?", Effects: []string{"It takes new blocks at once. Old ones move to it when the balancer runs."},
		Do: func(ctx context.Context) (string, error) {
			name, err := d.cluster.AddDataNode(ctx)
			return fmt.Sprintf("Added %s. On screen 5, B evens out the nodes.", name), err
		},
	}, nil
}

// corrupt takes a replica of a block that has all its copies, so that no number of flips loses data.
func (d *demo) corrupt(ctx context.Context, _ wire.NodeName) (tui.Plan, error) {
	var plans []tui.Plan
	_, err := fsck.Check(ctx, d.dfs, fsck.Options{Path: "/", All: true}, func(file *fsck.File) error {
		for _, block := range file.Blocks {
			if block.Fault != "" || block.Block.Length < wire.MinBlockSize || fsck.Copies(block) < 3 || d.hasFlipped(block.Block.ID) {
				continue
			}
			if replica := block.Replicas[rand.N(len(block.Replicas))]; replica.State == wire.NodeLive {
				plans = append(plans, d.flipping(file.Path, block.Block, replica.Name))
			}
		}
		return nil
	})
	if len(plans) == 0 {
		return tui.Plan{}, cmp.Or(err, errors.New("no block has a copy to spare now; try again once repair has ended"))
	}
	return plans[rand.N(len(plans))], nil
}

func (d *demo) hasFlipped(id wire.BlockID) bool {
	_, flipped := d.flipped.Load(id)
	return flipped
}

func (d *demo) flipping(path string, block wire.Block, holder wire.NodeName) tui.Plan {
	return tui.Plan{
		Question: fmt.Sprintf("Flip one byte of %s on %s's disk?", path, holder),
		Effects:  []string{"Nothing is told. No reader gets the wrong byte: a checksum fails, another copy is read, and the bad one is replaced."},
		Do: func(context.Context) (string, error) {
			d.flipped.Store(block.ID, true)
			return fmt.Sprintf("Flipped a byte of %s on %s. On screen 4, v finds it, unless a reader does first.", path, holder),
				flip(d.cluster.Dir(holder), block)
		},
	}
}

// flip inverts the middle byte of a replica that lies somewhere under dir.
func flip(dir string, block wire.Block) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	found, _ := fs.Glob(root.FS(), "*/current/*/*/"+block.ID.String()) // the pattern is sound
	if len(found) == 0 {
		return wire.NotFound.Errorf("%v has just moved; try again", block.ID)
	}
	file, err := root.OpenFile(found[0], os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var b [1]byte
	if _, err := file.ReadAt(b[:], block.Length/2); err != nil {
		return err
	}
	_, err = file.WriteAt([]byte{^b[0]}, block.Length/2)
	return err
}
