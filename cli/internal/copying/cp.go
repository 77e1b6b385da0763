package copying

import (
	"dfsctl/cli/internal/batch"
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
	sources, count := from.Sources(paths)
	d, _, err := to.ClusterDestination(dest, count)
	if !j.ArgumentOK(dest, err) {
		return nil
	}
	same, err := batch.SameCluster(from, to)
	if err != nil {
		return err
	}
	tasks := tasksFor(j, sources, d, func(source batch.Item, to string) error {
		if same && batch.Within(to, source.Path) {
			return wire.Invalid.Errorf("it cannot be copied into or onto itself")
		}
		return nil
	})
	source := ClusterSource(from)
	if err := checkClashes(j, source, d, tasks); err != nil {
		return err
	}
	printTotals(j, run(j, "cp", o.Copier(from, source, target), tasks))
	return nil
}
