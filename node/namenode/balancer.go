package namenode

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// settleTime lets DataNodes report their use after a round's last move.
const settleTime = 500 * time.Millisecond

// balancing is the active's side of a run: the rounds that it takes to reach the goal.
type balancing struct {
	run wire.TxID
	// inRound is set until a round is over and its bytes are logged, and interrupted if it was cut short.
	inRound, interrupted bool
	// logged is how much of the round's moved bytes the log has.
	logged int64
	// quietSince is when the last round ended, and progress when bytes last moved or the run had to wait.
	quietSince, progress time.Time
	waitsFor             string
}

// balancerDriver takes the logged run of the balancer through its rounds.
type balancerDriver struct {
	editor    *editor
	namespace *namespaceStore
	replicas  *replicaManager
	safeMode  *safeMode
	clock     *clock
	events    *eventLog

	mu    sync.Mutex // taken after the replica map's lock
	state balancing
}

func (d *balancerDriver) status(ns *namespace.Namespace, blocks *replicas.Map) wire.BalancerStatus {
	d.mu.Lock()
	defer d.mu.Unlock()
	status := wire.BalancerStatus{BalancerRun: ns.Balancer, Bandwidth: ns.Policy().BalancerBandwidth}
	status.Goal.Threshold = cmp.Or(status.Goal.Threshold, wire.DefaultThreshold)
	plan := blocks.NewBalancePlan(&status.Goal)
	status.Mean, status.Left = plan.Mean, plan.Left()
	if b := &d.state; b.run == status.ID {
		if b.inRound {
			status.Moved += blocks.Round().Moved - b.logged
		}
		if status.State == wire.BalancerRunning {
			status.Reason = b.waitsFor
		}
	}
	return status
}

func (d *balancerDriver) watch(ctx context.Context) {
	every(ctx, 2*tickInterval, func() {
		var note *namespace.BalancingNote
		d.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) { note = d.step(ns, blocks) })
		if note == nil {
			return
		}
		if err := logOwnEdit(ctx, d.editor, namespace.NoteBalancing, note); err != nil || note.End == wire.BalancerIdle {
			return
		}
		moved := humanize.IBytes(uint64(readNamespace(d.namespace, func(ns *namespace.Namespace) int64 { return ns.Balancer.Moved })))
		if note.End == wire.BalancerDone {
			d.events.record(wire.SeverityOK, wire.CodeBalancer, "", "the cluster is balanced, after moving %s", moved)
		} else {
			d.events.record(wire.SeverityWarn, wire.CodeBalancer, "", "the balancer is stuck, after moving %s: %s", moved, note.Reason)
		}
	})
}

// step moves the run on, and returns what the log should be told, if anything.
func (d *balancerDriver) step(ns *namespace.Namespace, blocks *replicas.Map) *namespace.BalancingNote {
	d.mu.Lock()
	defer d.mu.Unlock()
	b, run, now := &d.state, &ns.Balancer, d.clock.now()
	round := blocks.Round()
	if run.State != wire.BalancerRunning || run.ID != b.run {
		blocks.StopRound()
		b.interrupted, b.progress = true, now
	}
	if b.inRound {
		return b.follow(round.Moved, round.Over, now)
	}
	if run.State != wire.BalancerRunning || !round.Over || now.Sub(b.quietSince) < settleTime {
		return nil
	}
	b.run = run.ID
	plan := blocks.NewBalancePlan(&run.Goal)
	b.waitsFor = blocks.BalancingHeld(now)
	if d.safeMode.permit(ns, adding) != nil {
		b.waitsFor = "the NameNode is in safe mode"
	} else if len(plan.Absent) > 0 {
		b.waitsFor = fmt.Sprintf("waiting for %s to return or be declared dead", plan.Absent[0])
	}
	switch stalled := now.Sub(b.progress); {
	case b.waitsFor != "":
		b.interrupted, b.progress = true, now
		return nil
	case plan.Left() == 0:
		return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerDone}
	case !blocks.PolicyDelivered(ns.Settings.Version):
		return nil
	case !b.interrupted && round.Obstacle != "":
		return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerStuck, Reason: round.Obstacle}
	case !b.interrupted && stalled > time.Minute+ns.Policy().LateAfter:
		return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerStuck, Reason: "moves keep failing: " + round.Failure}
	}
	// A round that begins while repair is busy proves nothing by finding no block to move.
	b.inRound, b.interrupted, b.logged = true, !blocks.Idle() && now.Sub(b.progress) < time.Minute, 0
	blocks.StartRound(plan)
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
