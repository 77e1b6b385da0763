package namenode

import (
	"context"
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

// repairer carries out the replica map's plans: copies, removals, codings and the deletion of garbage.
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
		term := ctx
		ctx, cancel := context.WithCancel(term)
		cancels[task] = cancel
		running.Go(func() {
			defer cancel()
			err := r.perform(term, ctx, task)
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
	running.Go(func() { r.releaseReservations(ctx) })
	for ctx.Err() == nil {
		r.replicas.updateInBackground(func(ns *namespace.Namespace, blocks *replicas.Map) {
			for task, cancel := range cancels {
				if blocks.Abandoned(task) {
					cancel()
				}
			}
			if r.safeMode.permit(ns, adopting) == nil {
				for _, question := range blocks.Questions() {
					running.Go(func() { r.describe(ctx, question) })
				}
				for _, task := range blocks.PlanAdoptions(r.clock.now()) {
					start(task)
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

// perform does a task until ctx ends. An edit is waited for until the term does, so that no other task begins
// while it may yet be applied.
func (r *repairer) perform(term, ctx context.Context, task *replicas.Task) error {
	if task.InPlace {
		if err := r.clearWrongFragment(ctx, task); err != nil {
			return err
		}
	}
	switch task.Kind {
	case replicas.Copying:
		return r.commander.copy(ctx, task)
	case replicas.Rebuilding:
		return r.rebuild(ctx, task)
	case replicas.Encoding:
		return r.encode(term, ctx, task)
	case replicas.Decoding:
		return r.decode(term, ctx, task)
	case replicas.Adopting:
		return r.adopt(term, ctx, task)
	case replicas.Removing:
	}
	if err := r.verifySurvivors(ctx, task); err != nil {
		return err
	}
	return r.removeSurplus(ctx, task)
}

// removeSurplus is for a task whose survivors have just been verified.
func (r *repairer) removeSurplus(ctx context.Context, task *replicas.Task) error {
	var approved []*replicas.Batch
	r.replicas.update(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if r.safeMode.permit(ns, adding) == nil {
			approved = blocks.Approve(task)
		}
	})
	var deletions errgroup.Group
	for _, batch := range approved {
		deletions.Go(func() error {
			err := r.commander.deleteReplicas(ctx, batch)
			if err != nil {
				r.replicas.update(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.ForceReregister(batch.Node.Name) })
			}
			return err
		})
	}
	return deletions.Wait()
}

func sound(found wire.CheckedReplica, want wire.Block) bool {
	return found.State != wire.ReplicaCorrupt && found.State != wire.ReplicaGone && found.Covers(want)
}

func (r *repairer) verifySurvivors(ctx context.Context, task *replicas.Task) error {
	if len(task.Fragments) > 0 {
		return r.verifyFragments(ctx, task.Coding, task.Fragments)
	}
	_, err := r.verifyCopies(ctx, task.Block, task.Sources)
	return err
}

// verifyCopies has the nodes reread a block, and returns the CRC on which they agree.
func (r *repairer) verifyCopies(ctx context.Context, block wire.Block, nodes []wire.Node) (wire.CRC, error) {
	sums := make([]wire.CRC, len(nodes))
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range nodes {
		group.Go(func() error {
			results, err := r.commander.checkReplicas(ctx, node, []wire.Block{block})
			if err != nil {
				return err
			}
			if !sound(results[0], block) {
				return wire.Corrupt.Errorf("the replica on %s is not sound", node.Name)
			}
			sums[i] = results[0].CRC
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	for i, sum := range sums {
		if sum != sums[0] {
			return 0, wire.Corrupt.Errorf("the replicas on %s and %s differ", nodes[0].Name, nodes[i].Name)
		}
	}
	return sums[0], nil
}
