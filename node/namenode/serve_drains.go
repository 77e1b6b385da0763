package namenode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// drainService answers the calls that take DataNodes out of service.
type drainService struct {
	namespace *namespaceStore
	replicas  *replicaManager
	clock     *clock
}

func (s *drainService) serve(rt *router) {
	handleRead(rt, wire.SetService, s.setService)
	handleRead(rt, wire.CheckStop, s.checkStop)
}

func (s *drainService) checkKnown(names []wire.NodeName) error {
	return readNamespace(s.namespace, func(ns *namespace.Namespace) error {
		for _, name := range names {
			if _, known := ns.Node(name); !known {
				return wire.NoSuchNode(name)
			}
		}
		return nil
	})
}

func (s *drainService) minCopies() int {
	return readNamespace(s.namespace, func(ns *namespace.Namespace) int { return ns.MinCopies(ns.Policy().Replication) })
}

func (s *drainService) setService(q request, r *wire.SetServiceRequest) (wire.Empty, error) {
	if err := s.checkKnown(r.Nodes); err != nil {
		return wire.Empty{}, err
	}
	if r.Service == wire.Decommissioning {
		if err := s.checkRetirement(q, r.Nodes); err != nil {
			return wire.Empty{}, err
		}
	}
	if _, err := change(q, steering, namespace.SetService, r); err != nil {
		return wire.Empty{}, err
	}
	for _, name := range r.Nodes {
		service := readNamespace(s.namespace, func(ns *namespace.Namespace) wire.Service { record, _ := ns.Node(name); return record.Service })
		q.note(wire.CodeNodeService, "%s is now: %s", name, cmp.Or(service, "in service"))
	}
	return wire.Empty{}, nil
}

// checkRetirement refuses a drain that could never end.
func (s *drainService) checkRetirement(q request, names []wire.NodeName) error {
	leaving, added := slices.Clone(names), slices.Clone(names)
	for _, node := range s.namespace.nodesOutOfService() {
		if node.Service == wire.Decommissioning {
			leaving = append(leaving, node.Name)
		}
		added = slices.DeleteFunc(added, func(name wire.NodeName) bool { return name == node.Name && node.Service.Retiring() })
	}
	if len(added) == 0 { // so that the order can be repeated, to wait for it
		return nil
	}
	found, err := survey(q.ctx, s.replicas, s.clock.now(), leaving)
	switch {
	case err != nil:
		return err
	case found.Crowded.Count > 0:
		return wire.NoSpace.Errorf("%s would be left, too few for the replication of %s. Add a DataNode, or lower it with `dfsctl setrep`",
			english.Plural(found.Others, "DataNode", ""), s.describe(q.user(), found.Crowded))
	case found.CrowdedCoded.Count > 0:
		return wire.NoSpace.Errorf("%s would be left, too few for the fragments of %s. Add a DataNode, or choose a narrower code with `dfsctl storage set`",
			english.Plural(found.Others, "DataNode", ""), s.describe(q.user(), found.CrowdedCoded))
	case found.Need > found.Room:
		return wire.NoSpace.Errorf("the other DataNodes would have to take %s and have room for %s. Add a DataNode, or delete files",
			humanize.IBytes(uint64(found.Need)), humanize.IBytes(uint64(found.Room)))
	case found.Others < s.minCopies():
		return wire.NoSpace.Errorf("%s would be left, too few for writes. Add a DataNode first", english.Plural(found.Others, "DataNode", ""))
	}
	return nil
}

// describe names the files of a sample of blocks. It takes as long as the namespace is large.
func (s *drainService) describe(user *wire.Identity, sample replicas.Sample) string {
	var paths []string
	view := s.namespace.freeze()
	for _, r := range []*wire.CheckTreeRequest{{Path: "/"}, {Trash: true}} {
		const all = 1 << 62
		_, _ = view.Scan(user, r, all, func(file *namespace.ScannedFile) bool { // an administrator may scan everything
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

func (s *drainService) checkStop(q request, r *wire.CheckStopRequest) (reply wire.CheckStopReply, err error) {
	if err := s.checkKnown(r.Nodes); err != nil {
		return reply, err
	}
	found, err := survey(q.ctx, s.replicas, s.clock.now(), r.Nodes)
	if err != nil {
		return reply, err
	}
	if found.Stranded.Count > 0 {
		reply.Reasons = append(reply.Reasons, "there is no other live replica of "+s.describe(q.user(), found.Stranded))
	}
	if found.StrandedCoded.Count > 0 {
		reply.Reasons = append(reply.Reasons, "too few fragments would be left of "+s.describe(q.user(), found.StrandedCoded))
	}
	var serving int
	s.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) { serving = blocks.NewSurvey(nil).Serving })
	if need := s.minCopies(); found.Serving < need && found.Serving < serving {
		reply.Reasons = append(reply.Reasons, fmt.Sprintf("writes need %s, and %d would be left", english.Plural(need, "live DataNode", ""), found.Serving))
	}
	return reply, nil
}
