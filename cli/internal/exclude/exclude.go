// Package exclude reads HDFS's exclude file, which lists the DataNodes to decommission.
package exclude

import (
	"os"

	"dfsctl/cli/shell"
	"dfsctl/wire/client"
)

// Plan reads an exclude file, or the standard input for "-", and returns the plan to give to Client.Refresh.
// It warns of entries that are no node's, and of nodes that keep an order given by hand. It reports a failure, and returns only the exit code.
func Plan(j *shell.Job, file string) (client.Refresh, error) {
	plan, err := read(j, file)
	if err != nil {
		j.Report(file, err)
		return plan, shell.CodeOf(err)
	}
	for _, err := range plan.Unknown {
		j.Warnf("%v", err)
	}
	for _, name := range plan.ByHand {
		j.Warnf("%s is left as it is, because its state was set by a command and not by an exclude file", name)
	}
	return plan, nil
}

func read(j *shell.Job, file string) (client.Refresh, error) {
	if file == "-" {
		return j.DFS.PlanRefresh(j.Ctx, j.Stdin(j.Ctx))
	}
	opened, err := os.Open(file)
	if err != nil {
		return client.Refresh{}, err
	}
	defer opened.Close()
	return j.DFS.PlanRefresh(j.Ctx, opened)
}
