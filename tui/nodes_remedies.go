package tui

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/text"
	"dfsctl/wire"
)

// volumeDirs returns the folders of a node's volumes that are in one of some states.
func volumeDirs(n *wire.NodeStatus, states ...wire.VolumeState) (dirs []string) {
	for _, v := range n.Volumes {
		if slices.Contains(states, v.State) {
			dirs = append(dirs, v.Dir)
		}
	}
	return dirs
}

// forgetKey gives up a node that is not live, or else a volume that it misses, if it has either trouble.
func (a *app) forgetKey(n *wire.NodeStatus) []binding {
	propose := func(dir string) tea.Cmd {
		return a.propose("Forget", func(ctx context.Context) (Plan, error) { return a.forgetting(ctx, n.Name, dir) })
	}
	if n.State != wire.NodeLive {
		return []binding{action("F", "forget", func() tea.Cmd { return propose("") })}
	}
	missing := volumeDirs(n, wire.VolumeMissing)
	if len(missing) == 0 {
		return nil
	}
	return []binding{action("F", "forget volume", func() tea.Cmd {
		return a.askVolume("Which volume of "+string(n.Name)+" is gone for good?", missing[0], propose)
	})}
}

// adoptKey has a live node use a new disk. A disk that was only now added to its settings is in no list, so the folder is typed.
func (a *app) adoptKey(n *wire.NodeStatus) []binding {
	if n.State != wire.NodeLive {
		return nil
	}
	suggested := slices.Concat(volumeDirs(n, wire.VolumeBlank), volumeDirs(n, wire.VolumeFailed), []string{""})[0]
	return []binding{action("O", "adopt disk", func() tea.Cmd {
		return a.askVolume("Which folder of "+string(n.Name)+" has the new disk?", suggested, func(dir string) tea.Cmd {
			return a.propose("Adopt", func(ctx context.Context) (Plan, error) { return a.adoption(ctx, n, dir) })
		})
	})}
}

func (a *app) askVolume(question, suggested string, then func(dir string) tea.Cmd) tea.Cmd {
	return a.prompt(question, suggested, func(typed string) (tea.Cmd, error) {
		if dir := strings.TrimSpace(typed); dir != "" {
			return then(path.Clean(dir)), nil
		}
		return nil, wire.Invalid.Errorf("type the volume's folder, such as /disk2")
	})
}

func (a *app) forgetting(ctx context.Context, name wire.NodeName, dir string) (Plan, error) {
	forgetting, err := a.dfs.PlanForget(ctx, name, dir)
	if err != nil {
		return Plan{}, err
	}
	deed, report := text.Forgetting(forgetting)
	plan := Plan{
		Question: text.Capitalize(deed) + "?",
		Effects:  []string{"If it starts again, it joins with what it has."},
		Command:  []string{"node", "forget", string(name)}, Word: confirmWord(string(name), "forget"),
		Do: func(ctx context.Context) (string, error) { return report, a.dfs.Forget(ctx, forgetting) },
	}
	if dir != "" {
		plan.Effects, plan.Command = nil, append(plan.Command, forgetting.Dir)
	}
	if forgetting.Held+forgetting.MayHold > 0 {
		plan.Warnings = []string{"Files that only it could bring back then count as lost, so that fsck may move or delete them."}
	}
	return plan, nil
}

func (a *app) adoption(ctx context.Context, n *wire.NodeStatus, dir string) (Plan, error) {
	name := n.Name
	adoption, err := a.dfs.PlanAdoption(ctx, name, dir)
	return Plan{
		Question: "Have " + string(name) + " store blocks in " + dir + "?",
		Warnings: []string{"Make sure first that the disk is mounted there."},
		Effects:  []string{"The node's settings file must name it. A blank folder becomes a new volume, and a volume of this node is used again. Any other is refused."},
		Command:  []string{"node", "adopt", string(name), dir},
		Do: func(ctx context.Context) (string, error) {
			var refused error
			err := a.dfs.Adopt(ctx, adoption, func(_ string, err error) { refused = errors.Join(refused, err) })
			if err = errors.Join(refused, err); err != nil {
				return "", err
			}
			done := string(name) + " now stores blocks in " + dir + "."
			if list, _ := a.dfs.Volumes(ctx, *n); list.SharedDisks[dir] != "" {
				done += " " + text.SharedDisk(dir, list.SharedDisks[dir]) + "."
			}
			return done, nil
		},
	}, err
}

// drainKey empties one of a node's disks or, if that is being emptied, has it take blocks again.
func (s *nodesScreen) drainKey(n *wire.NodeStatus) []binding {
	if n.State != wire.NodeLive || len(n.Volumes) < 2 {
		return nil
	}
	help, question, suggested := "drain disk", "Which volume of "+string(n.Name)+" is to be emptied?", append(slowVolumes(n), "")[0]
	if i := slices.IndexFunc(n.Volumes, draining); i >= 0 {
		help, question, suggested = "drain or keep disk", "Which volume of "+string(n.Name)+" is to be emptied, or kept after all?", n.Volumes[i].Dir
	}
	return []binding{action("E", help, func() tea.Cmd {
		return s.askVolume(question, suggested, func(dir string) tea.Cmd {
			return s.proposeFor("Drain", n.Name, func(_ context.Context, n *wire.NodeStatus) (Plan, error) { return s.volumeDrain(n, dir) })
		})
	})}
}

func draining(v wire.VolumeStatus) bool { return v.Drain != nil }

func (s *nodesScreen) volumeDrain(n *wire.NodeStatus, dir string) (Plan, error) {
	i := slices.IndexFunc(n.Volumes, func(v wire.VolumeStatus) bool { return path.Clean(v.Dir) == dir })
	if i < 0 {
		return Plan{}, wire.NotFound.Errorf("%s has no volume in %s", n.Name, dir)
	}
	volume, cancel := dir+" of "+string(n.Name), draining(n.Volumes[i])
	plan := Plan{
		Question: "Empty the volume " + volume + "?",
		Effects:  []string{"What it holds (" + text.Size(n.Volumes[i].Used) + ") moves to the node's other volumes. Leave the disk in place until it is called drained."},
		Command:  []string{"node", "drain-volume", string(n.Name), dir},
	}
	done := volume + " is draining."
	if cancel {
		plan.Question, plan.Effects, plan.Command = "End the drain of "+volume+"?", nil, append(plan.Command, "--cancel")
		done = volume + " takes blocks again."
	}
	plan.Do = func(ctx context.Context) (string, error) {
		return done, s.dfs.DrainVolume(ctx, *n, wire.DrainVolumeRequest{Dir: dir, Cancel: cancel})
	}
	return plan, nil
}

// remedies are the keys for the next step of a problem. They act on the first node that has it, which their dialogs name.
func (a *app) remedies(code wire.Code) []binding {
	for _, n := range a.snapshot.nodes {
		switch live := n.State == wire.NodeLive; {
		case code == wire.CodeNodeDead && n.State == wire.NodeDead && !mayBeDown(n),
			code == wire.CodeVolumeMissing && live && len(volumeDirs(n, wire.VolumeMissing)) > 0:
			return a.forgetKey(n)
		case code == wire.CodeVolumeFailed && live && len(volumeDirs(n, wire.VolumeBlank, wire.VolumeFailed)) > 0:
			return a.adoptKey(n)
		}
	}
	return nil
}
