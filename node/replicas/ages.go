package replicas

import (
	"cmp"

	"dfsctl/node/namespace"
	"dfsctl/node/table"
	"dfsctl/wire"
)

// ages has blocks looked at again when their rule's age is reached. It keeps one date for all of them,
// so that a young block costs only its ID.
type ages struct {
	date  wire.Time
	young table.Table
	// next is the first date at which one of them comes of age, or 0. No pass begins before rested.
	next, rested wire.Time
	passing      bool
	cursor       wire.BlockID
}

// agedPerMilli sets the pause after a pass, so that passes take a small share of the time however many blocks are young.
const agedPerMilli = 20

func (m *Map) goalOf(block namespace.BlockInfo) namespace.Goal {
	return m.catalog.GoalOf(block, m.ages.date)
}

// SetDate tells the map the date, by which blocks come of age.
func (m *Map) SetDate(date wire.Time) {
	a := &m.ages
	if a.date = date; !a.passing && a.next != 0 && date >= max(a.next, a.rested) {
		a.passing, a.cursor, a.next = true, 0, 0
	}
}

// note takes the date at which a block comes of age, or 0.
func (a *ages) note(id wire.BlockID, due wire.Time) {
	if due != 0 {
		a.young.Put(idKey(id), nil)
		a.next = min(cmp.Or(a.next, due), due)
	} else if a.young.Len() > 0 {
		a.young.Delete(idKey(id))
	}
}

// sweepYoung does a step of any pass that is due, and reports whether more remains.
func (m *Map) sweepYoung() bool {
	a := &m.ages
	if !a.passing {
		return false
	}
	ids := firstIDs(&a.young, a.cursor, noEnd, sweepPage)
	for _, id := range ids {
		m.reclassify(id)
		a.cursor = id + 1
	}
	a.passing, a.rested = len(ids) == sweepPage, a.date+wire.Time(a.young.Len()/agedPerMilli)
	return a.passing
}
