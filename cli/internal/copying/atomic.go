package copying

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/mirror"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// PutAtomically publishes local whole or not at all. What it is named never depends on what
// exists, so that a second try cannot land inside the first.
func PutAtomically(j *batch.Job, local, dest string, o Options) error {
	target, err := o.ClusterTarget(j, false)
	if err != nil {
		return err
	}
	source := transfer.LocalSource{Stdin: j.Stdin, AtRest: true, Selection: o.Selection(j)} // a tree is published for good, so no file may be unfinished
	a, err := j.Parse(dest)
	if err != nil {
		return err
	}
	top, err := statLocal(source, local)
	if !j.OK(local, err) {
		return nil
	}
	if top.Size == transfer.UnknownSize {
		return shell.Usagef("`%s': a stream is one file, and appears in one step without --atomic", local)
	}
	d, _ := batch.NewDestination(a.Path, false, false, a.WantsDir(), 1) // only what exists can be refused
	to, _ := d.PathFor(local, top.Dir)                                  // and only a second source
	if published, err := isPublished(j, source, top, to); published || !j.OK(to, err) {
		return nil
	}
	stage, err := j.DFS.Stage(j.Ctx, to)
	if !j.OK(to, err) {
		return nil
	}
	defer stage.Close()
	if _, _, nameless := wire.CutDirectory(stage.Path()); nameless {
		target.Stage = path.Dir(stage.Path())
		if target.StageFor, err = j.DFS.Resolve(j.Ctx, path.Dir(to)); !j.OK(to, err) {
			return nil
		}
	}

	c := o.Copier(j, source, target)
	report := c.WriteFailed
	c.WriteFailed = func(path string, err error) {
		if wire.KindOf(err) == wire.NoAnswer {
			err = wire.Unavailable.Errorf("the cluster stopped answering") // whatever took effect is not published
		}
		if named := wire.AsError(err); strings.Contains(named.Message, stage.Path()) {
			err = named.Kind.Errorf("%s", strings.ReplaceAll(named.Message, stage.Path(), to))
		}
		report(to+strings.TrimPrefix(path, stage.Path()), err)
	}
	c.StopAtFailure = true
	totals := run(j, "put", c, []transfer.Task{{From: top, To: stage.Path()}})
	if !j.Succeeded() {
		return wire.Failed.Errorf("nothing was published").At(to)
	}
	if err = stage.Publish(j.Ctx); errors.Is(err, wire.Exists) { // another try was quicker
		published, lookErr := isPublished(j, source, top, to)
		if published {
			return nil
		}
		err = cmp.Or(lookErr, err)
	}
	if j.OK(to, err) {
		printTotals(j, totals)
	}
	return nil
}

// isPublished says so if the path to has top's names and bytes already. Anything else there is an error.
func isPublished(j *batch.Job, source transfer.LocalSource, top transfer.Entry, to string) (bool, error) {
	old, err := j.DFS.Stat(j.Ctx, to)
	if errors.Is(err, wire.NotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	published := transfer.ClusterSource{Client: j.DFS}
	damaged, err := published.Damaged(j.Ctx, to)
	if err != nil {
		return false, err
	}
	there := transfer.NewEntry(to, old)
	ctx, stop := context.WithCancel(j.Ctx)
	defer stop()
	failed := func(path string, cause error) {
		if err == nil {
			err = wire.KindOf(cause).Errorf("it exists, and cannot be compared at %s: %s", path, wire.AsError(cause).Message)
			stop()
		}
	}
	planner := mirror.Planner{
		Source: source, Target: published, Checksum: true, Delete: true, Damaged: damaged,
		Emit: func(step mirror.Step) {
			switch {
			case err != nil, step.Action == mirror.Update, step.Action == mirror.Unlock, step.Action == mirror.Confirm:
				return
			case damaged[step.To]:
				err = wire.Corrupt.Errorf("it exists, but %s has lost blocks; --atomic replaces nothing, so copy that again with `dfsctl sync`", step.To)
			default:
				err = wire.Exists.Errorf("it exists, and differs at %s; --atomic replaces nothing. To copy into a directory, end DEST with /", step.To)
			}
			stop()
		},
		SourceFailed: failed, TargetFailed: failed,
	}
	planner.Plan(ctx, top, to, &there)
	if err = cmp.Or(err, j.Ctx.Err()); err != nil {
		return false, err
	}
	j.Warnf("`%s' is already there, with the same content", to)
	printTotals(j, transfer.Totals{})
	return true, nil
}
