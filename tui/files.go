package tui

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// filesScreen shows a page of a directory or, over that, one of its files or all the files that are being written.
type filesScreen struct {
	browser
	file   *openFile
	leases *fetchedList[*wire.LeaseStatus]
}

func newFiles(a *app) *filesScreen {
	type entry = *wire.FileStatus
	s := &filesScreen{}
	size := func(e entry) wire.Summary {
		size, _ := s.sizeOf(e)
		return size
	}
	s.browser = newBrowser(a,
		order[entry]{"size", func(a, b entry) int { return cmp.Compare(size(b).Bytes, size(a).Bytes) }},
		byName[entry](),
		order[entry]{"time", func(a, b entry) int { return cmp.Compare(b.ModTime, a.ModTime) }},
		order[entry]{"stored", func(a, b entry) int { return cmp.Compare(size(b).Stored, size(a).Stored) }})
	return s
}

func (s *filesScreen) follow() tea.Cmd {
	switch {
	case s.leases != nil:
		return s.leases.load()
	case s.file != nil && !s.loading.running():
		return s.file.load(s.loading.start(s.ctx))
	}
	return s.load()
}

func (s *filesScreen) list() cursor {
	switch {
	case s.leases != nil:
		return s.leases
	case s.file != nil:
		return &s.file.blocks
	}
	return &s.entries
}

func (s *filesScreen) command() []string {
	switch {
	case s.leases != nil:
		return []string{"lease", "ls"}
	case s.file != nil:
		return []string{"fsck", s.file.path, "--locations"}
	}
	return []string{"du", "-h", s.dir}
}

func (s *filesScreen) keys() (keys []binding) {
	switch {
	case s.leases != nil:
		return s.leaseKeys()
	case s.file != nil:
		return append([]binding{back(func() tea.Cmd {
			s.leave()
			s.file = nil
			return s.follow()
		})}, s.entryKeys(s.file.path, &s.file.status)...)
	}
	var ofEntry []binding
	if e, ok := s.entries.current(); ok {
		keys, ofEntry = []binding{forward("open", func() tea.Cmd { return s.enter(e) })}, s.entryKeys(s.pathOf(e), e)
		if e.IsLink() {
			keys[0] = forward("follow", func() tea.Cmd { return s.reach(s.pathOf(e), e.Name+" cannot be followed", s.arrive) })
		}
	}
	return slices.Concat(keys, s.browseKeys(), []binding{s.jumpKey(s.arrive)}, ofEntry, []binding{on("w", "writers", s.showLeases)})
}

func (s *filesScreen) enter(e *wire.FileStatus) tea.Cmd {
	if e.Dir {
		return s.visit(s.pathOf(e), "")
	}
	s.leave()
	s.file = newOpenFile(s, s.pathOf(e), *e)
	return s.follow()
}

func (s *filesScreen) arrive(name string, status wire.FileStatus) tea.Cmd {
	if !status.Dir {
		return s.reveal(name, status)
	}
	s.turnTo(name, []string{""}, "")
	s.file, s.leases = nil, nil
	return s.show(Files)
}

// reveal opens a file that is named from elsewhere.
func (s *filesScreen) reveal(name string, status wire.FileStatus) tea.Cmd {
	s.turnTo(path.Dir(name), []string{""}, path.Base(name))
	s.file, s.leases = newOpenFile(s, name, status), nil
	return s.show(Files)
}

func (s *filesScreen) draw(c *draw.Canvas) {
	switch {
	case s.leases != nil:
		s.drawLeases(c)
	case s.file != nil:
		s.file.draw(c)
	default:
		s.entries.draw(c, table[*wire.FileStatus]{
			summary: s.summary(), empty: s.drawPlace(c),
			columns: []draw.Column{
				{Title: "SIZE", Right: true, Least: 7}, {Title: "STORED", Right: true, Least: 7}, {Title: "SHARE"},
				{Title: "NAME", Yields: true, Least: min(c.Width-58, 40)}, {Title: "FILES", Right: true}, {Title: "COPIES", Right: true},
				{Title: "OWNER", From: wide}, {Title: "GROUP", From: wide}, {Title: "MODE", From: wide}, {Title: "MODIFIED"},
			},
			cells: func(e *wire.FileStatus) []draw.Line { return s.entryCells(c, e) },
		}, 0)
	}
}

func (s *filesScreen) summary() draw.Line {
	if len(s.entries.all) == 0 {
		return nil
	}
	line := plain(text.Size(s.total.Bytes) + " in " + text.Count(len(s.entries.all), "item"))
	if s.pending == 0 {
		line = append(line, tone.Plain.Of(", stored as "+text.Size(s.total.Stored)))
	}
	return append(line, s.sizingNote())
}

func (s *filesScreen) entryCells(c *draw.Canvas, e *wire.FileStatus) []draw.Line {
	tree, known := s.sizeOf(e)
	size, stored, name := plain(text.Size(tree.Bytes)), plain(text.Size(tree.Stored)), s.nameCell(e)
	var files, copies draw.Line
	switch {
	case !known:
		size, stored, files = draw.Line{dash}, draw.Line{dash}, draw.Line{dash}
	case e.Dir:
		files = plain(text.Number(tree.Files))
	case !e.IsLink():
		copies = plain(strconv.Itoa(e.Replication))
	}
	if e.HasACL && c.Width < wide { // there is no column for the mode
		name = append(name, tone.Accent.Of(" +"))
	}
	return []draw.Line{size, stored, c.Meter(tone.Accent, percent(tree.Bytes, s.total.Bytes)/100, meterWidth(c)), name, files, copies,
		plain(e.Owner), plain(e.Group), plain(modeOf(e)), s.when(e.ModTime)}
}

// meterWidth is that of a meter in a table that needs its room for names.
func meterWidth(c *draw.Canvas) int { return max(c.Width/5-10, 5) }

// when shows a time as ls does.
func (a *app) when(t wire.Time) draw.Line {
	if t.Std().Year() != a.started.Year() {
		return cell(tone.Dim, t.Std().Format("Jan _2  2006"))
	}
	return cell(tone.Dim, t.Std().Format("Jan _2 15:04"))
}
