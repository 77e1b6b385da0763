// Package copying does the work of put, get, cp, getmerge and append. It decides what goes where and
// what a copy keeps, and has package transfer move the bytes.
package copying

import (
	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// Options are those of every copy.
type Options struct {
	Keep Keep
	// Unlimited gives a copy the mode that Keep says, even if that opens it to more people than its source.
	Unlimited bool
	// Threads is how many files move at once. Zero means many small ones or a few large ones.
	Threads   int
	Bandwidth transfer.Bandwidth
	// FollowLinks copies what a symbolic link leads to, in place of the link.
	FollowLinks bool
	// Overwrite replaces a file that exists.
	Overwrite bool
	// SkipTrash destroys what is replaced in a cluster.
	SkipTrash bool
	// Layout is that of new files in a cluster.
	Layout
	// Prefer names DataNodes for their replicas.
	Prefer []wire.NodeName
}

// Layout shapes new files in a cluster. A zero means the default.
type Layout struct {
	Replication int
	BlockSize   int64
}

// Copier reports its failures to j, which is the job in the source's cluster if it has one.
func (o Options) Copier(j *batch.Job, source transfer.Source, target transfer.Target) transfer.Copier {
	return transfer.Copier{
		Source: source, Target: target, Threads: o.Threads, Bandwidth: o.Bandwidth,
		ReadFailed:  func(path string, err error) { j.ReadOK(path, err) },
		WriteFailed: func(path string, err error) { j.OK(path, err) },
	}
}

func run(j *batch.Job, label string, c transfer.Copier, tasks []transfer.Task) transfer.Totals {
	c.Meter = j.Meter(label, text.Size)
	defer c.Meter.Stop()
	return c.Run(j.Ctx, tasks)
}

func printTotals(j *batch.Job, totals transfer.Totals) {
	if j.JSON {
		j.PrintJSON(totals)
	} else if totals.HardLinks > 0 {
		j.Warnf("%s", HardLinkNote(totals.HardLinks))
	}
}

// HardLinkNote says that so many hard links are copied as separate files.
func HardLinkNote(count int64) string {
	return "hard links stored as separate files: " + text.Number(count)
}
