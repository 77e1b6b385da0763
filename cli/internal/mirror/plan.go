package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// lookahead is how many entries of a directory are examined at once.
const lookahead = 32

// Tree is one side of a comparison.
type Tree interface {
	transfer.Source
	Checksum(ctx context.Context, file transfer.Entry) (wire.CRC, error)
}

// Planner compares two trees. It only reads them.
type Planner struct {
	Source, Target Tree
	// Checksum compares files of one size by their content, instead of their time.
	Checksum bool
	// Delete plans to remove what only the target has, and what is in the way.
	Delete bool
	// Reuse plans to move a file that would be deleted to where it would be copied, and to send only the
	// new end of one that has grown. Predict finds out already whether it has only grown.
	Reuse, Predict bool
	// Guarded, if set, returns the target's directories that refuse to be deleted.
	Guarded func() ([]string, error)
	// HasTrash, if set, reports whether the target keeps a file that is replaced.
	HasTrash func() bool
	// Dirs, if set, tell which of the source's directories have been replaced.
	Dirs PathOrigins
	// NoChangeTimes means that the source keeps none. Files, if set, then tell which of its files have been replaced.
	NoChangeTimes bool
	Files         PathOrigins
	// Shard is the part of both trees to look at.
	Shard Shard
	// Survey, if set, is told concurrently of each of the source's directories of which nothing is copied yet or, with Predict, of all.
	Survey func(dir transfer.Entry)
	// Rules are the target's, and say which owner, group and mode a copy should have.
	Rules transfer.Rules
	// SpareEdits leaves a file that is newer than its source, or than the directory that lacks it, and a link where the source
	// has something else, unless it is an untouched copy.
	SpareEdits bool
	// Damaged has the paths of the target's files that cannot be read, however they look.
	Damaged map[string]bool
	// MovedAt is the last time at which the source, or a directory above it, may have been moved into place.
	MovedAt wire.Time
	// Exclude is left as it is on both sides. So is a directory, as far as it leads to any of that.
	Exclude Exclusions
	// Leftover, if set, tells which of the target's entries a killed copy may have left.
	Leftover func(name string) bool
	// Mounted, if set, tells which of the target's directories are file systems of their own.
	Mounted func(dir string) bool
	// SourceMounted, if set, tells the same of the source's, whose copies then get a MountMarker.
	SourceMounted func(dir string) bool
	// Vanished, if set, is told of what went from the source after it was listed, which is then no failure.
	Vanished func(path string)
	// Emit gets the steps, in order of their paths but for a directory's last ones.
	Emit func(Step)
	// SourceFailed and TargetFailed are told of what cannot be compared or copied, which stops nothing else.
	SourceFailed, TargetFailed func(path string, err error)
}

// ErrEdited is about a file that SpareEdits has spared.
var ErrEdited = errors.New("it is newer than its source, and was changed or made outside sync, so it is kept; are SOURCE and TARGET swapped? --yes replaces it")

// side is what one tree has under a name.
type side struct {
	transfer.Entry
	exists bool
	// err is Invalid for what no cluster can hold, such as a pipe. Any other means that it is unknown.
	err     error
	entries *transfer.Cursor // of a directory
}

func (s *side) unknown() bool { return s.err != nil && !errors.Is(s.err, wire.Invalid) }

func (s *side) inspect(ctx context.Context, tree Tree) { s.Extras, s.err = tree.Inspect(ctx, s.Entry) }

// pair is one name in both trees. The target's Path is set even if nothing is there.
type pair struct {
	source, target side
	examining      sync.WaitGroup
	// nested is set for all but the top, and shared for a directory that holds more than its source does.
	nested, shared bool
	// movedAt is the last time at which the source's directories, down to here, may have been moved into place.
	movedAt wire.Time
	// sourceDir is the nearest directory above that the source has. The top has none.
	sourceDir *wire.FileStatus
	// targetDir is the target's directory above.
	targetDir *wire.FileStatus

	// The rest is found by examining.
	sameContent, inDoubt, edited, mounted, grown bool
}

func (p *pair) name() string { return cmp.Or(p.source.Name, p.target.Name) }

func (p *pair) task() transfer.Task {
	task := transfer.Task{From: p.source.Entry, To: p.target.Path, Nested: p.nested, Shared: p.shared}
	if p.target.exists {
		task.Old = &p.target.Entry
	}
	if p.grown {
		task.Kept = p.target.Size
	}
	return task
}

func (p *pair) sameType() bool { return p.target.err == nil && p.source.Kind() == p.target.Kind() }

type planning struct {
	*Planner
	ctx context.Context
	// top is how the path of everything in the target starts.
	top string
	// renames is set while steps are held back.
	renames *renames
	Findings
}

// Plan compares from with what is at the path to, which is old or, for nil, nothing.
func (p *Planner) Plan(ctx context.Context, from transfer.Entry, to string, old *transfer.Entry) Findings {
	run := planning{Planner: p, ctx: ctx, top: transfer.JoinLocal(to, "")}
	top := &pair{source: side{Entry: from, exists: true}, shared: from.Dir && old != nil, movedAt: p.MovedAt}
	if old != nil {
		top.target.Entry, top.target.exists = *old, true
	}
	if top.target.Path = to; p.Delete && p.Reuse && old != nil {
		run.renames = &renames{cleared: asides{}}
	}
	run.examine(top)
	run.decide(top)
	run.Incomplete = run.Incomplete || ctx.Err() != nil
	if run.renames != nil {
		run.release()
	}
	return run.Findings
}

// examine starts on the reading that a decision needs.
func (p *planning) examine(x *pair) {
	source, target := &x.source, &x.target
	source.entries, target.entries = new(transfer.Cursor), new(transfer.Cursor)
	if !source.exists || source.err != nil {
		return
	}
	matched := target.exists && x.sameType()
	switch {
	case source.Dir:
		x.examining.Go(func() {
			source.inspect(p.ctx, p.Source)
			source.entries = transfer.NewCursor(p.ctx, p.Source, source.Entry)
			x.mounted = x.nested && p.SourceMounted != nil && p.SourceMounted(source.Path) // listing it may have mounted it
		})
		if p.Survey != nil && (p.Predict || !matched || !x.nested && target.Children == 0) {
			dir := source.Entry
			x.examining.Go(func() { p.Survey(dir) })
		}
		if matched {
			x.examining.Go(func() {
				target.inspect(p.ctx, p.Target)
				target.entries = transfer.NewCursor(p.ctx, p.Target, target.Entry)
			})
		}
	case matched && source.IsLink():
		x.sameContent, x.edited = source.Target == target.Target, p.isEdited(x)
	case matched:
		p.examineFiles(x)
	}
}

func (p *planning) examineFiles(x *pair) {
	source, target := &x.source, &x.target
	var compare bool
	if x.edited, x.grown = p.isEdited(x), p.mayHaveGrown(x); source.Size == target.Size && !p.Damaged[target.Path] {
		sameTime := source.ModTime == target.ModTime
		x.inDoubt = sameTime && p.isInDoubt(x)
		compare = p.Checksum || x.inDoubt || x.edited
		if source.Unreadable != "" && !p.Checksum { // it may have been copied in another way
			x.inDoubt, compare = false, false
		}
		x.sameContent = sameTime && !compare
	}
	predict := x.grown && p.Predict
	if !compare && !predict && !source.HasExtras() && !target.HasExtras() {
		return
	}
	x.examining.Go(func() {
		source.inspect(p.ctx, p.Source)
		target.inspect(p.ctx, p.Target)
		switch {
		case source.err != nil:
		case predict:
			x.grown = p.hasOnlyGrown(x)
		case compare:
			var want wire.CRC
			if want, source.err = p.Source.Checksum(p.ctx, source.Entry); source.err == nil {
				got, err := p.Target.Checksum(p.ctx, target.Entry) // a copy that cannot be read is made again
				x.sameContent = err == nil && got == want
			}
		}
	})
}

// hasVanished reports whether the source of x has gone since its directory was listed.
func (p *planning) hasVanished(x *pair) bool {
	listing := x.source.entries
	return p.Planner.Vanished != nil && x.nested && (transfer.IsGone(x.source.err) || listing.Broken() && transfer.IsGone(listing.Err))
}

// decide emits the steps for a pair and all below it, and reports whether they change its directory.
func (p *planning) decide(x *pair) (changesDir bool) {
	x.examining.Wait()
	source, target := &x.source, &x.target
	defer source.entries.Close()
	defer target.entries.Close()
	switch {
	case p.ctx.Err() != nil:
		return false
	case p.hasVanished(x):
		p.Planner.Vanished(source.Path)
		p.Findings.Vanished = append(p.Findings.Vanished, target.Path)
		return false
	case source.unknown():
		p.failListing(p.SourceFailed, source.Path, source.err)
		return false
	case target.unknown():
		p.failListing(p.TargetFailed, target.Path, target.err)
		return false
	case source.err != nil:
		p.SourceFailed(source.Path, source.err)
		return false
	case !source.exists && !target.exists:
		return false
	case !source.exists:
		return p.decideExtra(x)
	case p.spareLink(x):
		return false
	case target.exists && !x.sameType() && p.mayOverwrite(x):
		x.edited = p.isEdited(x)
	case target.exists && !x.sameType() && p.Shard.IsPart() && (source.Dir || target.Dir):
		p.failListing(p.TargetFailed, target.Path, ErrNeedsWhole)
		return false
	case target.exists && !x.sameType():
		if p.Delete && p.spareNewWork(x, target.Entry) {
			return false
		}
		if err := p.clear(x); err != nil {
			p.TargetFailed(target.Path, err)
			return false
		}
	}
	if source.Dir {
		p.decideDir(x)
		return !target.exists
	}
	return p.decideFile(x)
}

// mayOverwrite reports whether a file takes the place of a link, or a link that of a file, as a new version
// would. No content may be lost by it. With Delete it counts as a deletion, and has the guards of one.
func (p *planning) mayOverwrite(x *pair) bool {
	source, target := &x.source, &x.target
	if p.Delete || source.Dir || target.Dir || target.err != nil {
		return false
	}
	return target.IsLink() || p.HasTrash != nil && p.HasTrash()
}

// clear makes way for a source of another type.
func (p *planning) clear(x *pair) error {
	if !p.Delete {
		return wire.Exists.Errorf("it is not a %s, as the source is; --delete replaces it", kindOf(x.source.Entry))
	}
	if !p.removeWhole(Clear, x.target.Entry) {
		return wire.Exists.Errorf("the source is a %s, but this directory holds something excluded, or the copy of a disk; move that away", kindOf(x.source.Entry))
	}
	x.target.exists = false
	return nil
}

func kindOf(entry transfer.Entry) string {
	if entry.IsLink() {
		return "symbolic link"
	}
	return entry.Kind().String()
}

func (p *planning) decideExtra(x *pair) (removed bool) {
	target := &x.target
	switch {
	case p.isLeftover(x):
		p.emit(Step{Action: Sweep, Task: transfer.Task{From: target.Entry, To: target.Path}})
	case !p.Delete, p.spareNewWork(x, target.Entry):
		return false
	case (!p.Shard.IsPart() || !target.Dir) && p.removeWhole(Delete, target.Entry):
	case p.Mounted != nil && p.Mounted(target.Path): // piece by piece, the target could not tell
		p.TargetFailed(target.Path, transfer.ErrMounted)
		return false
	default: // it stays, as if the source had it empty
		if target.inspect(p.ctx, p.Target); target.err != nil {
			p.failListing(p.TargetFailed, target.Path, target.err)
			return false
		}
		x.source.Entry, target.entries = target.Entry, transfer.NewCursor(p.ctx, p.Target, target.Entry)
		defer target.entries.Close()
		p.decideDir(x)
		p.Undeleted++
		return false
	}
	x.target.exists = false
	return true
}

func (p *planning) isLeftover(x *pair) bool {
	return p.Leftover != nil && !x.source.exists && x.target.exists && x.target.err == nil && p.Leftover(x.target.Name)
}

func (p *planning) excluded(targetPath string, dir bool) bool {
	return p.Exclude.match(p.inside(targetPath), dir)
}

// inside returns a path of the target as seen from its top.
func (p *planning) inside(targetPath string) string { return strings.TrimPrefix(targetPath, p.top) }

func (p *planning) decideFile(x *pair) (copied bool) {
	if x.target.exists {
		p.Kept++
	} else {
		p.Added++
	}
	if x.sameContent && !x.source.IsLink() {
		x.sameContent = !p.Rules.Entrusts(x.target.Access(), p.wanted(x))
	}
	switch {
	case !x.sameContent && x.edited:
		p.Edited++
		p.TargetFailed(x.target.Path, ErrEdited)
		return false
	case !x.sameContent && x.source.Unreadable != "": // it may be the new name of something, so nothing is deleted
		p.failListing(p.SourceFailed, x.source.Path, x.source.CheckReadable())
		return false
	case !x.sameContent:
		x.grown = x.grown && p.wanted(x).Equal(x.target.Access()) // or else the new end may be for fewer people
		p.change(Copy, x)
	case p.update(x):
		if p.Unchanged++; x.inDoubt {
			p.emit(Step{Action: Confirm, Task: x.task()})
		}
	}
	return !x.sameContent
}

func (p *planning) decideDir(x *pair) {
	p.recallDir(x)
	first, ended := p.takeThroughMarker(x)
	if x.nested && !x.mounted && slices.ContainsFunc(first, p.isMarker) {
		p.TargetFailed(x.target.Path, ErrUnmounted)
		return
	}
	changed := !x.target.exists
	if changed {
		p.change(MakeDir, x)
	}
	if needsMarker(x, first) && !x.source.entries.Broken() && !x.target.entries.Broken() {
		p.emit(markerStep(x))
		changed = true
	}
	var window []*pair
	decideFirst := func() {
		child := window[0]
		changed, window = p.decide(child) || changed, window[1:]
		x.shared = x.shared || child.target.exists && !child.source.exists
	}
	admit := func(child *pair) {
		switch {
		case p.isMarker(child):
		case p.excluded(child.target.Path, child.source.Dir || child.target.Dir) && !p.isLeftover(child):
			x.shared = x.shared || child.target.exists
		case p.isForOthers(child):
			x.shared = x.shared || !child.source.exists
		default:
			p.examine(child)
			if window = append(window, child); len(window) > lookahead {
				decideFirst()
			}
		}
	}
	for _, child := range first {
		admit(child)
	}
	for !ended {
		child := p.nextPair(x)
		if ended = child == nil; !ended {
			admit(child)
		}
	}
	for len(window) > 0 {
		decideFirst()
	}
	if x.source.entries.Broken() { // its mode may be why, and would lock the next run out of the target
		if x.source.Mode |= 0o700; x.target.exists {
			x.source.FileStatus, x.source.Extras = x.target.FileStatus, x.target.Extras
		}
	}
	if x.shared && x.target.exists {
		p.Rules.TellClosed(new(x.task()))
	}
	if changed {
		p.change(Finish, x)
	} else {
		p.update(x)
	}
}

// nextPair takes the least name from both listings of dir. It returns nil once neither has more, or one has failed.
func (p *planning) nextPair(dir *pair) *pair {
	source, target := dir.source.entries, dir.target.entries
	switch {
	case source.Broken():
		p.failListing(p.SourceFailed, dir.source.Path, source.Err)
		return nil
	case target.Broken():
		p.failListing(p.TargetFailed, dir.target.Path, target.Err)
		return nil
	case !source.More && !target.More, p.ctx.Err() != nil:
		return nil
	}
	inSource := source.More && (!target.More || source.Head.Name <= target.Head.Name)
	inTarget := target.More && (!source.More || target.Head.Name <= source.Head.Name)
	x := &pair{nested: true, movedAt: dir.movedAt, sourceDir: dir.sourceDir, targetDir: &dir.target.FileStatus}
	if dir.source.exists {
		x.sourceDir = &dir.source.FileStatus
	}
	if inSource {
		if x.source = take(source); x.source.Dir {
			x.movedAt = max(x.movedAt, MovedAt(&x.source.FileStatus, &dir.source.FileStatus))
		}
	}
	if inTarget {
		if x.target = take(target); transfer.IsGone(x.target.err) {
			x.target.exists, x.target.err = false, nil
		}
	} else {
		x.target.Path = transfer.JoinLocal(dir.target.Path, x.source.Name)
	}
	return x
}

func take(listing *transfer.Cursor) side {
	defer listing.Advance()
	return side{Entry: listing.Head, exists: true, err: listing.Err}
}

// wanted returns the Access that the target, which exists, should have.
func (p *planning) wanted(x *pair) transfer.Access {
	return p.Rules.For(new(x.task()), x.target.Access())
}

// change emits a step that makes the target like the source, and that restores its mode if it has to be unlocked.
// A directory loses its rights first, before anything that relies on that arrives in it.
func (p *planning) change(action Action, x *pair) {
	const ownerWrites = 0o200
	if old := x.target.Entry; x.target.exists {
		if old.Dir {
			old.Mode = old.ModeWithin(p.wanted(x))
		}
		if old.Mode&ownerWrites == 0 || old.Mode != x.target.Mode {
			p.emit(Step{Action: Unlock, Task: transfer.Task{From: old, To: old.Path}})
		}
	}
	p.emit(Step{Action: action, Task: x.task()})
}

// removeWhole plans to remove old, unless something in it is excluded.
func (p *planning) removeWhole(action Action, old transfer.Entry) (planned bool) {
	var doomed []transfer.Entry
	files, removable := p.countFiles(old, func(file transfer.Entry) {
		if action == Delete && p.renames != nil && len(doomed)+len(p.renames.doomed) < maxRenames && p.mayBeRenamed(file) {
			doomed = append(doomed, file)
		}
	})
	if removable {
		for _, file := range doomed {
			p.renames.doomed = append(p.renames.doomed, &candidate{Entry: file, at: old.Path})
		}
		p.emit(Step{Action: action, Task: transfer.Task{From: old, To: old.Path}, Files: files})
	}
	return removable
}

// countFiles gives up at the first thing that is excluded, and at a MountMarker.
func (p *planning) countFiles(top transfer.Entry, found func(transfer.Entry)) (files int64, removable bool) {
	if p.excluded(top.Path, top.Dir) || p.SourceMounted != nil && top.Name == MountMarker {
		return 0, false
	} else if !top.Dir {
		found(top)
		return 1, true
	}
	for entry, err := range p.Target.List(p.ctx, top) {
		if p.ctx.Err() != nil {
			break
		}
		if transfer.IsGone(err) {
			continue
		} else if listed := (side{err: err}); listed.unknown() || entry.Path == top.Path {
			p.failListing(p.TargetFailed, entry.Path, err)
		} else if inner, removable := p.countFiles(entry, found); removable {
			files += inner
		} else {
			return 0, false
		}
	}
	return files, true
}

func (p *planning) emit(step Step) {
	if p.renames != nil {
		p.renames.hold(step)
		return
	}
	if p.Planned.Add(step); step.Action == Copy {
		p.KeptBytes += step.Kept
	}
	p.Emit(step)
}

func (p *planning) failListing(report func(string, error), path string, err error) {
	p.Incomplete = true
	report(path, err)
}
