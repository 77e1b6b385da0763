package client

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"dfsctl/wire"
)

// mostExposedNamed is how many paths SnapshotPlan.SomeExposed has.
const mostExposedNamed = 3

// judge counts an entry if the restore would let more people read it. One that is gone now can be read in the
// snapshot, by those who have its latest rights too.
func (p *snapshotPlanner) judge(e *plannedEntry) {
	need := mayRead
	if e.Dir {
		need |= maySearch
	}
	if e.old.IsLink() || e.Dir && e.old.Children == 0 || e.Err != nil && e.live.ID == 0 {
		return
	}
	before, after := slices.Clone(p.above), slices.Clone(p.above)
	for step := e; ; step, need = &step.parent.plannedEntry, maySearch {
		now, known := rightsOf(step.live), step.live.ID != 0
		if !known {
			now, known = p.latest[step.old.ID]
		}
		if after = append(after, hurdle{rightsOf(step.old), need}); known {
			before = append(before, hurdle{now, need})
		}
		if closed := rightsOf(step.old); e.Kind != "" && step.old.Closed != 0 {
			closed.mode &^= step.old.Closed
			before = append(before, hurdle{closed, need})
		}
		if step.parent == nil {
			break
		}
	}
	if p.plan.acls.gainsReaders(before, after, p.user.Name) {
		if p.plan.Exposed++; len(p.plan.SomeExposed) < mostExposedNamed {
			p.plan.SomeExposed = append(p.plan.SomeExposed, e.Path)
		}
	}
}

// inspectClosed learns what the entries that would come back have lost since the snapshot. Only the NameNode knows all of that.
func (p *snapshotPlanner) inspectClosed(ctx context.Context, entries []*plannedEntry) error {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *plannedEntry) bool { return e.Kind == "" && e.live.ID == e.old.ID })
	closed, err := overlapAll(ctx, entries, func(ctx context.Context, e *plannedEntry) (wire.Mode, error) {
		status, err := p.client.Stat(ctx, p.plan.source(e.Path))
		if errors.Is(err, wire.Denied) {
			err = nil // so is its restore
		}
		return status.Closed, err
	})
	for i := range closed {
		entries[i].old.Closed = closed[i]
	}
	return err
}

// visit is a path to list: a live one in a tree that would be deleted, or one in an item of the trash.
type visit struct {
	path     string
	deletion *plannedEntry
	item     wire.TrashID
}

// inspectDeletions keeps the trees that have a writer at work, who would lose what it has not synced.
func (p *snapshotPlanner) inspectDeletions(ctx context.Context, deletions []*plannedEntry) error {
	var trees []visit
	for _, e := range deletions {
		if e.live.Children > 0 && e.Err == nil {
			trees = append(trees, visit{path: e.Path, deletion: e})
		}
	}
	return p.inspect(ctx, trees)
}

// inspectTrash learns the rights that the tree's deleted entries had last.
func (p *snapshotPlanner) inspectTrash(ctx context.Context) error {
	items, err := (&TrashTree{client: p.client}).Around(ctx, p.plan.snapshot.Dir)
	if err != nil {
		return err
	}
	var trees []visit
	for _, item := range items {
		if len(item.Path) > len(p.plan.snapshot.Dir) {
			trees = append(trees, visit{path: item.Path, item: item.ID})
		}
	}
	return p.inspect(ctx, trees)
}

// inspect walks trees as far as the caller may, and notes their entries' rights and open files.
func (p *snapshotPlanner) inspect(ctx context.Context, level []visit) error {
	type listing struct {
		top     wire.FileStatus
		entries []wire.FileStatus
	}
	for len(level) > 0 {
		listings, err := overlapAll(ctx, level, func(ctx context.Context, v visit) (l listing, err error) {
			if l.top, l.entries, err = p.client.listDeleted(ctx, v.item, v.path); err == nil {
				err = cmp.Or(p.plan.acls.learn(ctx, p.client, l.top, v.item, v.path), p.plan.acls.learnAll(ctx, p.client, l.entries, v.item, v.path))
			}
			if errors.Is(err, wire.Denied) || errors.Is(err, wire.NotFound) {
				err = nil
			}
			return l, err
		})
		if err != nil {
			return err
		}
		var next []visit
		for i, v := range level {
			p.latest[listings[i].top.ID] = rightsOf(listings[i].top)
			for _, entry := range listings[i].entries {
				p.latest[entry.ID] = rightsOf(entry)
				below := visit{wire.JoinPath(v.path, entry.Name), v.deletion, v.item}
				if entry.Open && v.deletion != nil {
					v.deletion.Err = wire.Busy.Errorf("it holds %s, which is open for writing; stop its writer, and restore again", below.path).At(v.deletion.Path)
				}
				if entry.Children > 0 {
					next = append(next, below)
				}
			}
		}
		level = next
	}
	return nil
}
