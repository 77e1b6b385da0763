package namenode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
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

func (n *nameNode) serveService(server *wire.Server) {
	handleRead(n, server, wire.SetService, (*request).setService)
	handleRead(n, server, wire.CheckStop, (*request).checkStop)
}

// survey takes as long as the cluster has blocks, and the lock only for a page at a time.
func (o *office) survey(ctx context.Context, names []wire.NodeName) (*replicas.Survey, error) {
	o.mu.RLock()
	picture, settled := o.replicas, o.replicas.Settled(o.clock.now())
	survey := picture.NewSurvey(names)
	o.mu.RUnlock()
	if !settled {
		return nil, wire.Unavailable.Errorf("the NameNode has just started, and DataNodes are still reporting")
	}
	for !survey.Complete && ctx.Err() == nil {
		o.mu.RLock()
		picture.Continue(survey)
		o.mu.RUnlock()
	}
	return survey, ctx.Err()
}

func (q *request) checkKnown(names []wire.NodeName) error {
	q.mu.RLock()
	defer q.mu.RUnlock()
	for _, name := range names {
		if _, known := q.ns.Node(name); !known {
			return wire.NoSuchNode(name)
		}
	}
	return nil
}

func (q *request) minCopies() int {
	return reading(q.nameNode, func() int { return q.ns.MinCopies(q.ns.Policy().Replication) })
}

func (q *request) setService(r *wire.SetServiceRequest) (wire.Empty, error) {
	if err := q.checkKnown(r.Nodes); err != nil {
		return wire.Empty{}, err
	}
	if r.Service == wire.Decommissioning {
		if err := q.checkRetirement(r.Nodes); err != nil {
			return wire.Empty{}, err
		}
	}
	if _, err := change(q, steering, namespace.SetService, r); err != nil {
		return wire.Empty{}, err
	}
	for _, name := range r.Nodes {
		service := reading(q.nameNode, func() wire.Service { record, _ := q.ns.Node(name); return record.Service })
		q.note("NODE_SERVICE", "%s is now: %s", name, cmp.Or(service, "in service"))
	}
	return wire.Empty{}, nil
}

// checkRetirement refuses a drain that could never end.
func (q *request) checkRetirement(names []wire.NodeName) error {
	leaving, added := slices.Clone(names), slices.Clone(names)
	for _, node := range q.nodesOutOfService() {
		if node.Service == wire.Decommissioning {
			leaving = append(leaving, node.Name)
		}
		added = slices.DeleteFunc(added, func(name wire.NodeName) bool { return name == node.Name && node.Service.Retiring() })
	}
	if len(added) == 0 { // so that the order can be repeated, to wait for it
		return nil
	}
	s, err := q.survey(q.ctx, leaving)
	switch {
	case err != nil:
		return err
	case s.Crowded.Count > 0:
		return wire.NoSpace.Errorf("%s would be left, too few for the replication of %s. Add a DataNode, or lower it with `dfsctl setrep`",
			english.Plural(s.Others, "DataNode", ""), q.describe(s.Crowded))
	case s.Need > s.Room:
		return wire.NoSpace.Errorf("the other DataNodes would have to take %s and have room for %s. Add a DataNode, or delete files",
			humanize.IBytes(uint64(s.Need)), humanize.IBytes(uint64(s.Room)))
	case s.Others < q.minCopies():
		return wire.NoSpace.Errorf("%s would be left, too few for writes. Add a DataNode first", english.Plural(s.Others, "DataNode", ""))
	}
	return nil
}

// describe names the files of a sample of blocks. It takes as long as the namespace is large.
func (q *request) describe(sample replicas.Sample) string {
	var paths []string
	view := q.freeze()
	for _, r := range []*wire.CheckTreeRequest{{Path: "/"}, {Trash: true}} {
		const all = 1 << 62
		_, _ = view.Scan(q.user(), r, all, func(file *namespace.ScannedFile) bool { // an administrator may scan everything
			for _, id := range file.Blocks() {
				if slices.Contains(sample.IDs, id) {
					if paths = append(paths, file.Describe().Path); r.Trash {
						paths[len(paths)-1] += " (in the trash)"
					}
					break
				}
			}
			return len(paths) < len(sample.IDs)
		})
	}
	return fmt.Sprintf("%s, such as those of %s", english.Plural(int(sample.Count), "block", ""), cmp.Or(strings.Join(paths, ", "), "an upload"))
}

func (q *request) checkStop(r *wire.CheckStopRequest) (reply wire.CheckStopReply, err error) {
	if err := q.checkKnown(r.Nodes); err != nil {
		return reply, err
	}
	s, err := q.survey(q.ctx, r.Nodes)
	if err != nil {
		return reply, err
	}
	if s.Stranded.Count > 0 {
		reply.Reasons = append(reply.Reasons, "there is no other live replica of "+q.describe(s.Stranded))
	}
	serving := reading(q.nameNode, func() int { return q.replicas.NewSurvey(nil).Serving })
	if need := q.minCopies(); s.Serving < need && s.Serving < serving {
		reply.Reasons = append(reply.Reasons, fmt.Sprintf("writes need %s, and %d would be left", english.Plural(need, "live DataNode", ""), s.Serving))
	}
	return reply, nil
}

func (n *nameNode) nodesOutOfService() (nodes []namespace.NodeRecord) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	for node := range n.ns.Nodes() {
		if node.Service != wire.InService {
			nodes = append(nodes, node)
		}
	}
	return nodes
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
		if node.Service == wire.Maintenance && wire.TimeOf(time.Now()) >= node.Until {
			o.advance(ctx, node, "MAINTENANCE_ENDED", "the maintenance of %s is over")
		}
	}
	return false, nil
}
