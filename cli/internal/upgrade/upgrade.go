// Package upgrade says how far an upgrade has come, and finalizes it.
package upgrade

import (
	"fmt"
	"strings"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// Progress is how far an upgrade has come.
type Progress struct {
	// Level is the cluster's.
	Level wire.Level
	Nodes []wire.NodeBuild
	// old nodes do not know the newest level. silent ones must answer before finalizing, and dead ones need not.
	old, silent, dead []wire.NodeName
}

// Inspect asks the cluster, whichever release its active NameNode has.
func Inspect(j *shell.Job) (Progress, error) {
	status, err := j.DFS.Status(j.Ctx)
	if err != nil {
		return Progress{}, err
	}
	dataNodes, err := j.DFS.AllNodes(j.Ctx)
	if err != nil {
		return Progress{}, err
	}
	builds, err := j.DFS.Builds(j.Ctx)
	return progressOf(status, dataNodes, builds), err
}

func progressOf(status wire.ClusterStatus, dataNodes []wire.NodeStatus, builds []wire.NodeBuild) Progress {
	p := Progress{Level: status.Level, Nodes: builds}
	gone := map[wire.NodeName]bool{}
	for _, node := range dataNodes {
		gone[node.Name] = node.Gone()
	}
	// The active remembers what a node ran that has only just stopped, so its word counts for more than a silence.
	ready := status.HasProblem(wire.CodeUpgradePending)
	for _, node := range builds {
		switch {
		case node.Level >= wire.NewestLevel:
		case node.Level != 0:
			p.old = append(p.old, node.Name)
		case gone[node.Name]:
			p.dead = append(p.dead, node.Name)
		case !ready:
			p.silent = append(p.silent, node.Name)
		}
	}
	return p
}

// Finalized reports whether the cluster has the newest level that this program knows.
func (p Progress) Finalized() bool { return p.Level >= wire.NewestLevel }

// Verdict says where the upgrade stands, and what to do next.
func (p Progress) Verdict() string {
	level := fmt.Sprintf("The cluster is at format level %d", p.Level)
	switch {
	case p.Finalized() && len(p.old) > 0:
		return fmt.Sprintf("%s, and refuses nodes of an older release. Restart %s with dfsctl %s.", level, text.SomeNames(p.old), wire.Release)
	case p.Finalized():
		return level + ", and there is nothing to finalize."
	case p.remaining() != "":
		return fmt.Sprintf("%s. Next, %s.", level, p.remaining())
	case len(p.dead) > 0:
		level += ", and every node is upgraded but the dead (" + text.SomeNames(p.dead) + ")"
	default:
		level += ", and every node is upgraded"
	}
	return level + ". Run `dfsctl upgrade finalize` once you are sure that you will not go back."
}

// remaining is what must be done before finalizing, or "".
func (p Progress) remaining() string {
	var steps []string
	if len(p.old) > 0 {
		steps = append(steps, fmt.Sprintf("restart the nodes that run an older release (%s) with dfsctl %s, one at a time", text.SomeNames(p.old), wire.Release))
	}
	if len(p.silent) > 0 {
		steps = append(steps, fmt.Sprintf("start the nodes that do not answer (%s) with dfsctl %s", text.SomeNames(p.silent), wire.Release))
	}
	return strings.Join(steps, ", and ")
}

// Finalize checks the nodes, asks the user, and raises the cluster's level. The levels are equal if there was nothing to do.
func Finalize(j *shell.Job) (wire.FinalizeUpgradeReply, error) {
	p, err := Inspect(j)
	unchanged := wire.FinalizeUpgradeReply{From: p.Level, To: p.Level}
	if err != nil || p.Finalized() {
		return unchanged, err
	}
	if remaining := p.remaining(); remaining != "" {
		return unchanged, wire.Busy.Errorf("the upgrade cannot be finalized yet; first %s", remaining)
	}
	action := fmt.Sprintf("raise the cluster from format level %d to %d, after which it can never go back to an older release", p.Level, wire.NewestLevel)
	if len(p.dead) > 0 {
		action += fmt.Sprintf(", and leave behind the dead DataNodes (%s), which can return only with dfsctl %s or later", text.SomeNames(p.dead), wire.Release)
	}
	if err := j.Confirm(j.Ctx, action); err != nil {
		return unchanged, err
	}
	return j.DFS.FinalizeUpgrade(j.Ctx)
}
