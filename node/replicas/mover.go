package replicas

import (
	"slices"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

const (
	// A node takes part in at most two tasks for large blocks, or 64 for small ones, so that clients keep working.
	nodeBudget   = 128 << 20
	lightestTask = nodeBudget / 64
	heaviestTask = nodeBudget / 2
	// planPage bounds how many blocks of each class one Plan looks at, and planBusy how many of them may find their nodes busy.
	planPage = 1024
	planBusy = 32
	// toleratedFailures is how many failures in a row pass for bad luck.
	toleratedFailures = 3
	firstRetryDelay   = 250 * time.Millisecond
	maxRetryDelay     = time.Minute
)

// mover is the one place that copies, codes and removes replicas of held blocks, one task a block.
// A move is a copy that leaves a surplus, which a later task verifies and removes.
type mover struct {
	tasks   map[wire.BlockID]*Task
	retries map[wire.BlockID]retryState
	// departures are the replicas that the balancer has copied elsewhere, and that should go next.
	departures map[wire.BlockID]departure
	converting conversions
	copied     Copied
}

type departure struct {
	from  *placement.Node
	until time.Time
}

type retryState struct {
	failures int
	retryAt  time.Time
	reason   string
	// target is the node that the last copy failed on.
	target *node
}

// Plan returns tasks to start, the most endangered blocks first. The caller calls Finish for each.
func (m *Map) Plan(now time.Time) (tasks []*Task) {
	if !m.Settled(now) || m.catalog.Policy().RepairPaused {
		return nil
	}
	for c := lastCopy; c <= convertible; c++ {
		if c == excess && m.degraded() {
			continue
		}
		if c == convertible {
			tasks = m.continueConversions(tasks, now)
		}
		effort := 0
		m.queues[c].visit(planPage, func(id wire.BlockID) bool {
			task, hitch := m.planBlock(id, now)
			if task != nil && task.rationed && !m.mayDecode(id) {
				task, hitch = nil, nodesBusy
			}
			if task != nil {
				tasks = append(tasks, m.begin(task))
			}
			effort += hitchEffort[hitch]
			return effort < planPage
		})
	}
	return tasks
}

// hitch is why a block gets no task.
type hitch uint8

const (
	noHitch hitch = iota
	// nodesBusy will pass in a moment.
	nodesBusy
	// noPlace is a coding, or a block with fragments, for which no step is possible.
	noPlace
)

// hitchEffort is how much of a page it takes to find that out, so that no plan holds the lock for long.
var hitchEffort = [...]int{nodesBusy: planPage / planBusy, noPlace: 4}

// continueConversions gives first call to the blocks that are between two forms, and so take the room of both.
func (m *Map) continueConversions(tasks []*Task, now time.Time) []*Task {
	m.mover.converting.visit(planPage, func(id wire.BlockID) bool {
		if task, hitch := m.planBlock(id, now); task != nil {
			tasks = append(tasks, m.begin(task))
		} else if hitch != nodesBusy && m.mover.tasks[id] == nil {
			m.mover.converting.remove(id)
		}
		return true
	})
	return tasks
}

// Settled reports whether absent nodes have had time to report. Until then their replicas would look lost. It only reads.
func (m *Map) Settled(now time.Time) bool {
	return !m.starting && m.heardAll(now)
}

func (m *Map) heardAll(now time.Time) bool {
	return now.Sub(m.started) >= m.catalog.Policy().LateAfter || m.allReported()
}

// visit offers up to limit IDs from the cursor on, round the end, until f returns false.
func (q *queue) visit(limit int, f func(wire.BlockID) bool) {
	ids := firstIDs(&q.ids, q.cursor, noEnd, limit)
	for _, id := range append(ids, firstIDs(&q.ids, 0, q.cursor, limit-len(ids))...) {
		if q.cursor = id + 1; !f(id) {
			return
		}
	}
}

// planBlock returns a block's next task, or says why it has none.
func (m *Map) planBlock(id wire.BlockID, now time.Time) (task *Task, why hitch) {
	fate, block := m.catalog.Fate(id)
	if fate != namespace.Held || m.mover.tasks[id] != nil || now.Before(m.mover.retries[id].retryAt) {
		return nil, noHitch
	}
	if block.Coded() {
		b := m.loadCoded(block)
		c := m.codedClass(b)
		if task = m.planCoded(b, c); task == nil {
			why = noPlace
		}
		if c == healthy {
			m.reclassify(id) // see planCopies
		}
	} else {
		task, why = m.planCopies(block)
	}
	if task != nil && slices.ContainsFunc(task.working, task.overloads) {
		return nil, nodesBusy
	}
	return task, why
}

// planCopies is planBlock for a block that is not coded.
func (m *Map) planCopies(block namespace.BlockInfo) (task *Task, why hitch) {
	r := m.load(block.ID, new([usualReplicas]nodeReplica))
	replicas, pending := m.withPending(&r)
	class := m.count(block, replicas).class(block)
	// To move copies that are about to go would be a waste.
	if class == healthy || class == misplaced && m.mover.retries[block.ID].failures < toleratedFailures {
		if task, why = m.planEncoding(block, replicas); task != nil && pending { // only copies that were reported can be deleted
			return nil, nodesBusy
		}
		if task == nil && why == noHitch && class == healthy {
			m.reclassify(block.ID) // its directory may have gone to the trash, of which no effect tells
		}
		if task != nil || class == healthy {
			return task, why
		}
	}
	task = &Task{Block: block.Block, planned: block}
	switch {
	case class == excess && !pending:
		m.planRemoval(task, replicas)
	case class == lastCopy || class == under || class == evacuating || class == misplaced || class == corrupt:
		task.Block = m.toCopy(block.Block, replicas)
		if target := m.copyTarget(task, replicas, class); target == nil || !task.setCopy(target, replicas) {
			return nil, noHitch
		}
	default:
		return nil, noHitch
	}
	return task, noHitch
}

func (m *Map) begin(task *Task) *Task {
	m.mover.tasks[task.planned.ID] = task
	task.charge(+1)
	if task.rationed {
		m.mover.converting.add(task.planned.Block)
	}
	if task.Target != nil {
		task.working[0].schedule(task.Block.Length)
	} else if task.Kind == Encoding {
		for _, f := range task.Fragments {
			m.byName[f.Node.Name].schedule(task.Coding.Fragment(f.Index).Length)
		}
	}
	return task
}

// Encoded takes the coding whose fragments an encoding has stored and verified, so that they count as soon as it is logged.
func (m *Map) Encoded(task *Task, coding wire.Coding, now time.Time) {
	task.Coding = coding
	for _, f := range task.Fragments {
		m.addPending(coding.Fragment(f.Index), []wire.NodeName{f.Node.Name}, now)
	}
}

// Abandoned reports whether a task should be cut short, because a node that it waits on has gone silent. It only reads.
func (m *Map) Abandoned(task *Task) bool {
	if task.yields() {
		if c := m.load(task.planned.ID, new([usualReplicas]nodeReplica)).class; c == lastCopy || c == under {
			return true // repair goes first
		}
	}
	waitsOn := task.working
	if task.Target != nil {
		waitsOn = waitsOn[:1] // a target turns to another source by itself
	}
	return slices.ContainsFunc(waitsOn, func(n *node) bool { return n.state != wire.NodeLive })
}

// Finish ends a task. After a failure the block waits, longer each time.
func (m *Map) Finish(task *Task, failure error, now time.Time) {
	id := task.planned.ID
	delete(m.mover.tasks, id)
	task.charge(-1)
	if task.Balancing() {
		task.round.finish(task, failure)
	} else if failure == nil && task.Target != nil && !task.background {
		m.mover.copied.Replicas++
		m.mover.copied.Bytes += task.Block.Length
	}
	switch {
	case failure != nil:
		s := m.mover.retries[id]
		s.retryAt = now.Add(min(firstRetryDelay<<min(s.failures, 10), maxRetryDelay))
		s.failures, s.reason, s.target = s.failures+1, failure.Error(), task.working[0]
		m.mover.retries[id] = s
	case task.Target != nil:
		delete(m.mover.retries, id)
		if _, block := m.catalog.Fate(id); block.Block == task.planned.Block {
			made := block.Block
			if task.Block.ID != id { // a fragment
				made = task.Block
			}
			m.addPending(made, []wire.NodeName{task.Target.Name}, now)
			m.reclassify(made.ID)
			if task.Balancing() {
				m.mover.departures[id] = departure{&task.relieves.Node, now.Add(maxRetryDelay)}
			}
		}
	case task.Kind == Decoding, task.Kind == Adopting:
		delete(m.mover.retries, id)
	default: // the reports of the deletions are on their way
		delete(m.mover.departures, id)
		m.mover.retries[id] = retryState{retryAt: now.Add(time.Second)}
	}
}
