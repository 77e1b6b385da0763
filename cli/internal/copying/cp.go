package copying

import (
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// Copy copies files and trees of one cluster to dest, in the same cluster or another.
func Copy(j *batch.Job, paths []string, dest string, o Options) error {
	from, err := j.InOne(paths)
	if err != nil {
		return err
	}
	to, err := j.In(dest)
	if err != nil {
		return err
	}
	target, err := o.ClusterTarget(to, true)
	if err != nil {
		return err
	}
	sources, count := o.sourcesOf(from, paths, false)
	d, err := clusterDestination(to, dest, count)
	if !j.ArgumentOK(dest, err) {
		return nil
	}
	same, err := batch.SameCluster(from, to)
	if err != nil {
		return err
	}
	tasks := tasksFor(j, sources, d, func(source batch.Item, to string) error {
		if !same {
			return nil
		}
		return checkOutside(from, source, to)
	})
	source := ClusterSource(from)
	if source.Selection = o.Selection(to); same {
		source.Overlaps = func(path string) bool {
			return slices.ContainsFunc(tasks, func(t transfer.Task) bool { return wire.Within(path, t.To) || wire.Within(t.To, path) })
		}
	}
	if err := checkClashes(j, source, d, tasks); err != nil {
		return err
	}
	printTotals(j, run(j, "cp", o.Copier(from, source, target), tasks))
	return nil
}

// checkOutside refuses a copy that would lie in its source, or replace it.
func checkOutside(j *batch.Job, source batch.Item, to string) (err error) {
	path := source.Path
	if source.Dir { // only a tree can go on growing
		if path, err = j.DFS.Resolve(j.Ctx, path); err != nil {
			return err
		}
	}
	if wire.Within(to, path) {
		return wire.Invalid.Errorf("it cannot be copied into or onto itself")
	}
	return nil
}
