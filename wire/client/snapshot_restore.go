package client

import (
	"context"
	"slices"

	"dfsctl/wire"
)

// RestoreSnapshot carries out a plan, and calls report with each change that it has made or could not make. The error is
// about the whole job. What is deleted or replaced goes to the trash. After any failure, a new plan does what is left.
//
// A directory is first closed to all whom either of its states keeps out. It is opened only once all below it is restored.
func (c *Client) RestoreSnapshot(ctx context.Context, plan *SnapshotPlan, report func(SnapshotChange)) error {
	ctx = NoFollow(ctx)
	r := &snapshotRestorer{client: c, plan: plan, report: report}
	dirs := slices.Concat(plan.levels...)
	var deletions, files []*plannedEntry
	for _, d := range dirs {
		deletions, files = append(deletions, d.deletions...), append(files, d.files...)
	}
	for _, level := range plan.levels {
		r.eachDir(ctx, level, func(d *plannedDir) bool { return d.exists() && d.busy && d.Err == nil }, r.narrow, r.narrowed)
	}
	r.eachEntry(ctx, deletions, r.delete) // before the rest, to make room under quotas
	for _, level := range plan.levels {
		r.eachDir(ctx, level, func(d *plannedDir) bool { return !d.exists() }, r.create, r.created)
	}
	r.eachEntry(ctx, files, r.restore)
	for _, level := range slices.Backward(plan.levels) {
		r.eachDir(ctx, level, func(d *plannedDir) bool { return d.touched || d.exists() && (d.Kind != "" || d.busy) }, r.finish, r.finished)
	}
	if ctx.Err() != nil {
		return interrupted(ctx)
	}
	return nil
}

// snapshotRestorer's stages do nothing once their context has ended.
type snapshotRestorer struct {
	client *Client
	plan   *SnapshotPlan
	report func(SnapshotChange)
}

func (d *plannedDir) isBlocked() bool { return d != nil && (d.blocked || d.parent.isBlocked()) }

func (r *snapshotRestorer) eachEntry(ctx context.Context, entries []*plannedEntry, call func(context.Context, *plannedEntry) SnapshotChange) {
	entries = slices.DeleteFunc(entries, func(e *plannedEntry) bool { return e.parent.isBlocked() })
	_ = overlap(ctx, entries, func(e *plannedEntry) SnapshotChange { // RestoreSnapshot asks ctx itself
		if e.Err != nil {
			return e.SnapshotChange
		}
		return call(ctx, e)
	}, r.done)
}

func (r *snapshotRestorer) eachDir(ctx context.Context, level []*plannedDir, wanted func(*plannedDir) bool,
	call func(context.Context, *plannedDir) error, then func(*plannedDir, error),
) {
	level = slices.DeleteFunc(slices.Clone(level), func(d *plannedDir) bool { return !wanted(d) || d.isBlocked() })
	_ = overlap(ctx, level, func(d *plannedDir) error { return call(ctx, d) }, then) // RestoreSnapshot asks ctx itself
}

func (r *snapshotRestorer) done(e *plannedEntry, change SnapshotChange) {
	for d := e.parent; change.Err != nil && d != nil; d = d.parent {
		d.incomplete = true
	}
	r.report(change)
}

func (r *snapshotRestorer) doneWithDir(d *plannedDir, kind DiffKind, err error) {
	r.done(&d.plannedEntry, SnapshotChange{Kind: kind, Path: d.Path, Dir: true, Err: err})
}

func (r *snapshotRestorer) interim(d *plannedDir) rights {
	interim := rightsOf(d.live)
	interim.mode = r.plan.acls.interimMode(interim, rightsOf(d.old))
	return interim
}

func (r *snapshotRestorer) narrow(ctx context.Context, d *plannedDir) error {
	mode := r.interim(d).mode
	if mode == d.live.Mode {
		return nil
	}
	return r.client.SetAttributesIf(ctx, d.Path, wire.Attributes{Mode: &mode}, d.live.SameFile())
}

func (r *snapshotRestorer) narrowed(d *plannedDir, err error) {
	if d.blocked = err != nil; d.blocked {
		r.doneWithDir(d, Modified, err)
	}
}

func (r *snapshotRestorer) delete(ctx context.Context, e *plannedEntry) SnapshotChange {
	change := e.SnapshotChange
	change.Trash, change.Err = r.client.Delete(ctx, e.Path, DeleteOptions{Recursive: true, If: e.live.SameFile()})
	return change
}

func (r *snapshotRestorer) restore(ctx context.Context, e *plannedEntry) SnapshotChange {
	request := &wire.RestoreFromSnapshotRequest{Path: r.plan.source(e.Path)}
	if e.live.ID != 0 {
		request.If = e.live.SameFile()
	}
	reply, err := Change(ctx, r.client, wire.RestoreFromSnapshot, request)
	change := e.SnapshotChange
	change.Trash, change.Err = reply.Trash, at(e.Path, err)
	return change
}

func (r *snapshotRestorer) create(ctx context.Context, d *plannedDir) error {
	if d.Err != nil {
		return d.Err
	}
	return r.restore(ctx, &d.plannedEntry).Err
}

func (r *snapshotRestorer) created(d *plannedDir, err error) {
	d.blocked = err != nil
	r.doneWithDir(d, Created, err)
}

// finish gives a directory its rights, and its time, which the changes to its entries have moved.
func (r *snapshotRestorer) finish(ctx context.Context, d *plannedDir) error {
	switch {
	case d.Err != nil:
		return d.Err
	case d.incomplete && d.exists() && r.interim(d) != rightsOf(d.old):
		return wire.Failed.Errorf("it gets its old rights only when all below it is restored, since they could expose the rest").At(d.Path)
	case d.Kind == "" && !d.touched:
		return nil
	}
	return r.restore(ctx, &d.plannedEntry).Err
}

func (r *snapshotRestorer) finished(d *plannedDir, err error) {
	if err != nil || d.Kind == Modified {
		r.doneWithDir(d, Modified, err)
	}
}
