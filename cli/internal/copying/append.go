package copying

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/progress"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// AppendOptions are append's.
type AppendOptions struct {
	// Layout is that of a file that has to be made.
	Layout
	Bandwidth transfer.Bandwidth
	// Unlimited is as in Options, for a file that has to be made.
	Unlimited bool
}

// Append adds local files, or standard input, to the end of the file dest. It adds nothing if any is missing.
// Files are added whole or not at all. What came from a stream stays, since it cannot be read again.
func Append(j *batch.Job, locals []string, dest string, o AppendOptions) error {
	target, err := j.Parse(dest)
	if err != nil {
		return err
	}
	if target.WantsDir() {
		return wire.IsDirectory.At(dest)
	}
	a := appender{Job: j, target: target.Place, source: transfer.LocalSource{Stdin: j.Stdin}, bandwidth: o.Bandwidth}
	var entries []transfer.Entry
	for _, local := range locals {
		entry, err := statLocal(a.source, local)
		if err == nil && entry.Dir {
			err = wire.IsDirectory
		}
		if j.OK(local, err) {
			entries = append(entries, entry)
		}
	}
	if len(entries) == len(locals) && j.OK(target.Shown, a.open(Options{Layout: o.Layout, Unlimited: o.Unlimited}, entries)) {
		a.run(entries)
	}
	return nil
}

type appender struct {
	*batch.Job
	source    transfer.LocalSource
	bandwidth transfer.Bandwidth
	target    batch.Place
	before    wire.FileStatus // once the lease is held
	atomic    bool            // the cluster takes back all that was added, unless the writer is closed

	mu       sync.Mutex // lets a stream be synced while its reader waits
	writer   *client.Writer
	written  int64
	unsynced bool
	writeErr error
}

func (a *appender) open(o Options, entries []transfer.Entry) error {
	level, err := a.DFS.Level(a.Ctx)
	if err != nil {
		return err
	}
	a.atomic = level >= wire.Level2 && !slices.ContainsFunc(entries, func(e transfer.Entry) bool { return e.Size == transfer.UnknownSize })
	options := client.AppendOptions{Atomic: a.atomic}
	a.writer, err = a.DFS.AppendWith(a.Ctx, a.target.Path, options)
	if errors.Is(err, wire.NotFound) {
		if err = a.create(o, entries); err == nil || errors.Is(err, wire.Exists) {
			a.writer, err = a.DFS.AppendWith(a.Ctx, a.target.Path, options)
		}
	}
	if err == nil {
		a.before, err = a.DFS.Stat(a.Ctx, a.target.Path)
	}
	return err
}

// create makes the empty file as a copy of all the entries would be made, but lets its owner append to it.
func (a *appender) create(o Options, entries []transfer.Entry) error {
	target, err := o.ClusterTarget(a.Job, false)
	if err != nil {
		return err
	}
	whole := transfer.Task{To: a.target.Path}
	whole.From.Mode, whole.From.Group = commonAccess(a.Job, a.source, entries)
	options, err := target.OptionsFor(a.Ctx, whole)
	if err != nil {
		return err
	}
	if options.Mode != nil {
		options.Mode = new(*options.Mode | 0o200)
	}
	_, err = a.DFS.Put(a.Ctx, whole.To, strings.NewReader(""), options)
	return err
}

func (a *appender) run(entries []transfer.Entry) {
	meter := a.Meter("append", text.Size)
	defer meter.Stop()
	var total int64
	for _, entry := range entries {
		meter.Expect(entry.Size)
		total += max(entry.Size, 0)
	}
	a.writer.Expect(total)
	meter.Settle()
	for _, entry := range entries {
		err := a.add(entry, meter)
		if a.writeErr != nil {
			a.giveUp(a.target.Shown, a.writeErr)
			return
		} else if err != nil {
			a.giveUp(entry.Path, err)
			return
		}
		meter.FileDone()
	}
	if err := a.writer.Close(); err != nil {
		a.giveUp(a.target.Shown, err)
		return
	}
	printTotals(a.Job, transfer.Totals{Files: int64(len(entries)), Bytes: a.written})
}

func (a *appender) add(entry transfer.Entry, meter *progress.Meter) error {
	ctx, cancel := context.WithCancel(a.Ctx)
	var syncing sync.WaitGroup
	defer syncing.Wait()
	defer cancel()
	content, _, err := a.source.Open(ctx, entry)
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Size == transfer.UnknownSize {
		syncing.Go(func() {
			defer cancel() // a failure ends the wait for input
			a.keepSyncing(ctx)
		})
	}
	_, err = io.CopyBuffer(a, io.TeeReader(a.bandwidth.Limit(ctx, content), meter), make([]byte, 256<<10))
	return err
}

func (a *appender) Write(data []byte) (n int, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.writeErr == nil {
		n, a.writeErr = a.writer.Write(data)
		a.written, a.unsynced = a.written+int64(len(data)), true
	}
	return n, a.writeErr
}

func (a *appender) keepSyncing(ctx context.Context) {
	for wait.Sleep(ctx, time.Second) {
		if a.sync() != nil {
			return
		}
	}
}

func (a *appender) sync() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.writeErr == nil && a.unsynced {
		a.writeErr, a.unsynced = a.writer.Sync(), false
	}
	return a.writeErr
}

// giveUp reports err as safe to retry only if the file is sure to be closed at its old length.
func (a *appender) giveUp(path string, err error) {
	a.writer.Abort()
	if takenBack := a.atomic && wire.KindOf(err) != wire.NoAnswer; a.written > 0 && !takenBack {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(a.Ctx), batch.ProbeTimeout)
		defer cancel()
		if now, statErr := a.DFS.Stat(ctx, a.target.Path); statErr != nil || now.Open || now.ID != a.before.ID || now.Size != a.before.Size {
			a.Fail(path, err)
			err = fmt.Errorf("a part may have been appended; it had %d bytes before", a.before.Size)
			path, err = a.target.Shown, shell.WithCode(shell.ExitUncertain, err)
		}
	}
	a.OK(path, err)
}
