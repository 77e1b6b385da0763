package replicas

import (
	"cmp"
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
	// departures are the replicas that the balancer has copied elsewhere, and that should go next.
	departures map[wire.BlockID]departure
}

type departure struct {
	from  *placement.Node
	until time.Time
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
	// A balancer's copy has the round that it is part of, and the node that it relieves.
	round    *round
	relieves *node
}

// Balancing reports whether the task is a copy for the balancer.
func (t *Task) Balancing() bool { return t.round != nil }

func (t *Task) weight() int64 { return min(max(t.Block.Length, lightestTask), heaviestTask) }

// Plan returns tasks to start, the most endangered blocks first. The caller calls Finish for each.
func (m *Map) Plan(now time.Time) (tasks []*Task) {
	if !m.Settled(now) || m.catalog.Policy().RepairPaused {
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
				tasks = append(tasks, m.begin(task))
			} else if blocked {
				busy++
			}
			return busy < planBusy
		})
	}
	return tasks
}

// Settled reports whether absent nodes have had time to report. Until then their replicas would look lost. It only reads.
func (m *Map) Settled(now time.Time) bool {
	return m.census == nil && (now.Sub(m.started) >= m.catalog.Policy().LateAfter || m.allReported())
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
	case class == lastCopy || class == under || class == evacuating || class == misplaced || class == corrupt:
		if target := m.copyTarget(task, replicas, class); target == nil || !task.aim(target, replicas) {
			return nil, false
		}
	default:
		return nil, false
	}
	if slices.ContainsFunc(task.working, task.overloads) {
		return nil, true
	}
	return task, false
}

// overloads reports whether a node is too busy for the task. Repair does not wait for balancing.
func (t *Task) overloads(n *node) bool {
	if t.Balancing() {
		return n.repairing > 0 || n.balancing+t.weight() > nodeBudget
	}
	return n.repairing+t.weight() > nodeBudget
}

// charge adds a task to its nodes' loads, or with a sign of -1 takes it off.
func (t *Task) charge(sign int64) {
	for _, n := range t.working {
		if t.Balancing() {
			n.balancing += sign * t.weight()
		} else {
			n.repairing += sign * t.weight()
		}
	}
}

func (m *Map) begin(task *Task) *Task {
	m.mover.tasks[task.Block.ID] = task
	task.charge(+1)
	if task.Target != nil {
		task.working[0].schedule(task.Block.Length)
	}
	return task
}

func (m *Map) copyRequest(block namespace.BlockInfo, replicas []held, c class) placement.Request {
	have, rule := nodesOf(choose(replicas, block.Block, wire.VerdictGood, (*node).stays)), m.rule(block.Dir, block.Replication)
	return placement.Request{Rule: rule, Count: 1, Have: have, Size: block.Length, Refuse: func(n *placement.Node) string {
		if c == misplaced && !m.topology.Improves(have, rule, n) {
			return "would not place it better"
		}
		if slices.ContainsFunc(replicas, func(h held) bool { return &h.node.Node == n && h.State == leaving }) {
			return "is deleting its replica"
		}
		return ""
	}}
}

// aim makes the task a copy to target, if the block has a source.
func (t *Task) aim(target *node, replicas []held) bool {
	// Damaged replicas come last: the target takes each chunk from any source that has it sound.
	sources := choose(replicas, t.Block, wire.VerdictGood, (*node).live)
	slices.SortStableFunc(sources, func(a, b held) int {
		return cmp.Or(cmp.Compare(a.node.repairing+a.node.balancing, b.node.repairing+b.node.balancing),
			oneIf(b.node.Rack == target.Rack)-oneIf(a.node.Rack == target.Rack))
	})
	damaged := choose(replicas, t.Block, wire.VerdictCorrupt, (*node).live)
	if len(sources) == 0 && len(damaged) < 2 {
		return false
	}
	sources = append(sources, damaged...)
	t.Target, t.Sources = new(target.Node.Node), describe(nodesOf(sources))
	t.working = slices.Compact([]*node{target, sources[0].node})
	return true
}

// copyTarget returns the best node for one more copy, or nil.
func (m *Map) copyTarget(task *Task, replicas []held, c class) *node {
	request := m.copyRequest(task.planned, replicas, c)
	targets := m.topology.Choose(m.rng, request)
	if len(targets) == 0 {
		return nil
	}
	first, failed := m.byName[targets[0].Name], m.mover.setbacks[task.Block.ID].target
	if first != failed && !task.overloads(first) {
		return first
	}
	// Another node will do in place of one that has just failed, or of a busy one if it is placed as well.
	refuse, mustImprove := request.Refuse, first != failed && m.topology.Improves(request.Have, request.Rule, targets[0])
	request.Refuse = func(n *placement.Node) string {
		if other := m.byName[n.Name]; task.overloads(other) || other == failed || mustImprove && !m.topology.Improves(request.Have, request.Rule, n) {
			return "is no better"
		}
		return refuse(n)
	}
	if others := m.topology.Choose(m.rng, request); len(others) > 0 {
		return m.byName[others[0].Name]
	}
	return first
}

func (m *Map) planRemoval(task *Task, replicas []held) {
	rule := m.rule(task.planned.Dir, task.planned.Replication)
	survivors := nodesOf(choose(replicas, task.Block, wire.VerdictGood, (*node).serves))
	for len(survivors) > rule.Replication {
		surplus := m.topology.Surplus(survivors, rule, m.mover.departures[task.Block.ID].from)
		survivors = slices.DeleteFunc(survivors, func(n *placement.Node) bool { return n == surplus })
	}
	for _, h := range replicas {
		if slices.Contains(survivors, &h.node.Node) {
			task.working = append(task.working, h.node)
		} else if h.node.serves() {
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
	good := nodesOf(choose(r.replicas, task.Block, wire.VerdictGood, (*node).serves))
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
	if task.Balancing() {
		if c := m.load(task.Block.ID, new([usualReplicas]held)).class; c == lastCopy || c == under {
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
	id := task.Block.ID
	delete(m.mover.tasks, id)
	task.charge(-1)
	if task.Balancing() {
		task.round.finish(task, failure)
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
			if task.Balancing() {
				m.mover.departures[id] = departure{&task.relieves.Node, now.Add(maxRetryDelay)}
			}
		}
	default: // the victims' reports are on their way
		delete(m.mover.departures, id)
		m.mover.setbacks[id] = setback{retryAt: now.Add(time.Second)}
	}
}
