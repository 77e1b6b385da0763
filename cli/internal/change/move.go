package change

import (
	"errors"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// move is one rename.
type move struct {
	source batch.Item
	to     batch.Place
}

// Move renames each of paths to dest, or moves it into dest if that is a directory. It asks first if that makes files less safe.
func Move(j *batch.Job, paths []string, dest string, o client.RenameOptions) error {
	if err := (Targets{Args: paths, Verb: "move", Unlinks: true}).Check(j); err != nil {
		return err
	}
	sources, count := j.Sources(paths)
	if len(sources) == 0 {
		return nil
	}
	d, a, err := j.ClusterDestination(dest, count)
	if err == nil && d.Into && !d.Exists {
		err = wire.NotFound
	}
	if !j.ArgumentOK(dest, err) || !j.OK(j.Home(), j.MakeHome(a)) {
		return nil
	}
	var moves []move
	for _, source := range sources {
		to, err := d.PathFor(source.Path, false)
		if err == nil && o.Overwrite && source.IsLink() && source.Path != to && leadsOnto(j, source.Path, to) {
			err = errOntoTarget
		}
		if j.OK(source.Shown, err) {
			moves = append(moves, move{source, a.Spell(to)})
		}
	}
	if err := confirmWeakening(j, moves); err != nil {
		return err
	}
	var q batch.Queue
	for _, m := range moves {
		if !j.Stopped() {
			q.StartOn(m.source.Path, func() func() {
				err := j.DFS.Rename(j.Ctx, m.source.Path, m.to.Path, o)
				return func() { renamed(j, m.source, m.to, err) }
			})
		}
	}
	q.Wait()
	return nil
}

// renamed reports a failure at the side that it is about.
func renamed(j *batch.Job, from batch.Item, to batch.Place, err error) {
	named, ok := errors.AsType[*wire.Error](err)
	switch {
	case errors.Is(err, wire.Exists) && !from.Dir:
		j.OK(to.Shown, transfer.ErrExists)
	case ok && named.Path != from.Path:
		j.OK("", err)
	default:
		j.OK(from.Shown, err)
	}
}
