package files

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"dfsctl/cli/internal/mirror"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// putAtomically publishes local whole or not at all. What it is named never depends on what
// exists, so that a second try cannot land inside the first.
func (o *uploadOptions) putAtomically(j *job, source transfer.LocalSource, target transfer.ClusterTarget, local, typed string) error {
	a, err := j.parse(typed)
	if err != nil {
		return err
	}
	top, err := statLocal(source, local)
	if !j.ok(local, err) {
		return nil
	}
	if top.Size == transfer.UnknownSize {
		return shell.Usagef("`%s': a stream is one file, and appears in one step without --atomic", local)
	}
	d, _ := newDestination(a.path, false, false, a.wantsDir(), 1) // only what exists can be refused
	to, _ := d.pathFor(local, top.Dir)                            // and only a second source
	if published, err := j.isPublished(source, top, to); published || !j.ok(to, err) {
		return nil
	}
	stage, err := j.dfs.Stage(j.ctx, to)
	if !j.ok(to, err) {
		return nil
	}
	defer stage.Close()

	c := o.copier(j, source, target)
	report := c.WriteFailed
	c.WriteFailed = func(path string, err error) {
		if wire.KindOf(err) == wire.NoAnswer {
			err = wire.Unavailable.Errorf("the cluster stopped answering") // whatever took effect is not published
		}
		report(to+strings.TrimPrefix(path, stage.Path()), err)
	}
	c.StopAtFailure = true
	totals := j.copy("put", c, []transfer.Task{{From: top, To: stage.Path()}})
	if j.failures.Load() > 0 || j.stopped() {
		return wire.Failed.Errorf("nothing was published").At(to)
	}
	if err = stage.Publish(j.ctx); errors.Is(err, wire.Exists) { // another try was quicker
		published, lookErr := j.isPublished(source, top, to)
		if published {
			return nil
		}
		err = cmp.Or(lookErr, err)
	}
	if j.ok(to, err) {
		j.printTotals(totals)
	}
	return nil
}

// isPublished says so if the path to has top's names and bytes already. Anything else there is an error.
func (j *job) isPublished(source transfer.LocalSource, top transfer.Entry, to string) (bool, error) {
	old, err := j.dfs.Stat(j.ctx, to)
	if errors.Is(err, wire.NotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	ctx, stop := context.WithCancel(j.ctx)
	defer stop()
	failed := func(path string, cause error) {
		if err == nil {
			err = wire.KindOf(cause).Errorf("it exists, and cannot be compared at %s: %s", path, wire.AsError(cause).Message)
			stop()
		}
	}
	planner := mirror.Planner{
		Source: source, Target: transfer.ClusterSource{Client: j.dfs}, Checksum: true, Delete: true,
		Emit: func(step mirror.Step) {
			if step.Action != mirror.Update && step.Action != mirror.Unlock && err == nil {
				err = wire.Exists.Errorf("it exists, and differs at %s; --atomic replaces nothing, and goes into a directory only if that ends in /", step.To)
				stop()
			}
		},
		SourceFailed: failed, TargetFailed: failed,
	}
	planner.Plan(ctx, top, to, &old)
	if err = cmp.Or(err, j.ctx.Err()); err != nil {
		return false, err
	}
	j.Warnf("`%s' is already there, with the same content", to)
	j.printTotals(transfer.Totals{})
	return true, nil
}
