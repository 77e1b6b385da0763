package tui

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// uploadMark follows the path of a file that gets that path only when it is closed.
const uploadMark = "  (upload)"

func (a *app) allLeases(ctx context.Context) (all []*wire.LeaseStatus, err error) {
	for page, err := range a.dfs.LeasePages(ctx) {
		if err != nil {
			return nil, err
		}
		all = append(all, pointers(page)...)
	}
	return all, nil
}

func (s *filesScreen) showLeases() tea.Cmd {
	type lease = *wire.LeaseStatus
	s.leave()
	s.leases = &fetchedList[lease]{app: s.app, fetch: s.allLeases, list: list[lease]{
		id: func(l lease) string {
			if l.Upload { // many may be on their way to one path
				return fmt.Sprintf("The upload of %s in session %v", l.Path, l.Session)
			}
			return l.Path
		},
		words: func(l lease) string { return l.Path + " " + l.User + " " + l.Host },
		orders: []order[lease]{
			{"age", func(a, b lease) int { return cmp.Compare(a.Since, b.Since) }},
			{"silence", func(a, b lease) int { return cmp.Compare(b.Silent, a.Silent) }},
			byName[lease](),
		},
	}}
	return s.follow()
}

func (s *filesScreen) forget() {
	if s.browser.forget(); s.leases != nil {
		s.leases.forget()
	}
}

func (s *filesScreen) leaseKeys() []binding {
	keys := []binding{back(func() tea.Cmd {
		s.leases.forget()
		s.leases = nil
		return s.follow()
	})}
	if l, ok := s.leases.current(); ok && !l.Upload {
		keys = append(keys, s.recoverKey(l.Path), forward("open", func() tea.Cmd { return s.jump(l.Path, s.arrive) }))
	}
	return keys
}

func (s *filesScreen) drawLeases(c *draw.Canvas) {
	s.leases.draw(c, table[*wire.LeaseStatus]{
		summary: plain(text.Count(len(s.leases.all), "file") + " open for writing"), empty: "No file is being written.",
		columns: []draw.Column{
			{Title: "USER", Yields: true}, {Title: "HOST", Yields: true}, {Title: "OPENED"}, {Title: "SILENT", Right: true}, {Title: "SIZE", Right: true}, {Title: "PATH", Yields: true},
		},
		cells: func(l *wire.LeaseStatus) []draw.Line {
			name := plain(l.Path)
			if l.Upload {
				name = append(name, tone.Dim.Of(uploadMark))
			}
			return []draw.Line{plain(l.User), orDash(l.Host), s.when(l.Since), plain(text.Age(l.Silent)), plain(text.Size(l.Size)), name}
		},
	}, 0)
}

func (a *app) recoverKey(name string) binding {
	return action("L", "recover lease", func() tea.Cmd {
		return a.proposeThen("Recover the lease", func(ctx context.Context) (Plan, error) { return a.recovery(ctx, name) }, just(a.files.forget))
	})
}

func (a *app) recovery(ctx context.Context, name string) (Plan, error) {
	leases, err := a.allLeases(ctx)
	plan := Plan{
		Question: "Take " + name + " from its writer, and close it?",
		Effects:  []string{"It is closed at the length that its writer last synced. If the writer is still there, its next sync fails."},
		Command:  []string{"lease", "recover", name}, Word: confirmWord(path.Base(name), "recover"),
		Do: func(ctx context.Context) (string, error) {
			reply, err := a.dfs.RecoverLease(ctx, name)
			return text.Recovered(name, reply) + ".", err
		},
	}
	// A user is not told of the writers that are other users.
	if i := slices.IndexFunc(leases, func(l *wire.LeaseStatus) bool { return l.Path == name && !l.Upload }); i >= 0 {
		l := leases[i]
		plan.Warnings = []string{fmt.Sprintf("%s on %s has synced %s of it, and was last heard %s ago.", l.User, cmp.Or(l.Host, "an unknown host"), text.Size(l.Size), text.Age(l.Silent))}
	}
	return plan, err
}
