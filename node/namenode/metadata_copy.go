package namenode

import (
	"time"

	"dfsctl/node/metacopy"
	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// copySource is the active as the copier of the metadata sees it.
type copySource struct {
	*editLog
	editor   *editor
	replicas *replicaManager
	clock    *clock
}

func (s copySource) State() metacopy.State {
	image := s.Status().Checkpoint
	return readNamespace(s.editor.namespace, func(ns *namespace.Namespace) metacopy.State {
		return metacopy.State{
			Position: metacopy.Position{Epoch: ns.Epoch, Mark: ns.Mark()}, Order: s.editor.order(ns), Revoked: ns.Settings.Revoked, Image: image,
			MayCopy: ns.Level() >= wire.Level2 && s.editor.safeMode.historyTrusted(ns),
		}
	})
}

func (s copySource) Covers(p metacopy.Position) bool {
	return readNamespace(s.editor.namespace, func(ns *namespace.Namespace) bool {
		return p.CoveredBy(ns.Epoch, ns.Knows)
	})
}

// Nodes returns none while any has seen what this history lacks, even before that is logged as a rollback.
func (s copySource) Nodes(wanted func(wire.NodeStatus) bool) (nodes []wire.NodeStatus) {
	s.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if !blocks.AllSeen(ns.Knows) {
			return
		}
		for node := range blocks.EachNode(s.clock.now()) {
			if wanted(node) {
				nodes = append(nodes, node)
			}
		}
	})
	return nodes
}

// describeCopy adds to the status of the active member.
func (l *leadership) describeCopy(status *wire.MemberStatus) {
	if a := l.current.Load(); a != nil {
		status.MetadataCopy = a.copier.Status(time.Now())
	}
}

func (e *examination) checkMetadataCopy(copier *metacopy.Copier) {
	if err := copier.Overdue(time.Now()); err != nil {
		e.report(wire.SeverityWarn, wire.CodeMetadataNotCopied, "Remove the cause, and the copy catches up by itself. Until then, take backups with `dfsctl meta backup`.",
			"The DataNodes' copy of the metadata has fallen behind, so losing the NameNodes could lose recent changes: %v.", err)
	}
}
