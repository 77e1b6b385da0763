package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/columns"
	"dfsctl/cli/internal/snapshots"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type scheduleOptions struct {
	every time.Duration
	keep  int64
	off   bool
}

func scheduleCommand(env *shell.Env) *cobra.Command {
	var o scheduleOptions
	cmd := batch.Command(env, o.run, &cobra.Command{
		Use: "schedule [DIR]", Short: "Have the NameNode take snapshots, or list the schedules", Args: cobra.MaximumNArgs(1),
		Long: `Have the NameNode take a snapshot of DIR now, and again at the interval that
--every gives. When it has taken more than --keep snapshots, it removes the
oldest. It never removes a snapshot that a person took or renamed. If you lower
--keep, the command asks first.

Without a flag, list the schedules at and below DIR.`,
		Example: "  dfsctl snapshot schedule /data --every 1d --keep 30\n  dfsctl snapshot schedule /data --off",
	})
	cmd.Flags().Var(shell.DurationFlag(&o.every), "every", "take a snapshot this often")
	cmd.Flags().Int64Var(&o.keep, "keep", 0, "keep the newest `N`")
	cmd.Flags().BoolVar(&o.off, "off", false, "end the schedule, and leave its snapshots")
	return cmd
}

func (o *scheduleOptions) run(j *batch.Job, args []string) error {
	sets := j.Given("every") || j.Given("keep")
	switch {
	case !sets && !o.off:
		return listSchedules(j, args)
	case len(args) == 0:
		return shell.Usagef("missing DIR")
	case sets && o.off:
		return shell.Usagef("--off takes neither --every nor --keep")
	case o.off:
		return snapshots.EndSchedule(j, args[0])
	}
	given := wire.SetScheduleRequest{Every: wire.MinSchedulePeriod, Keep: 1}
	if j.Given("every") {
		given.Every = o.every
	}
	if j.Given("keep") {
		given.Keep = o.keep
	}
	if err := given.Check(); err != nil {
		return shell.Usagef("%v; to end one, use --off", err)
	}
	return snapshots.Schedule(j, args[0], o.every, o.keep)
}

func listSchedules(j *batch.Job, args []string) error {
	var all []wire.Schedule
	for top := range j.Each(orRoot(args)) {
		for s, err := range j.DFS.Schedules(j.Ctx, top.Path) {
			if err != nil {
				return err
			}
			all = append(all, s)
		}
	}
	slices.SortFunc(all, func(a, b wire.Schedule) int { return cmp.Compare(a.Dir, b.Dir) })
	if j.JSON {
		for _, s := range all {
			j.PrintJSON(snapshots.DescribeSchedule(s))
		}
		return nil
	}
	table := columns.NewTable(j.Env, "  ", 1, 1, 1, -1, -1)
	table.Add("EVERY", "KEEP", "SNAPSHOTS", "LAST", "NEXT", "PATH")
	for _, s := range all {
		last := "-"
		if s.Last != 0 {
			last = shell.Minute(s.Last)
		}
		table.Add(text.FormatDuration(s.Every), columns.Number(s.Keep), columns.Number(s.Snapshots), last, shell.Minute(s.Next), s.Dir)
	}
	table.Flush()
	for _, s := range all {
		if s.Failure != "" {
			j.Warnf("the snapshot of %s is overdue: %s", s.Dir, s.Failure)
		}
	}
	return nil
}
