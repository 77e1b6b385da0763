package namenode

import (
	"context"
	"slices"
	"time"

	"dfsctl/node/metrics"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// nodePage is how many DataNodes one reply describes.
const nodePage = 1000

// statusService asks every part how it is.
type statusService struct {
	name        wire.NodeName
	credentials *wire.Credentials
	journal     *editLog
	replicas    *replicaManager
	leadership  *leadership
	safeMode    *safeMode
	memory      *memoryMonitor
	racks       *rackResolver
	foreign     *foreignNodes
	builds      *buildRegistry
	audit       *auditor
	clock       *clock
	forecaster  *forecaster
}

func (s *statusService) serve(rt *router) {
	handleRead(rt, wire.Status, func(q request, _ *wire.Empty) (wire.ClusterStatus, error) {
		return s.examine(q.ctx, q.active, wire.Holder{Identity: q.call.Identity, Expires: q.call.Expires}).ClusterStatus, nil
	})
	handleReplicaLookup(rt, wire.ListNodes, func(q request, _ *namespace.Namespace, blocks *replicas.Map, r *wire.ListNodesRequest) (wire.ListNodesReply, error) {
		nodes, more := blocks.NodePage(r.After, nodePage, s.clock.now())
		q.active.drains.describe(nodes)
		for i := range nodes {
			nodes[i].Release = s.builds.of(nodes[i].Name).Release
		}
		return wire.ListNodesReply{Nodes: nodes, More: more}, nil
	})
}

// forMetrics is the status as the NameNode itself would be told it. Its cost grows with the
// DataNodes, and not with files or blocks.
func (s *statusService) forMetrics() (cluster metrics.Cluster, isActive bool) {
	a := s.leadership.current.Load()
	if a == nil {
		return cluster, false
	}
	return s.examine(context.Background(), a, s.credentials.Current()), true
}

func (s *statusService) examine(ctx context.Context, a *active, caller wire.Holder) (cluster metrics.Cluster) {
	found, certificates := a.finder.current(ctx), s.credentials.Nodes()
	exam := &examination{status: &cluster.ClusterStatus, vitals: a.prober.vitals(certificates), disconnected: s.builds.disconnected}
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		s.gather(exam, ns, blocks, &caller.Identity, found)
	})
	// The checks that go through every DataNode hold no lock.
	a.drains.describe(exam.nodes)
	exam.members, exam.rackFailures = s.journal.Members(), s.racks.problems()
	exam.checkCertificates(certificates, caller)
	exam.checkAuthority(s.credentials, s.builds, s.replicas.namespace.revocations())
	exam.checkMemory(s.memory.low.Load())
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		exam.checkSchedules(a.scheduler, ns, &caller.Identity)
		exam.checkStorageRules(ns, &caller.Identity)
		exam.checkConversions(blocks)
	})
	exam.checkAudit(s.audit)
	exam.checkLevel(s.builds)
	exam.checkMetadataCopy(a.copier)
	exam.run()
	cluster.DataNodes, cluster.ClockSkews = exam.nodes, make(map[wire.NodeName]time.Duration, len(exam.vitals))
	for name, v := range exam.vitals {
		cluster.ClockSkews[name] = v.skew
	}
	return cluster
}

// gather gives an examination the facts that are in the namespace and the replica map.
func (s *statusService) gather(exam *examination, ns *namespace.Namespace, blocks *replicas.Map, user *wire.Identity, found findings) {
	now, status := s.clock.now(), exam.status
	exam.nodes = blocks.Nodes(now)
	tree, _ := ns.Totals()
	*status = wire.ClusterStatus{
		Cluster: s.journal.Cluster(), Active: s.name, Level: ns.Level(), SafeMode: s.safeMode.reasons(ns),
		Files: tree.Files, Directories: tree.Directories, Blocks: blocks.Counts(), Space: totalSpace(slices.Values(exam.nodes)),
		Traffic: blocks.Traffic(), Calls: s.leadership.calls.Load(), Recounting: blocks.Sweeping(),
		Storage: wire.StorageCounts{Rules: ns.StorageRuleCount(), CodedBlocks: ns.CodedCount(), Saved: ns.SavedByCodes(), Converting: blocks.Converting()},
	}
	for i := range status.SafeMode {
		if status.SafeMode[i].Code == wire.SafeModeStartup {
			explainStartup(ns, blocks, user, &status.SafeMode[i], exam.nodes)
		}
	}
	trends := s.forecaster.trends()
	status.Repair, status.FullIn = trends.repairProgress(blocks, len(status.SafeMode) > 0), trends.fullIn(status.Space.Available, ns.Policy())
	exam.policy, exam.minCopies, exam.now = new(*ns.Policy()), ns.MinCopies(ns.Policy().Replication), time.Now()
	exam.foreignNodes = s.foreign.seenAfter(now.Add(-ns.Policy().DeadAfter))
	exam.coded, exam.lostInTrash = ns.CodedCount() > 0, found.lostInTrash(status.Blocks)
	// Set-aside blocks take long to add up, and have a problem of their own.
	exam.freeSpace = adviseOnSpace(divideSpace(ns, status.Space, 0), visibleSnapshots(ns, user, found.snapshots))
}

// explainStartup names some of the nodes and paths that start-up waits for.
func explainStartup(ns *namespace.Namespace, blocks *replicas.Map, user *wire.Identity, reason *wire.SafeModeReason, nodes []wire.NodeStatus) {
	const most, searched = 10, 20_000
	for _, node := range nodes {
		if !node.Reported && len(reason.Nodes) < most {
			reason.Nodes = append(reason.Nodes, node.Name)
		}
	}
	if !wire.Users.Admits(*user) {
		return
	}
	// A caller who may not list the root is told of no paths.
	_, _ = ns.Scan(user, &wire.CheckTreeRequest{Path: "/"}, searched, func(file *namespace.ScannedFile) bool {
		for _, id := range file.Blocks() {
			block, _ := ns.Block(id)
			if fault, _ := blocks.Judge(block); fault == wire.FaultMissing {
				reason.Paths = append(reason.Paths, file.Describe().Path)
				break
			}
		}
		return len(reason.Paths) < most
	})
}
