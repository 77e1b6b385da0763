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
		nodes := slices.DeleteFunc(blocks.Nodes(s.clock.now()), func(node wire.NodeStatus) bool { return node.Name <= r.After })
		q.active.drains.describe(nodes)
		for i := range nodes[:min(len(nodes), nodePage)] {
			nodes[i].Release = s.builds.of(nodes[i].Name).Release
		}
		return wire.ListNodesReply{Nodes: nodes[:min(len(nodes), nodePage)], More: len(nodes) > nodePage}, nil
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
	found, vitals := a.finder.current(ctx), a.prober.vitals()
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		cluster.DataNodes = blocks.Nodes(s.clock.now())
		cluster.ClusterStatus = s.status(a, ns, blocks, caller, &examination{nodes: cluster.DataNodes, vitals: vitals}, found)
	})
	cluster.ClockSkews = map[wire.NodeName]time.Duration{}
	for name, v := range vitals {
		cluster.ClockSkews[name] = v.skew
	}
	return cluster
}

func (s *statusService) status(a *active, ns *namespace.Namespace, blocks *replicas.Map, caller wire.Holder, exam *examination, found findings) wire.ClusterStatus {
	now, nodes := s.clock.now(), exam.nodes
	tree, _ := ns.Totals()
	status := wire.ClusterStatus{
		Cluster: s.journal.Cluster(), Active: s.name, Level: ns.Level(), SafeMode: s.safeMode.reasons(ns),
		Files: tree.Files, Directories: tree.Directories, Blocks: blocks.Counts(), Space: totalSpace(nodes),
		Traffic: blocks.Traffic(), Calls: s.leadership.calls.Load(), Recounting: blocks.Sweeping(),
		Storage: wire.StorageCounts{Rules: ns.StorageRuleCount(), CodedBlocks: ns.CodedCount(), Saved: ns.SavedByCodes(), Converting: blocks.Converting()},
	}
	for i := range status.SafeMode {
		if status.SafeMode[i].Code == wire.SafeModeStartup {
			explainStartup(ns, blocks, &caller.Identity, &status.SafeMode[i], nodes)
		}
	}
	a.drains.describe(nodes)
	trends := s.forecaster.trends()
	status.Repair, status.FullIn = trends.repairProgress(blocks, len(status.SafeMode) > 0), trends.fullIn(status.Space.Available, ns.Policy())
	exam.status, exam.policy, exam.minCopies, exam.now = &status, ns.Policy(), ns.MinCopies(ns.Policy().Replication), time.Now()
	exam.members, exam.foreignNodes, exam.rackFailures = s.journal.Members(), s.foreign.seenAfter(now.Add(-ns.Policy().DeadAfter)), s.racks.problems()
	exam.coded = ns.CodedCount() > 0
	exam.lostInTrash, exam.disconnected = found.lostInTrash(status.Blocks), s.builds.disconnected
	// Set-aside blocks take long to add up, and have a problem of their own.
	exam.freeSpace = adviseOnSpace(divideSpace(ns, status.Space, 0), visibleSnapshots(ns, &caller.Identity, found.snapshots))
	exam.checkCertificates(s.credentials.Nodes(), caller)
	exam.checkAuthority(s.credentials, s.builds, ns.Settings.Revoked)
	exam.checkMemory(s.memory.low.Load())
	exam.checkSchedules(a.scheduler, ns, &caller.Identity)
	exam.checkStorageRules(ns, &caller.Identity)
	exam.checkConversions(blocks)
	exam.checkAudit(s.audit)
	exam.checkLevel(s.builds)
	exam.checkMetadataCopy(a.copier)
	exam.run()
	return status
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
