// Package filecheck runs fsck for a command line, and prints its findings as HDFS's report or as JSON.
package filecheck

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"dfsctl/cli/internal/progress"
	"dfsctl/cli/shell"
	"dfsctl/fsck"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// view prints a check as it goes.
type view interface {
	// file gets an outcome if the file was to be moved or deleted.
	file(file *fsck.File, outcome *fsck.Outcome)
	// end gets an error if the check was cut short.
	end(report *fsck.Report, err error)
}

// fsckRun is one run of the command.
type fsckRun struct {
	env     *shell.Env
	cluster *client.Client
	flags   Options
	options fsck.Options
	began   time.Time
}

func newFsckRun(env *shell.Env, f Options, arg string) (r *fsckRun, err error) {
	f.locations = f.locations || f.racks
	f.blocks = f.blocks || f.locations
	f.files = f.files || f.blocks
	r = &fsckRun{env: env, flags: f, options: fsck.Options{All: f.files, Verify: f.verify}, began: time.Now()}
	if f.blockID != nil {
		if r.options.Block, err = parseBlockID(*f.blockID); err != nil {
			return nil, err
		}
	}
	if r.options.Path, err = env.Path(arg); err != nil {
		return nil, err
	}
	// Scripts act on the paths in the list, which in the trash are no longer the files'. And -move would meet its own files there.
	r.options.Trash = r.options.Path == "/" && !f.listCorrupt && !f.move
	r.cluster, err = env.Client()
	return r, err
}

// parseBlockID takes a block's number, its name, or the name of its checksum file.
func parseBlockID(typed string) (wire.BlockID, error) {
	number, _, _ := strings.Cut(strings.TrimPrefix(typed, "blk_"), "_")
	id, err := strconv.ParseUint(number, 10, 64)
	if err != nil || id == 0 {
		return 0, shell.Usagef("%q is not a block; give one such as blk_1073741825", typed)
	}
	return wire.BlockID(id), nil
}

func (r *fsckRun) disposing() bool { return r.flags.move || r.flags.delete }

func (r *fsckRun) do(ctx context.Context) error {
	if err := r.authorize(ctx); err != nil {
		return err
	}
	var earlier fsck.Report
	if r.flags.repair {
		var err error
		if earlier, err = r.awaitRepair(ctx); err != nil {
			return err
		}
		r.options.Verify = earlier.Diverges()
	}
	view, err := r.newView(ctx)
	if err != nil {
		return err
	}
	found := false
	report, err := r.pass(ctx, func(file *fsck.File) error {
		found = true
		outcome, err := r.dispose(ctx, file)
		view.file(file, outcome)
		return err
	})
	if r.flags.repair {
		report.Verification = earlier.Verification
	}
	if err == nil && r.options.Block != 0 && !found {
		err = wire.NotFound.Errorf("no file under %s holds %v; see `dfsctl fsck --set-aside list`", r.options.Path, r.options.Block)
	}
	view.end(&report, err)
	if err != nil {
		return err
	}
	return r.conclude(&report)
}

func (r *fsckRun) authorize(ctx context.Context) error {
	if r.flags.delete {
		if err := r.env.Confirm(ctx, "delete, for good, every file under "+r.options.Path+" that has lost data"); err != nil {
			return err
		}
	}
	if r.disposing() {
		return fsck.Settled(ctx, r.cluster)
	}
	return nil
}

func (r *fsckRun) newView(ctx context.Context) (view, error) {
	switch {
	case r.env.JSON:
		return &jsonView{fsckRun: r}, nil
	case r.options.Block != 0:
		return blockView{r}, nil
	case r.flags.listCorrupt:
		return &listView{fsckRun: r}, nil
	}
	return newTextView(ctx, r)
}

// rolledBack reports whether the NameNode refuses reads, for which a client would wait.
func (r *fsckRun) rolledBack(ctx context.Context) bool {
	status, _ := r.cluster.Status(ctx) // the check itself reports a NameNode that does not answer
	return status.InSafeModeFor(wire.SafeModeRollback)
}

// pass checks the tree once, with progress.
func (r *fsckRun) pass(ctx context.Context, visit func(*fsck.File) error) (fsck.Report, error) {
	label, unit := "Checking files", progress.Unit(text.Number)
	if r.options.Verify {
		label, unit = "Verifying", text.Size
	}
	meter := r.env.Meter(label, unit)
	defer meter.Stop()
	if meter.Visible() && !r.rolledBack(ctx) {
		summary, _ := r.cluster.Summarize(ctx, r.options.Path) // without a total, there is only no bar
		meter.Expect(r.options.Total(summary))
		meter.Settle()
	}
	options := r.options
	options.Progress = meter.Advance
	return fsck.Check(ctx, r.cluster, options, func(file *fsck.File) error {
		if r.env.StdoutIsTerminal {
			meter.Clear()
		}
		return visit(file)
	})
}

// awaitRepair verifies, if asked to, and returns that report once every fault that is left has an obstacle.
func (r *fsckRun) awaitRepair(ctx context.Context) (verified fsck.Report, err error) {
	if r.options.Verify {
		if verified, err = r.pass(ctx, func(*fsck.File) error { return nil }); err != nil {
			return verified, err
		}
	}
	options := fsck.Options{Path: r.options.Path, Trash: r.options.Trash, Block: r.options.Block}
	var failure error
	stalled := r.env.Await(ctx, 200*time.Millisecond, func() (pending, err error) {
		var report fsck.Report
		report, failure = fsck.Survey(ctx, r.cluster, options)
		if left := report.RepairLeft(); left > 0 {
			pending = fmt.Errorf("repair has %s to mend and %s to make", text.Count(left, "block"),
				text.Count(report.MissingCopies+report.Trash.MissingCopies+report.Coded.MissingFragments+report.Trash.Coded.MissingFragments, "replica"))
		}
		return pending, failure
	})
	if failure == nil {
		r.env.Report("", stalled) // the report is still worth having
	}
	return verified, failure
}

// dispose returns only an error that every other file would meet too.
func (r *fsckRun) dispose(ctx context.Context, file *fsck.File) (*fsck.Outcome, error) {
	if !r.disposing() || !file.Damaged() {
		return nil, nil
	}
	outcome, err := fsck.Dispose(ctx, r.cluster, file, fsck.Disposal{Salvage: r.flags.move, Final: r.flags.delete})
	switch {
	case err == nil:
		return &outcome, nil
	case errors.Is(err, wire.SafeMode) || ctx.Err() != nil:
		return nil, err
	}
	r.env.Report(file.Path, err)
	return nil, nil
}

func (r *fsckRun) conclude(report *fsck.Report) error {
	if report.Skipped > 0 {
		r.env.Warnf("directories that you may not list were not checked: %s", text.Number(report.Skipped))
	}
	var incomplete error
	if silent := report.Verification.Silent; len(silent) > 0 {
		incomplete = wire.Unavailable.Errorf("the replicas on %s were not verified: no answer; see `dfsctl node ls`", fsck.List(silent))
	} else if unchecked := report.Verification.ParityUnchecked; unchecked > 0 {
		incomplete = wire.Unavailable.Errorf("the parity of %s was not checked, because this host could not read their fragments; see `dfsctl node ls`", text.Count(unchecked, "block"))
	}
	if report.Healthy() {
		return incomplete
	}
	if incomplete != nil { // damage is the answer, whatever else there may be
		r.env.Warnf("%v", incomplete)
	}
	return shell.ExitFailed
}

func verdict(report *fsck.Report) string {
	if report.Healthy() {
		return "HEALTHY"
	}
	return "CORRUPT"
}
