package mirror

import (
	"context"
	"io"
	"strings"
	"time"

	"dfsctl/cli/internal/transfer"
)

// aside is where a file or tree is built while something of another type still has its name.
type aside struct {
	path string
	// cleared says that what had the name is gone, and swapped that the new thing has it.
	cleared, swapped bool
}

// asides are by the paths that they are to get.
type asides map[string]*aside

func asidesFor(plan *Spool) asides {
	all := asides{}
	for step := range plan.steps(Clear) {
		all[step.To] = &aside{path: transfer.JoinLocal(transfer.ParentOf(step.To), transfer.NewPart())}
	}
	return all
}

// holding returns the aside in which path is built, if any, and the part of path that lies inside it.
func (all asides) holding(path string) (found *aside, inside string) {
	for end := len(path); end > 0 && len(all) > 0; end = strings.LastIndexByte(path[:end], '/') {
		if found = all[path[:end]]; found != nil {
			return found, path[end:]
		}
	}
	return nil, ""
}

func (all asides) redirect(task transfer.Task) transfer.Task {
	if found, inside := all.holding(task.To); found != nil {
		task.To = found.path + inside
	}
	return task
}

// redirected is a Target that makes new things in their asides.
type redirected struct {
	Target
	asides asides
}

func (r redirected) MakeDir(ctx context.Context, dir transfer.Task) (*transfer.Entry, error) {
	return r.Target.MakeDir(ctx, r.asides.redirect(dir))
}

func (r redirected) Store(ctx context.Context, file transfer.Task, content io.Reader) (func() error, error) {
	return r.Target.Store(ctx, r.asides.redirect(file), content)
}

// swap carries out a Clear. Once the old thing has gone, an interrupt does not keep the new one from its place.
func (r redirected) swap(ctx context.Context, step Step) error {
	built := r.asides[step.To]
	if err := r.Remove(ctx, step.From); err != nil {
		return err
	}
	built.cleared = true
	err := r.Rename(context.WithoutCancel(ctx), built.path, step.To)
	built.swapped = err == nil
	return err
}

// discard removes what was built in vain. It waits only a moment, since the next run sweeps up the rest.
func (r redirected) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	for _, built := range r.asides {
		if !built.cleared {
			_ = r.Remove(ctx, transfer.Entry{Path: built.path})
		}
	}
}
