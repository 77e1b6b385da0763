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
	// patience is how many failures in a row pass for bad luck.
	patience        = 3
	firstRetryDelay = 250 * time.Millisecond
	maxRetryDelay   = time.Minute
)

// mover is the one place that copies and removes replicas of held blocks, one task a block.
// A move is a copy that leaves a surplus, which a later task verifies and removes.
type mover struct {
	tasks    map[wire.BlockID]*Task
	setbacks map[wire.BlockID]setback
}

type setback struct {
	failures int
	retryAt  time.Time
	reason   string
	// target is the node that the last copy failed on.
	target *node
}

// Task is a step in mending one block: a copy if it has a Target, else a removal.
type Task struct {
	Block wire.Block
	// Sources are a copy's, in the order to try them. For a removal they are the survivors, each of
	// which must verify its replica before Approve is asked.
	Sources []wire.Node
	Target  *wire.Node

	planned namespace.BlockInfo
	victims []held
	// working are the nodes whose budgets the task uses. A copy's target comes first.
	working []*node
}

func (t *Task) weight() int64 { return min(max(t.Block.Length, lightestTask), heaviestTask) }

// Plan returns tasks to start, the most endangered blocks first. The caller calls Finish for each.
func (m *Map) Plan(now time.Time) (tasks []*Task) {
	policy := m.catalog.Policy()
	// Until absent nodes have had time to report, their replicas would look lost.
	if m.census != nil || policy.RepairPaused || now.Sub(m.started) < policy.LateAfter && !m.allReported() {
		return nil
	}
	for c := lastCopy; c <= corrupt; c++ {
		if c == excess && m.degraded() {
			continue
		}
		busy := 0
		m.queues[c].visit(planPage, func(id wire.BlockID) bool {
			task, blocked := m.planBlock(id, now)
			if task != nil {
				m.mover.tasks[id] = task
				for _, n := range task.working {
					n.moving += task.weight()
				}
				tasks = append(tasks, task)
			} else if blocked {
				busy++
			}
			return busy < planBusy
		})
	}
	return tasks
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

// degraded reports whether so many blocks are gone that our picture of the cluster is suspect.
func (m *Map) degraded() bool {
	// A few lost files in a small cluster must not stop it from ever tidying up.
	const few = 10
	lost := float64(m.queues[missing].ids.Len() + m.queues[unreachable].ids.Len())
	return lost > max(few, (1-m.catalog.Policy().SafeModeThreshold)*float64(m.catalog.BlockCount()))
}

// planBlock returns a block's next task, or says whether only busy nodes stand in its way.
func (m *Map) planBlock(id wire.BlockID, now time.Time) (task *Task, busy bool) {
	fate, block := m.catalog.Fate(id)
	if fate != namespace.Held || m.mover.tasks[id] != nil || now.Before(m.mover.setbacks[id].retryAt) {
		return nil, false
	}
	r := m.load(id, new([usualReplicas]held))
	replicas, promised := m.withPromises(&r)
	task = &Task{Block: block.Block, planned: block}
	switch class := m.count(block, replicas).class(block); {
	case class == excess && !promised:
		m.planRemoval(task, replicas)
	case class == lastCopy || class == under || class == misplaced || class == corrupt:
		busy = m.planCopy(task, replicas, class)
	}
	if len(task.working) == 0 {
		return nil, busy
	}
	if slices.ContainsFunc(task.working, task.overloads) {
		return nil, true
	}
	return task, false
}

func (t *Task) overloads(n *node) bool { return n.moving+t.weight() > nodeBudget }

func (m *Map) copyRequest(block namespace.BlockInfo, replicas []held, c class) placement.Request {
	have := nodesOf(choose(replicas, block.Block, wire.VerdictGood, wire.NodeLive))
	have = append(have, nodesOf(choose(replicas, block.Block, wire.VerdictGood, wire.NodeLate))...)
	return placement.Request{Count: 1, Have: have, Size: block.Length, Refuse: func(n *placement.Node) string {
		if c == misplaced && n.Rack == have[0].Rack {
			return "is in the same rack"
		}
		if slices.ContainsFunc(replicas, func(h held) bool { return &h.node.Node == n && h.State == leaving }) {
			return "is deleting its replica"
		}
		return ""
	}}
}

// planCopy fills in a copy if there is a target for one, or reports that there are only busy ones.
func (m *Map) planCopy(task *Task, replicas []held, c class) (busy bool) {
	// Damaged replicas come last: the target takes each chunk from any source that has it sound.
	sources := choose(replicas, task.Block, wire.VerdictGood, wire.NodeLive)
	slices.SortFunc(sources, func(a, b held) int { return int(a.node.moving - b.node.moving) })
	sources = append(sources, choose(replicas, task.Block, wire.VerdictCorrupt, wire.NodeLive)...)
	if len(sources) == 0 || c == corrupt && len(sources) == 1 {
		return false
	}
	request := m.copyRequest(task.planned, replicas, c)
	targets := m.topology.Choose(m.rng, request)
	if len(targets) == 0 {
		return false
	}
	// Another node will do in place of one that is busy or has just failed, if it keeps the racks apart as well.
	first, failed := m.byName[targets[0].Name], m.mover.setbacks[task.Block.ID].target
	target := first
	if task.overloads(first) || first == failed {
		refuse, spreads := request.Refuse, m.topology.Misplaced(request.Have, task.planned.Replication) && first != failed
		request.Refuse = func(n *placement.Node) string {
			if other := m.byName[n.Name]; task.overloads(other) || other == failed || spreads && n.Rack == request.Have[0].Rack {
				return "is no better"
			}
			return refuse(n)
		}
		if others := m.topology.Choose(m.rng, request); len(others) > 0 {
			target = m.byName[others[0].Name]
		}
	}
	if task.overloads(target) || task.overloads(sources[0].node) {
		return true
	}
	target.schedule(task.Block.Length)
	task.Target, task.Sources = new(target.Node.Node), describe(nodesOf(sources))
	task.working = slices.Compact([]*node{target, sources[0].node})
	return false
}

func (m *Map) planRemoval(task *Task, replicas []held) {
	survivors := nodesOf(choose(replicas, task.Block, wire.VerdictGood, wire.NodeLive))
	for len(survivors) > task.planned.Replication {
		surplus := placement.Surplus(survivors)
		survivors = slices.DeleteFunc(survivors, func(n *placement.Node) bool { return n == surplus })
	}
	for _, h := range replicas {
		if slices.Contains(survivors, &h.node.Node) {
			task.working = append(task.working, h.node)
		} else if h.node.state == wire.NodeLive {
			task.victims = append(task.victims, h)
		}
	}
	task.Sources = describe(survivors)
}

// Approve returns the deletions of a removal whose survivors have verified their replicas, if the
// block is still as it was planned for.
func (m *Map) Approve(task *Task) (batches []*Batch) {
	if fate, block := m.catalog.Fate(task.Block.ID); fate != namespace.Held || block != task.planned || m.degraded() {
		return nil
	}
	r := m.load(task.Block.ID, new([usualReplicas]held))
	good := nodesOf(choose(r.replicas, task.Block, wire.VerdictGood, wire.NodeLive))
	if slices.ContainsFunc(task.working, func(n *node) bool { return !slices.Contains(good, &n.Node) }) {
		return nil
	}
	byNode := map[*node]*Batch{}
	for _, victim := range task.victims {
		i := r.on(victim.node)
		if i < 0 || r.replicas[i].Replica != victim.Replica {
			continue
		}
		batches = addToBatch(batches, byNode, victim)
		if victim.verdict(task.Block) == wire.VerdictGood {
			r.replicas[i].State, r.stale = leaving, true
		}
	}
	m.classify(&r)
	return batches
}

// Abandoned reports whether a task should be cut short, because a node that it waits on has gone silent. It only reads.
func (m *Map) Abandoned(task *Task) bool {
	waitsOn := task.working
	if task.Target != nil {
		waitsOn = waitsOn[:1] // a target turns to another source by itself
	}
	return slices.ContainsFunc(waitsOn, func(n *node) bool { return n.state != wire.NodeLive })
}

// Finish ends a task. After a failure the block waits, longer each time.
func (m *Map) Finish(task *Task, failure error, now time.Time) {
	id := task.Block.ID
	delete(m.mover.tasks, id)
	for _, n := range task.working {
		n.moving -= task.weight()
	}
	switch {
	case failure != nil:
		s := m.mover.setbacks[id]
		s.retryAt = now.Add(min(firstRetryDelay<<min(s.failures, 10), maxRetryDelay))
		s.failures, s.reason, s.target = s.failures+1, failure.Error(), task.working[0]
		m.mover.setbacks[id] = s
	case task.Target != nil:
		delete(m.mover.setbacks, id)
		if _, block := m.catalog.Fate(id); block.Block == task.Block {
			m.promise(task.Block, []wire.NodeName{task.Target.Name}, now)
			m.review(id)
		}
	default: // the victims' reports are on their way
		m.mover.setbacks[id] = setback{retryAt: now.Add(time.Second)}
	}
}
