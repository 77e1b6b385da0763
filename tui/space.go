package tui

import (
	"cmp"
	"path"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// spaceScreen shows what takes the space in a directory or, over that, a list about the directory's tree.
type spaceScreen struct {
	browser
	use      *wire.SpaceUse
	counting task
	over     spaceList
}

// spaceList is the trash, the snapshots or the quotas of a tree.
type spaceList interface {
	cursor
	load() tea.Cmd
	forget()
	keys() []binding
	command() []string
	drawAll(c *draw.Canvas)
}

func newSpace(a *app) *spaceScreen {
	type entry = *wire.FileStatus
	s := &spaceScreen{}
	by := func(name string, bytes func(wire.Summary) int64) order[entry] {
		return order[entry]{name, func(a, b entry) int {
			first, _ := s.held(a)
			second, _ := s.held(b)
			return cmp.Compare(bytes(second), bytes(first))
		}}
	}
	s.browser = newBrowser(a, by("total", taken), by("live", func(t wire.Summary) int64 { return t.Stored }),
		by("trash", func(t wire.Summary) int64 { return t.Trash }), by("snapshots", func(t wire.Summary) int64 { return t.Kept }), byName[entry]())
	s.withItself = true
	return s
}

// taken is all the space that a tree takes on the disks.
func taken(tree wire.Summary) int64 { return tree.Stored + tree.Trash + tree.Kept }

// whole totals the directory that is shown.
func (s *spaceScreen) whole() (size wire.Summary, known bool) {
	if s.listing == nil {
		return size, false
	}
	return s.sizeOf(&wire.FileStatus{ID: s.listing.Status.ID, Dir: true})
}

// held is sizeOf, but gives the directory itself only what no entry accounts for: what was deleted from it.
func (s *spaceScreen) held(e *wire.FileStatus) (size wire.Summary, known bool) {
	if size, known = s.sizeOf(e); e.Name != itself {
		return size, known
	}
	if s.pending > 0 || s.refused > 0 || s.paged() {
		return wire.Summary{}, false
	}
	return wire.Summary{Trash: max(size.Trash-s.total.Trash, 0), Kept: max(size.Kept-s.total.Kept, 0)}, known
}

func (s *spaceScreen) forget() {
	if s.browser.forget(); s.over != nil {
		s.over.forget()
	}
}

func (s *spaceScreen) follow() tea.Cmd {
	var count tea.Cmd
	if !s.counting.running() {
		count = ask(s.counting.start(s.ctx), askTimeout, s.dfs.SpaceUse, func(use wire.SpaceUse, err error) tea.Cmd {
			if s.counting.stop(); err == nil {
				s.use = &use
			} else {
				s.use = nil
			}
			return nil
		})
	}
	if s.over != nil {
		return tea.Batch(count, s.over.load())
	}
	return tea.Batch(count, s.load())
}

func (s *spaceScreen) list() cursor {
	if s.over != nil {
		return s.over
	}
	return &s.entries
}

func (s *spaceScreen) command() []string {
	if s.over != nil {
		return s.over.command()
	}
	return []string{"du", "-h", "--trash", "--snapshots", s.dir}
}

// lay puts a list over the directory or, with nil, takes it away.
func (s *spaceScreen) lay(over spaceList) tea.Cmd {
	if s.leave(); s.over != nil {
		s.over.forget()
	}
	s.over = over
	return s.follow()
}

func (s *spaceScreen) arrive(name string, status wire.FileStatus) tea.Cmd {
	if s.over = nil; status.Dir {
		return s.visit(name, "")
	}
	return s.visit(path.Dir(name), path.Base(name))
}

func (s *spaceScreen) keys() (keys []binding) {
	showTrash := func() tea.Cmd { return s.lay(newTrashList(s)) }
	lists := []binding{
		on("t", "trash", showTrash),
		on("n", "snapshots", func() tea.Cmd { return s.lay(newSnapshotList(s)) }),
		on("o", "quotas", func() tea.Cmd { return s.lay(newQuotaList(s)) }),
	}
	if s.over != nil {
		return slices.Concat(s.over.keys(), []binding{back(func() tea.Cmd { return s.lay(nil) })}, lists)
	}
	var ofEntry []binding
	if e, ok := s.entries.current(); ok && e.Dir {
		keys = []binding{forward("open", func() tea.Cmd { return s.visit(s.pathOf(e), "") })}
		if e.Name == itself {
			keys[0] = forward("see what", showTrash)
		}
		ofEntry = s.quotaKeys(s.pathOf(e), s.sizes[e.ID].Quota)
	}
	return slices.Concat(keys, s.browseKeys(), lists, ofEntry, []binding{s.jumpKey(s.arrive)})
}

// parts are the three kinds of data, in the order and the colours that they have everywhere.
func parts(live, trash, snapshots, whole int64) []draw.Portion {
	share := func(bytes int64) float64 { return percent(bytes, whole) / 100 }
	return []draw.Portion{{Tone: tone.Accent, Share: share(live)}, {Tone: tone.Second, Share: share(trash)}, {Tone: tone.Third, Share: share(snapshots)}}
}

func (s *spaceScreen) drawCluster(c *draw.Canvas) {
	use := s.use
	if use == nil {
		c.Add(label("Cluster"), dash)
		c.Add()
		return
	}
	free := plain("  " + text.Size(use.Available) + " free of " + text.Size(use.Capacity))
	// With much room left, a forecast says only that something was just written.
	if left := s.snapshot.status.FullIn; left > 0 && use.Full() >= wire.WarnFull {
		free = append(free, tone.Warn.Of(", full in "+text.Age(left)))
	}
	kinds := parts(use.Live, use.Trash, use.Kept, max(use.Used+use.Available, use.Live+use.Trash+use.Kept))
	c.Add(slices.Concat(draw.Line{label("Cluster")}, c.Stack(kinds, c.Width-10-c.Measure(free)), free)...)
	legend := draw.Line{label("")}
	for i, words := range []string{text.Size(use.Live) + " live", text.Size(use.Trash) + " trash", text.Size(use.Kept) + " snapshots"} {
		legend = append(legend, c.Mark(kinds[i].Tone, i), tone.Plain.Of(" "+words+"  "))
	}
	if use.SetAside > 0 {
		legend = append(legend, tone.Warn.Of(text.Size(use.SetAside)+" set aside"))
	}
	c.Add(legend...)
}

func (s *spaceScreen) draw(c *draw.Canvas) {
	if c.Free() > 10 {
		s.drawCluster(c)
		c.Rule(tone.Dim)
	}
	if s.over != nil {
		s.over.drawAll(c)
		return
	}
	s.entries.draw(c, table[*wire.FileStatus]{
		summary: s.summary(), empty: s.drawPlace(c),
		columns: []draw.Column{
			{Title: "TOTAL", Right: true, Least: 7}, {Title: "SHARE"}, {Title: "NAME", Yields: true, Least: min(c.Width-60, 40)},
			{Title: "LIVE", Right: true, Least: 7}, {Title: "TRASH", Right: true, Least: 7}, {Title: "SNAPS", Right: true, Least: 7},
			{Title: "FILES", Right: true, From: wide}, {Title: "QUOTA"}, {Title: "QUOTA OF NAMES", From: wider},
		},
		cells: func(e *wire.FileStatus) []draw.Line { return s.cells(c, e) },
	}, 0)
}

func (s *spaceScreen) summary() draw.Line {
	if s.listing == nil {
		return nil
	}
	whole, known := s.whole()
	if !known {
		return draw.Line{tone.Plain.Of("At least " + text.Size(taken(s.total)) + " with replicas"), s.sizingNote()}
	}
	line := plain(text.Size(taken(whole)) + " with replicas")
	if quota := whole.Quota.Space; quota > 0 {
		line = append(line, tone.Plain.Of(", "), quotaTone(whole.Space(), quota).Sprintf("%.0f%% of its quota of %s", percent(whole.Space(), quota), text.Size(quota)))
	}
	return append(line, s.sizingNote())
}

func (s *spaceScreen) cells(c *draw.Canvas, e *wire.FileStatus) []draw.Line {
	tree, known := s.held(e)
	whole, _ := s.whole()
	bytes := func(t tone.Tone, n int64) draw.Line {
		if n == 0 {
			t = tone.Dim
		}
		return cell(t, text.Size(n))
	}
	cells := []draw.Line{
		plain(text.Size(taken(tree))), c.Stack(parts(tree.Stored, tree.Trash, tree.Kept, max(taken(whole), taken(s.total))), meterWidth(c)+4), s.nameCell(e),
		bytes(tone.Plain, tree.Stored), bytes(tone.Second, tree.Trash), bytes(tone.Third, tree.Kept), plain(text.Number(tree.Files)),
		quotaCell(c, tree.Space(), tree.Quota.Space, text.Size), quotaCell(c, tree.Names(), tree.Quota.Names, text.Number),
	}
	const total, name, live, trash, snapshots, files = 0, 2, 3, 4, 5, 6
	switch {
	case !known:
		for _, i := range []int{total, live, trash, snapshots, files} {
			cells[i] = draw.Line{dash}
		}
	case !e.Dir: // a file's old versions count for its directory
		cells[trash], cells[snapshots], cells[files] = nil, nil, nil
	case s.snapshot.status.Level < wire.Level2: // the trash is not yet counted by directory
		cells[trash] = draw.Line{dash}
	}
	if e.Name == itself {
		cells[name], cells[live], cells[files] = cell(tone.Second, "(deleted here)"), nil, nil
	}
	return cells
}
