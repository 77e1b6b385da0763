package namenode

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// scheduler takes the snapshots that are due. The date only tells it how much of a period was left when it first
// met a schedule. From then on it measures time. So no date makes it take more than one snapshot early, and
// neither does an outage of any length.
type scheduler struct {
	editor    *editor
	namespace *namespaceStore
	safeMode  *safeMode
	memory    *memoryMonitor
	clock     *clock

	mu     sync.Mutex
	timers map[wire.FileID]scheduleTimer
}

type scheduleTimer struct {
	schedule namespace.Schedule
	due      time.Time
	// failure is why the snapshot that is due has not been taken.
	failure string
}

func newScheduleTimer(s namespace.Schedule, now, date time.Time) scheduleTimer {
	left := s.Last.Std().Add(s.Every).Sub(date)
	return scheduleTimer{schedule: s, due: now.Add(min(max(left, 0), s.Every))}
}

// advance keeps to the beat, unless the snapshot was so late that the next would follow closely.
func (t *scheduleTimer) advance(now time.Time) {
	if now.Sub(t.due) > t.schedule.Every/2 {
		t.due = now
	}
	t.due, t.failure = t.due.Add(t.schedule.Every), ""
}

func (s *scheduler) run(ctx context.Context) {
	every(ctx, 4*tickInterval, func() {
		for _, request := range s.plan() {
			err := s.safeMode.check(adding)
			if err == nil {
				err = logOwnEdit(ctx, s.editor, namespace.RunSchedule, &request)
			}
			if request.Take {
				s.noteResult(request.Dir, err)
			}
		}
	})
}

// plan brings the timers up to date, and returns the edits that are due.
func (s *scheduler) plan() (due []namespace.RunScheduleRequest) {
	now, date, lowMemory := s.clock.now(), s.clock.date(), s.memory.low.Load()
	s.namespace.read(func(ns *namespace.Namespace) {
		s.mu.Lock()
		defer s.mu.Unlock()
		timers := make(map[wire.FileID]scheduleTimer, len(s.timers))
		for schedule := range ns.Schedules(0) {
			t := s.timer(schedule, now, date)
			take := !now.Before(t.due)
			// A date from the future would make each later active wait for a whole period.
			tidy := ns.HasSurplus(schedule) || schedule.Last.Std().Sub(date) > schedule.Every
			switch {
			case !take && !tidy:
			case !ns.InTree(schedule.Dir):
				continue
			case take && ns.CheckSchedule(schedule) != nil:
				t.failure = ns.CheckSchedule(schedule).Error()
			case take && lowMemory != nil && !ns.Rotates(schedule):
				t.failure = lowMemory.refusal().Error()
			default:
				due = append(due, namespace.RunScheduleRequest{Dir: schedule.Dir, Revision: schedule.Revision, Take: take})
			}
			timers[schedule.Dir] = t
		}
		s.timers = timers
	})
	return due
}

// timer needs the mutex.
func (s *scheduler) timer(schedule namespace.Schedule, now, date time.Time) scheduleTimer {
	if t := s.timers[schedule.Dir]; t.schedule.Revision == schedule.Revision {
		return t
	}
	return newScheduleTimer(schedule, now, date)
}

func (s *scheduler) noteResult(dir wire.FileID, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.timers[dir]
	if err == nil {
		t.advance(s.clock.now())
	} else {
		t.failure = err.Error()
	}
	s.timers[dir] = t
}

// complete adds what only the active knows of a schedule.
func (s *scheduler) complete(schedule namespace.Schedule, described *wire.Schedule) {
	now, date := s.clock.now(), s.clock.date()
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.timer(schedule, now, date)
	described.Next, described.Failure = wire.TimeOf(date.Add(t.due.Sub(now))), t.failure
}

// failures counts the schedules that fail, and returns that of the oldest directory.
func (s *scheduler) failures() (count int, first scheduleTimer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir, t := range s.timers {
		if t.failure == "" {
			continue
		}
		if count++; count == 1 || dir < first.schedule.Dir {
			first = t
		}
	}
	return count, first
}

func (e *examination) checkSchedules(s *scheduler, ns *namespace.Namespace, caller *wire.Identity) {
	count, first := s.failures()
	if count == 0 {
		return
	}
	example := first.failure
	if path, visible := ns.ListablePath(caller, first.schedule.Dir); visible && wire.Users.Admits(*caller) {
		example = fmt.Sprintf("%s: %s", path, example)
	}
	e.report(wire.SeverityWarn, wire.CodeScheduleFailed, "`dfsctl snapshot schedule` gives each one's reason. The snapshot is taken as soon as that is mended.",
		"%s not taken the snapshot that is due (%s).", english.Plural(count, "snapshot schedule has", "snapshot schedules have"), example)
}
