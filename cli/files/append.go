package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/progress"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func appendCommand(env *shell.Env) *cobra.Command {
	var create client.CreateOptions
	var bandwidth transfer.Bandwidth
	run := func(j *job, args []string) error {
		locals, last := args[:len(args)-1], args[len(args)-1]
		target, err := j.parse(last)
		if err != nil {
			return err
		}
		if target.wantsDir() {
			return wire.IsDirectory.At(last)
		}
		a := appender{job: j, target: target.place, source: transfer.LocalSource{Stdin: j.Stdin}, bandwidth: bandwidth}
		var entries []transfer.Entry
		for _, local := range locals {
			entry, err := statLocal(a.source, local)
			if err == nil && entry.Dir {
				err = wire.IsDirectory
			}
			if j.ok(local, err) {
				entries = append(entries, entry)
			}
		}
		if len(entries) == len(locals) && j.ok(target.shown, a.open(create)) {
			a.run(entries)
		}
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:     "append LOCAL... FILE",
		Aliases: []string{"appendToFile"},
		Short:   "Add local files or standard input to the end of a file",
		Long: `Add each LOCAL, or standard input for -, to the end of FILE, which is made if it
does not exist. What comes from a stream is synced every second, so that readers
see it. A file has one writer at a time.

If any LOCAL is missing, nothing is added. Exit code 5 means that a part may
have been.`,
		Example:           "  dfsctl append today.csv /data/all.csv\n  journalctl -f | dfsctl append - /logs/host1",
		Args:              needs("LOCAL", "FILE"),
		ValidArgsFunction: completeBoth(completeLocal, completePath(env)),
	})
	layoutFlags(cmd, &create)
	bandwidthFlag(cmd, &bandwidth)
	return cmd
}

type appender struct {
	*job
	source    transfer.LocalSource
	bandwidth transfer.Bandwidth
	target    place
	before    wire.FileStatus // once the lease is held

	mu       sync.Mutex // lets a stream be synced while its reader waits
	writer   *client.Writer
	written  int64
	unsynced bool
	writeErr error
}

func (a *appender) open(create client.CreateOptions) (err error) {
	a.writer, err = a.dfs.Append(a.ctx, a.target.path)
	if errors.Is(err, wire.NotFound) {
		if a.writer, err = a.dfs.Create(a.ctx, a.target.path, create); errors.Is(err, wire.Exists) {
			a.writer, err = a.dfs.Append(a.ctx, a.target.path)
		}
	}
	if err == nil {
		a.before, err = a.dfs.Stat(a.ctx, a.target.path)
	}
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
			a.giveUp(a.target.shown, a.writeErr)
			return
		} else if err != nil {
			a.giveUp(entry.Path, err)
			return
		}
		meter.FileDone()
	}
	if err := a.writer.Close(); err != nil {
		a.giveUp(a.target.shown, err)
		return
	}
	a.printTotals(transfer.Totals{Files: int64(len(entries)), Bytes: a.written})
}

func (a *appender) add(entry transfer.Entry, meter *progress.Meter) error {
	ctx, cancel := context.WithCancel(a.ctx)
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
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			if a.sync() != nil {
				return
			}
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

// giveUp reports err as safe to retry only if the file is known to be closed at its old length.
func (a *appender) giveUp(path string, err error) {
	a.writer.Abort()
	if a.written > 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(a.ctx), probeTimeout)
		defer cancel()
		if now, statErr := a.dfs.Stat(ctx, a.target.path); statErr != nil || now.Open || now.ID != a.before.ID || now.Size != a.before.Size {
			a.report(path, err)
			err = fmt.Errorf("a part may have been appended; it had %d bytes before", a.before.Size)
			path, err = a.target.shown, shell.WithCode(shell.ExitUncertain, err)
		}
	}
	a.ok(path, err)
}
