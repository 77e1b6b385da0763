package namenode

import (
	"fmt"
	"maps"
	"slices"

	"dfsctl/wire"
)

// status must run under the lock.
func (q *request) status(*wire.Empty) (wire.ClusterStatus, error) {
	now := q.clock.now()
	nodes := q.replicas.Nodes(now)
	tree, _ := q.ns.Totals()
	s := wire.ClusterStatus{
		Cluster: q.journal.Cluster(), Active: q.name(), SafeMode: q.safeModeReasons(),
		Files: tree.Files, Directories: tree.Directories, Blocks: q.replicas.Counts(), Space: totalSpace(nodes),
		Traffic: q.replicas.Traffic(), Calls: q.calls.Load(), Recounting: q.replicas.Sweeping(),
	}
	for i := range s.SafeMode {
		if s.SafeMode[i].Code == wire.SafeModeStartup {
			q.explainStartup(&s.SafeMode[i], nodes)
		}
	}
	exam := examination{
		status: &s, nodes: nodes, policy: q.ns.Policy(), minCopies: q.ns.MinCopies(q.ns.Policy().Replication),
		members: q.journal.Members(),
	}
	for _, name := range slices.Sorted(maps.Keys(q.strangers)) {
		if now.Sub(q.strangers[name]) < exam.policy.DeadAfter {
			exam.strangers = append(exam.strangers, string(name))
		}
	}
	for i := range nodes {
		nodes[i].Drain = q.drainOf(&nodes[i])
	}
	for _, failure := range q.rackFailures.Range {
		exam.rackFailures = append(exam.rackFailures, fmt.Sprint(failure))
	}
	exam.checkCertificates(q)
	exam.checkMemory(q.lowMemory.Load())
	exam.checkAudit(&q.audit)
	exam.run()
	return s, nil
}
