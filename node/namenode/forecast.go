package namenode

import (
	"context"
	"iter"
	"sync/atomic"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

const (
	// paceWindow is the time over which the rates of repair and drains are measured, and spaceWindow that of filling.
	paceWindow  = time.Minute
	spaceWindow = 6 * time.Hour
	// forecastHeartbeats is for how many heartbeats the free space is watched before anything is forecast.
	forecastHeartbeats = 20
)

// trends is what the forecasts rest on.
type trends struct {
	copies, copiedBytes trend
	available           trend
	// volumes and capacity are those that available is part of. Space that comes or goes with a volume, or by resizing one, is no trend.
	volumes  int
	capacity int64
}

func (t trends) withRepair(now time.Time, backlog int64, copied replicas.Copied) trends {
	if backlog == 0 { // idle time must not water down the next repair's rate
		t.copies, t.copiedBytes = trend{}, trend{}
	}
	t.copies, t.copiedBytes = t.copies.with(now, copied.Replicas, paceWindow), t.copiedBytes.with(now, copied.Bytes, paceWindow)
	return t
}

func (t trends) withSpace(now time.Time, nodes iter.Seq[wire.NodeStatus]) trends {
	volumes := 0
	for node := range nodes {
		for _, v := range node.Volumes {
			if v.State == wire.VolumeOK && lendsSpace(node) {
				volumes++
			}
		}
	}
	space := totalSpace(nodes)
	if resized := max(space.Capacity-t.capacity, t.capacity-space.Capacity) > t.capacity/100; resized || volumes != t.volumes {
		t.available = trend{}
	}
	t.available, t.volumes, t.capacity = t.available.with(now, space.Available, spaceWindow), volumes, space.Capacity
	return t
}

func (t trends) repairPace(copiesLeft int64) wire.Pace {
	if copiesLeft == 0 || t.copies.rate() <= 0 {
		return wire.Pace{}
	}
	return wire.Pace{Rate: int64(t.copiedBytes.rate()), SecondsLeft: secondsFor(copiesLeft, t.copies.rate())}
}

func (t trends) fullIn(available int64, policy *wire.Policy) time.Duration {
	if available == 0 || t.available.span() < forecastHeartbeats*policy.Heartbeat {
		return 0
	}
	return time.Duration(secondsFor(available, -t.available.rate())) * time.Second
}

// forecaster samples the trends. A standby does so too, so that the forecast of space outlasts a failover.
type forecaster struct {
	replicas *replicaManager
	clock    *clock

	latest atomic.Pointer[trends]
}

func (f *forecaster) trends() trends {
	if t := f.latest.Load(); t != nil {
		return *t
	}
	return trends{}
}

func (f *forecaster) watch(ctx context.Context) {
	every(ctx, time.Second, func() {
		f.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) {
			now := f.clock.now()
			backlog, _ := blocks.Backlog()
			f.latest.Store(new(f.trends().withRepair(now, backlog, blocks.Copied()).withSpace(now, blocks.EachNode(now))))
		})
	})
}

func (t trends) repairProgress(blocks *replicas.Map, safeMode bool) (progress wire.RepairProgress) {
	var copies int64
	if progress.Blocks, copies = blocks.Backlog(); progress.Blocks > 0 && safeMode {
		progress.Obstacle = "safe mode is on"
	} else if progress.Obstacle = blocks.RepairObstacle(); progress.Obstacle == "" {
		progress.Pace = t.repairPace(copies)
	}
	return progress
}
