package namespace

import (
	"cmp"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Reserve gives a session a range of block IDs.
var Reserve = define("reserve", (*txn).reserve)

// openRange is block IDs that one session may commit, each once.
type openRange struct {
	wire.BlockRange `msgpack:",inline"`
	Used            []byte `msgpack:"used"` // a bit for each ID
	Unused          int    `msgpack:"unused"`
}

func (r *openRange) isUsed(id wire.BlockID) bool {
	return r.Used[(id-r.First)/8]&(1<<((id-r.First)%8)) != 0
}

// rangeOf returns the session's open range that has id, or nil.
func (s *session) rangeOf(id wire.BlockID) *openRange {
	i, _ := slices.BinarySearchFunc(s.Ranges, id, func(r *openRange, id wire.BlockID) int { return cmp.Compare(r.End()-1, id) })
	if i == len(s.Ranges) || !s.Ranges[i].Contains(id) {
		return nil
	}
	return s.Ranges[i]
}

func (s *session) mayCommit(id wire.BlockID) bool {
	r := s.rangeOf(id)
	return r != nil && !r.isUsed(id)
}

func (ns *Namespace) indexRange(s *session, r *openRange) {
	ns.ranges.Put(numberKey(r.End()), numberKey(s.ID))
}

// pending reports whether some session may yet commit id.
func (ns *Namespace) pending(id wire.BlockID) bool {
	for _, row := range ns.ranges.From(numberKey(id + 1)) {
		session, _ := table.CutNumber[wire.SessionID](row)
		return ns.sessions[session].mayCommit(id)
	}
	return false
}

// CheckReserved returns a LeaseLost error unless the blocks lie in one of the session's open ranges.
func (ns *Namespace) CheckReserved(session wire.SessionID, blocks wire.BlockRange) error {
	if s := ns.sessions[session]; s != nil && blocks.Count > 0 && blocks.Count <= wire.MaxRangeSize {
		if r := s.rangeOf(blocks.First); r != nil && blocks.End() <= r.End() {
			return nil
		}
	}
	return wire.LeaseLost.Errorf("%v is not reserved for this session", blocks.First)
}

func (t *txn) reserve(r *wire.ReserveRequest) error {
	if r.Count < 0 || r.Count > wire.MaxRangeSize {
		return wire.Invalid.Errorf("a range has up to %d block IDs, not %d", wire.MaxRangeSize, r.Count)
	}
	if len(t.history.ranges) == 0 {
		return wire.Unavailable.Errorf("no NameNode has become active yet")
	}
	s := t.session
	for _, first := range r.Close {
		if open := s.rangeOf(first); open != nil {
			t.closeRange(s, open)
		}
	}
	if len(s.Ranges) == wire.MaxOpenRanges {
		return wire.Invalid.Errorf("the session has %d open ranges; close some", wire.MaxOpenRanges)
	}
	if r.Count > 0 {
		t.Range = t.history.issue(r.Count)
		open := &openRange{BlockRange: t.Range, Used: make([]byte, (r.Count+7)/8), Unused: r.Count}
		s.Ranges = append(s.Ranges, open)
		t.indexRange(s, open)
	}
	return nil
}

func (t *txn) checkUnused(id wire.BlockID) error {
	if !t.session.mayCommit(id) {
		return wire.LeaseLost.Errorf("%v is not an unused ID of this session", id)
	}
	return nil
}

func (t *txn) useID(id wire.BlockID) {
	r := t.session.rangeOf(id)
	r.Used[(id-r.First)/8] |= 1 << ((id - r.First) % 8)
	if r.Unused--; r.Unused == 0 {
		t.closeRange(t.session, r)
	}
}

func (t *txn) closeRange(s *session, r *openRange) {
	s.Ranges = slices.DeleteFunc(s.Ranges, func(other *openRange) bool { return other == r })
	t.ranges.Delete(numberKey(r.End()))
	if r.Unused > 0 {
		t.effects.Closed = append(t.effects.Closed, r.BlockRange)
	}
}
