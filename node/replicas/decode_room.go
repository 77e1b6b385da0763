package replicas

import (
	"dfsctl/node/placement"
	"dfsctl/node/table"
	"dfsctl/wire"
)

// A block that goes back to copies frees its fragments only once it has all of them. So it begins only if it
// can finish, and gives back its copies if the room for the others has gone.

// conversions are the blocks whose way back to copies, and perhaps on to another code, has begun.
type conversions struct {
	queue // whose rows hold the blocks' lengths
	// bytes is the sum of those lengths, which is the most that they can yet ask of any one node.
	bytes int64
}

func (c *conversions) has(id wire.BlockID) bool {
	_, begun := c.ids.Get(idKey(id))
	return begun
}

func (c *conversions) add(block wire.Block) {
	c.remove(block.ID)
	c.bytes += block.Length
	c.ids.Put(idKey(block.ID), table.AppendNumber(nil, block.Length))
}

func (c *conversions) remove(id wire.BlockID) {
	if row, begun := c.ids.Get(idKey(id)); begun {
		length, _ := table.CutNumber[int64](row)
		c.bytes -= length
		c.ids.Delete(idKey(id))
	}
}

// mayDecode bounds how many blocks are between two forms, by their number and by the room that they will need.
func (m *Map) mayDecode(id wire.BlockID) bool {
	c := &m.mover.converting
	if c.has(id) || c.ids.Len() == 0 {
		return true
	}
	if c.ids.Len() >= min(4*len(m.nodes), planPage/4) {
		return false
	}
	_, block := m.catalog.Fate(id)
	return m.fitsAsCopies(m.loadCoded(block), func(n *node) int64 { return n.Room - c.bytes })
}

// fitsAsCopies reports whether enough nodes could take all the copies that a block lacks, if each had so much room.
func (m *Map) fitsAsCopies(b *codedBlock, room func(*node) int64) bool {
	request := m.copyRequest(b.BlockInfo, b.copies, under)
	lacking := b.Replication - len(request.Have)
	for i := 0; i < len(m.nodes) && lacking > 0; i++ {
		n := m.nodes[i]
		unfit := request.Unfit(&n.Node)
		lacking -= oneIf(n.enrolled && (unfit == "" || unfit == placement.ReasonNoRoom) && placement.HasRoom(room(n), b.Length))
	}
	return lacking <= 0
}

// canFinishDecoding goes by the room that the nodes report, because what is scheduled to them counts twice for a moment.
func (m *Map) canFinishDecoding(b *codedBlock) bool {
	return m.fitsAsCopies(b, func(n *node) int64 { return n.room })
}

// givesUpCopies reports whether a block has copies that only room keeps it from completing.
func (m *Map) givesUpCopies(b *codedBlock) bool {
	return m.copiesMayGo(b) && !m.canFinishDecoding(b) && m.shortage() == wire.NoRoom
}
