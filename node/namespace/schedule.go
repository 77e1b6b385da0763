package namespace

import (
	"fmt"
	"iter"
	"time"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Edits of snapshot schedules. The active NameNode decides when one runs.
var (
	SetSchedule = define("set_schedule", (*txn).setSchedule).since(wire.Level2)
	RunSchedule = define("run_schedule", (*txn).runSchedule).since(wire.Level2)
)

// RunScheduleRequest expires a batch of what a schedule has too many of, and may take a snapshot.
type RunScheduleRequest struct {
	Dir wire.FileID `msgpack:"dir"`
	// Revision makes it do nothing to a schedule that has been changed meanwhile.
	Revision wire.TxID `msgpack:"revision"`
	Take     bool      `msgpack:"take,omitempty"`
}

const (
	maxSchedules = 10_000
	// maxUserSchedules keeps one user from taking them all.
	maxUserSchedules = 100
	// expiredSnapshotsPerEdit bounds the work of an edit after Keep was lowered.
	expiredSnapshotsPerEdit = 256
)

// Schedule is a row of the schedules table.
type Schedule struct {
	Dir   wire.FileID
	Every time.Duration
	Keep  int64
	// Revision is the transaction that set it.
	Revision wire.TxID
	// Last is the date from which the present period counts.
	Last wire.Time

	// Edits that a restore has lost may have raised Keep, or renamed a snapshot to keep it. So nothing expires
	// until the second snapshot of a new epoch. epoch is that of the last snapshot, and spared marks an epoch's first.
	epoch  uint64
	spared bool
}

func decodeSchedule(dir wire.FileID, row []byte) Schedule {
	u := wire.Unpacker{Rest: row}
	return Schedule{dir, time.Duration(u.Uint()), int64(u.Uint()), wire.TxID(u.Uint()), wire.Time(u.Uint()), u.Uint(), u.Uint() != 0}
}

func (v *View) schedule(dir wire.FileID) (s Schedule, found bool) {
	row, found := v.schedules.Get(numberKey(dir))
	return decodeSchedule(dir, row), found
}

func (ns *Namespace) putSchedule(s Schedule) {
	ns.schedules.Put(numberKey(s.Dir), appendOptional(nil, uint64(s.Every), uint64(s.Keep), uint64(s.Revision), uint64(s.Last), s.epoch, uint64(flag(s.spared, 1))))
}

// Schedules yields those of the directories after an ID.
func (v *View) Schedules(after wire.FileID) iter.Seq[Schedule] {
	return func(yield func(Schedule) bool) {
		for key, row := range v.schedules.From(append(numberKey(after), 0)) {
			if dir, _ := table.CutNumber[wire.FileID](key); !yield(decodeSchedule(dir, row)) {
				return
			}
		}
	}
}

func (t *txn) setSchedule(r *wire.SetScheduleRequest) error {
	dir, err := t.findOwnDirectory(r.Path)
	if err != nil {
		return err
	}
	if r.Off {
		t.schedules.Delete(numberKey(dir.id))
		return nil
	}
	if err := r.Check(); err != nil {
		return wire.AsError(err).At(r.Path)
	}
	s, found := t.schedule(dir.id)
	switch {
	case found && s.Every == r.Every && s.Keep == r.Keep:
		return nil
	case !found && t.schedules.Len() >= maxSchedules:
		return wire.OverQuota.Errorf("the cluster has %d schedules, which is the most; schedule a directory above several instead", maxSchedules).At(r.Path)
	case !found && !isAdmin(t.user) && t.hasAllSchedules(&dir.inode):
		return wire.OverQuota.Errorf("your directories have %d schedules, counting those in the trash, which is the most for a user; "+
			"schedule a directory above several instead, or ask an administrator", maxUserSchedules).At(r.Path)
	}
	s.Every, s.Keep, s.Revision, s.epoch, s.spared = r.Every, r.Keep, t.LastEdit, t.Epoch, false
	if !found {
		s.Last = t.snapshots.newestScheduled(dir.id).Created // to turn it off and on takes none
	}
	if s.Last == 0 {
		if err := t.takeScheduled(&s); err != nil {
			return wire.AsError(err).At(r.Path)
		}
	}
	t.putSchedule(s)
	return nil
}

// hasAllSchedules reports whether the owner of dir has as many as a user may.
func (v *View) hasAllSchedules(dir *inode) bool {
	count := 0
	for s := range v.Schedules(0) {
		if v.directoryEntry(s.Dir).owner != dir.owner {
			continue
		}
		if count++; count == maxUserSchedules {
			return true
		}
	}
	return false
}

// HasSchedule reports whether the user can reach a directory at path that has a schedule.
func (v *View) HasSchedule(user *wire.Identity, path string) bool {
	p, err := v.find(user, path)
	_, found := v.schedule(p.target.id)
	return err == nil && found
}

func (t *txn) runSchedule(r *RunScheduleRequest) error {
	s, found := t.schedule(r.Dir)
	if !found || s.Revision != r.Revision || !t.InTree(s.Dir) {
		return nil
	}
	if s.Last = min(s.Last, t.now); r.Take {
		if err := t.takeScheduled(&s); err != nil {
			return err
		}
	}
	for range min(t.surplus(s, 0), expiredSnapshotsPerEdit) {
		t.removeSnapshot(t.snapshots.oldestScheduled(s.Dir))
	}
	t.putSchedule(s)
	return nil
}

// surplus returns how many of a schedule's snapshots are to expire, were it to have more.
func (ns *Namespace) surplus(s Schedule, more int64) int64 {
	if s.spared || s.epoch != ns.Epoch {
		return 0
	}
	return max(ns.snapshots.countScheduled(s.Dir)+more-s.Keep, 0)
}

// afterTaking returns a schedule as its next snapshot leaves it, but for the date.
func (ns *Namespace) afterTaking(s Schedule) Schedule {
	s.epoch, s.spared = ns.Epoch, s.epoch != ns.Epoch
	return s
}

// Rotates reports whether a schedule's next snapshot expires an old one, and so needs no more room.
func (ns *Namespace) Rotates(s Schedule) bool { return ns.surplus(ns.afterTaking(s), 1) > 0 }

// CheckSchedule returns why a schedule could not take a snapshot now, if anything in the namespace stops it.
func (ns *Namespace) CheckSchedule(s Schedule) error {
	if ns.Rotates(s) {
		return nil
	}
	return ns.requireSnapshotRoom(s.Dir)
}

func (t *txn) takeScheduled(s *Schedule) error {
	if err := t.CheckSchedule(*s); err != nil {
		return err
	}
	name := t.now.Std().UTC().Format("auto-20060102-150405")
	for t.checkNewSnapshotName(s.Dir, name, "") != nil && len(name) < wire.MaxNameBytes/2 { // the date has come round again
		name = fmt.Sprintf("%s-%d", name, t.LastEdit)
	}
	if err := t.checkNewSnapshotName(s.Dir, name, ""); err != nil {
		return err
	}
	t.takeSnapshot(new(t.directoryEntry(s.Dir).inode), name, true)
	*s = t.afterTaking(*s)
	s.Last = t.now
	return nil
}

// HasSurplus reports whether a schedule has snapshots that are due to expire.
func (ns *Namespace) HasSurplus(s Schedule) bool { return ns.surplus(s, 0) > 0 }

// ListSchedules returns a page of the schedules at or below a path that the user may list. complete adds what only the active NameNode knows.
func (v *View) ListSchedules(user *wire.Identity, r *wire.ListSchedulesRequest, complete func(Schedule, *wire.Schedule)) (reply wire.ListSchedulesReply, err error) {
	top, err := v.find(user, r.Path)
	if err != nil {
		return reply, err
	}
	size := 0
	for s := range v.Schedules(r.After) {
		if !v.within(s.Dir, top.target.id) {
			continue
		}
		path, visible := v.ListablePath(user, s.Dir)
		if !visible {
			continue
		}
		described := wire.Schedule{
			Dir: path, Every: s.Every, Keep: s.Keep, Snapshots: v.snapshots.countScheduled(s.Dir), Last: v.snapshots.newestScheduled(s.Dir).Created,
		}
		complete(s, &described)
		reply.Schedules = append(reply.Schedules, described)
		if size += len(described.Dir) + len(described.Failure); pageFull(len(reply.Schedules), size) {
			reply.Next = s.Dir
			break
		}
	}
	return reply, nil
}
