package namenode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// settleTime lets DataNodes report their use after a round's last move.
const settleTime = 500 * time.Millisecond

// balancing is the active's side of a run: the rounds that it takes to reach the goal.
type balancing struct {
	run wire.TxID
	// inRound is set until a round is over and its bytes are logged, and curtailed if it was cut short.
	inRound, curtailed bool
	// logged is how much of the round's moved bytes the log has.
	logged int64
	// quietSince is when the last round ended, and progress when bytes last moved or the run had to wait.
	quietSince, progress time.Time
	waitsFor             string
}

func (n *nameNode) serveBalancer(server *rpc.Server) {
	handleRead(n, server, wire.PlanBalancer, (*request).planBalancer)
	handleLookup(n, server, wire.GetBalancer, func(q *request, _ *wire.Empty) (wire.BalancerStatus, error) { return q.balancerStatus(), nil })
	handle(n, server, wire.StartBalancer, func(q *request, r *wire.StartBalancerRequest) (wire.BalancerStatus, error) {
		return steerBalancer(q, adding, namespace.StartBalancer, r)
	})
	handle(n, server, wire.SteerBalancer, func(q *request, r *wire.SteerBalancerRequest) (wire.BalancerStatus, error) {
		return steerBalancer(q, steering, namespace.SteerBalancer, r)
	})
}

func steerBalancer[Request any](q *request, purpose purpose, edit namespace.Edit[Request], r *Request) (wire.BalancerStatus, error) {
	before := reading(q.nameNode, func() wire.BalancerState { return q.ns.Balancer.State })
	if _, err := change(q, purpose, edit, r); err != nil {
		return wire.BalancerStatus{}, err
	}
	status := reading(q.nameNode, q.balancerStatus)
	if status.State != before {
		q.note("BALANCER", "the balancer is %s, with a threshold of %g points", status.State, status.Goal.Threshold)
	}
	return status, nil
}

// balancerStatus must run under the lock.
func (o *office) balancerStatus() wire.BalancerStatus {
	status := wire.BalancerStatus{BalancerRun: o.ns.Balancer, Bandwidth: o.ns.Policy().BalancerBandwidth}
	status.Goal.Threshold = cmp.Or(status.Goal.Threshold, wire.DefaultThreshold)
	scheme := o.replicas.NewBalancePlan(&status.Goal)
	status.Mean, status.Left = scheme.Mean, scheme.Left()
	if b := &o.balancing; b.run == status.ID {
		if b.inRound {
			status.Moved += o.replicas.Round().Moved - b.logged
		}
		if status.State == wire.BalancerRunning {
			status.Reason = b.waitsFor
		}
	}
	return status
}

func (q *request) planBalancer(goal *wire.BalancerGoal) (plan wire.BalancerPlan, err error) {
	q.mu.RLock()
	picture, scheme := q.replicas, q.replicas.NewBalancePlan(goal)
	err = q.ns.CheckGoal(goal)
	q.mu.RUnlock()
	if err != nil {
		return plan, err
	}
	for _, node := range scheme.Nodes {
		plan.Nodes = append(plan.Nodes, wire.PlannedNode{Name: node.Name, Rack: node.Rack, Capacity: node.Capacity, Before: node.Used})
	}
	for !scheme.Complete && q.ctx.Err() == nil {
		q.mu.RLock()
		picture.ExtendPlan(scheme)
		q.mu.RUnlock()
	}
	for i, node := range scheme.Nodes {
		plan.Nodes[i].After = node.Used
	}
	slices.SortFunc(plan.Nodes, func(a, b wire.PlannedNode) int { return cmp.Compare(a.Name, b.Name) })
	plan.Mean, plan.Moves, plan.Bytes, plan.Obstacle = scheme.Mean, scheme.Moves, scheme.Bytes, scheme.Obstacle()
	return plan, q.ctx.Err()
}

func (o *office) watchBalancer(ctx context.Context) {
	every(ctx, 2*tickInterval, func() {
		note := writing(o.nameNode, o.stepBalancer)
		if note == nil {
			return
		}
		if _, err := logEdit(ctx, o, namespace.NoteBalancing, o.self, note); err != nil || note.End == wire.BalancerIdle {
			return
		}
		moved := humanize.IBytes(uint64(reading(o.nameNode, func() int64 { return o.ns.Balancer.Moved })))
		if note.End == wire.BalancerDone {
			o.record(wire.SeverityOK, "BALANCER", "", "the cluster is balanced, after moving %s", moved)
		} else {
			o.record(wire.SeverityWarn, "BALANCER", "", "the balancer is stuck, after moving %s: %s", moved, note.Reason)
		}
	})
}

// stepBalancer moves the run on, and returns what the log should be told, if anything. It must run under the lock.
func (o *office) stepBalancer() *namespace.BalancingNote {
	b, run, now := &o.balancing, &o.ns.Balancer, o.clock.now()
	round := o.replicas.Round()
	if run.State != wire.BalancerRunning || run.ID != b.run {
		o.replicas.StopRound()
		b.curtailed, b.progress = true, now
	}
	if b.inRound {
		return b.follow(round.Moved, round.Over, now)
	}
	if run.State != wire.BalancerRunning || !round.Over || now.Sub(b.quietSince) < settleTime {
		return nil
	}
	b.run = run.ID
	scheme := o.replicas.NewBalancePlan(&run.Goal)
	b.waitsFor = o.replicas.BalancingHeld(now)
	if o.permit(adding) != nil {
		b.waitsFor = "the NameNode is in safe mode"
	} else if len(scheme.Absent) > 0 {
		b.waitsFor = fmt.Sprintf("waiting for %s to return or be declared dead", scheme.Absent[0])
	}
	switch stalled := now.Sub(b.progress); {
	case b.waitsFor != "":
		b.curtailed, b.progress = true, now
		return nil
	case scheme.Left() == 0:
		return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerDone}
	case !o.replicas.PolicyDelivered(o.ns.Settings.Version):
		return nil
	case !b.curtailed && round.Obstacle != "":
		return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerStuck, Reason: round.Obstacle}
	case !b.curtailed && stalled > time.Minute+o.ns.Policy().LateAfter:
		return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerStuck, Reason: "moves keep failing: " + round.Failure}
	}
	// A round that begins while repair is busy proves nothing by finding no block to move.
	b.inRound, b.curtailed, b.logged = true, !o.replicas.Idle() && now.Sub(b.progress) < time.Minute, 0
	o.replicas.StartRound(scheme)
	return nil
}

// follow logs a round's progress now and then, so that little of the count is lost in a failover.
func (b *balancing) follow(moved int64, over bool, now time.Time) *namespace.BalancingNote {
	const logEvery = 2 * time.Second
	if over {
		b.inRound, b.quietSince = false, now
	}
	if moved == b.logged || !over && now.Sub(b.progress) < logEvery {
		return nil
	}
	note := &namespace.BalancingNote{Run: b.run, Moved: moved - b.logged}
	b.logged, b.progress = moved, now
	return note
}
