package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"dfsctl/wire"
)

// Restored is the result of one step, or of one entry of a tree that was merged into a directory.
type Restored struct {
	RestoreStep
	// Swapped says that the file's newer version has gone to the trash.
	Swapped bool
	Err     error
}

// Restore carries out a plan, many steps at once and parents first, and calls report with each result. A tree whose
// name a new directory has taken is merged into it. Only an undo replaces anything: the file that replaced an item.
// The error is about the whole job.
func (c *Client) Restore(ctx context.Context, plan RestorePlan, report func(Restored)) error {
	return (&restorer{client: c, plan: plan, report: report}).run(ctx)
}

// PreviewRestore reports what Restore would do, as far as the names that are taken tell, and changes nothing.
func (c *Client) PreviewRestore(ctx context.Context, plan RestorePlan, report func(Restored)) error {
	return (&restorer{client: c, plan: plan, report: report, preview: true}).run(ctx)
}

// privateMode is for a directory that stands in for one whose rights are not the restore's to copy.
const privateMode wire.Mode = 0o700

type restorer struct {
	client          *Client
	plan            RestorePlan
	report          func(Restored)
	preview, merges bool

	// byDepth holds the steps by the depth of their new paths. A merge adds to the next depth.
	byDepth [][]RestoreStep
	// back has the steps that were done, and reached the new paths at or below which there was a result.
	back    map[source]bool
	reached map[string]bool
	// merged are the items that were merged from their tops, and left those of which something stays in the trash.
	merged []wire.TrashID
	left   map[wire.TrashID]bool
}

type source struct {
	item wire.TrashID
	path string
}

// attempt is how a step went. If its tree is to be merged, entries are the steps for that.
type attempt struct {
	Restored
	merge   bool
	entries []RestoreStep
}

func (r *restorer) run(ctx context.Context) error {
	level, err := r.client.Level(ctx)
	for _, dir := range r.plan.make {
		if err == nil && !r.preview {
			err = r.client.MkdirAll(ctx, dir, privateMode)
		}
	}
	if err != nil {
		return err
	}
	r.merges, r.back, r.reached, r.left = level >= wire.Level2, map[source]bool{}, map[string]bool{}, map[wire.TrashID]bool{}
	r.add(r.plan.Steps)
	for depth := 0; depth < len(r.byDepth); depth++ { //nolint:intrange // it grows meanwhile
		try := func(versions []RestoreStep) []attempt { return r.tryEach(ctx, versions) }
		if err := overlap(ctx, r.versions(r.byDepth[depth]), try, r.record); err != nil {
			return err
		}
	}
	for _, path := range r.plan.wanted {
		if !r.reached[path] {
			err := wire.NotFound.Errorf("the trash has nothing at or below it, apart from paths that exist again; see `dfsctl trash ls`").At(path)
			r.report(Restored{RestoreStep: RestoreStep{Path: path, To: path}, Err: err})
		}
	}
	// All that remains of these is the empty directories whose names were taken.
	if hollow := slices.DeleteFunc(r.merged, func(id wire.TrashID) bool { return r.left[id] }); len(hollow) > 0 && !r.preview {
		_, err = r.client.RemoveFromTrash(ctx, hollow...)
	}
	return err
}

func (r *restorer) add(steps []RestoreStep) {
	for _, step := range steps {
		depth := strings.Count(step.To, "/")
		for len(r.byDepth) <= depth {
			r.byDepth = append(r.byDepth, nil)
		}
		r.byDepth[depth] = append(r.byDepth[depth], step)
	}
}

// versions groups the steps by their new paths, newest first. Only an undo wants more than the newest
// version of one path. A step from another path is tried, so that its failure is reported.
func (r *restorer) versions(steps []RestoreStep) (groups [][]RestoreStep) {
	slices.SortFunc(steps, func(a, b RestoreStep) int {
		return cmp.Or(strings.Compare(a.To, b.To), cmp.Compare(cmp.Or(b.Item, afterEveryItem), cmp.Or(a.Item, afterEveryItem)))
	})
	for _, step := range steps {
		last := len(groups) - 1
		switch {
		case r.cameWithParent(step):
			r.reach(step.To)
		case last < 0 || groups[last][0].To != step.To:
			groups = append(groups, []RestoreStep{step})
		case groups[last][0].Item == step.Item && groups[last][0].Path == step.Path:
			groups[last][0].optional = groups[last][0].optional && step.optional
		case r.plan.Command != 0, groups[last][0].Path != step.Path:
			groups[last] = append(groups[last], step)
		default:
			r.left[step.Item] = true
		}
	}
	return groups
}

func (r *restorer) cameWithParent(step RestoreStep) bool {
	if step.whole {
		return false
	}
	for path := range lineage(step.Path) {
		if r.back[source{step.Item, path}] {
			return true
		}
	}
	return false
}

func (r *restorer) reach(path string) {
	for above := range lineage(path) {
		if r.reached[above] {
			return
		}
		r.reached[above] = true
	}
}

func (r *restorer) tryEach(ctx context.Context, versions []RestoreStep) (attempts []attempt) {
	for _, step := range versions {
		a := attempt{Restored: Restored{RestoreStep: step}}
		a.Swapped, a.Err = r.try(ctx, step)
		if errors.Is(a.Err, wire.Exists) && r.merges && !step.replaced && step.To == step.Path && step.Item != 0 {
			r.planMerge(ctx, &a)
		}
		attempts = append(attempts, a)
	}
	return attempts
}

func (r *restorer) try(ctx context.Context, step RestoreStep) (swapped bool, err error) {
	if step.replaced || r.preview {
		live, err := r.client.Lstat(ctx, step.To)
		switch {
		case errors.Is(err, wire.NotFound):
		case err != nil:
			return false, err
		case step.replaced && r.plan.Command != 0 && !live.Dir:
			swapped = true
		default:
			return false, wire.Exists.At(step.To)
		}
	}
	if !r.preview {
		err = r.client.RestoreTrash(ctx, step.Path, RestoreOptions{ID: step.Item, To: step.To, Swap: swapped})
	}
	return swapped && err == nil, err
}

// planMerge turns a step whose name is taken into steps for its entries, if both are directories.
func (r *restorer) planMerge(ctx context.Context, a *attempt) {
	live, err := r.client.Lstat(ctx, a.To)
	if err != nil || !live.Dir {
		return
	}
	deleted, entries, err := r.client.listDeleted(ctx, a.Item, a.Path)
	if err == nil && !deleted.Dir {
		return
	}
	if a.merge, a.Err = err == nil, err; !a.merge {
		return
	}
	for _, entry := range entries {
		path := wire.JoinPath(a.Path, entry.Name)
		a.entries = append(a.entries, RestoreStep{Item: a.Item, Path: path, To: path, optional: a.optional})
	}
}

func (r *restorer) record(_ []RestoreStep, attempts []attempt) {
	for _, a := range attempts {
		switch {
		case a.merge:
			if r.add(a.entries); a.whole {
				r.merged = append(r.merged, a.Item)
			}
			continue
		case a.Err == nil:
			r.back[source{a.Item, a.Path}] = true
		default:
			r.left[a.Item] = true
			taken := errors.Is(a.Err, wire.Exists) || errors.Is(a.Err, wire.NotDirectory) || errors.Is(a.Err, wire.IsLink)
			if a.optional && (taken || a.Item == 0 && errors.Is(a.Err, wire.NotFound)) {
				continue
			}
		}
		r.reach(a.To)
		r.report(a.Restored)
	}
}
