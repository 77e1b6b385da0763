package namenode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// settleTime lets DataNodes report their use after a round's last move.
const settleTime = 500 * time.Millisecond

// logEvery is how often a run's progress is logged, so that little of the count is lost in a failover.
const logEvery = 2 * time.Second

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
	// evened is the map's count of bytes moved between volumes, as far as the log has it, and evenedAt when that was.
	evened   int64
	evenedAt time.Time
	// uneven are the nodes that are to even out their volumes, in order.
	uneven []wire.UnevenNode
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
	status.Mean, status.Left = plan.Mean, plan.Left()+volumeBalance(ns, blocks, &status.Goal).Left
	if b := &d.state; b.run == status.ID {
		if b.inRound {
			status.Moved += blocks.Round().Moved - b.logged
		}
		if status.State == wire.BalancerRunning {
			status.Moved, status.Reason = status.Moved+blocks.MovedInNodes()-b.evened, b.waitsFor
		}
	}
	return status
}

// volumeBalance finds nothing to do before level 2, because a DataNode may then be too old to even out its volumes.
func volumeBalance(ns *namespace.Namespace, blocks *replicas.Map, goal *wire.BalancerGoal) replicas.VolumeBalance {
	if ns.Settings.Level < wire.Level2 {
		return replicas.VolumeBalance{}
	}
	return blocks.VolumeBalance(ns.Balancer.ID, goal)
}

// volumeGoal returns the order for a node that is to even out its volumes now, and nil for any other.
func (d *balancerDriver) volumeGoal(ns *namespace.Namespace, name wire.NodeName) *wire.VolumeGoal {
	d.mu.Lock()
	defer d.mu.Unlock()
	b, run := &d.state, &ns.Balancer
	_, uneven := slices.BinarySearchFunc(b.uneven, name, func(n wire.UnevenNode, name wire.NodeName) int { return cmp.Compare(n.Name, name) })
	if !uneven || run.State != wire.BalancerRunning || run.ID != b.run {
		return nil
	}
	return &wire.VolumeGoal{Run: run.ID, Threshold: run.Goal.Threshold, Bandwidth: run.Goal.VolumeBandwidth}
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
	var volumes replicas.VolumeBalance
	if run.State == wire.BalancerRunning {
		volumes = volumeBalance(ns, blocks, &run.Goal)
	}
	if b.uneven = nil; b.waitsFor == "" {
		b.uneven = volumes.Uneven
	}
	if note := b.followVolumes(run, blocks.MovedInNodes(), volumes.Working, now); note != nil {
		return note
	}
	if b.inRound {
		return b.follow(round.Moved, round.Over, now)
	}
	if run.State != wire.BalancerRunning || !round.Over || now.Sub(b.quietSince) < settleTime {
		return nil
	}
	if b.run != run.ID {
		b.run, b.evened = run.ID, blocks.MovedInNodes()
	}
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
		b.progress = now
		return endOf(run, volumes, "")
	case !blocks.PolicyDelivered(ns.Settings.Version):
		return nil
	case !b.interrupted && round.Obstacle != "":
		return endOf(run, volumes, round.Obstacle)
	case !b.interrupted && stalled > time.Minute+ns.Policy().LateAfter:
		return endOf(run, volumes, "moves keep failing: "+round.Failure)
	}
	// A round that begins while repair is busy proves nothing by finding no block to move.
	b.inRound, b.interrupted, b.logged = true, !blocks.Idle() && now.Sub(b.progress) < time.Minute, 0
	blocks.StartRound(plan)
	return nil
}

// endOf ends a run that has nothing more to move between nodes, once the nodes have evened out their volumes as far as they can.
func endOf(run *wire.BalancerRun, volumes replicas.VolumeBalance, obstacle string) *namespace.BalancingNote {
	switch obstacle = cmp.Or(obstacle, volumes.Obstacle); {
	case volumes.Working:
		return nil
	case obstacle == "":
		return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerDone}
	}
	return &namespace.BalancingNote{Run: run.ID, End: wire.BalancerStuck, Reason: obstacle}
}

// followVolumes logs the bytes that nodes have moved between their volumes now and then, and at once when they have finished.
func (b *balancing) followVolumes(run *wire.BalancerRun, total int64, working bool, now time.Time) *namespace.BalancingNote {
	if total == b.evened || run.ID != b.run || !run.State.Active() || working && now.Sub(b.evenedAt) < logEvery {
		return nil
	}
	note := &namespace.BalancingNote{Run: b.run, Moved: total - b.evened}
	b.evened, b.evenedAt = total, now
	return note
}

// follow logs a round's progress now and then.
func (b *balancing) follow(moved int64, over bool, now time.Time) *namespace.BalancingNote {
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
