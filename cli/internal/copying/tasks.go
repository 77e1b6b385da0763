package copying

import (
	"cmp"
	"errors"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// tasksFor pairs sources in the cluster with their new paths, and reports those that check refuses.
func tasksFor(j *batch.Job, sources []batch.Item, d *batch.Destination, check func(source batch.Item, to string) error) (tasks []transfer.Task) {
	for _, source := range sources {
		to, err := d.PathFor(source.Shown, source.Dir)
		if source.Path == "/" {
			to, err = d.Path, nil // a URL of the root has no name either
		}
		if j.OK(source.Shown, err) && j.OK(source.Shown, check(source, to)) {
			tasks = append(tasks, transfer.Task{From: entryOf(source), To: to})
		}
	}
	return tasks
}

// checkClashes refuses tasks whose directories would merge two things into one name.
func checkClashes(j *batch.Job, source transfer.Source, d *batch.Destination, tasks []transfer.Task) (err error) {
	transfer.Clashes(j.Ctx, source, d.Path, tasks, func(first, second transfer.Entry) {
		j.OK(second.Path, wire.Exists.Errorf("it would get the same name as %s", first.Path))
		err = errors.New("nothing was copied; copy the sources one at a time, to choose which wins")
	})
	return err
}

func entryOf(i batch.Item) transfer.Entry {
	return transfer.Entry{Path: i.Path, FileStatus: i.FileStatus}
}

func statLocal(source transfer.LocalSource, local string) (transfer.Entry, error) {
	if local == "" {
		return transfer.Entry{}, batch.ErrEmptyPath
	}
	return source.Stat(local)
}

// commonAccess returns the mode and group of a file that joins parts, and is no more open than any of them.
func commonAccess(parts []transfer.Entry) (mode wire.Mode, group string) {
	mode = 0o777
	for _, part := range parts {
		if part.Size == transfer.UnknownSize {
			continue
		}
		if group = cmp.Or(group, part.Group); part.Group != group {
			part.Mode = transfer.ForOtherGroup(part.Mode)
		}
		mode &= part.Mode
	}
	return mode, group
}
