package tui

import (
	"context"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/fsck"
	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

const previewBytes = 4096

// openFile is a file's blocks, and where their replicas and fragments lie.
type openFile struct {
	screen *filesScreen
	path   string
	status wire.FileStatus
	blocks list[*wire.CheckedBlock]
	rules  wire.StorageReply
	loaded bool
	err    error
}

func newOpenFile(s *filesScreen, name string, status wire.FileStatus) *openFile {
	return &openFile{screen: s, path: name, status: status, blocks: list[*wire.CheckedBlock]{
		id:    func(b *wire.CheckedBlock) string { return b.Block.ID.String() },
		words: func(b *wire.CheckedBlock) string { return fmt.Sprint(b.Block.ID, b.Fault, b.Holders()) },
	}}
}

func (f *openFile) load(ctx context.Context) tea.Cmd {
	id := f.status.ID
	var rules wire.StorageReply
	return ask(ctx, askTimeout, func(ctx context.Context) (found *fsck.File, err error) {
		rules, _ = f.screen.dfs.Storage(ctx, f.path) // a cluster at level 1 has none, and the check meets any other error
		replaced := wire.NotFound.Errorf("it has been replaced").At(f.path)
		_, err = f.screen.dfs.Check(ctx, fsck.Options{Path: f.path, All: true}, func(file *fsck.File) error {
			if found = file; file.Status.ID != id {
				return replaced
			}
			return nil
		})
		if err == nil && found == nil {
			err = replaced
		}
		return found, err
	}, func(file *fsck.File, err error) tea.Cmd {
		f.screen.loading.stop()
		if f.err = err; err == nil {
			f.status, f.rules, f.loaded = file.Status, rules, true
			f.blocks.set(pointers(file.Blocks))
		}
		return nil
	})
}

func (f *openFile) draw(c *draw.Canvas) {
	status := &f.status
	c.Wrap(tone.Span{}, tone.Strong.Of(f.path), 2)
	c.Add(tone.Dim.Sprintf("%s:%s  %s  modified %s", status.Owner, status.Group, modeOf(status), status.ModTime.Std().Format(time.DateTime)))
	if len(f.rules.Rules) > 0 {
		c.Wrap(tone.Dim.Of("Rule  "), tone.Plain.Of("In "+f.rules.Rules[0].Dir+", "+text.Storage(f.rules.InForce())+"."), 2)
	}
	if f.err != nil {
		c.Wrap(tone.Span{}, tone.Bad.Of(f.err.Error()), 2)
	}
	summary, empty := draw.Line{tone.Plain.Sprintf("%s, replication %d, stored as %s", text.Size(status.Size), status.Replication, text.Size(status.Stored()))}, "Locating its blocks..."
	if f.loaded {
		summary, empty = append(summary, tone.Plain.Of(", "+text.Count(len(f.blocks.all), "block"))), "An empty file has no blocks."
	}
	pane, codeTitle, holdersTitle := detailRows, "", "REPLICAS"
	for _, b := range f.blocks.all {
		if b.Coding != nil {
			pane, codeTitle, holdersTitle = max(pane, 2+len(b.Replicas)+b.Coding.Code.Fragments()), "CODE", "REPLICAS AND FRAGMENTS"
		}
	}
	f.blocks.draw(c, table[*wire.CheckedBlock]{
		summary: summary, empty: empty,
		columns: []draw.Column{{Title: "BLOCK"}, {Title: "OFFSET", Right: true, From: wide}, {Title: "SIZE", Right: true}, {Title: "STATE"}, {Title: codeTitle}, {Title: holdersTitle, Yields: true}},
		cells: func(b *wire.CheckedBlock) []draw.Line {
			var code draw.Line
			if b.Coding != nil {
				code = plain(b.Coding.Code.String())
			}
			return []draw.Line{plain(b.Block.ID.String()), plain(text.Number(b.Offset)), plain(text.Size(b.Block.Length)), {faultWord(b.Fault, b.Coding != nil)}, code, holders(b.Holders())}
		},
	}, min(pane, max(c.Free()/2, c.Free()-len(f.blocks.all)-2)))
	if block, ok := f.blocks.current(); ok {
		drawBlock(c, block)
	}
}

func drawBlock(c *draw.Canvas, block *wire.CheckedBlock) {
	c.Rule(tone.Dim, tone.Strong.Of(block.Block.ID.String()), tone.Dim.Of("  from byte "+text.Number(block.Offset)))
	if block.Obstacle != "" {
		c.Wrap(tone.Span{}, tone.Warn.Of("Repair is held up: "+block.Obstacle), 2)
	}
	var rows [][]draw.Line
	add := func(part draw.Line, r wire.ReplicaStatus) {
		rows = append(rows, []draw.Line{part, plain(r.Name), plain(r.Rack), plain(r.Address), {replicaState(r)}})
	}
	for _, r := range block.Replicas {
		add(nil, r)
	}
	if block.Coding != nil {
		code := block.Coding.Code
		c.Add(tone.Plain.Sprintf("Code %v: %d of %d fragments are good, and reading needs %d.", code, block.GoodFragments(), code.Fragments(), code.Data))
		for index := range code.Fragments() {
			part, listed := cell(tone.Dim, fmt.Sprint("data ", index)), len(rows)
			if index >= code.Data {
				part = cell(tone.Dim, fmt.Sprint("parity ", index))
			}
			for _, f := range block.Fragments {
				if f.Index == index {
					add(part, f.ReplicaStatus)
				}
			}
			if len(rows) == listed {
				rows = append(rows, []draw.Line{part, {dash}, nil, nil, cell(tone.Bad, "missing")})
			}
		}
	}
	c.Table(make([]draw.Column, 5), rows, -1)
}

func replicaState(r wire.ReplicaStatus) tone.Span {
	switch {
	case r.Verdict != wire.VerdictGood:
		return tone.Bad.Of(string(r.Verdict))
	case r.State != wire.NodeLive:
		return tone.Warn.Of(string(r.State))
	}
	return tone.Good.Of(string(r.Verdict))
}

// holders names the nodes, and what is wrong with any.
func holders(replicas []wire.ReplicaStatus) draw.Line {
	spans := []tone.Span{dash}
	for _, r := range replicas {
		span := tone.Plain.Of(string(r.Name))
		if state := replicaState(r); state.Tone != tone.Good {
			span = state.Tone.Sprintf("%s (%s)", r.Name, state.Text)
		}
		spans = append(spans, span)
	}
	return joined(spans[min(len(replicas), 1):]...)
}
