package tui

import (
	"context"
	"path"
	"strings"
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
	// itself names the entry that stands for the directory that is listed. No real entry can have that name.
	itself = "."
)

// browser holds a page of a directory, and sizes the trees in it. Files and Space each have one.
type browser struct {
	*app
	// withItself adds an entry for the directory itself.
	withItself bool

	dir string
	// pages holds the name after which each page up to this one starts.
	pages   []string
	listing *client.Listing
	err     error
	entries list[*wire.FileStatus]
	sizes   map[wire.FileID]treeSize
	// sized is when the oldest of sizes was asked for. Polls do not renew them: that walks whole trees.
	sized time.Time
	// total adds up the page. It lacks the directories that are pending, and those whose sizes were refused.
	total            wire.Summary
	pending, refused int64

	loading, sizing task
}

type treeSize struct {
	id wire.FileID
	wire.Summary
	err error
}

func newBrowser(a *app, orders ...order[*wire.FileStatus]) browser {
	return browser{app: a, dir: "/", pages: []string{""}, sizes: map[wire.FileID]treeSize{}, entries: list[*wire.FileStatus]{
		id: func(e *wire.FileStatus) string { return e.Name }, words: func(e *wire.FileStatus) string { return e.Name + " " + e.Owner }, orders: orders,
	}}
}

func (b *browser) pathOf(e *wire.FileStatus) string { return path.Join(b.dir, e.Name) }

// sizeOf totals an entry. known is false for a directory that has not been sized.
func (b *browser) sizeOf(e *wire.FileStatus) (size wire.Summary, known bool) {
	switch {
	case e.Dir:
		tree, found := b.sizes[e.ID]
		return tree.Summary, found && tree.err == nil
	case e.IsLink():
		return wire.Summary{}, true
	}
	return wire.Summary{Bytes: e.Size, Stored: e.Stored()}, true
}

// leave cancels what is being fetched. It is taken up again when the screen is next shown.
func (b *browser) leave() {
	b.loading.stop()
	b.sizing.stop()
}

func (b *browser) forget() {
	b.leave()
	clear(b.sizes)
}

// turnTo makes a page of a directory the current one, with the cursor on an entry if one is named.
func (b *browser) turnTo(dir string, pages []string, entry string) {
	b.forget()
	b.dir, b.pages, b.listing, b.err = dir, pages, nil, nil
	b.entries.reset(entry)
}

// visit shows the first page of a directory.
func (b *browser) visit(dir, entry string) tea.Cmd {
	b.turnTo(dir, []string{""}, entry)
	return b.load()
}

func (b *browser) load() tea.Cmd {
	if b.loading.running() {
		return nil
	}
	request := wire.ListRequest{Path: b.dir, After: b.pages[len(b.pages)-1], Limit: pageEntries}
	return ask(b.loading.start(b.ctx), askTimeout, func(ctx context.Context) (client.Listing, error) {
		return b.dfs.ListPage(ctx, request)
	}, b.takeListing)
}

func (b *browser) takeListing(listing client.Listing, err error) tea.Cmd {
	b.loading.stop()
	if b.err = err; err != nil {
		return nil
	}
	first, entries := b.listing == nil, pointers(listing.Entries)
	if b.listing = &listing; b.withItself {
		entries = append(entries, &wire.FileStatus{Name: itself, ID: listing.Status.ID, Dir: true})
	}
	b.entries.all = entries
	b.sum()                                        // an order may depend on the total
	if b.entries.sort(); first && b.entries.gone { // the way back led to another page
		b.entries.choose(0)
	}
	return b.sizeDirectories()
}

func (b *browser) unsized(e *wire.FileStatus) bool {
	_, known := b.sizes[e.ID]
	return e.Dir && !known
}

func (b *browser) sum() {
	b.total, b.pending, b.refused = wire.Summary{}, 0, 0
	for _, e := range b.entries.all {
		switch size, known := b.sizeOf(e); {
		case b.unsized(e):
			b.pending++
		case !known:
			b.refused++
		case e.Name != itself:
			b.total.Bytes, b.total.Stored = b.total.Bytes+size.Bytes, b.total.Stored+size.Stored
			b.total.Trash, b.total.Kept = b.total.Trash+size.Trash, b.total.Kept+size.Kept
		}
	}
}

func (b *browser) sizeDirectories() tea.Cmd {
	if b.sizing.running() || b.pending == 0 {
		return nil
	}
	queue := make(chan *wire.FileStatus, len(b.entries.all))
	for _, e := range b.entries.all {
		if b.unsized(e) {
			queue <- e
		}
	}
	close(queue)
	ctx, dir, fresh := b.sizing.start(b.ctx), b.dir, len(b.sizes) == 0
	if fresh {
		b.sized = time.Now()
	}
	return stream(ctx, sizesAtOnce, func(emit func(treeSize)) {
		for e := range queue {
			if ctx.Err() != nil {
				return
			}
			summary, err := b.dfs.Summarize(ctx, path.Join(dir, e.Name))
			emit(treeSize{e.ID, summary, err})
		}
	}, func(sizes []treeSize, done bool) {
		for _, size := range sizes {
			b.sizes[size.id] = size
		}
		b.sum()
		if b.entries.sort(); fresh {
			b.entries.rest()
		}
		if done {
			b.sizing.stop()
		}
	})
}

func (b *browser) paged() bool { return b.listing != nil && (len(b.pages) > 1 || b.listing.More) }

func back(run step) binding { return onAny("Esc", "back", run, "esc", "backspace", "left", "h") }

func forward(help string, run step) binding { return onAny("Enter", help, run, "enter", "right", "l") }

// browseKeys go up, and from page to page.
func (b *browser) browseKeys() (keys []binding) {
	turn := func(pages []string) tea.Cmd {
		b.turnTo(b.dir, pages, "")
		return b.load()
	}
	if b.dir != "/" {
		keys = append(keys, back(func() tea.Cmd { return b.visit(path.Dir(b.dir), path.Base(b.dir)) }))
	}
	if l := b.listing; l != nil && l.More && len(l.Entries) > 0 {
		keys = append(keys, on("]", "more", func() tea.Cmd { return turn(append(b.pages, l.Entries[len(l.Entries)-1].Name)) }))
	}
	if len(b.pages) > 1 {
		keys = append(keys, on("[", "earlier", func() tea.Cmd { return turn(b.pages[:len(b.pages)-1]) }))
	}
	return keys
}

// arrival shows a path that has been reached.
type arrival func(name string, status wire.FileStatus) tea.Cmd

// jumpKey asks for a path, which may start at the directory that is shown.
func (b *browser) jumpKey(arrive arrival) binding {
	return on("g", "go to", func() tea.Cmd {
		return b.prompt("Go to which path?", "", func(typed string) (tea.Cmd, error) {
			name, err := b.typedPath(typed)
			if err != nil {
				return nil, err
			}
			return b.jump(name, arrive), nil
		})
	})
}

// typedPath keeps spaces, which a name may end in, but not the end of a pasted line.
func (b *browser) typedPath(typed string) (string, error) {
	if typed = strings.TrimRight(typed, "\r\n"); typed == "" {
		return "", wire.Invalid.Errorf("type a path, such as /data")
	}
	if !path.IsAbs(typed) {
		typed = b.dir + "/" + typed
	}
	name := path.Clean(typed)
	return name, wire.CheckReadPath(name)
}

func (b *browser) jump(name string, arrive arrival) tea.Cmd {
	return b.reach(name, "Cannot go there", arrive)
}

// reach goes to where a path really leads, so that what is done next is done to a path without links.
func (b *browser) reach(name, failure string, arrive arrival) tea.Cmd {
	b.leave()
	var end string
	return ask(b.loading.start(b.ctx), askTimeout, func(ctx context.Context) (_ wire.FileStatus, err error) {
		if end, err = b.dfs.Resolve(ctx, name); err != nil {
			return wire.FileStatus{}, err
		}
		return b.dfs.Lstat(ctx, end)
	}, func(status wire.FileStatus, err error) tea.Cmd {
		if b.loading.stop(); err != nil {
			b.notify(tone.Bad.Sprintf("%s: %v", failure, err))
			return nil
		}
		return arrive(end, status)
	})
}

// drawPlace adds the directory's path, and returns what to say in place of its entries if there are none.
func (b *browser) drawPlace(c *draw.Canvas) (empty string) {
	empty = "This directory is empty."
	if b.listing == nil {
		empty = b.orUnknown("Listing...")
	}
	if b.err != nil {
		c.Wrap(tone.Span{}, tone.Bad.Of(b.err.Error()), 3)
		empty = "It could not be listed."
	}
	var page draw.Line
	if b.paged() {
		page = draw.Line{tone.Warn.Sprintf("page %d of %s entries, in name order", len(b.pages), text.Number(b.listing.Status.Children))}
	}
	c.Spread(cell(tone.Strong, b.dir), page)
	return empty
}

// sizingNote continues a summary, if its sizes are incomplete or old.
func (b *browser) sizingNote() tone.Span {
	if b.pending > 0 {
		return tone.Accent.Sprintf(", %s still being sized", text.Number(b.pending))
	}
	if age := time.Since(b.sized); len(b.sizes) > 0 && age > b.freshFor() {
		return tone.Dim.Sprintf(", sized %s ago; r sizes again", text.Age(age))
	}
	return tone.Span{}
}

// nameCell shows an entry's name, with what is special about it.
func (b *browser) nameCell(e *wire.FileStatus) draw.Line {
	name := plain(e.Name)
	switch {
	case e.Dir:
		name = cell(tone.Strong, e.Name+"/")
		if err := b.sizes[e.ID].err; err != nil {
			name = append(name, tone.Warn.Sprintf("  (%s)", wire.KindOf(err).Error()))
		}
	case e.IsLink():
		name = append(name, tone.Accent.Of(" -> "+e.Target))
	case e.Open:
		name = append(name, tone.Warn.Of("  (being written)"))
	}
	return name
}
