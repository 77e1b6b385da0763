package namenode

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const (
	surveyPause = 250 * time.Millisecond
	// commitWait is how long a drain waits for writers to commit what they have stored on its node.
	// A later commit cannot count a decommissioned node's copy.
	commitWait = 20 * time.Second
	// writerWait is how long a writer may take to leave a draining node before it is called an obstacle.
	writerWait = 15 * time.Second
)

// drain is what the last survey found for a node under an order.
type drain struct {
	wire.Drain
	order wire.ServiceOrder
	since time.Time
	// clear counts the surveys in a row that found nothing. One could miss a block that was written behind it.
	clear     int
	bytesLeft trend
}

// drainMonitor follows the DataNodes that are leaving service, and logs when they have left.
type drainMonitor struct {
	editor    *editor
	namespace *namespaceStore
	replicas  *replicaManager
	clock     *clock
	events    *eventLog

	// latest is replaced after each survey, and never changed in place.
	latest atomic.Pointer[map[wire.NodeName]drain]
}

func (m *drainMonitor) find(name wire.NodeName) (d drain, surveyed bool) {
	if drains := m.latest.Load(); drains != nil {
		d, surveyed = (*drains)[name]
	}
	return d, surveyed
}

// describe fills in each node's Drain.
func (m *drainMonitor) describe(nodes []wire.NodeStatus) {
	for i := range nodes {
		node := &nodes[i]
		if node.Service == wire.Decommissioned {
			node.Drain = &wire.Drain{Safe: true}
		} else if d, surveyed := m.find(node.Name); surveyed && d.order == node.ServiceOrder {
			node.Drain = new(d.Drain)
			node.Drain.Safe = d.Safe && node.Service == wire.Maintenance // a retiring node is safe once that is logged
		}
	}
}

func (m *drainMonitor) watch(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		m.surveyDrains(ctx)
		wait.Sleep(ctx, surveyPause+4*time.Since(began)) // so that a large cluster spends little of its time on it
	}
}

func (m *drainMonitor) surveyDrains(ctx context.Context) {
	nodes := slices.DeleteFunc(m.namespace.nodesOutOfService(), func(node namespace.NodeRecord) bool { return node.Service == wire.Decommissioned })
	drains := map[wire.NodeName]drain{}
	defer m.latest.Store(&drains)
	if len(nodes) == 0 {
		return
	}
	var names []wire.NodeName
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	found, err := survey(ctx, m.replicas, m.clock.now(), names)
	if err != nil {
		return
	}
	now := m.clock.now()
	for _, node := range nodes {
		d, _ := m.find(node.Name)
		if d.order != node.ServiceOrder {
			d = drain{order: node.ServiceOrder, since: now}
		}
		d.update(found.ByNode[node.Name], now)
		drains[node.Name] = d
		if d.Safe && node.Service == wire.Decommissioning {
			m.advance(ctx, node, wire.CodeNodeDecommissioned, "%s is decommissioned, and safe to remove")
		}
	}
}

func (d *drain) update(found *replicas.Dependence, now time.Time) {
	d.Drain = found.Drain
	if d.bytesLeft = d.bytesLeft.with(now, d.Bytes, paceWindow); d.Bytes > 0 && d.bytesLeft.rate() < 0 {
		d.Pace = wire.Pace{Rate: int64(-d.bytesLeft.rate()), SecondsLeft: secondsFor(d.Bytes, -d.bytesLeft.rate())}
	}
	waited := now.Sub(d.since)
	if d.clear++; found.Blocks+found.Writing > 0 || found.Unconfirmed || found.Uncommitted > 0 && waited < commitWait {
		d.clear = 0
	}
	if d.Safe = d.clear >= 2; d.Obstacle == "" && found.Writing > 0 && waited > writerWait {
		d.Obstacle = english.Plural(int(found.Writing), "block there is", "blocks there are") + " still open for writing; see `dfsctl lease ls`"
	}
}

func (m *drainMonitor) advance(ctx context.Context, node namespace.NodeRecord, code wire.Code, format string) {
	// A failure means a newer order or the end of our term.
	if err := logOwnEdit(ctx, m.editor, namespace.AdvanceService, &namespace.AdvanceServiceRequest{Node: node.Name, From: node.ServiceOrder}); err == nil {
		m.events.record(wire.SeverityOK, code, "", format, node.Name)
	}
}

func (m *drainMonitor) endMaintenance(ctx context.Context) (more bool, err error) {
	for _, node := range m.namespace.nodesOutOfService() {
		if node.Service == wire.Maintenance && wire.TimeOf(m.clock.date()) >= node.Until {
			m.advance(ctx, node, wire.CodeMaintenanceEnded, "the maintenance of %s is over")
		}
	}
	return false, nil
}

// survey finds what depends on the nodes. It takes as long as the cluster has blocks, and the lock only for a page at a time.
func survey(ctx context.Context, manager *replicaManager, now time.Time, names []wire.NodeName) (found *replicas.Survey, err error) {
	pinned, settled := manager.pin(), false
	pinned.read(func(_ *namespace.Namespace, blocks *replicas.Map) {
		found, settled = blocks.NewSurvey(names), blocks.Settled(now)
	})
	if !settled {
		return nil, wire.Unavailable.Errorf("the NameNode has just started, and DataNodes are still reporting")
	}
	for !found.Complete && ctx.Err() == nil {
		pinned.read(func(_ *namespace.Namespace, blocks *replicas.Map) { blocks.Continue(found) })
	}
	return found, ctx.Err()
}
