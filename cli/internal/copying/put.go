package copying

import (
	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
)

// Put copies local files and trees, or standard input, to dest in the cluster.
func Put(j *batch.Job, locals []string, dest string, o Options) error {
	target, err := o.ClusterTarget(j, false)
	if err != nil {
		return err
	}
	source := transfer.LocalSource{Stdin: j.Stdin, Selection: o.Selection(j)}
	d, err := clusterDestination(j, dest, len(locals))
	if !j.ArgumentOK(dest, err) {
		return nil
	}
	var tasks []transfer.Task
	for _, local := range locals {
		entry, err := statLocal(source, local)
		if err == nil && entry.Path == transfer.Stdio && d.Into {
			return shell.Usagef("`%s': standard input has no name; give the path of the file to make", dest)
		}
		var to string
		if err == nil {
			to, err = d.PathFor(local, entry.Dir)
		}
		if j.OK(local, err) {
			tasks = append(tasks, transfer.Task{From: entry, To: to})
		}
	}
	if err := checkClashes(j, source, d, tasks); err != nil {
		return err
	}
	printTotals(j, run(j, "put", o.Copier(j, source, o.guardStreams(j, target)), tasks))
	return nil
}
