// Package find does the work of find: it walks trees, and prints, deletes or runs a program on what an expression picks.
package find

import (
	"errors"
	"sync"
	"sync/atomic"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/query"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// Options are find's.
type Options struct {
	Expression         *query.Query
	MinDepth, MaxDepth int
	SkipTrash          bool
}

// Find evaluates the expression for everything in each of paths, or in the home directory.
func Find(j *batch.Job, paths []string, o Options) error {
	f := finder{Job: j, Options: o, runner: runner{j, map[*query.Command]*pathBatch{}}}
	w := batch.Walker{Job: j, MaxDepth: o.MaxDepth, Visit: f.visit, Skip: func() bool { return f.pruned }}
	for _, command := range o.Expression.Commands() {
		if err := checkCommand(j, command); err != nil {
			return err
		}
	}
	if o.Expression.Does(query.Delete) {
		if len(paths) == 0 {
			return shell.Usagef("-delete needs a PATH; is a variable unset?")
		}
		targets := change.Targets{Args: paths, Verb: "run -delete on", Deletes: true, Trees: true, Final: o.SkipTrash, ByName: o.Expression.ByName()}
		if err := targets.Check(j); err != nil {
			return err
		}
		w.Visit, w.Leave = f.visitDeleting, f.leaveDeleting
	}
	for top := range j.Each(batch.OrHome(paths)) {
		w.Walk(top)
	}
	f.deletions.Wait()
	for _, command := range o.Expression.Commands() {
		f.runner.flush(command)
	}
	return nil
}

type finder struct {
	*batch.Job
	Options
	runner    runner
	pruned    bool // the entry that was visited last
	deletions batch.Queue
	// entered has the directories that the walk is in, outermost first.
	entered []*emptying
}

// emptying follows what -delete does to the entries of one directory.
type emptying struct {
	underWay sync.WaitGroup
	deleted  atomic.Int64
}

func (f *finder) visit(found batch.Item, depth int) {
	if f.pruned = false; depth >= f.MinDepth {
		f.Expression.Run(entryOf(&found), func(action query.Action, command *query.Command) bool { return f.act(found, action, command) })
	}
}

func entryOf(found *batch.Item) query.Entry {
	return query.Entry{Path: found.Shown, FileStatus: &found.FileStatus}
}

// act carries out any action but -delete.
func (f *finder) act(found batch.Item, action query.Action, command *query.Command) bool {
	switch {
	case action == query.Exec:
		return f.runner.run(command, found.Shown)
	case action == query.Prune:
		f.pruned = true
	case f.JSON:
		f.PrintJSON(found.JSON())
	case action == query.Print0:
		f.Printf("%s\x00", f.Text(found.Shown))
	default:
		f.Printf("%s\n", f.Text(found.Shown))
	}
	return true
}

// visitDeleting puts off a directory until its entries are dealt with.
func (f *finder) visitDeleting(found batch.Item, depth int) {
	f.entered = append(f.entered[:depth], &emptying{})
	if !found.Dir {
		f.leaveDeleting(found, depth)
	}
}

// leaveDeleting runs the expression in the background, and prints in order.
func (f *finder) leaveDeleting(found batch.Item, depth int) {
	if depth < f.MinDepth {
		return
	}
	entries, siblings := f.entered[depth], &emptying{}
	if depth > 0 {
		siblings = f.entered[depth-1]
	}
	siblings.underWay.Add(1)
	f.deletions.Start(func() func() {
		defer siblings.underWay.Done()
		entries.underWay.Wait()
		found.Children = max(found.Children-entries.deleted.Load(), 0)
		prints, deleted, err := f.evaluate(found, depth)
		if deleted {
			siblings.deleted.Add(1)
		}
		return func() {
			for _, action := range prints {
				f.act(found, action, nil)
			}
			f.OK(found.Shown, err)
		}
	})
	if f.Expression.Does(query.Exec) { // programs run one at a time
		f.deletions.Wait()
	}
}

func (f *finder) evaluate(found batch.Item, depth int) (prints []query.Action, deleted bool, err error) {
	f.Expression.Run(entryOf(&found), func(action query.Action, command *query.Command) bool {
		switch {
		case action != query.Delete && f.Expression.Does(query.Exec):
			return f.act(found, action, command)
		case action != query.Delete:
			prints = append(prints, action)
			return true
		case !deleted:
			deleted, err = f.delete(found, depth)
		}
		return deleted
	})
	return prints, deleted, err
}

// delete leaves alone whatever has been replaced or filled since it was listed.
func (f *finder) delete(found batch.Item, depth int) (bool, error) {
	if found.Path == "/" || found.Children > 0 || found.Unmade {
		return false, nil
	}
	ctx, path := f.At(found)
	if depth == 0 { // "link/" then fails the test of its ID, and its directory stays
		ctx, path = f.Ctx, found.Path
	}
	_, err := f.DFS.Delete(ctx, path, client.DeleteOptions{SkipTrash: f.SkipTrash, Only: found.ID})
	if errors.Is(err, wire.NotFound) || errors.Is(err, wire.NotEmpty) {
		return false, nil
	}
	return err == nil, err
}
