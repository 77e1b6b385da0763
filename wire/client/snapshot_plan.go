package client

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"dfsctl/wire"
)

// SnapshotChange is one thing that restoring a snapshot does: it creates, deletes or modifies an entry.
type SnapshotChange struct {
	Kind      DiffKind
	Path      string
	Dir, Link bool
	// Err is why it cannot be done, or could not.
	Err error
	// Trash is the item that has what was there, once the change is made.
	Trash wire.TrashID
}

// SnapshotPlan is what returns a tree to one of its snapshots. It can be carried out once.
type SnapshotPlan struct {
	// Changes are in order of their paths.
	Changes []SnapshotChange
	// Discards counts the files and trees that would be deleted or replaced.
	Discards int
	// Exposed counts the files and directories that more people could read than now. SomeExposed names a few.
	Exposed     int
	SomeExposed []string

	snapshot wire.Snapshot
	// levels has the snapshot's directories by depth.
	levels [][]*plannedDir
	acls   knownACLs
}

// plannedEntry is a change, with the entry's state in the snapshot and now. An ID of 0 is no entry.
type plannedEntry struct {
	SnapshotChange
	old, live wire.FileStatus
	parent    *plannedDir
}

// plannedDir is a directory of the snapshot. Its Kind is empty if it does not itself differ.
type plannedDir struct {
	plannedEntry
	// deletions and files are the changes to its entries, but for those to the snapshot's directories.
	deletions, files []*plannedEntry
	// touched says that one of its entries changes, and busy that anything below it does.
	touched, busy bool
	// blocked says that nothing below it may be changed, and incomplete that something below it was not restored.
	blocked, incomplete bool
}

func (d *plannedDir) exists() bool { return d.live.Dir }

type snapshotPlanner struct {
	client *Client
	user   wire.Identity
	plan   *SnapshotPlan
	// above are the hurdles on the way to the tree.
	above []hurdle
	// guarded has, for each directory that is or holds a protected one or one with snapshots, why it cannot be deleted.
	guarded map[string]error
	// latest has the rights of what has left its place since the snapshot, as far as it can be found.
	latest map[wire.FileID]rights
}

// PlanSnapshotRestore compares dir, which the caller must own, with one of its snapshots. It changes nothing.
func (c *Client) PlanSnapshotRestore(ctx context.Context, dir, name string) (*SnapshotPlan, error) {
	if err := cmp.Or(wire.CheckAbsolutePath(dir), wire.CheckSnapshotName(name), c.RequireLevel2(ctx, "restoring a snapshot")); err != nil {
		return nil, err
	}
	dir, err := c.ResolveForChange(ctx, dir)
	if err != nil {
		return nil, err
	}
	ctx = NoFollow(ctx)
	p := &snapshotPlanner{
		client: c, user: c.config.Credentials.Identity, plan: &SnapshotPlan{snapshot: wire.Snapshot{Dir: dir, Name: name}},
		guarded: map[string]error{}, latest: map[wire.FileID]rights{},
	}
	top, err := p.start(ctx)
	if err != nil {
		return nil, err
	}
	for level := []*plannedDir{top}; len(level) > 0; {
		p.plan.levels = append(p.plan.levels, level)
		if level, err = p.descend(ctx, level); err != nil {
			return nil, err
		}
	}
	return p.plan, p.finish(ctx)
}

// source is where the snapshot has a live path.
func (p *SnapshotPlan) source(live string) string {
	return path.Join(p.snapshot.Path(), strings.TrimPrefix(live, p.snapshot.Dir))
}

func (p *snapshotPlanner) isAdmin() bool { return p.user.Role == wire.RoleAdmin }

func (p *snapshotPlanner) owns(s wire.FileStatus) bool { return p.isAdmin() || s.Owner == p.user.Name }

func (p *snapshotPlanner) start(ctx context.Context) (*plannedDir, error) {
	dir := p.plan.snapshot.Dir
	paths := slices.Collect(lineage(dir))
	way, err := overlapAll(ctx, paths, p.client.Stat)
	if err != nil {
		return nil, err
	}
	old, err := p.client.Stat(ctx, p.plan.snapshot.Path())
	switch {
	case errors.Is(err, wire.NotFound):
		return nil, wire.NotFound.Errorf("it has no snapshot named %q; see `dfsctl snapshot ls`", p.plan.snapshot.Name).At(dir)
	case err != nil:
		return nil, err
	case !p.owns(way[0]):
		return nil, wire.Denied.Errorf("Permission denied: only its owner, %s, or an administrator may restore it", way[0].Owner).At(dir)
	}
	for i, path := range paths {
		if err := p.plan.acls.learn(ctx, p.client, way[i], 0, path); err != nil {
			return nil, err
		} else if i > 0 {
			p.above = append(p.above, hurdle{rightsOf(way[i]), maySearch})
		}
	}
	top := pairing{path: dir, old: old, live: way[0]}
	top.otherXattrs, err = p.xattrsDiffer(ctx, dir, old, way[0])
	if err := cmp.Or(err, p.plan.acls.learn(ctx, p.client, old, 0, p.plan.snapshot.Path())); err != nil {
		return nil, err
	}
	snapshots, err := collect(p.client.Snapshots(ctx, dir))
	for _, s := range snapshots {
		p.guard(s.Dir, "it is or holds a directory with snapshots; see `dfsctl snapshot ls`")
	}
	guards, guardsErr := collect(p.client.Guards(ctx))
	for _, g := range guards {
		if g.Protected {
			p.guard(g.Path, "it is or holds a protected directory; see `dfsctl protect ls`")
		}
	}
	return &plannedDir{plannedEntry: p.compare(top, true)}, cmp.Or(err, guardsErr)
}

func (p *snapshotPlanner) guard(dir, reason string) {
	for above := range lineage(dir) {
		if p.guarded[above] != nil {
			return
		}
		p.guarded[above] = wire.Guarded.Errorf("%s", reason).At(above)
	}
}

// compare says what must be done to an entry that the snapshot has. sameContent is true for two directories.
func (p *snapshotPlanner) compare(pair pairing, sameContent bool) plannedEntry {
	path, old, live := pair.path, pair.old, pair.live
	e := plannedEntry{SnapshotChange{Kind: Modified, Path: path, Dir: old.Dir, Link: old.IsLink()}, old, live, pair.dir}
	switch {
	case live.ID == 0:
		e.Kind = Created
	case !sameContent && live.Open:
		e.Err = errOpen(path)
	case !sameContent:
	case rightsOf(old) != rightsOf(live) && (!p.owns(live) || !p.owns(old)):
		e.Err = wire.Denied.Errorf("Permission denied: %s may not give it back to %s:%s with mode %04o", p.user.Name, old.Owner, old.Group, old.Mode).At(path)
		e.old.Owner, e.old.Group, e.old.Mode, e.old.ACLID = live.Owner, live.Group, live.Mode, live.ACLID
	case pair.otherXattrs && !p.owns(live):
		e.Err = wire.Denied.Errorf("Permission denied: only its owner, %s, may restore its extended attributes", live.Owner).At(path)
	case rightsOf(old) == rightsOf(live) && !pair.otherXattrs && (old.ModTime == live.ModTime || !p.owns(live)):
		e.Kind = ""
	}
	return e
}

func errOpen(path string) error {
	return wire.Busy.Errorf("it is open for writing; stop its writer, and restore again").At(path)
}

// pairing is a name in a directory, with its state in the snapshot and now. An ID of 0 is no entry.
type pairing struct {
	dir         *plannedDir
	path        string
	old, live   wire.FileStatus
	otherXattrs bool
}

// descend plans the entries of the directories of one depth, and returns the directories among them.
func (p *snapshotPlanner) descend(ctx context.Context, level []*plannedDir) (next []*plannedDir, err error) {
	// A few directories at a time, so that memory follows what differs and not the whole tree.
	for dirs := range slices.Chunk(level, callsInFlight) {
		listings, err := overlapAll(ctx, dirs, p.list)
		if err != nil {
			return nil, err
		}
		var doubtful []pairing
		for _, pairs := range listings {
			for _, e := range pairs {
				same, known := sameContentByStatus(e.old, e.live)
				if known {
					next = p.add(next, e, same)
				} else {
					doubtful = append(doubtful, e)
				}
			}
		}
		likeness, err := overlapAll(ctx, doubtful, func(ctx context.Context, e pairing) (blockLikeness, error) {
			return p.client.compareBlocks(ctx, p.plan.source(e.path), e.path)
		})
		if err != nil {
			return nil, err
		}
		for i, e := range doubtful {
			next = p.add(next, e, likeness[i] == sameBlocks)
		}
	}
	return next, nil
}

// list pairs up a directory's entries. If the caller may not list it, it is left as it is.
func (p *snapshotPlanner) list(ctx context.Context, d *plannedDir) (pairs []pairing, err error) {
	var old, live []wire.FileStatus
	if d.old.Children > 0 {
		old, err = collect(p.client.List(ctx, p.plan.source(d.Path)))
	}
	if err == nil && d.live.Children > 0 {
		live, err = collect(p.client.List(ctx, d.Path))
	}
	if err == nil {
		err = cmp.Or(p.plan.acls.learnAll(ctx, p.client, old, 0, p.plan.source(d.Path)), p.plan.acls.learnAll(ctx, p.client, live, 0, d.Path))
	}
	if errors.Is(err, wire.Denied) {
		d.Kind, d.Err = cmp.Or(d.Kind, Modified), err
		return nil, nil
	}
	for err == nil && len(old)+len(live) > 0 {
		e := pairing{dir: d}
		if len(live) == 0 || len(old) > 0 && old[0].Name <= live[0].Name {
			e.old, old = old[0], old[1:]
		}
		if len(live) > 0 && (e.old.ID == 0 || e.old.Name == live[0].Name) {
			e.live, live = live[0], live[1:]
		}
		e.path = wire.JoinPath(d.Path, cmp.Or(e.old.Name, e.live.Name))
		e.otherXattrs, err = p.xattrsDiffer(ctx, e.path, e.old, e.live)
		pairs = append(pairs, e)
	}
	return pairs, err
}

// add plans one name, and appends it to dirs if the snapshot has a directory there.
func (p *snapshotPlanner) add(dirs []*plannedDir, e pairing, sameContent bool) []*plannedDir {
	d := e.dir
	if e.live.ID != 0 && e.live.ID != e.old.ID {
		p.latest[e.live.ID] = rightsOf(e.live)
	}
	if e.live.ID != 0 && (e.old.ID == 0 || e.old.Kind() != e.live.Kind()) {
		deletion := &plannedEntry{SnapshotChange{Kind: Deleted, Path: e.path, Dir: e.live.Dir, Link: e.live.IsLink(), Err: p.guarded[e.path]}, wire.FileStatus{}, e.live, d}
		if e.live.Open {
			deletion.Err = errOpen(e.path)
		}
		d.deletions, e.live = append(d.deletions, deletion), wire.FileStatus{}
		if e.old.ID == 0 || deletion.Err != nil {
			return dirs
		}
	}
	planned := p.compare(e, sameContent)
	if e.live.ID != 0 && !sameContent && planned.Err == nil {
		p.plan.Discards++
	}
	switch {
	case e.old.Dir:
		return append(dirs, &plannedDir{plannedEntry: planned})
	case planned.Kind == "":
		p.judge(&planned)
	default:
		d.files = append(d.files, &planned)
	}
	return dirs
}

// finish looks into the trees that would be deleted, and sums up the plan.
func (p *snapshotPlanner) finish(ctx context.Context) error {
	var changes, deletions []*plannedEntry
	for _, level := range slices.Backward(p.plan.levels) {
		for _, d := range level {
			changes, deletions = append(append(changes, d.files...), &d.plannedEntry), append(deletions, d.deletions...)
			d.touched = d.touched || len(d.files)+len(d.deletions) > 0
			if d.busy = d.busy || d.touched; d.parent != nil {
				d.parent.touched = d.parent.touched || d.Kind == Created
				d.parent.busy = d.parent.busy || d.busy || d.Kind != ""
			}
		}
	}
	err := cmp.Or(p.inspectDeletions(ctx, deletions), p.inspectClosed(ctx, changes))
	if err == nil && slices.ContainsFunc(changes, func(e *plannedEntry) bool { return e.Kind == Created }) {
		err = p.inspectTrash(ctx)
	}
	for _, e := range slices.Concat(deletions, changes) {
		if e.Kind != "" {
			p.plan.Changes = append(p.plan.Changes, e.SnapshotChange)
		}
		if e.Kind != Deleted {
			p.judge(e)
		} else if e.Err == nil {
			p.plan.Discards++
		}
	}
	slices.SortStableFunc(p.plan.Changes, func(a, b SnapshotChange) int { return strings.Compare(a.Path, b.Path) })
	return err
}
