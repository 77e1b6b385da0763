// Package fsck checks a cluster's files, and salvages or deletes those that have lost data.
// It yields values and prints nothing. docs/operating/fsck.md describes what it does.
package fsck

import (
	"context"
	"slices"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Options say what to check.
type Options struct {
	Path string
	// Trash goes on to what the caller may see of the trash.
	Trash bool
	// All visits every file with all its blocks. Otherwise only open files and blocks with a fault are visited.
	All bool
	// Block, if set, visits only that block.
	Block wire.BlockID
	// Verify has the DataNodes reread every replica.
	Verify bool
	// Progress, if set, is told of each advance: in files or, with Verify, in bytes. It may be called concurrently.
	Progress func(amount int64)
}

// File is a file with the blocks that were asked for, and what is wrong with them, worst first.
type File struct {
	wire.CheckedFile
	Findings []Finding
}

// InTrash reports whether the file was deleted. Its Path may then name another file by now.
func (f *File) InTrash() bool { return f.Trash != 0 }

// InSnapshot reports whether the file is a snapshot's, which cannot be changed.
func (f *File) InSnapshot() bool {
	_, _, found := wire.CutSnapshot(f.Path)
	return found
}

// Damaged reports whether some of the file cannot be read, or cannot be trusted.
func (f *File) Damaged() bool { return len(f.Findings) > 0 && Harms(f.Findings[0].Fault) }

// Check visits files in name order, holding one page of them at a time. It changes no file.
// With an error, the report covers what was checked until then.
func Check(ctx context.Context, cluster *client.Client, options Options, visit func(*File) error) (Report, error) {
	c := &checker{cluster: cluster, options: options, visit: visit}
	if options.Progress == nil {
		c.options.Progress = func(int64) {}
	}
	request := wire.CheckTreeRequest{Path: options.Path, All: options.All || options.Verify && options.Block == 0, Block: options.Block}
	err := wire.CheckReadPath(options.Path)
	if err == nil {
		err = c.walk(ctx, request, &c.report.Totals)
	}
	if err == nil {
		err = c.walkSnapshots(ctx, request)
	}
	if request.Trash = true; err == nil && options.Trash {
		err = c.walk(ctx, request, &c.report.Trash)
	}
	return c.report, err
}

type checker struct {
	cluster *client.Client
	// resolved is the path that is checked, without links, as the client left it in the first request.
	resolved string
	options  Options
	visit    func(*File) error
	report   Report
	// roster is fetched after each page that needs one.
	roster roster
	// keptSeen is set while snapshots are checked. It holds the blocks listed, which several may share.
	keptSeen map[wire.BlockID]bool
}

func (c *checker) walk(ctx context.Context, request wire.CheckTreeRequest, totals *Totals) error {
	var held []wire.CheckedFile // the last file so far, which the next page may continue
	for {
		page, err := c.fetch(ctx, &request)
		if err != nil {
			return err
		}
		if !request.OnlyKept {
			totals.addPage(&page)
		}
		if len(held) > 0 && len(page.Listed) > 0 && page.Listed[0].Status.ID == held[0].Status.ID {
			held[0].Blocks = append(held[0].Blocks, page.Listed[0].Blocks...)
			page.Listed = page.Listed[1:]
		}
		ready := append(held, page.Listed...) //nolint:gocritic // held is replaced below
		request.Cursor, held = page.Cursor, nil
		if last := len(ready) - 1; last >= 0 && len(page.Cursor) > 0 {
			ready, held = ready[:last], []wire.CheckedFile{ready[last]}
		}
		for _, checked := range ready {
			if err := c.emit(checked, totals); err != nil {
				return err
			}
		}
		if len(page.Cursor) == 0 {
			return nil
		}
	}
}

// walkSnapshots checks the blocks that only the snapshots at and below the path still hold.
func (c *checker) walkSnapshots(ctx context.Context, request wire.CheckTreeRequest) error {
	request.Path = c.resolved // to ask for it would fail after a rollback, when fsck must still work
	if _, _, inSnapshot := wire.CutSnapshot(request.Path); inSnapshot {
		return nil
	}
	level, err := c.cluster.Level(ctx)
	if err != nil {
		return err
	}
	c.keptSeen, request.OnlyKept = map[wire.BlockID]bool{}, true
	defer func() { c.keptSeen = nil }()
	checked := map[string]wire.TxID{} // each directory's newest snapshot so far
	for snapshot, err := range c.cluster.Snapshots(ctx, request.Path) {
		if request.Path, request.Since = snapshot.Path(), checked[snapshot.Dir]; err == nil {
			err = c.walk(ctx, request, &c.report.Totals)
		}
		switch {
		case err == nil && level >= wire.Level2:
			checked[snapshot.Dir] = snapshot.ID
		case wire.KindOf(err) == wire.Denied:
			c.report.Skipped++
		case err != nil && wire.KindOf(err) != wire.NotFound: // it may have been removed meanwhile
			return err
		}
	}
	return nil
}

func (c *checker) fetch(ctx context.Context, request *wire.CheckTreeRequest) (page wire.CheckTreeReply, err error) {
	if page, err = client.Query(ctx, c.cluster, wire.CheckTree, request); err != nil {
		return page, err
	}
	if c.resolved == "" {
		c.resolved = request.Path
	}
	if request.OnlyKept {
		c.dropSeen(&page)
	}
	if !c.options.Verify {
		c.options.Progress(page.Files)
	} else if err := c.verify(ctx, page.Listed); err != nil {
		return page, err
	}
	if slices.ContainsFunc(page.Listed, func(file wire.CheckedFile) bool {
		return slices.ContainsFunc(file.Blocks, func(block wire.CheckedBlock) bool { return Harms(block.Fault) })
	}) {
		c.roster, err = c.cluster.AllNodes(ctx)
	}
	return page, err
}

func (c *checker) dropSeen(page *wire.CheckTreeReply) {
	for i := range page.Listed {
		page.Listed[i].Blocks = slices.DeleteFunc(page.Listed[i].Blocks, func(block wire.CheckedBlock) bool {
			seen := c.keptSeen[block.Block.ID]
			c.keptSeen[block.Block.ID] = true
			return seen
		})
	}
	page.Listed = slices.DeleteFunc(page.Listed, func(file wire.CheckedFile) bool { return len(file.Blocks) == 0 })
}

func (c *checker) emit(checked wire.CheckedFile, totals *Totals) error {
	file := &File{checked, c.roster.examine(&checked)}
	totals.addFile(file)
	if !c.options.All && c.options.Block == 0 {
		file.Blocks = slices.DeleteFunc(file.Blocks, func(block wire.CheckedBlock) bool { return block.Fault == "" })
		if len(file.Blocks) == 0 && !file.Status.Open {
			return nil
		}
	}
	return c.visit(file)
}
