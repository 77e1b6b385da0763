package namespace

import (
	"cmp"
	"time"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// ExpireTrash moves the trash's clock on, and destroys a batch of the items that are then due.
var ExpireTrash = define("expire_trash", (*txn).expireTrash)

// ExpireTrashRequest says how long the active NameNode has run since the clock last moved.
type ExpireTrashRequest struct {
	ElapsedMillis int64 `msgpack:"elapsed_ms,omitempty" level:"2"`
}

const (
	// trashTick is how often the clock is moved while the trash has items, and longestTrashTick the most that it moves at once.
	trashTick        = time.Minute
	longestTrashTick = 2 * trashTick
)

// trashClock counts only time that an active NameNode has measured. So a date that jumps ahead, and a
// cluster that is down for a week, expire nothing early.
type trashClock struct {
	Now wire.Time `msgpack:"now"`
	// At is the date when it had that value.
	At wire.Time `msgpack:"at"`
	// Level1Period is how long an item stays that was deleted at level 1.
	Level1Period time.Duration `msgpack:"level1_period"`
	// The items below RestoredBelow are from before a restore, and stay at least until RestoredUntil.
	RestoredBelow wire.TrashID `msgpack:"restored_below,omitempty"`
	RestoredUntil wire.Time    `msgpack:"restored_until,omitempty"`
}

func millis(d time.Duration) wire.Time { return wire.Time(d.Milliseconds()) }

func (v *View) deadline(d *deletion) wire.Time {
	c := &v.trashClock
	deadline := cmp.Or(d.deadline, d.time+millis(c.Level1Period))
	if d.id < c.RestoredBelow {
		return max(deadline, c.RestoredUntil)
	}
	return deadline
}

// restartTrash gives every item a whole period from a time on the trash's clock. Lost edits may have
// taken any of them out of the trash, and its owner needs time to notice.
func (ns *Namespace) restartTrash(from wire.Time) {
	c := &ns.trashClock
	c.RestoredBelow, c.RestoredUntil = ns.NextTrash, max(c.RestoredUntil, from+millis(ns.Policy().TrashPeriod))
	ns.trashByDeadline = table.Table{}
	for d := range ns.deletions(0) {
		ns.trashByDeadline.Put(ns.deadlineKey(&d), nil)
	}
}

func (v *View) deadlineKey(d *deletion) []byte {
	return table.AppendNumber(numberKey(uint64(max(v.deadline(d), 0))), d.id)
}

// clockRuns reports whether something waits for the trash's clock. Nothing moves it otherwise.
func (v *View) clockRuns() bool { return v.trash.Len() > 0 || len(v.someChildren(replacedID, 1)) > 0 }

func (t *txn) newDeadline(period time.Duration) wire.Time {
	c := &t.trashClock
	if !t.clockRuns() {
		c.At = t.now
	}
	return c.Now + min(max(t.now-c.At, 0), millis(longestTrashTick)) + millis(period)
}

// expires returns the date at which d goes, if the cluster runs until then. At level 1 that follows the policy's period.
func (v *View) expires(d *deletion, period time.Duration) wire.Time {
	if !v.rules().fullTrash {
		return d.time + millis(period)
	}
	return v.trashClock.At + v.deadline(d) - v.trashClock.Now
}

// TrashClockMoved returns the date at which the trash's clock was last set.
func (v *View) TrashClockMoved() wire.Time { return v.trashClock.At }

// TrashDue returns the ExpireTrash that is due, if any, at the date now and so long after the clock last moved.
func (ns *Namespace) TrashDue(now wire.Time, elapsed time.Duration) (ExpireTrashRequest, bool) {
	if !ns.rules().fullTrash {
		return ExpireTrashRequest{}, now >= ns.TrashHeldUntil() && len(ns.expiredAtLevel1(now, 1)) > 0
	}
	elapsed = min(elapsed, longestTrashTick)
	clock := ns.trashClock.Now + millis(elapsed)
	due := len(ns.expired(clock, 1)) > 0 || len(ns.dueReplaced(clock, 1)) > 0 || elapsed >= trashTick && ns.clockRuns()
	return ExpireTrashRequest{ElapsedMillis: elapsed.Milliseconds()}, due
}

func (ns *Namespace) expired(clock wire.Time, limit int) (due []deletion) {
	batch := trashBatch{limit: limit}
	for key := range ns.trashByDeadline.From(nil) {
		deadline, rest := table.CutNumber[wire.Time](key)
		if batch.full() || deadline > clock {
			break
		}
		id, _ := table.CutNumber[wire.TrashID](rest)
		d, _ := ns.deletion(id)
		batch.add(&d)
		due = append(due, d)
	}
	return due
}

func (t *txn) expireTrash(r *ExpireTrashRequest) error {
	var due []deletion
	if t.rules().fullTrash {
		t.trashClock.Now, t.trashClock.At = t.trashClock.Now+wire.Time(r.ElapsedMillis), t.now
		due = t.expired(t.trashClock.Now, wire.MaxPage)
		t.freeReplaced()
	} else {
		due = t.expiredAtLevel1(t.now, wire.MaxPage)
	}
	for i := range due {
		t.expire(&due[i])
	}
	return nil
}
