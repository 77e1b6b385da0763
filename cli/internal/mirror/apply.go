package mirror

import (
	"context"
	"iter"
	"path"
	"sync"

	"dfsctl/cli/internal/transfer"
)

// stepsAtOnce is how many steps other than copies are under way, so that they share syncs.
const stepsAtOnce = 128

// Target is a place in which a plan can be carried out.
type Target interface {
	transfer.Target
	Unlock(ctx context.Context, old transfer.Entry) error
	// Remove deletes a file or tree, unless something else has taken its name.
	Remove(ctx context.Context, old transfer.Entry) error
}

// Applier carries out a plan.
type Applier struct {
	// Copier copies the files, and is told of every failure. Its Target and Copied are set here.
	Copier transfer.Copier
	Target Target
	// Done is told of each step that was made, one at a time.
	Done func(Step)
}

type applying struct {
	*Applier
	ctx context.Context

	mu     sync.Mutex
	failed bool
}

// Apply carries out the steps in plan. It reports whether it held back deletions: it makes none
// after an incomplete comparison, and only those that make way for a copy once a step has failed.
func (a *Applier) Apply(ctx context.Context, plan *Spool, findings Findings) (heldBack bool) {
	run := applying{Applier: a, ctx: ctx}
	plan.seal()
	a.Copier.Meter.ExpectAll(findings.Planned.Files, findings.Planned.Bytes)
	for action := range actions {
		switch {
		case action == Clear && findings.Incomplete, action == Delete && (findings.Incomplete || run.failed):
			heldBack = heldBack || plan.queues[action] != nil
		case action == Copy:
			run.copy(plan.steps(Copy))
		default:
			run.each(plan.steps(action))
		}
	}
	return heldBack
}

func (a *applying) copy(steps iter.Seq[Step]) {
	copier := a.Copier
	copier.Target = a.Target
	copier.Copied = func(file transfer.Task) { a.done(Step{Action: Copy, Task: file}) }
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
			if err := a.make(step); err != nil {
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

func (a *applying) make(step Step) error {
	switch step.Action {
	case Unlock:
		return a.Target.Unlock(a.ctx, step.From)
	case Sweep, Clear, Delete:
		return a.Target.Remove(a.ctx, step.From)
	case MakeDir:
		return a.Target.MakeDir(a.ctx, step.To, step.From.FileStatus)
	}
	return a.Target.Finish(a.ctx, step.To, step.From.FileStatus)
}

func (a *applying) done(step Step) {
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
