package tui

import (
	"context"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func (s *nodesScreen) serviceKeys(node *wire.NodeStatus) (keys []binding) {
	name := node.Name
	if node.Service != wire.InService {
		keys = append(keys, action("U", "recommission", func() tea.Cmd { return s.proposeFor("Recommission", name, s.recommission) }))
	}
	if node.Service.Retiring() {
		return keys
	}
	return append(keys,
		action("D", "decommission", func() tea.Cmd { return s.proposeFor("Decommission", name, s.decommission) }),
		action("M", "maintenance", func() tea.Cmd { return s.askMaintenance(name) }))
}

// proposeFor previews a change to a node as it is now.
func (s *nodesScreen) proposeFor(title string, name wire.NodeName, plan func(context.Context, *wire.NodeStatus) (Plan, error)) tea.Cmd {
	return s.propose(title, func(ctx context.Context) (Plan, error) {
		node, err := s.dfs.NodeNamed(ctx, name)
		if err != nil {
			return Plan{}, err
		}
		return plan(ctx, &node)
	})
}

func (s *nodesScreen) decommission(_ context.Context, n *wire.NodeStatus) (Plan, error) {
	name := string(n.Name)
	return Plan{
		Question: "Decommission " + name + "?",
		Effects: []string{fmt.Sprintf("It takes no new blocks, and what it holds (%s, %s) is copied to other nodes. Nothing is deleted. Keep it up until it is RETIRED.",
			text.Count(n.Blocks, "block"), text.Size(n.Space.Used))},
		Command: []string{"node", "decommission", name}, Word: confirmWord(name, "decommission"),
		Do: func(ctx context.Context) (string, error) {
			return name + " is being drained.", s.dfs.Decommission(ctx, n.Name)
		},
	}, nil
}

func (s *nodesScreen) recommission(_ context.Context, n *wire.NodeStatus) (Plan, error) {
	name := string(n.Name)
	plan := Plan{
		Question: "Put " + name + " back in service?",
		Effects:  []string{"It takes new blocks again, and copies that become surplus are removed."},
		Command:  []string{"node", "recommission", name},
		Do: func(ctx context.Context) (string, error) {
			return name + " is back in service.", s.dfs.Recommission(ctx, n.Name)
		},
	}
	if n.State != wire.NodeLive {
		plan.Warnings = []string{"It is " + string(n.State) + ", so the cluster will miss its blocks."}
	}
	return plan, nil
}

func (s *nodesScreen) askMaintenance(name wire.NodeName) tea.Cmd {
	return s.prompt("How long may "+string(name)+" be down?", text.FormatDuration(client.DefaultMaintenance), func(typed string) (tea.Cmd, error) {
		period, err := text.ParseDuration(typed)
		if err == nil && period < time.Second {
			err = wire.Invalid.Errorf("maintenance lasts at least 1s")
		}
		if err != nil {
			return nil, err
		}
		return s.proposeFor("Maintenance", name, func(ctx context.Context, _ *wire.NodeStatus) (Plan, error) {
			return s.maintenance(ctx, name, period)
		}), nil
	})
}

func (s *nodesScreen) maintenance(ctx context.Context, name wire.NodeName, period time.Duration) (Plan, error) {
	reasons, err := s.dfs.CheckStop(ctx, name)
	plan := Plan{
		Question: fmt.Sprintf("Put %s in maintenance for %s?", name, text.FormatDuration(period)),
		Effects:  []string{"It takes no new blocks. While it is down, only blocks that have no other copy are copied. Stop it once this screen says that it is safe."},
		Command:  []string{"node", "maintenance", string(name), "--for", text.FormatDuration(period)},
		Do: func(ctx context.Context) (string, error) {
			return string(name) + " is in maintenance.", s.dfs.StartMaintenance(ctx, period, name)
		},
	}
	for _, reason := range reasons {
		plan.Warnings = append(plan.Warnings, "Not safe to stop yet: "+reason)
	}
	return plan, err
}
