package replicas

import (
	"fmt"
	"slices"
	"time"

	"dfsctl/balancer"
	"dfsctl/node/namespace"
	"dfsctl/node/placement"
	"dfsctl/wire"
)

// BalancePlan is the balancer's plan, worked out a page of blocks at a time.
type BalancePlan struct {
	*balancer.Planner
	// Absent are nodes that should take part, but have gone silent or are still reporting.
	Absent []wire.NodeName
	// Moves and Bytes count what has been planned.
	Moves, Bytes int64
	Complete     bool

	members map[*placement.Node]*balancer.Node
	cursor  wire.BlockID
	planned map[wire.BlockID]bool
}

type plannedMove struct {
	block    wire.BlockID
	from, to *node
}

// NewBalancePlan starts a plan from the nodes' use as it is now. It only reads.
func (m *Map) NewBalancePlan(goal *wire.BalancerGoal) *BalancePlan {
	s := &BalancePlan{members: map[*placement.Node]*balancer.Node{}, planned: map[wire.BlockID]bool{}}
	takesPart, source := participants(goal), setOf(goal.Source)
	var members []*balancer.Node
	for _, n := range m.nodes {
		switch {
		case !takesPart(n):
		case !n.live() || !n.reported:
			s.Absent = append(s.Absent, n.Name)
		case n.space.Capacity > 0:
			s.members[&n.Node] = &balancer.Node{
				Name: n.Name, Rack: n.Rack, Tier: n.Tier, Capacity: n.space.Capacity, Used: n.space.Used, Keeps: len(source) > 0 && !source[n.Name],
			}
			members = append(members, s.members[&n.Node])
		}
	}
	threshold := goal.Threshold
	if goal.VolumesOnly {
		threshold = anyUse
	}
	s.Planner = balancer.New(members, threshold)
	return s
}

// anyUse is a threshold that every node is within, also one that holds more than its capacity.
const anyUse = 1000

func participants(goal *wire.BalancerGoal) func(*node) bool {
	include, exclude := setOf(goal.Include), setOf(goal.Exclude)
	return func(n *node) bool {
		return n.enrolled && n.Service == wire.InService && n.state != wire.NodeDead && !exclude[n.Name] && (len(include) == 0 || include[n.Name])
	}
}

func setOf(names []wire.NodeName) map[wire.NodeName]bool {
	set := map[wire.NodeName]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// ExtendPlan plans for one more page of blocks. It only reads the map.
func (m *Map) ExtendPlan(s *BalancePlan) { m.extendPlan(s, sweepPage) }

func (m *Map) extendPlan(s *BalancePlan, most int) (moves []plannedMove) {
	if s.cursor == noEnd || !s.Wants() {
		s.cursor, s.Complete = 0, !s.NextPass()
		return nil
	}
	seen := 0
	for block := range m.catalog.Blocks(s.cursor) {
		if seen++; seen > sweepPage || len(moves) == most {
			s.cursor = block.ID
			return moves
		}
		at, movable := m.movable(block)
		if !movable || s.planned[block.ID] {
			continue
		}
		var members []*balancer.Node
		for _, holder := range at.holders {
			if member := s.members[holder]; member != nil {
				members = append(members, member)
			}
		}
		move, ok := s.Offer(at.length, members, func(move balancer.Move) bool {
			return m.mayMove(&at, m.byName[move.From.Name], m.byName[move.To.Name])
		})
		if ok {
			s.planned[block.ID], s.Moves, s.Bytes = true, s.Moves+1, s.Bytes+at.length
			moves = append(moves, plannedMove{block.ID, m.byName[move.From.Name], m.byName[move.To.Name]})
		}
	}
	s.cursor = noEnd
	return moves
}

// resting is a block that may be moved.
type resting struct {
	block namespace.BlockInfo
	// replicas are its copies or its fragments, which are about length long, and holders their nodes.
	replicas []nodeReplica
	length   int64
	holders  []*placement.Node
	// fragmentRule is set for a coded block.
	fragmentRule placement.FragmentRule
}

// movable reports whether a block is at rest: closed, and with just its replicas or its fragments, all good and in service.
func (m *Map) movable(block namespace.BlockInfo) (at resting, ok bool) {
	r, want := m.load(block.ID, new([usualReplicas]nodeReplica)), block.Replication
	at = resting{block: block, length: block.Length}
	if block.Coded() {
		b := m.codedWith(block, nil)
		at.length, at.fragmentRule, want = b.coding.Fragment(0).Length, b.rule(), block.Code.Fragments()
		for _, f := range b.fragments {
			if f.good() && f.node.serves() {
				at.replicas = append(at.replicas, f.nodeReplica)
			}
		}
	} else {
		at.replicas = choose(r.replicas, block.Block, wire.VerdictGood, (*node).serves)
	}
	at.holders = nodesOf(at.replicas)
	// A block may wait to be coded for lack of the very room that balancing makes.
	settled := r.class == healthy || r.class == convertible && !block.Coded()
	return at, settled && !block.Open && len(at.replicas) == want && m.mover.tasks[block.ID] == nil
}

func (m *Map) mayMove(at *resting, from, to *node) bool {
	if !slices.Contains(at.holders, &from.Node) || to.Absent != "" || !placement.HasRoom(to.space.Available, at.length) {
		return false
	}
	if at.block.Coded() {
		return at.fragmentRule.MayMove(at.holders, &from.Node, &to.Node)
	}
	return placement.MayMove(at.holders, m.rule(at.block), &from.Node, &to.Node)
}

// round is one plan being carried out. A run takes as many as it needs, each from fresh figures.
type round struct {
	RoundStatus
	plan    *BalancePlan
	waiting []plannedMove
	running int
	// failures counts those since the last success.
	failures int
}

// RoundStatus is how a round of balancing is going.
type RoundStatus struct {
	Moved int64
	// Over means that nothing of the round is left to do or under way.
	Over bool
	// Obstacle is set once it is over, if it found nothing to move although the nodes are not balanced.
	Obstacle string
	// Failure is that of the last move that failed.
	Failure string
}

func (r *round) finish(task *Task, failure error) {
	const giveUpAfter = 8
	r.running--
	if failure == nil {
		r.Moved, r.failures = r.Moved+task.Block.Length, 0
		return
	}
	r.Failure = fmt.Sprintf("copying %v to %s: %v", task.Block.ID, task.Target.Name, failure)
	if r.failures++; r.failures >= giveUpAfter {
		r.stop()
	}
}

func (r *round) stop() { r.waiting, r.plan.Complete = nil, true }

// StartRound has PlanBalancing carry out a plan. The previous round must be over.
func (m *Map) StartRound(s *BalancePlan) { m.round = &round{plan: s} }

// StopRound lets the moves under way finish, and starts no more.
func (m *Map) StopRound() {
	if m.round != nil {
		m.round.stop()
	}
}

// Round describes the latest round. It only reads.
func (m *Map) Round() RoundStatus {
	r := m.round
	if r == nil {
		return RoundStatus{Over: true}
	}
	status := r.RoundStatus
	status.Over = r.plan.Complete && len(r.waiting)+r.running+len(m.mover.departures) == 0
	if status.Over && r.plan.Moves == 0 {
		status.Obstacle = r.plan.Obstacle()
	}
	return status
}

// PolicyDelivered reports whether every live node has a version of the policy, and so its bandwidth. It only reads.
func (m *Map) PolicyDelivered(version wire.TxID) bool {
	return !slices.ContainsFunc(m.nodes, func(n *node) bool { return n.serves() && n.settings < version })
}

// BalancingHeld says why no replica may be moved now, or "". It only reads.
func (m *Map) BalancingHeld(now time.Time) string {
	switch {
	case !m.Settled(now):
		return "DataNodes are still reporting"
	case m.degraded():
		return "many blocks are missing"
	case m.catalog.Policy().RepairPaused:
		return obstaclePaused
	}
	return ""
}

// PlanBalancing returns the round's next copies. It comes after Plan, so that repair has first call on the nodes.
func (m *Map) PlanBalancing(now time.Time) (tasks []*Task) {
	r := m.round
	if r == nil || m.BalancingHeld(now) != "" {
		return nil
	}
	// Planning keeps just far enough ahead to have work for every node.
	const pagesAtOnce = 4
	for page, ahead := 0, 256+4*len(m.nodes); page < pagesAtOnce && !r.plan.Complete && len(r.waiting) < ahead; page++ {
		r.waiting = append(r.waiting, m.extendPlan(r.plan, ahead-len(r.waiting))...)
	}
	bandwidth := m.catalog.Policy().BalancerBandwidth
	r.waiting = slices.DeleteFunc(r.waiting, func(move plannedMove) bool {
		fate, block := m.catalog.Fate(move.block)
		task := &Task{Block: block.Block, planned: block, round: r, relieves: move.from}
		// Copies share their target's bandwidth, so more of them would only all finish later.
		paced := bandwidth > 0 && move.to.balancing > bandwidth
		// Nor must they run far ahead of the removals that complete them.
		if paced || task.overloads(move.to) || len(m.mover.departures) > 256+4*len(m.nodes) {
			return false
		}
		at, movable := m.movable(block)
		if fate != namespace.Held || !movable || !m.mayMove(&at, move.from, move.to) {
			return true
		}
		if task.Block = m.toCopy(block.Block, at.replicas); block.Coded() {
			at.replicas = at.replicas[slices.Index(at.holders, &move.from.Node):][:1]
			task.Block = at.replicas[0].Block
		}
		if !task.setCopy(move.to, at.replicas) {
			return true
		}
		if slices.ContainsFunc(task.working, task.overloads) {
			return false
		}
		r.running++
		tasks = append(tasks, m.begin(task))
		return true
	})
	return tasks
}

// Idle reports whether nothing is being copied, removed or reported that would change what may move. It only reads.
func (m *Map) Idle() bool {
	return !m.sweep.running && len(m.mover.tasks)+m.queues[excess].ids.Len() == 0
}
