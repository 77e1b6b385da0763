package namenode

import (
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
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
	clear int
}

// drainOf must run under the lock.
func (o *office) drainOf(node *wire.NodeStatus) *wire.Drain {
	if node.Service == wire.Decommissioned {
		return &wire.Drain{Safe: true}
	}
	if d, surveyed := o.drains[node.Name]; surveyed && d.order == node.ServiceOrder {
		d.Safe = d.Safe && node.Service == wire.Maintenance // a retiring node is safe once that is logged
		return &d.Drain
	}
	return nil
}

func (o *office) watchDrains(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		o.surveyDrains(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(surveyPause + 4*time.Since(began)): // so that a large cluster spends little of its time on it
		}
	}
}

func (o *office) surveyDrains(ctx context.Context) {
	nodes := slices.DeleteFunc(o.nodesOutOfService(), func(node namespace.NodeRecord) bool { return node.Service == wire.Decommissioned })
	drains := map[wire.NodeName]drain{}
	defer o.update(func() { o.drains = drains })
	if len(nodes) == 0 {
		return
	}
	var names []wire.NodeName
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	survey, err := o.survey(ctx, names)
	if err != nil {
		return
	}
	now := o.clock.now()
	for _, node := range nodes {
		d := o.drains[node.Name] // only this goroutine writes the map
		if d.order != node.ServiceOrder {
			d = drain{order: node.ServiceOrder, since: now}
		}
		d.update(survey.ByNode[node.Name], now)
		drains[node.Name] = d
		if d.Safe && node.Service == wire.Decommissioning {
			o.advance(ctx, node, "NODE_DECOMMISSIONED", "%s is decommissioned, and safe to remove")
		}
	}
}

func (d *drain) update(found *replicas.Dependence, now time.Time) {
	d.Drain = found.Drain
	waited := now.Sub(d.since)
	if d.clear++; found.Blocks+found.Writing > 0 || found.Unconfirmed || found.Uncommitted > 0 && waited < commitWait {
		d.clear = 0
	}
	if d.Safe = d.clear >= 2; d.Obstacle == "" && found.Writing > 0 && waited > writerWait {
		d.Obstacle = english.Plural(int(found.Writing), "block there is", "blocks there are") + " still open for writing; see `dfsctl lease ls`"
	}
}

func (o *office) advance(ctx context.Context, node namespace.NodeRecord, code, format string) {
	// A failure means a newer order or the end of our term.
	if _, err := logEdit(ctx, o, namespace.AdvanceService, o.self, &namespace.AdvanceServiceRequest{Node: node.Name, From: node.ServiceOrder}); err == nil {
		o.record(wire.SeverityOK, code, "", format, node.Name)
	}
}

func (o *office) endMaintenance(ctx context.Context) (more bool, err error) {
	for _, node := range o.nodesOutOfService() {
		if node.Service == wire.Maintenance && wire.TimeOf(o.date()) >= node.Until {
			o.advance(ctx, node, "MAINTENANCE_ENDED", "the maintenance of %s is over")
		}
	}
	return false, nil
}
