package tui

import (
	"cmp"
	"context"
	"path"
	"strconv"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	pageEntries = 2000
	sizesAtOnce = 4
)

// filesScreen shows a page of a directory or, over that, one of its files.
type filesScreen struct {
	*app
	dir string
	// pages holds the name after which each page up to this one starts.
	pages   []string
	listing *client.Listing
	err     error
	entries list[*wire.FileStatus]
	sizes   map[wire.FileID]treeSize
	// sized is when the oldest of sizes was asked for. Polls do not renew them: that walks whole trees.
	sized time.Time
	// total is the bytes of the entries, and pending counts the directories that it lacks.
	total, pending int64

	loading, sizing task
	file            *openFile
}

type treeSize struct {
	id wire.FileID
	wire.Summary
	err error
}

func newFiles(a *app) *filesScreen {
	type entry = *wire.FileStatus
	s := &filesScreen{app: a, dir: "/", pages: []string{""}, sizes: map[wire.FileID]treeSize{}}
	s.entries = list[entry]{
		id: func(e entry) string { return e.Name }, words: func(e entry) string { return e.Name + " " + e.Owner },
		orders: []order[entry]{
			{"size", func(a, b entry) int { return cmp.Compare(s.bytes(b), s.bytes(a)) }},
			byName[entry](),
			{"time", func(a, b entry) int { return cmp.Compare(b.ModTime, a.ModTime) }},
		},
	}
	return s
}

func (s *filesScreen) bytes(e *wire.FileStatus) int64 {
	if e.IsLink() {
		return 0
	}
	return e.Size + s.sizes[e.ID].Bytes
}

// leave cancels what is being fetched. It is taken up again when the screen is next shown.
func (s *filesScreen) leave() {
	s.loading.stop()
	s.sizing.stop()
}

func (s *filesScreen) forgetSizes() {
	s.leave()
	clear(s.sizes)
}

// visit shows a page of a directory, with the cursor on an entry if one is named.
func (s *filesScreen) visit(dir string, pages []string, entry string) tea.Cmd {
	s.forgetSizes()
	s.dir, s.pages, s.listing, s.err, s.file = dir, pages, nil, nil, nil
	s.entries.reset(entry)
	return s.follow()
}

func (s *filesScreen) follow() tea.Cmd {
	if s.loading.running() {
		return nil
	}
	if s.file != nil {
		return s.file.load(s.loading.start(s.ctx))
	}
	request := wire.ListRequest{Path: s.dir, After: s.pages[len(s.pages)-1], Limit: pageEntries}
	return ask(s.loading.start(s.ctx), askTimeout, func(ctx context.Context) (client.Listing, error) {
		return s.dfs.ListPage(ctx, request)
	}, s.takeListing)
}

func (s *filesScreen) takeListing(listing client.Listing, err error) tea.Cmd {
	s.loading.stop()
	if s.err = err; err != nil {
		return nil
	}
	first := s.listing == nil
	s.listing = &listing
	if s.entries.set(pointers(listing.Entries)); first && s.entries.gone { // the way back led to another page
		s.entries.choose(0)
	}
	s.sum()
	return s.sizeDirectories()
}

func (s *filesScreen) unsized(e *wire.FileStatus) bool {
	_, known := s.sizes[e.ID]
	return e.Dir && !known
}

func (s *filesScreen) sum() {
	s.total, s.pending = 0, 0
	for _, e := range s.entries.all {
		if s.total += s.bytes(e); s.unsized(e) {
			s.pending++
		}
	}
}

func (s *filesScreen) sizeDirectories() tea.Cmd {
	if s.sizing.running() || s.pending == 0 {
		return nil
	}
	queue := make(chan *wire.FileStatus, len(s.entries.all))
	for _, e := range s.entries.all {
		if s.unsized(e) {
			queue <- e
		}
	}
	close(queue)
	ctx, dir, fresh := s.sizing.start(s.ctx), s.dir, len(s.sizes) == 0
	if fresh {
		s.sized = time.Now()
	}
	return stream(ctx, sizesAtOnce, func(emit func(treeSize)) {
		for e := range queue {
			if ctx.Err() != nil {
				return
			}
			summary, err := s.dfs.Summarize(ctx, wire.JoinPath(dir, e.Name))
			emit(treeSize{e.ID, summary, err})
		}
	}, func(sizes []treeSize, done bool) {
		for _, size := range sizes {
			s.sizes[size.id] = size
		}
		s.sum()
		if s.entries.sort(); fresh {
			s.entries.rest()
		}
		if done {
			s.sizing.stop()
		}
	})
}

func (s *filesScreen) list() cursor {
	if s.file != nil {
		return &s.file.blocks
	}
	return &s.entries
}

func (s *filesScreen) command() []string {
	if s.file != nil {
		return []string{"fsck", s.file.path, "--locations"}
	}
	return []string{"du", "-h", s.dir}
}

func back(run step) binding { return onAny("Esc", "back", run, "esc", "backspace", "left", "h") }

func (s *filesScreen) keys() (keys []binding) {
	if s.file != nil {
		return append([]binding{back(func() tea.Cmd {
			s.leave()
			s.file = nil
			return s.follow()
		})}, s.entryKeys(s.file.path, &s.file.status)...)
	}
	e, ok := s.entries.current()
	if ok && e.IsLink() {
		keys = append(keys, onAny("Enter", "follow", func() tea.Cmd { return s.followLink(wire.JoinPath(s.dir, e.Name)) }, "enter", "right", "l"))
	} else if ok {
		keys = append(keys, onAny("Enter", "open", func() tea.Cmd { return s.enter(e) }, "enter", "right", "l"))
	}
	if s.dir != "/" {
		keys = append(keys, back(func() tea.Cmd { return s.visit(path.Dir(s.dir), []string{""}, path.Base(s.dir)) }))
	}
	if l := s.listing; l != nil && l.More && len(l.Entries) > 0 {
		keys = append(keys, on("]", "more", func() tea.Cmd { return s.visit(s.dir, append(s.pages, l.Entries[len(l.Entries)-1].Name), "") }))
	}
	if len(s.pages) > 1 {
		keys = append(keys, on("[", "earlier", func() tea.Cmd { return s.visit(s.dir, s.pages[:len(s.pages)-1], "") }))
	}
	if ok {
		keys = append(keys, s.entryKeys(wire.JoinPath(s.dir, e.Name), e)...)
	}
	return keys
}

func (s *filesScreen) enter(e *wire.FileStatus) tea.Cmd {
	if e.Dir {
		return s.visit(wire.JoinPath(s.dir, e.Name), []string{""}, "")
	}
	s.leave()
	s.file = newOpenFile(s, wire.JoinPath(s.dir, e.Name), *e)
	return s.follow()
}

// reveal opens a file that another screen names.
func (s *filesScreen) reveal(name string, status wire.FileStatus) tea.Cmd {
	s.forgetSizes()
	s.dir, s.pages, s.listing, s.file = path.Dir(name), []string{""}, nil, newOpenFile(s, name, status)
	s.entries.reset(path.Base(name))
	return s.show(Files)
}

func (s *filesScreen) draw(c *draw.Canvas) {
	if s.file != nil {
		s.file.draw(c)
		return
	}
	empty := "This directory is empty."
	if s.listing == nil {
		empty = s.orUnknown("Listing...")
	}
	if s.err != nil {
		c.Wrap(tone.Span{}, tone.Bad.Of(s.err.Error()), 3)
		empty = "It could not be listed."
	}
	c.Spread(cell(tone.Strong, s.dir), s.pageLabel())
	s.entries.draw(c, table[*wire.FileStatus]{
		summary: s.summary(), empty: empty,
		columns: []draw.Column{
			{Title: "SIZE", Right: true, Least: 8}, {Title: "SHARE"}, {Title: "NAME", Yields: true, Least: min(c.Width-56, 40)},
			{Title: "FILES", Right: true}, {Title: "COPIES", Right: true}, {Title: "OWNER", From: wide}, {Title: "GROUP", From: wide},
			{Title: "MODE", From: wide}, {Title: "MODIFIED"},
		},
		cells: func(e *wire.FileStatus) []draw.Line { return s.entryCells(c, e) },
	}, 0)
}

func (s *filesScreen) pageLabel() draw.Line {
	if s.listing == nil || len(s.pages) == 1 && !s.listing.More {
		return nil
	}
	return draw.Line{tone.Warn.Sprintf("page %d of %s entries, in name order", len(s.pages), text.Number(s.listing.Status.Children))}
}

func (s *filesScreen) summary() draw.Line {
	if len(s.entries.all) == 0 {
		return nil
	}
	line := draw.Line{tone.Plain.Sprintf("%s in %s", text.Size(s.total), text.Count(len(s.entries.all), "item"))}
	if s.pending > 0 {
		line = append(line, tone.Accent.Sprintf(", %s still being sized", text.Number(s.pending)))
	} else if age := time.Since(s.sized); len(s.sizes) > 0 && age > s.freshFor() {
		line = append(line, tone.Dim.Sprintf(", sized %s ago; r sizes again", text.Age(age)))
	}
	return line
}

func (s *filesScreen) entryCells(c *draw.Canvas, e *wire.FileStatus) []draw.Line {
	size, name, files, copies := plain(text.Size(s.bytes(e))), plain(e.Name), draw.Line{}, plain(strconv.Itoa(e.Replication))
	if e.Open {
		name = append(name, tone.Warn.Of("  (being written)"))
	}
	if e.Dir {
		tree, known := s.sizes[e.ID]
		name, files, copies = cell(tone.Strong, e.Name+"/"), plain(text.Number(tree.Files)), nil
		if !known || tree.err != nil {
			size, files = draw.Line{dash}, draw.Line{dash}
		}
		if tree.err != nil {
			name = append(name, tone.Warn.Sprintf("  (%s)", wire.KindOf(tree.err).Error()))
		}
	}
	if e.IsLink() {
		name, copies = append(name, tone.Accent.Of(" -> "+e.Target)), nil
	} else if e.HasACL && c.Width < wide { // there is no column for the mode
		name = append(name, tone.Accent.Of(" +"))
	}
	when := "Jan _2 15:04"
	if e.ModTime.Std().Year() != s.started.Year() {
		when = "Jan _2  2006"
	}
	return []draw.Line{size, c.Meter(tone.Accent, percent(s.bytes(e), s.total)/100, c.Width/8), name, files, copies,
		plain(e.Owner), plain(e.Group), plain(modeOf(e)), cell(tone.Dim, e.ModTime.Std().Format(when))}
}
