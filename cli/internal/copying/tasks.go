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

func entryOf(i batch.Item) transfer.Entry { return transfer.NewEntry(i.Path, i.FileStatus) }

// sourcesOf returns what paths name, and how many they count as. A link is followed if it is named, but not if a glob finds it.
func (o Options) sourcesOf(j *batch.Job, paths []string, followAll bool) (sources []batch.Item, count int) {
	j.KeepLinks = true
	for _, typed := range paths {
		matches, _ := j.Sources([]string{typed})
		count += max(len(matches), 1)
		for _, item := range matches {
			if !item.IsLink() {
				sources = append(sources, item)
				continue
			}
			var err error
			if named, _ := j.Parse(typed); followAll || o.FollowLinks || named.Path == item.Path {
				item.FileStatus, err = j.DFS.Stat(j.Ctx, item.Path)
			}
			if j.OK(item.Shown, err) {
				sources = append(sources, item)
			}
		}
	}
	return sources, count
}

// clusterDestination is j.ClusterDestination, with a path that has no links.
func clusterDestination(j *batch.Job, dest string, sources int) (*batch.Destination, error) {
	d, _, err := j.ClusterDestination(dest, sources)
	if err == nil {
		d.Path, err = ResolveTarget(j, d.Path, d.Exists)
	}
	return d, err
}

func statLocal(source transfer.LocalSource, local string) (transfer.Entry, error) {
	if local == "" {
		return transfer.Entry{}, batch.ErrEmptyPath
	}
	return source.Stat(local)
}

// commonAccess returns the mode and group of a file that joins parts, and is no more open than any of them.
func commonAccess(j *batch.Job, source transfer.Source, parts []transfer.Entry) (mode wire.Mode, group string) {
	mode = 0o777
	for _, part := range parts {
		if part.Size == transfer.UnknownSize {
			continue
		}
		var err error
		if part.Extras, err = source.Inspect(j.Ctx, part); err != nil {
			part.Mode &= 0o700 // reading it will fail too
		}
		part.Mode = part.Access().Plain().Mode
		if group = cmp.Or(group, part.Group); part.Group != group {
			part.Mode = transfer.ForOtherGroup(part.Mode)
		}
		mode &= part.Mode
	}
	return mode, group
}
