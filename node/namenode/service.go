package namenode

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func (n *nameNode) serveService(server *rpc.Server) {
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
