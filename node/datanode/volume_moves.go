package datanode

import (
	"context"
	"slices"
	"sync"
	"time"

	"dfsctl/balancer"
	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// volumeWorkPause is the least wait before work on the volumes that got nowhere is tried again.
const volumeWorkPause = 250 * time.Millisecond

// volumeWork is the balancer's order for the node's volumes, and what has come of it.
type volumeWork struct {
	wake chan struct{}

	mu    sync.Mutex
	goal  wire.VolumeGoal // zero without an order
	moves wire.VolumeMoves
	// abandon ends the round under way.
	abandon context.CancelFunc
}

// order takes the active NameNode's goal, or nil.
func (w *volumeWork) order(goal *wire.VolumeGoal) {
	if goal == nil {
		goal = &wire.VolumeGoal{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.goal == *goal {
		return
	}
	if w.goal, w.moves.Obstacle = *goal, ""; w.abandon != nil {
		w.abandon()
	}
	wait.Signal(w.wake)
}

// begin returns the goal, and calls abandon when that changes.
func (w *volumeWork) begin(abandon context.CancelFunc) wire.VolumeGoal {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandon = abandon
	return w.goal
}

func (w *volumeWork) update(change func(*wire.VolumeMoves)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.moves)
}

// report is nil until there is something to tell.
func (w *volumeWork) report() *wire.VolumeMoves {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.moves == (wire.VolumeMoves{}) {
		return nil
	}
	return new(w.moves)
}

// moveBetweenVolumes carries out drains and, when there are none, the balancer's order.
func (n *node) moveBetweenVolumes(ctx context.Context) {
	// Repair has its own throttle, so that it does not queue behind a drain.
	throttle := newCopyThrottle(func() int64 { return n.settings.policy().RepairBandwidth })
	pace := pacer(ctx, throttle)
	vacate := func(v blockstore.MetadataVolume) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return n.metadata.Load().Vacate(v)
	}
	for ctx.Err() == nil {
		start := time.Now()
		if n.store.Drain(pace, vacate) || n.evenVolumes(ctx) {
			n.reportSoon()
			continue
		}
		// Each try walks all the replicas, which must not keep a processor busy.
		var again <-chan time.Time
		if n.volumeWork.begin(nil).Run != 0 || slices.ContainsFunc(n.store.Volumes(), func(v wire.VolumeStatus) bool { return v.Drain != nil }) {
			again = time.After(min(max(volumeWorkPause, 10*time.Since(start)), time.Minute))
		}
		select {
		case <-again:
		case <-n.volumeWork.wake:
		case <-ctx.Done():
		}
	}
}

func pacer(ctx context.Context, throttle *copyThrottle) blockstore.Pacer {
	return func(bytes int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return throttle.pace(ctx, bytes)
	}
}

// evenVolumes makes one round of moves, and reports whether there were any.
func (n *node) evenVolumes(ctx context.Context) (moved bool) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	goal := n.volumeWork.begin(abandon)
	if goal.Run == 0 || balancer.ForVolumes(n.store.Volumes(), goal.Threshold).Left() == 0 {
		return false
	}
	throttle := n.moves
	if goal.Bandwidth > 0 {
		throttle = newCopyThrottle(func() int64 { return goal.Bandwidth })
	}
	err := n.store.Even(goal.Threshold, pacer(ctx, throttle), func(bytes int64) {
		moved = true
		n.volumeWork.update(func(m *wire.VolumeMoves) { m.Bytes, m.Obstacle = m.Bytes+bytes, "" })
	})
	if err != nil && !moved && ctx.Err() == nil {
		n.volumeWork.update(func(m *wire.VolumeMoves) { m.Run, m.Obstacle = goal.Run, err.Error() })
		n.reportSoon()
	}
	return moved
}
