package namenode

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// planPause lets finished tasks add up, so that one plan replaces many.
const planPause = 2 * time.Millisecond

// repairer carries out the replica map's plans: copies, removals and the deletion of garbage.
type repairer struct {
	commander *commander
	replicas  pinnedReplicas
	safeMode  *safeMode
	clock     *clock
	log       *slog.Logger
}

// run returns when ctx has ended, and with it every task.
func (r *repairer) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	// Only the callbacks that update the map use cancels, and they exclude each other.
	cancels := map[*replicas.Task]context.CancelFunc{}
	finished := make(chan struct{}, 1)
	start := func(task *replicas.Task) {
		ctx, cancel := context.WithCancel(ctx)
		cancels[task] = cancel
		running.Go(func() {
			defer cancel()
			err := r.perform(ctx, task)
			if err != nil && ctx.Err() == nil {
				r.log.Warn("repair failed", "block", task.Block.ID, "error", err)
			}
			r.replicas.updateInBackground(func(_ *namespace.Namespace, blocks *replicas.Map) {
				delete(cancels, task)
				blocks.Finish(task, err, r.clock.now())
			})
			wait.Signal(finished)
		})
	}
	running.Go(func() { r.collectGarbage(ctx, &running) })
	for ctx.Err() == nil {
		r.replicas.updateInBackground(func(ns *namespace.Namespace, blocks *replicas.Map) {
			for task, cancel := range cancels {
				if blocks.Abandoned(task) {
					cancel()
				}
			}
			if r.safeMode.permit(ns, adding) == nil {
				for _, task := range append(blocks.Plan(r.clock.now()), blocks.PlanBalancing(r.clock.now())...) {
					start(task)
				}
			}
		})
		select {
		case <-ctx.Done():
		case <-time.After(2 * tickInterval):
		case <-finished:
			time.Sleep(planPause)
		}
	}
}

func (r *repairer) collectGarbage(ctx context.Context, running *sync.WaitGroup) {
	every(ctx, 2*tickInterval, func() {
		r.replicas.updateInBackground(func(ns *namespace.Namespace, blocks *replicas.Map) {
			if r.safeMode.permit(ns, freeing) != nil {
				return
			}
			for _, batch := range blocks.Garbage() {
				running.Go(func() { r.deleteGarbage(ctx, batch) })
			}
		})
	})
}

func (r *repairer) deleteGarbage(ctx context.Context, batch *replicas.Batch) {
	if err := r.commander.deleteReplicas(ctx, batch); err != nil && ctx.Err() == nil {
		r.log.Debug("cannot delete garbage", "node", batch.Node.Name, "error", err)
	}
	r.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.GarbageSent(batch) })
}

func (r *repairer) perform(ctx context.Context, task *replicas.Task) error {
	if task.Target != nil {
		return r.commander.copy(ctx, task)
	}
	if err := r.verifySurvivors(ctx, task); err != nil {
		return err
	}
	var approved []*replicas.Batch
	r.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if r.safeMode.permit(ns, adding) == nil {
			approved = blocks.Approve(task)
		}
	})
	var failures []error
	for _, batch := range approved {
		if err := r.commander.deleteReplicas(ctx, batch); err != nil {
			failures = append(failures, err)
			r.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.ForceReregister(batch.Node.Name) })
		}
	}
	return errors.Join(failures...)
}

func sound(found wire.CheckedReplica, want wire.Block) bool {
	return found.State != wire.ReplicaCorrupt && found.State != wire.ReplicaGone && found.Covers(want)
}

func (r *repairer) verifySurvivors(ctx context.Context, task *replicas.Task) error {
	sums := make([]wire.CRC, len(task.Sources))
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range task.Sources {
		group.Go(func() error {
			results, err := r.commander.checkReplicas(ctx, node, []wire.Block{task.Block})
			if err != nil {
				return err
			}
			if !sound(results[0], task.Block) {
				return wire.Corrupt.Errorf("the replica on %s is not sound", node.Name)
			}
			sums[i] = results[0].CRC
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, sum := range sums {
		if sum != sums[0] {
			return wire.Corrupt.Errorf("the replicas on %s and %s differ", task.Sources[0].Name, task.Sources[i].Name)
		}
	}
	return nil
}
