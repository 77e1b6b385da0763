package namespace

import (
	"iter"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Edits of the block IDs that the active NameNode takes for the fragments that it is about to make.
//
// A reservation outlives the NameNode that made it, and Activate leaves it alone: metadata may turn out to be
// rolled back after it was activated, and the lost edits may have committed the fragments and removed the copies.
var (
	// ReserveFragments answers with the IDs in Outcome.Range. They are Pending until CodeBlock or ReleaseFragments,
	// and become Foreign if lost edits are given up first.
	ReserveFragments = define("reserve_fragments", (*txn).reserveFragments).since(wire.Level2)
	// ReleaseFragments makes reserved IDs Garbage. Like the end of a session that holds block IDs, it must not
	// be logged in safe mode, or before the history is confirmed and a DataNode has reported.
	ReleaseFragments = define("release_fragments", (*txn).releaseFragments).since(wire.Level2)
)

// ReserveFragmentsRequest is refused for a block that could not be coded now.
type ReserveFragmentsRequest struct {
	Block wire.Block       `msgpack:"block"`
	Code  wire.ErasureCode `msgpack:"code"`
}

// ReleaseFragmentsRequest names reservations by their first IDs. Those that have ended are passed over.
type ReleaseFragmentsRequest struct {
	Firsts []wire.BlockID `msgpack:"firsts"`
}

// rangeTable maps ranges of block IDs, which do not overlap, to numbers. A row's key is its range's last ID.
type rangeTable struct{ table.Table }

func (t *rangeTable) put(ids wire.BlockRange, value uint64) {
	t.Put(numberKey(ids.End()-1), appendUints(nil, uint64(ids.Count), value))
}

func (t *rangeTable) remove(ids wire.BlockRange) { t.Delete(numberKey(ids.End() - 1)) }

func decodeRange(key, row []byte) (ids wire.BlockRange, value uint64) {
	last, _ := table.CutNumber[wire.BlockID](key)
	u := wire.Unpacker{Rest: row}
	count := u.Uint()
	return wire.BlockRange{First: last + 1 - wire.BlockID(count), Count: int(count)}, u.Uint()
}

// find returns the range that has id.
func (t *rangeTable) find(id wire.BlockID) (ids wire.BlockRange, value uint64, found bool) {
	if t.Len() == 0 {
		return ids, 0, false
	}
	for key, row := range t.From(numberKey(id)) {
		ids, value = decodeRange(key, row)
		break
	}
	return ids, value, ids.Contains(id)
}

// Reservations yields the IDs that are reserved for fragments, and the block that each range is for.
// The active releases those that none of its tasks is using.
func (v *View) Reservations() iter.Seq2[wire.BlockRange, wire.BlockID] {
	return func(yield func(wire.BlockRange, wire.BlockID) bool) {
		for key, row := range v.reserved.From(nil) {
			if ids, block := decodeRange(key, row); !yield(ids, wire.BlockID(block)) {
				return
			}
		}
	}
}

func (t *txn) reserveFragments(r *ReserveFragmentsRequest) error {
	if err := firstError(r.Code.Check(), t.CheckCodable(r.Block)); err != nil {
		return err
	}
	t.Range = t.history.issue(r.Code.Fragments())
	t.reserved.put(t.Range, uint64(r.Block.ID))
	return nil
}

func (t *txn) releaseFragments(r *ReleaseFragmentsRequest) error {
	for _, first := range r.Firsts {
		if ids, _, found := t.reserved.find(first); found {
			t.reserved.remove(ids)
			t.decideFragments(ids, Garbage)
		}
	}
	return nil
}

// disownReservations keeps the fragments that lost edits may have committed.
func (ns *Namespace) disownReservations() {
	for ids := range ns.Reservations() {
		ns.decideFragments(ids, Foreign)
	}
	ns.reserved = rangeTable{}
}

// decideFragments makes fragments that nothing holds Garbage or Foreign. That costs a row only if the history says otherwise.
func (ns *Namespace) decideFragments(ids wire.BlockRange, fate Fate) {
	if ns.history.issued(ids.First) != (fate == Garbage) {
		ns.fragmentFates.put(ids, uint64(fate))
	} else {
		ns.fragmentFates.remove(ids)
	}
	ns.touchFragments(ids)
}

func (ns *Namespace) touchFragments(ids wire.BlockRange) {
	for id := ids.First; id < ids.End(); id++ {
		ns.effects.Blocks = append(ns.effects.Blocks, id)
	}
}

// fragmentFate judges an ID that is not held, if more is known of it than the history tells.
func (v *View) fragmentFate(id wire.BlockID) (fate Fate, known bool) {
	if _, _, reserved := v.reserved.find(id); reserved {
		return Pending, true
	}
	_, value, known := v.fragmentFates.find(id)
	return Fate(value), known
}
