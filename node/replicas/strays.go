package replicas

import (
	"cmp"
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// strays are the fragments that lost edits made. Their nodes are asked what each is part of. Those of a held block
// are then adopted, and those of a set-aside block are listed and purged as that block. The rest are set aside as they are.
type strays struct {
	unasked queue
	// codings has each stray that was asked about or whose sibling was. It is nil for one that could not say.
	codings map[wire.BlockID]*wire.Coding
	byBlock map[wire.BlockID][]*wire.Coding
	// adoptable holds the held blocks whose strays have changed.
	adoptable queue
}

// noteStray follows a record that may be a stray's, and reports whether a set-aside block stands for it.
func (m *Map) noteStray(r *record, fate namespace.Fate) (listedAsBlock bool) {
	s := &m.strays
	isStray := fate == namespace.Foreign && len(r.replicas) > 0 && r.replicas[0].Stamp == wire.FragmentStamp
	if !isStray && len(s.codings)+s.unasked.ids.Len() == 0 {
		return false
	}
	coding, asked := s.codings[r.id]
	switch {
	case !isStray:
		s.unasked.ids.Delete(idKey(r.id))
		if asked {
			m.forgetStray(r.id, fate, coding)
		}
	case !asked:
		s.unasked.ids.Put(idKey(r.id), nil)
	case coding != nil:
		switch owner, _ := m.catalog.Fate(coding.Block.ID); owner {
		case namespace.Held:
			s.adoptable.ids.Put(idKey(coding.Block.ID), nil)
		case namespace.Foreign:
			m.reclassify(coding.Block.ID)
			return true
		default:
		}
	}
	return false
}

// forgetStray forgets a coding once it is adopted, or the last of its fragments is gone.
func (m *Map) forgetStray(id wire.BlockID, fate namespace.Fate, coding *wire.Coding) {
	s := &m.strays
	if coding == nil {
		delete(s.codings, id)
		return
	}
	if left, _ := m.fragmentsOf(*coding); fate == namespace.Foreign && slices.ContainsFunc(left, func(f fragment) bool { return f.ID != id }) {
		return
	}
	for sibling := coding.First; sibling < coding.IDs().End(); sibling++ {
		delete(s.codings, sibling)
	}
	block := coding.Block.ID
	if s.byBlock[block] = slices.DeleteFunc(s.byBlock[block], func(c *wire.Coding) bool { return c == coding }); len(s.byBlock[block]) == 0 {
		delete(s.byBlock, block)
	}
	m.reclassify(block)
}

// Question is strays for one DataNode to describe.
type Question struct {
	Node wire.Node
	IDs  []wire.BlockID
}

// Questions returns one for each live node that has strays to describe and is not busy with one. The caller calls Answered for each.
func (m *Map) Questions() (questions []*Question) {
	byNode := map[*node]*Question{}
	m.strays.unasked.visit(wire.MaxPage, func(id wire.BlockID) bool {
		replicas := m.load(id, new([usualReplicas]nodeReplica)).replicas
		if i := slices.IndexFunc(replicas, func(h nodeReplica) bool { return h.node.live() && !h.node.describing }); i >= 0 {
			n := replicas[i].node
			if byNode[n] == nil {
				byNode[n] = &Question{Node: n.Node.Node}
				questions = append(questions, byNode[n])
			}
			byNode[n].IDs = append(byNode[n].IDs, id)
		}
		return true
	})
	for n := range byNode {
		n.describing = true
	}
	return questions
}

// Answered takes in what a node has said of its strays. After a failure it is asked again.
func (m *Map) Answered(q *Question, codings []wire.Coding, failure error) {
	if m.byName[q.Node.Name].describing = false; failure != nil {
		return
	}
	s, changed := &m.strays, slices.Clone(q.IDs)
	for _, c := range codings {
		if c.Code.Check() != nil || len(c.CRCs) != c.Code.Fragments() || c.First <= c.Block.ID || s.codings[c.First] != nil {
			continue
		}
		s.byBlock[c.Block.ID] = append(s.byBlock[c.Block.ID], &c)
		for id := c.First; id < c.IDs().End(); id++ {
			s.codings[id], changed = &c, append(changed, id)
		}
	}
	for _, id := range changed {
		if _, known := s.codings[id]; !known {
			s.codings[id] = nil
		}
		s.unasked.ids.Delete(idKey(id))
		m.reclassify(id)
	}
}

// strayBlock returns the best set of strays that holds at least a block, or nil.
func (m *Map) strayBlock(block wire.Block) (best *codedBlock) {
	for _, c := range m.strays.byBlock[block.ID] {
		if !c.Block.Covers(block) {
			continue
		}
		b := &codedBlock{BlockInfo: namespace.BlockInfo{Block: c.Block, Code: c.Code}, coding: *c}
		b.fragments, _ = m.fragmentsOf(*c)
		if best == nil || compareStrays(b, best) > 0 {
			best = b
		}
	}
	return best
}

// compareStrays ranks sets of strays: those that are enough, then the newest, and then the fullest.
func compareStrays(a, b *codedBlock) int {
	aLives, bLives := a.lives((*node).live), b.lives((*node).live)
	return cmp.Or(min(aLives, 1)-min(bLives, 1), cmp.Compare(a.Stamp, b.Stamp), cmp.Compare(a.Length, b.Length), aLives-bLives)
}

// PlanAdoptions returns tasks to start. Unlike Plan it works during start-up, which may wait for just these blocks.
func (m *Map) PlanAdoptions(now time.Time) (tasks []*Task) {
	if m.strays.adoptable.ids.Len() == 0 || !m.heardAll(now) {
		return nil
	}
	busy := 0
	m.strays.adoptable.visit(planPage, func(id wire.BlockID) bool {
		if m.mover.tasks[id] != nil || now.Before(m.mover.retries[id].retryAt) {
			return true
		}
		switch task := m.planAdoption(id); {
		case task == nil:
			m.strays.adoptable.ids.Delete(idKey(id))
		case slices.ContainsFunc(task.working, task.overloads):
			busy++
		default:
			tasks = append(tasks, m.begin(task))
		}
		return busy < planBusy
	})
	return tasks
}

// planAdoption takes strays that give a block back, if they are better than any fragments that it has.
func (m *Map) planAdoption(id wire.BlockID) *Task {
	fate, block := m.catalog.Fate(id)
	found := m.strayBlock(block.Block)
	if fate != namespace.Held || found == nil || m.catalog.CheckAdoptable(&found.coding) != nil {
		return nil
	}
	least := 1
	if block.Coded() {
		least += m.codedWith(block, nil).lives((*node).counts)
	}
	if found.lives((*node).live) < least {
		return nil
	}
	task := &Task{Kind: Adopting, Block: block.Block, Coding: found.coding, planned: block}
	for _, f := range found.fragments {
		if f.good() && f.node.live() {
			task.Fragments, task.working = append(task.Fragments, f.located()), append(task.working, f.node)
		}
	}
	return task
}

// mayBeNeeded reports whether a set-aside ID is a stray that is, or for all we know may be, what is left of a file.
func (m *Map) mayBeNeeded(id wire.BlockID) bool {
	if _, unasked := m.strays.unasked.ids.Get(idKey(id)); unasked {
		return true
	}
	coding := m.strays.codings[id]
	if coding == nil {
		return false
	}
	fate, block := m.catalog.Fate(coding.Block.ID)
	if fate != namespace.Held {
		return false
	}
	_, copies := m.Judge(block)
	return copies == 0 || m.Busy(block.ID) || m.planAdoption(block.ID) != nil
}
