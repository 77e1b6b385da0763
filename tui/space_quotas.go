package tui

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// none is typed for a quota or a cap that is to go.
const none = "none"

func quotaTone(used, quota int64) tone.Tone { return fullTone(percent(used, quota) / 100) }

// quotaCell shows how much of a quota is used, if there is one.
func quotaCell(c *draw.Canvas, used, quota int64, spell func(int64) string) draw.Line {
	if quota == 0 {
		return nil
	}
	t := quotaTone(used, quota)
	if c.Width < wide {
		return draw.Line{t.Sprintf("%4.0f%%", percent(used, quota))}
	}
	return append(c.Meter(t, percent(used, quota)/100, 8), t.Sprintf(" %3.0f%%", percent(used, quota)), tone.Dim.Of(" of "+spell(quota)))
}

// quotaList is the quotas in a tree, the fullest first.
type quotaList struct {
	fetchedList[*wire.GuardedDirectory]
	screen *spaceScreen
	dir    string
}

func newQuotaList(s *spaceScreen) *quotaList {
	type guard = *wire.GuardedDirectory
	dir, name := s.dir, func(g guard) string { return g.Path }
	use := func(g guard) (fullest float64) {
		if g.Quota.Space > 0 {
			fullest = percent(g.Used.Space, g.Quota.Space)
		}
		if g.Quota.Names > 0 {
			fullest = max(fullest, percent(g.Used.Names, g.Quota.Names))
		}
		return fullest
	}
	return &quotaList{screen: s, dir: dir, fetchedList: fetchedList[guard]{
		app:  s.app,
		list: list[guard]{id: name, words: name, orders: []order[guard]{{"use", func(a, b guard) int { return cmp.Compare(use(b), use(a)) }}, byName[guard]()}},
		fetch: func(ctx context.Context) ([]guard, error) {
			return collect(s.dfs.Guards(ctx), func(g guard) bool {
				return g.Quota != wire.Quota{} && wire.Within(g.Path, dir)
			})
		},
	}}
}

func (l *quotaList) command() []string { return []string{"quota", "ls", "-h", l.dir} }

func (l *quotaList) keys() []binding {
	g, ok := l.current()
	if !ok {
		return nil
	}
	return append([]binding{forward("open", func() tea.Cmd { return l.screen.arrive(g.Path, wire.FileStatus{Dir: true}) })}, l.screen.quotaKeys(g.Path, g.Quota)...)
}

func (l *quotaList) drawAll(c *draw.Canvas) {
	c.Add(tone.Dim.Of("Quotas in "), tone.Strong.Of(l.dir))
	use := func(used, quota int64, spell func(int64) string) draw.Line {
		if quota == 0 {
			return draw.Line{dash}
		}
		t := quotaTone(used, quota)
		return append(c.Meter(t, percent(used, quota)/100, meterWidth(c)), t.Sprintf(" %3.0f%%", percent(used, quota)), tone.Plain.Of(" of "+spell(quota)))
	}
	l.draw(c, table[*wire.GuardedDirectory]{
		summary: plain(text.Count(len(l.all), "quota")), empty: "There are none. Go back, and press Q on a directory to set one.",
		columns: []draw.Column{{Title: "DIRECTORY", Yields: true}, {Title: "SPACE"}, {Title: "NAMES"}, {Title: "TRASH", Right: true}},
		cells: func(g *wire.GuardedDirectory) []draw.Line {
			return []draw.Line{plain(g.Path), use(g.Used.Space, g.Quota.Space, text.Size), use(g.Used.Names, g.Quota.Names, text.Number), plain(text.Size(g.Trash))}
		},
	}, 0)
}

// quotaKind is what differs between a quota of space and one of names.
type quotaKind struct {
	name, question string
	parse          func(string) (int64, error)
	// exact spells a value as it is typed, and rounded as it is read.
	exact, rounded func(int64) string
	used           func(wire.Summary) int64
	request        func(limit int64) wire.SetGuardRequest
}

var (
	spaceQuota = quotaKind{
		"space", "How much space, with replicas, may %s take?", text.ParseSize, text.FormatSize, text.Size, wire.Summary.Space,
		func(limit int64) wire.SetGuardRequest { return wire.SetGuardRequest{Space: &limit} },
	}
	namesQuota = quotaKind{
		"names", "How many files and directories may %s have?", parseCount, formatCount, func(n int64) string { return text.Count(n, "name") },
		wire.Summary.Names,
		func(limit int64) wire.SetGuardRequest { return wire.SetGuardRequest{Names: &limit} },
	}
)

func parseCount(typed string) (int64, error) {
	count, err := strconv.ParseInt(strings.TrimSpace(typed), 10, 64)
	if err != nil {
		return 0, wire.Invalid.Errorf("%q is not a number such as 200", typed)
	}
	return count, nil
}

func formatCount(count int64) string { return strconv.FormatInt(count, 10) }

// askLimit asks for a limit of at least 1, or for none, which is 0.
func (a *app) askLimit(question string, now int64, parse func(string) (int64, error), spell func(int64) string, then func(int64) tea.Cmd) tea.Cmd {
	value := ""
	if now > 0 {
		value = spell(now)
	}
	return a.prompt(question+" (or "+none+")", value, func(typed string) (tea.Cmd, error) {
		if strings.EqualFold(strings.TrimSpace(typed), none) {
			return then(0), nil
		}
		limit, err := parse(typed)
		if err == nil && limit < 1 {
			err = wire.Invalid.Errorf("a limit is at least 1; for no limit, type %s", none)
		}
		if err != nil {
			return nil, err
		}
		return then(limit), nil
	})
}

func (s *spaceScreen) quotaKeys(dir string, now wire.Quota) []binding {
	change := func(kind quotaKind, now int64) step {
		return func() tea.Cmd {
			return s.askLimit(fmt.Sprintf(kind.question, dir), now, kind.parse, kind.exact, func(limit int64) tea.Cmd {
				return s.proposeThen("Quota", func(ctx context.Context) (Plan, error) { return s.quota(ctx, dir, kind, limit) }, just(s.forget))
			})
		}
	}
	return []binding{action("Q", "quota", change(spaceQuota, now.Space)), action("E", "quota of names", change(namesQuota, now.Names))}
}

func (s *spaceScreen) quota(ctx context.Context, dir string, kind quotaKind, limit int64) (Plan, error) {
	tree, err := s.dfs.Summarize(ctx, dir)
	plan := Plan{
		Question: fmt.Sprintf("Limit %s to %s?", dir, kind.rounded(limit)),
		Effects:  []string{"It has " + kind.rounded(kind.used(tree)) + " now. Nothing is deleted."},
		Command:  onPath(dir, "quota", "set", "--"+kind.name, kind.exact(limit)),
	}
	done := fmt.Sprintf("%s is limited to %s.", dir, kind.rounded(limit))
	if limit == 0 {
		plan.Question, plan.Command = fmt.Sprintf("Remove the quota of %s from %s?", kind.name, dir), onPath(dir, "quota", "clear", "--"+kind.name)
		done = fmt.Sprintf("%s has no quota of %s.", dir, kind.name)
	} else if kind.used(tree) >= limit {
		plan.Warnings = []string{"That leaves it no room, so nothing more can be added there."}
	}
	plan.Do = func(ctx context.Context) (string, error) {
		request := kind.request(limit)
		request.Path = dir
		return done, s.dfs.SetGuard(ctx, request)
	}
	return plan, err
}
