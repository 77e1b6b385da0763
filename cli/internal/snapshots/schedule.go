package snapshots

import (
	"cmp"
	"fmt"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// ScheduleJSON is a schedule as --json shows it.
type ScheduleJSON struct {
	Dir          string  `json:"dir"`
	EverySeconds float64 `json:"every_seconds"`
	Keep         int64   `json:"keep"`
	Snapshots    int64   `json:"snapshots"`
	// Last is null while the schedule has no snapshot.
	Last    *shell.Timestamp `json:"last"`
	Next    shell.Timestamp  `json:"next"`
	Failure string           `json:"failure"`
}

// DescribeSchedule returns s as --json shows it.
func DescribeSchedule(s wire.Schedule) ScheduleJSON {
	described := ScheduleJSON{s.Dir, s.Every.Seconds(), s.Keep, s.Snapshots, nil, shell.Timestamp(s.Next), s.Failure}
	if s.Last != 0 {
		described.Last = new(shell.Timestamp(s.Last))
	}
	return described
}

// scheduled is a directory, and the schedule that it has, if any.
type scheduled struct {
	batch.Item
	schedule wire.Schedule
}

// findScheduled reports a bad argument itself, and then returns nil.
func findScheduled(j *batch.Job, dir string) (*scheduled, error) {
	if err := (change.Targets{Args: []string{dir}, Verb: "schedule"}).Check(j); err != nil {
		return nil, err
	}
	if err := j.DFS.RequireLevel2(j.Ctx, "a snapshot schedule"); err != nil {
		return nil, err
	}
	found, err := j.MatchOne(dir)
	if !j.ArgumentOK(dir, err) {
		return nil, nil
	}
	// The lists name a directory by its real path, and leave out one that the user may not list. Without them nothing would ask first.
	if found.Path, err = j.DFS.ResolveForChange(j.Ctx, found.Path); err == nil {
		_, _, err = j.DFS.StatList(j.Ctx, found.Path)
	}
	if !j.OK(found.Shown, err) {
		return nil, nil
	}
	s := &scheduled{Item: found}
	return s, s.read(j)
}

func (s *scheduled) read(j *batch.Job) error {
	for schedule, err := range j.DFS.Schedules(j.Ctx, s.Path) {
		if err != nil {
			return err
		}
		if schedule.Dir == s.Path {
			s.schedule = schedule
		}
	}
	return nil
}

// Schedule sets the schedule of dir. What is given as 0 stays as it is.
func Schedule(j *batch.Job, dir string, every time.Duration, keep int64) error {
	s, err := findScheduled(j, dir)
	if s == nil || err != nil {
		return err
	}
	if every, keep = cmp.Or(every, s.schedule.Every), cmp.Or(keep, s.schedule.Keep); every == 0 || keep == 0 {
		return shell.Usagef("%s has no schedule yet; give both --every and --keep, as in --every 1d --keep 30", s.Shown)
	}
	var taken []wire.Time
	for snapshot, err := range j.DFS.Snapshots(j.Ctx, s.Path) {
		if err != nil {
			return err
		}
		if snapshot.Scheduled && snapshot.Dir == s.Path {
			taken = append(taken, snapshot.Created)
		}
	}
	if loss := s.loss(every, keep, taken, time.Now()); loss != "" {
		if err := j.Confirm(j.Ctx, loss); err != nil {
			return err
		}
	}
	if j.OK(s.Shown, j.DFS.SetSchedule(j.Ctx, s.Path, every, keep)) && j.OK(s.Shown, s.read(j)) {
		j.Announce(DescribeSchedule(s.schedule), "Taking a snapshot of %s every %s, and keeping the newest %d", s.Shown, text.FormatDuration(every), keep)
	}
	return nil
}

// loss words what new settings cost, if anything. taken has the dates of the schedule's snapshots, oldest first.
func (s *scheduled) loss(every time.Duration, keep int64, taken []wire.Time, now time.Time) string {
	old, surplus := s.schedule, len(taken)-int(keep)
	// A shorter period pushes the old snapshots out as surely as a lower number does.
	shorter := (old.Every == 0 || every < old.Every) && len(taken) > 1 && int64(now.Sub(taken[0].Std())/every) >= keep
	switch {
	case surplus > 0 && keep != old.Keep:
		return fmt.Sprintf("destroy the oldest %s of the %d that the schedule of %s has taken", text.Count(surplus, "snapshot"), len(taken), s.Shown)
	case keep < old.Keep:
		return fmt.Sprintf("keep only %s of %s instead of %d", text.Count(int(keep), "scheduled snapshot"), s.Shown, old.Keep)
	case shorter:
		return fmt.Sprintf("destroy the scheduled snapshots of %s, which go back to %s, within %s",
			s.Shown, shell.Minute(taken[0]), text.FormatDuration(every*time.Duration(keep)))
	case every.Seconds()*float64(keep) < old.Every.Seconds()*float64(old.Keep): // as when 1m was meant for a month
		return fmt.Sprintf("keep the scheduled snapshots of %s for only %s, where %d were taken every %s",
			s.Shown, text.FormatDuration(every*time.Duration(keep)), old.Keep, text.FormatDuration(old.Every))
	}
	return ""
}

type unscheduledJSON struct {
	Dir string `json:"dir"`
	// Snapshots counts those that the schedule leaves.
	Snapshots int64 `json:"snapshots"`
}

// EndSchedule ends the schedule of dir, and deletes nothing.
func EndSchedule(j *batch.Job, dir string) error {
	s, err := findScheduled(j, dir)
	if s == nil || err != nil || !j.OK(s.Shown, j.DFS.EndSchedule(j.Ctx, s.Path)) {
		return err
	}
	if result := (unscheduledJSON{s.Path, s.schedule.Snapshots}); s.schedule.Every == 0 {
		j.Announce(result, "%s has no schedule", s.Shown)
	} else {
		j.Announce(result, "Ended the schedule of %s, and left its %s", s.Shown, text.Count(int(result.Snapshots), "snapshot"))
	}
	return nil
}
