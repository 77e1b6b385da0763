package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/text"
	"dfsctl/wire"
)

func (s *topScreen) capKeys(user string) (keys []binding) {
	if user == "" {
		return nil
	}
	now := s.load.Caps.Of(user)
	propose := func(wanted wire.Cap) tea.Cmd {
		return s.propose("Cap", func(ctx context.Context) (Plan, error) { return s.capping(ctx, wanted) })
	}
	keys = append(keys, action("L", "cap user", func() tea.Cmd {
		return s.askLimit("How many calls a second may "+user+" make?", now.Calls, parseCount, formatCount, func(calls int64) tea.Cmd {
			return s.askLimit("How many bytes a second, such as 50MiB, may "+user+" move?", now.Bandwidth, text.ParseRate, text.FormatSize, func(bandwidth int64) tea.Cmd {
				return propose(wire.Cap{User: user, Calls: calls, Bandwidth: bandwidth})
			})
		})
	}))
	if now.Bounds() {
		keys = append(keys, action("U", "uncap", func() tea.Cmd { return propose(wire.Cap{User: user}) }))
	}
	return keys
}

func (s *topScreen) capping(ctx context.Context, wanted wire.Cap) (Plan, error) {
	caps, err := s.dfs.Caps(ctx)
	plan := Plan{
		Question: "Lift the cap on " + wanted.User + "?",
		Effects:  []string{"Now " + text.Cap(caps.Of(wanted.User)) + "."},
		Command:  []string{"top", "uncap", wanted.User},
		Do: func(ctx context.Context) (string, error) {
			set, err := s.dfs.SetCap(ctx, wire.SetCapRequest{User: wanted.User, Calls: &wanted.Calls, Bandwidth: &wanted.Bandwidth})
			return text.Cap(set) + ".", err
		},
	}
	if wanted.Bounds() {
		plan.Question = "Cap " + wanted.User + " at " + text.CapBounds(wanted) + "?"
		plan.Effects = append(plan.Effects, "The cap holds at once, in the whole cluster, until it is lifted. Work beyond it waits, and does not fail.")
		plan.Command = []string{"top", "cap", wanted.User, "--calls", formatCount(wanted.Calls), "--bandwidth", text.FormatSize(wanted.Bandwidth)}
	}
	return plan, err
}
