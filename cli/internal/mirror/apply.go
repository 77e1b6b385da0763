package mirror

import (
	"context"
	"iter"
	"path"
	"strings"
	"sync"

	"dfsctl/cli/internal/transfer"
)

// stepsAtOnce is how many steps other than copies are under way, so that they share syncs.
const stepsAtOnce = 128

// Target is a place in which a plan can be carried out.
type Target interface {
	transfer.Target
	transfer.Extensible
	Unlock(ctx context.Context, old transfer.Entry) error
	Confirm(ctx context.Context, file transfer.Task) error
	Rename(ctx context.Context, aside, to string) error
	// Move gives old, unless it has changed, the free name of file.
	Move(ctx context.Context, old transfer.Entry, file transfer.Task) error
	// Remove deletes a file or tree, unless something else has taken its name.
	Remove(ctx context.Context, old transfer.Entry) error
}

// Applier carries out a plan.
type Applier struct {
	// Copier copies the files, and is told of every failure. Its Target, Copied and Vanished are set here.
	Copier transfer.Copier
	Target Target
	// Done is told of each step that was made, one at a time.
	Done func(Step)
	// Vanished is told of each file that went from the source after it was listed, and Spared of what is
	// not deleted because it may be that file. Listing reads the target, to find those.
	Vanished, Spared func(path string)
	Listing          transfer.Source
	// Dirs and Files are the Planner's.
	Dirs, Files PathOrigins
}

type applying struct {
	*Applier
	ctx    context.Context
	target redirected
	// mayDelete is set while deleting is safe, and heldBack once something was not deleted because it is not.
	mayDelete, heldBack bool
	// maybeSwapped means that the target has newer work.
	maybeSwapped bool

	mu       sync.Mutex
	failed   bool
	vanished vanished
	// unmoved are the renames that were not made, and leftIn counts them by their Within.
	unmoved []Step
	leftIn  map[string]int64
}

// Apply carries out the steps in plan. It reports whether it held back deletions: it makes none if the
// findings are against it, or once a step has failed.
func (a *Applier) Apply(ctx context.Context, plan *Spool, findings Findings) (heldBack bool) {
	plan.seal()
	run := applying{
		Applier: a, ctx: ctx, target: redirected{a.Target, asidesFor(plan)},
		mayDelete: findings.MayDelete(), maybeSwapped: findings.Edited > 0, vanished: newVanished(findings.Vanished), leftIn: map[string]int64{},
	}
	a.Copier.Meter.ExpectAll(findings.Planned.Files, findings.Planned.Bytes+findings.KeptBytes)
	for action := range actions {
		run.mayDelete = run.mayDelete && !run.failed
		switch steps := run.due(plan.steps(action)); action {
		case Copy:
			run.copy(steps)
		case Rename:
			run.rename(steps)
		case Remember:
			run.remember(steps)
		default:
			run.each(steps)
		}
		if action == Clear && len(run.target.asides) > 0 {
			run.target.discard(ctx)
			run.tellSwapped(plan)
		}
	}
	return run.heldBack
}

// due leaves out the steps that what has happened since the planning rules out.
func (a *applying) due(steps iter.Seq[Step]) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for step := range steps {
			// A directory that still holds what was to be deleted, or may hold newer work, is not opened wider.
			step.Shared = step.Shared || (a.heldBack || a.maybeSwapped) && step.From.Dir && step.Old != nil
			if step.Action == Delete {
				step.Files += a.leftIn[step.To]
			}
			if !step.IsVoid() && a.isDue(step) && !yield(step) {
				return
			}
		}
	}
}

func (a *applying) isDue(step Step) bool {
	switch built, _ := a.target.asides.holding(step.To); {
	case step.Action == Clear || step.Action == Delete:
		if a.heldBack = a.heldBack || !a.mayDelete; !a.mayDelete {
			return false
		}
		spared := a.vanished.mayHaveBeen(a.ctx, a.Listing, step.From)
		if spared {
			a.Spared(step.To)
		}
		return !spared
	case built == nil:
		return true
	case step.Action < Clear:
		return a.mayDelete
	default:
		return built.swapped
	}
}

func (a *applying) copy(steps iter.Seq[Step]) {
	copier := a.Copier
	copier.Target = a.target
	copier.Copied = func(file transfer.Task) { a.done(Step{Action: Copy, Task: file}) }
	copier.Vanished = func(file transfer.Task) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.vanished.add(file)
		a.Vanished(file.From.Path)
	}
	copier.ReadFailed = func(path string, err error) { a.fail(a.Copier.ReadFailed, path, err) }
	copier.WriteFailed = func(path string, err error) { a.fail(a.Copier.WriteFailed, path, err) }
	copier.RunFiles(a.ctx, func(yield func(transfer.Task) bool) {
		for step := range steps {
			if !yield(step.Task) {
				return
			}
		}
	})
}

// remember waits for a run in which nothing has failed, since a file that is in doubt must stay so until it is copied.
func (a *applying) remember(steps iter.Seq[Step]) {
	if !a.mayDelete || a.ctx.Err() != nil {
		return
	}
	for step := range steps {
		a.Dirs.Set(step.To, step.From.ID)
	}
}

// tellSwapped tells Done of what was built aside, now that it is known to have got its name.
func (a *applying) tellSwapped(plan *Spool) {
	for _, action := range []Action{MakeDir, Copy} {
		for step := range plan.steps(action) {
			if built, _ := a.target.asides.holding(step.To); built != nil && built.swapped && !a.vanished.paths[step.To] {
				a.Done(step)
			}
		}
	}
}

// each makes steps side by side. One waits only for an earlier step at its parent directory.
func (a *applying) each(steps iter.Seq[Step]) {
	var all sync.WaitGroup
	defer all.Wait()
	var underWay sync.Map // of paths, to channels that are closed at the end
	room := make(chan struct{}, stepsAtOnce)
	for step := range steps {
		if room <- struct{}{}; a.ctx.Err() != nil {
			return
		}
		at, ended := path.Clean(step.To), make(chan struct{})
		parent, _ := underWay.Load(path.Dir(at))
		underWay.Store(at, ended)
		all.Go(func() {
			if parent != nil {
				<-parent.(chan struct{})
			}
			if step.Action == Rename {
				if a.move(step) {
					a.done(step)
				}
			} else if err := a.make(step); err != nil {
				a.fail(a.Copier.WriteFailed, step.To, err)
			} else {
				a.done(step)
			}
			underWay.Delete(at)
			close(ended)
			<-room
		})
	}
}

func (a *applying) make(step Step) (err error) {
	switch step.Action {
	case Unlock:
		return a.Target.Unlock(a.ctx, step.From)
	case Sweep, Delete:
		return a.Target.Remove(a.ctx, step.From)
	case Clear:
		return a.target.swap(a.ctx, step)
	case MakeDir:
		_, err = a.target.MakeDir(a.ctx, step.Task)
		return err
	case Mark:
		finish, err := a.target.Store(a.ctx, step.Task, strings.NewReader(""))
		if finish != nil {
			return finish()
		}
		return err
	case Confirm:
		_ = a.Target.Confirm(a.ctx, step.Task) // at worst the file is compared again
		return nil
	}
	return a.Target.Finish(a.ctx, step.Task)
}

func (a *applying) done(step Step) {
	if a.Files != nil && (step.Action == Copy || step.Action == Rename || step.Action == Confirm) {
		a.Files.Set(step.To, step.From.ID)
	}
	if built, _ := a.target.asides.holding(step.To); built != nil && step.Action < Clear {
		return // tellSwapped does
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.Done(step)
}

func (a *applying) fail(report func(string, error), path string, err error) {
	a.mu.Lock()
	a.failed = true
	a.mu.Unlock()
	report(path, err)
}
