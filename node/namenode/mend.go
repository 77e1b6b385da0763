package namenode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	checkTimeout  = 5 * time.Minute
	deleteTimeout = time.Minute
	// copyTimeout is a last resort: a copy is cut short when its target goes late, and the target times each read.
	copyTimeout = time.Hour
	// planPause gathers finished tasks, so that one plan replaces many.
	planPause = 2 * time.Millisecond
)

// mend carries out the replica map's plans until ctx ends.
func (o *office) mend(ctx context.Context) {
	picture := reading(o.nameNode, func() *replicas.Map { return o.replicas })
	var running sync.WaitGroup
	defer running.Wait()
	// cancels is guarded by the lock.
	cancels := map[*replicas.Task]context.CancelFunc{}
	finished := make(chan struct{}, 1)
	start := func(task *replicas.Task) {
		ctx, cancel := context.WithCancel(ctx)
		cancels[task] = cancel
		running.Go(func() {
			defer cancel()
			err := o.perform(ctx, picture, task)
			if err != nil && ctx.Err() == nil {
				o.log.Warn("repair failed", "block", task.Block.ID, "error", err)
			}
			o.inBackground(func() {
				delete(cancels, task)
				picture.Finish(task, err, o.clock.now())
			})
			select {
			case finished <- struct{}{}:
			default:
			}
		})
	}
	running.Go(func() { o.collectGarbage(ctx, picture, &running) })
	for ctx.Err() == nil {
		o.inBackground(func() {
			for task, cancel := range cancels {
				if picture.Abandoned(task) {
					cancel()
				}
			}
			if o.permit(adding) == nil {
				for _, task := range append(picture.Plan(o.clock.now()), picture.PlanBalancing(o.clock.now())...) {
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

func (o *office) collectGarbage(ctx context.Context, picture *replicas.Map, running *sync.WaitGroup) {
	every(ctx, 2*tickInterval, func() {
		o.inBackground(func() {
			if o.permit(freeing) != nil {
				return
			}
			for _, batch := range picture.Garbage() {
				running.Go(func() {
					if err := o.deleteReplicas(ctx, batch); err != nil && ctx.Err() == nil {
						o.log.Debug("cannot delete garbage", "node", batch.Node.Name, "error", err)
					}
					o.update(func() { picture.GarbageSent(batch) })
				})
			}
		})
	})
}

func (o *office) perform(ctx context.Context, picture *replicas.Map, task *replicas.Task) error {
	if task.Target != nil {
		return o.copy(ctx, task)
	}
	if err := o.verifySurvivors(ctx, task); err != nil {
		return err
	}
	var failures []error
	for _, batch := range writing(o.nameNode, func() []*replicas.Batch {
		if o.permit(adding) != nil {
			return nil
		}
		return picture.Approve(task)
	}) {
		if err := o.deleteReplicas(ctx, batch); err != nil {
			failures = append(failures, err)
			o.update(func() { picture.ForceReregister(batch.Node.Name) })
		}
	}
	return errors.Join(failures...)
}

// command gives a DataNode an order.
func command[Request, Reply any](ctx context.Context, o *office, node wire.Node, op wire.Op[Request, Reply], timeout time.Duration,
	build func(wire.Order) *Request,
) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := o.pool.Conn(ctx, node.Endpoint())
	if err != nil {
		return reply, err
	}
	if reply, err = rpc.Invoke(ctx, conn, op, reading(o.nameNode, func() *Request { return build(o.order()) })); err != nil {
		err = fmt.Errorf("%s: %w", node.Name, err)
	}
	return reply, err
}

func (o *office) copy(ctx context.Context, task *replicas.Task) error {
	_, err := command(ctx, o, *task.Target, wire.CopyReplica, copyTimeout, func(order wire.Order) *wire.CopyReplicaRequest {
		return &wire.CopyReplicaRequest{
			BlockRequest: wire.BlockRequest{Block: task.Block, Token: o.readToken(o.self, task.Block)},
			Sources:      task.Sources, Order: &order, Balancing: task.Balancing(),
		}
	})
	return err
}

// checkReplicas has a node reread its replicas of the blocks, and takes note of any damage.
func (o *office) checkReplicas(ctx context.Context, node wire.Node, blocks []wire.Block) ([]wire.CheckedReplica, error) {
	reply, err := command(ctx, o, node, wire.CheckReplicas, checkTimeout, func(order wire.Order) *wire.CheckReplicasRequest {
		return &wire.CheckReplicasRequest{Order: order, Blocks: blocks}
	})
	if err != nil {
		return nil, err
	}
	if len(reply.Results) != len(blocks) {
		return nil, wire.Failed.Errorf("%s checked %d of %d replicas", node.Name, len(reply.Results), len(blocks))
	}
	o.update(func() {
		for _, result := range reply.Results {
			o.replicas.Checked(node.Name, result.Replica)
		}
	})
	return reply.Results, nil
}

func sound(found wire.CheckedReplica, want wire.Block) bool {
	return found.State != wire.ReplicaCorrupt && found.State != wire.ReplicaGone && found.Covers(want)
}

func (o *office) verifySurvivors(ctx context.Context, task *replicas.Task) error {
	sums := make([]wire.CRC, len(task.Sources))
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range task.Sources {
		group.Go(func() error {
			results, err := o.checkReplicas(ctx, node, []wire.Block{task.Block})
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

// deleteReplicas is the only place that orders a deletion. It first makes sure that we are still the active.
func (o *office) deleteReplicas(ctx context.Context, batch *replicas.Batch) error {
	if err := o.journal.Barrier(ctx, o.term); err != nil {
		return err
	}
	_, err := command(ctx, o, batch.Node, wire.DeleteReplicas, deleteTimeout, func(order wire.Order) *wire.DeleteReplicasRequest {
		return &wire.DeleteReplicasRequest{Order: order, Replicas: batch.Replicas}
	})
	return err
}
