package service

import (
	"io"
	"os"
	"slices"
)

func (j *job) refresh(args []string) error {
	var file io.Reader
	if args[0] == "-" {
		file = j.Stdin(j.ctx)
	} else {
		opened, err := os.Open(args[0])
		if err != nil {
			j.Report(args[0], err)
			return nil
		}
		defer opened.Close()
		file = opened
	}
	plan, err := j.dfs.PlanRefresh(j.ctx, file)
	if err != nil {
		j.Report(args[0], err)
		return nil
	}
	for _, name := range plan.ByHand {
		j.Warnf("%s keeps the order that it was given by hand", name)
	}
	done, err := j.dfs.Refresh(j.ctx, plan)
	if err != nil {
		j.Report("", err)
		return j.conclude(done.Recommission, nil)
	}
	names := slices.Concat(plan.Decommission, plan.Recommission, plan.ByHand)
	if len(names) == 0 {
		j.Infof("The file lists no DataNode, and none is out of service because of an earlier one.")
	}
	return j.conclude(names, plan.Decommission)
}
