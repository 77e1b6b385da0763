package wire

import "time"

// Calls for the schedules on which the NameNode takes snapshots.
var (
	SetSchedule   = Op[SetScheduleRequest, Empty]{Name: "set_schedule", Callers: Users, Level: Level2}
	ListSchedules = Op[ListSchedulesRequest, ListSchedulesReply]{Name: "list_schedules", Callers: Users, ReadsFiles: true, Level: Level2}
)

// The limits of a schedule.
const (
	MinSchedulePeriod = time.Second
	MaxSchedulePeriod = 10 * 366 * 24 * time.Hour
	// MaxSnapshots bounds those of one directory.
	MaxSnapshots = 1 << 16
)

// SetScheduleRequest has the NameNode take a snapshot of a directory that the caller owns at once and then Every so
// often, and remove the oldest of those that it took once there are more than Keep.
type SetScheduleRequest struct {
	CallID `msgpack:",inline"`
	Path   string        `msgpack:"path"`
	Every  time.Duration `msgpack:"every,omitempty"`
	Keep   int64         `msgpack:"keep,omitempty"`
	// Off ends the schedule instead, and leaves its snapshots.
	Off bool `msgpack:"off,omitempty"`
}

// Check returns an Invalid error unless Every and Keep are in range.
func (r *SetScheduleRequest) Check() error {
	switch {
	case r.Every < MinSchedulePeriod || r.Every > MaxSchedulePeriod:
		return Invalid.Errorf("a schedule's period is from one second to ten years")
	case r.Keep < 1 || r.Keep > MaxSnapshots:
		return Invalid.Errorf("a schedule keeps from 1 to %d snapshots", MaxSnapshots)
	}
	return nil
}

// ListSchedulesRequest asks for the schedules of Path and of the directories below it that the caller may list.
type ListSchedulesRequest struct {
	Path  string `msgpack:"path"`
	After FileID `msgpack:"after,omitempty"`
}

// ListSchedulesReply is a page of schedules. Next is the After of the next page, or 0 at the end.
type ListSchedulesReply struct {
	Schedules []Schedule `msgpack:"schedules"`
	Next      FileID     `msgpack:"next,omitempty"`
}

// Schedule is how a directory's snapshots are taken.
type Schedule struct {
	Dir   string        `msgpack:"dir"`
	Every time.Duration `msgpack:"every"`
	Keep  int64         `msgpack:"keep"`
	// Snapshots counts those that are the schedule's, and Last is the date of their newest, or 0.
	Snapshots int64 `msgpack:"snapshots"`
	Last      Time  `msgpack:"last,omitempty"`
	Next      Time  `msgpack:"next"`
	// Failure says why the snapshot that is due has not been taken.
	Failure string `msgpack:"failure,omitempty"`
}
