package namespace

import (
	"cmp"
	"slices"

	"dfsctl/wire"
)

// Activate is the first edit of each newly active NameNode.
var Activate = define("activate", (*txn).activate)

// history records which block IDs were ever issued, which is the proof that a replica is garbage.
type history struct {
	ranges []idRange
	// disowned are the unused IDs and the blocks of unfinished work, in order, of metadata that turned out to
	// be rolled back. The lost edits may have put any of them in a file.
	disowned []wire.BlockRange
	// previousEdit is the edit before the one being applied.
	previousEdit wire.TxID
}

// idRange is the block IDs that one NameNode issued while it was the active: those from Floor up to Next.
type idRange struct {
	Floor wire.BlockID `msgpack:"floor"`
	Next  wire.BlockID `msgpack:"next"`
	// LastEdit is 0 while that NameNode is the active.
	LastEdit wire.TxID `msgpack:"last_edit"`
}

// floorAt is an ID above any that was issued before now. It allows four million IDs a second,
// and for decades stays within the 53 bits that JSON readers keep exactly.
func floorAt(now wire.Time) wire.BlockID {
	return wire.BlockID(max(now-startOf2025, 1)) << floorShift
}

const startOf2025, floorShift = 1735689600000, 12

// epochBegan is the date of the last restore or accepted rollback, or 0 if there was none.
func (ns *Namespace) epochBegan() wire.Time {
	if ns.Forgiven == 0 {
		return 0
	}
	return wire.Time(ns.Forgiven>>floorShift) + startOf2025
}

func (h *history) current() *idRange { return &h.ranges[len(h.ranges)-1] }

func (t *txn) activate(*wire.Empty) error {
	h := &t.history
	floor := floorAt(t.now)
	if len(h.ranges) > 0 {
		h.current().LastEdit = h.previousEdit
		floor = max(floor, h.current().Next+1)
	}
	h.ranges = append(h.ranges, idRange{Floor: floor, Next: floor})
	t.NextStamp = max(t.NextStamp, wire.Stamp(floor))
	return nil
}

func (h *history) issue(count int) wire.BlockRange {
	r := wire.BlockRange{First: h.current().Next, Count: count}
	h.current().Next = r.End()
	return r
}

// rangeOf returns the last range that began at or below id, or nil.
func (h *history) rangeOf(id wire.BlockID) *idRange {
	i, exact := slices.BinarySearchFunc(h.ranges, id, func(r idRange, id wire.BlockID) int { return cmp.Compare(r.Floor, id) })
	switch {
	case exact:
		return &h.ranges[i]
	case i > 0:
		return &h.ranges[i-1]
	}
	return nil
}

func (h *history) issued(id wire.BlockID) bool {
	if r := h.rangeOf(id); r == nil || id >= r.Next {
		return false
	}
	i, _ := slices.BinarySearchFunc(h.disowned, id, func(r wire.BlockRange, id wire.BlockID) int { return cmp.Compare(r.End()-1, id) })
	return i == len(h.disowned) || !h.disowned[i].Contains(id)
}

// Fate is what the namespace makes of a block ID.
type Fate uint8

// The fates of a block ID.
const (
	// Held by a file, the trash or an upload or, for a fragment, by its block.
	Held Fate = iota
	// Pending may yet be committed by the session that reserved it, or as a fragment.
	Pending
	// Garbage was issued by this history, is not held and never will be.
	Garbage
	// Foreign was never issued by this history, so nothing proves that it may go.
	Foreign
)

// Fate judges a block ID. The BlockInfo is set if the block is Held. A fragment's has its own length, the stamp
// wire.FragmentStamp and a Replication of 1.
func (ns *Namespace) Fate(id wire.BlockID) (Fate, BlockInfo) {
	info, held := ns.Block(id)
	if !held {
		info, held = ns.fragmentInfo(id)
	}
	if held {
		return Held, info
	}
	fate, known := ns.fragmentFate(id)
	if !known {
		fate = ns.history.fateOnceFreed(id)
	}
	if fate == Garbage && ns.pending(id) {
		fate = Pending
	}
	return fate, info
}

func (h *history) fateOnceFreed(id wire.BlockID) Fate {
	if h.issued(id) {
		return Garbage
	}
	return Foreign
}

// Mark returns the present point in this history. A NameNode must have been activated.
func (ns *Namespace) Mark() wire.Mark {
	return wire.Mark{Floor: ns.history.current().Floor, TxID: ns.LastEdit}
}

// Knows reports whether this history has passed through a mark, or has been excused from it.
func (ns *Namespace) Knows(mark wire.Mark) bool {
	return mark.Floor == 0 || mark.Floor < ns.Forgiven || ns.passed(mark)
}

func (ns *Namespace) passed(mark wire.Mark) bool {
	r := ns.history.rangeOf(mark.Floor)
	return r != nil && r.Floor == mark.Floor && mark.TxID <= cmp.Or(r.LastEdit, ns.LastEdit)
}

// Inherited reports whether a block is from before the last restore or accepted rollback. Lost edits may have
// extended it, and another backup may hold what they added. So it must never be reopened: a block then
// grows in one history only, and each replica that covers a record of it has the right bytes.
func (ns *Namespace) Inherited(id wire.BlockID) bool { return id < ns.Forgiven }

func (h *history) disown(id wire.BlockID) {
	if last := len(h.disowned) - 1; last >= 0 && h.disowned[last].End() == id {
		h.disowned[last].Count++
	} else {
		h.disowned = append(h.disowned, wire.BlockRange{First: id, Count: 1})
	}
}

// startEpoch accepts that edits after this history's were lost. Nothing that they may have committed becomes garbage.
func (t *txn) startEpoch() {
	h := &t.history
	if t.rules().carefulEpochs {
		t.disownUnfinished()
	}
	t.disownReservations()
	for _, upload := range t.children(uploadsID, "") {
		for _, x := range t.extentsFrom(upload, 0) {
			h.disown(x.block)
		}
	}
	for _, lease := range t.leases {
		lease.Before, lease.Provisional = nil, false // the lost edits may have closed the file
	}
	sessions := t.sortedSessions()
	for _, s := range sessions {
		for _, r := range s.Ranges {
			for id := r.First; id < r.End(); id++ {
				if !r.isUsed(id) {
					h.disown(id)
				}
			}
		}
	}
	slices.SortFunc(h.disowned, func(a, b wire.BlockRange) int { return cmp.Compare(a.First, b.First) })
	for _, s := range sessions { // what they let go of is judged by the sorted list
		t.endSession(s)
	}
	_ = t.activate(nil) // it never refuses
	t.Forgiven = h.current().Floor
	// The lost edits may have started epochs too, so counting up would not do.
	t.Epoch, t.TailsFrom, t.effects.Epoch = uint64(t.Forgiven), 0, true
	if t.rules().versioned {
		t.skipLostIDs()
	}
	if t.rules().carefulEpochs {
		t.trashClock.At = t.now
		t.restartTrash(t.trashClock.Now)
	}
}

// skipLostIDs moves the file IDs and versions past any that lost edits may have issued. Unlike block IDs
// they jump only here, because every row that has a large one pays for it in memory.
func (t *txn) skipLostIDs() {
	floor := uint64(floorAt(t.now))
	t.NextFile = max(t.NextFile, wire.FileID(floor))
	t.VersionBase = max(t.VersionBase, wire.FileVersion(floor))
}
