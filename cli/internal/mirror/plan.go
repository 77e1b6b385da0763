package mirror

import (
	"context"
	"errors"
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
	// Owners compares owners and groups too.
	Owners bool
	// Exclude is left as it is on both sides. So is a directory, as far as it leads to any of that.
	Exclude Exclusions
	// Leftover, if set, tells which of the target's files a killed copy may have left.
	Leftover func(name string) bool
	// Mounted, if set, tells which of the target's directories are file systems of their own.
	Mounted func(dir string) bool
	// Emit gets the steps, in order of their paths but for a directory's last ones.
	Emit func(Step)
	// SourceFailed and TargetFailed are told of what cannot be compared or copied, which stops nothing else.
	SourceFailed, TargetFailed func(path string, err error)
}

// side is what one tree has under a name.
type side struct {
	transfer.Entry
	exists bool
	// err is Invalid for what no cluster can hold, such as a link. Any other means that it is unknown.
	err     error
	entries *transfer.Cursor // of a directory
}

func (s *side) unknown() bool { return s.err != nil && !errors.Is(s.err, wire.Invalid) }

// pair is one name in both trees. The target's Path is set even if nothing is there.
type pair struct {
	source, target side
	examining      sync.WaitGroup
	sameContent    bool
}

func (p *pair) sameType() bool { return p.target.err == nil && p.source.Dir == p.target.Dir }

type planning struct {
	*Planner
	ctx context.Context
	// top is how the path of everything in the target starts.
	top string
	Findings
}

// Plan compares from with what is at the path to, which is old or, for nil, nothing.
func (p *Planner) Plan(ctx context.Context, from transfer.Entry, to string, old *wire.FileStatus) Findings {
	run := planning{Planner: p, ctx: ctx, top: transfer.JoinLocal(to, "")}
	top := &pair{source: side{Entry: from, exists: true}}
	top.target.Path = to
	if old != nil {
		top.target.FileStatus, top.target.exists = *old, true
	}
	run.examine(top)
	run.decide(top)
	run.Incomplete = run.Incomplete || ctx.Err() != nil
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
		x.examining.Go(func() { source.entries = transfer.NewCursor(p.ctx, p.Source, source.Entry) })
		if matched {
			x.examining.Go(func() { target.entries = transfer.NewCursor(p.ctx, p.Target, target.Entry) })
		}
	case !matched || source.Size != target.Size:
	case p.Checksum:
		x.examining.Go(func() {
			var want wire.CRC
			if want, source.err = p.Source.Checksum(p.ctx, source.Entry); source.err == nil {
				got, err := p.Target.Checksum(p.ctx, target.Entry) // a copy that cannot be read is made again
				x.sameContent = err == nil && got == want
			}
		})
	default:
		x.sameContent = source.ModTime == target.ModTime
	}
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
	case source.unknown():
		p.failListing(p.SourceFailed, source.Path, source.err)
		return false
	case target.unknown():
		p.failListing(p.TargetFailed, target.Path, target.err)
		return false
	case source.err != nil:
		p.SourceFailed(source.Path, source.err)
		return false
	case !source.exists:
		return p.decideExtra(x)
	case target.exists && !x.sameType():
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

// clear makes way for a source of another type.
func (p *planning) clear(x *pair) error {
	if !p.Delete {
		return wire.Exists.Errorf("it is not a %s, as the source is; --delete replaces it", kindOf(x.source.Entry))
	}
	if !p.removeWhole(Clear, x.target.Entry) {
		return wire.Exists.Errorf("the source is a file, but this directory holds something excluded; move that away")
	}
	x.target.exists = false
	return nil
}

func kindOf(entry transfer.Entry) string {
	if entry.Dir {
		return "directory"
	}
	return "file"
}

func (p *planning) decideExtra(x *pair) (removed bool) {
	target := &x.target
	switch {
	case p.isLeftover(x):
		p.emit(Step{Action: Sweep, Task: transfer.Task{From: target.Entry, To: target.Path}})
	case !p.Delete:
		return false
	case p.removeWhole(Delete, target.Entry):
	case p.Mounted != nil && p.Mounted(target.Path): // piece by piece, the target could not tell
		p.TargetFailed(target.Path, transfer.ErrMounted)
		return false
	default: // it stays, as if the source had it empty
		x.source.Entry, target.entries = target.Entry, transfer.NewCursor(p.ctx, p.Target, target.Entry)
		defer target.entries.Close()
		p.decideDir(x)
		return false
	}
	return true
}

func (p *planning) isLeftover(x *pair) bool {
	return p.Leftover != nil && !x.source.exists && x.target.err == nil && !x.target.Dir && p.Leftover(x.target.Name)
}

func (p *planning) excluded(targetPath string, dir bool) bool {
	return p.Exclude.match(strings.TrimPrefix(targetPath, p.top), dir)
}

func (p *planning) decideFile(x *pair) (copied bool) {
	if x.target.exists {
		p.Kept++
	}
	switch {
	case !x.sameContent:
		p.change(Copy, x)
	case !p.sameAttributes(x):
		p.change(Update, x)
	default:
		p.Unchanged++
	}
	return !x.sameContent
}

func (p *planning) decideDir(x *pair) {
	if !x.target.exists {
		p.change(MakeDir, x)
	}
	changed := !x.target.exists
	var window []*pair
	for child := p.nextPair(x); child != nil; child = p.nextPair(x) {
		if p.excluded(child.target.Path, child.source.Dir || child.target.Dir) && !p.isLeftover(child) {
			continue
		}
		p.examine(child)
		if window = append(window, child); len(window) > lookahead {
			changed = p.decide(window[0]) || changed
			window = window[1:]
		}
	}
	for _, child := range window {
		changed = p.decide(child) || changed
	}
	if x.source.entries.Broken() { // its mode may be why, and would lock the next run out of the target
		if x.source.Mode |= 0o700; x.target.exists {
			x.source.FileStatus = x.target.FileStatus
		}
	}
	if changed {
		p.change(Finish, x)
	} else if !p.sameAttributes(x) {
		p.change(Update, x)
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
	x := new(pair)
	if inSource {
		x.source = take(source)
	}
	if inTarget {
		x.target = take(target)
	} else {
		x.target.Path = transfer.JoinLocal(dir.target.Path, x.source.Name)
	}
	return x
}

func take(listing *transfer.Cursor) side {
	defer listing.Advance()
	return side{Entry: listing.Head, exists: true, err: listing.Err}
}

func (p *planning) sameAttributes(x *pair) bool {
	return sameAttributes(&x.source.FileStatus, &x.target.FileStatus, p.Owners)
}

// change emits a step that makes the target like the source, and that restores its mode if it has to be unlocked.
func (p *planning) change(action Action, x *pair) {
	const ownerWrites = 0o200
	if x.target.exists && x.target.Mode&ownerWrites == 0 {
		p.emit(Step{Action: Unlock, Task: transfer.Task{From: x.target.Entry, To: x.target.Path}})
	}
	p.emit(Step{Action: action, Task: transfer.Task{From: x.source.Entry, To: x.target.Path}})
}

// removeWhole plans to remove old, unless something in it is excluded.
func (p *planning) removeWhole(action Action, old transfer.Entry) (planned bool) {
	files, removable := p.countFiles(old)
	if removable {
		p.emit(Step{Action: action, Task: transfer.Task{From: old, To: old.Path}, Files: files})
	}
	return removable
}

// countFiles gives up at the first thing that is excluded.
func (p *planning) countFiles(top transfer.Entry) (files int64, removable bool) {
	if p.excluded(top.Path, top.Dir) {
		return 0, false
	} else if !top.Dir {
		return 1, true
	}
	for entry, err := range p.Target.List(p.ctx, top) {
		if p.ctx.Err() != nil {
			break
		}
		if found := (side{err: err}); found.unknown() || entry.Path == top.Path {
			p.failListing(p.TargetFailed, entry.Path, err)
		} else if inner, removable := p.countFiles(entry); removable {
			files += inner
		} else {
			return 0, false
		}
	}
	return files, true
}

func (p *planning) emit(step Step) {
	p.Planned.Add(step)
	p.Emit(step)
}

func (p *planning) failListing(report func(string, error), path string, err error) {
	p.Incomplete = true
	report(path, err)
}
