package namenode

import (
	"context"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// enroller logs what a registered DataNode has told us that the log must hold: that our history
// lacks what it has seen, that the cluster had a higher level, what was revoked, and that it exists.
type enroller struct {
	editor      *editor
	replicas    *replicaManager
	builds      *buildRegistry
	revocations *revocationKeeper
	safeMode    *safeMode
	events      *eventLog
}

func (e *enroller) enrollAll(ctx context.Context, now time.Time) error {
	var nodes []wire.NodeStatus
	e.replicas.read(func(_ *namespace.Namespace, blocks *replicas.Map) { nodes = blocks.Nodes(now) })
	for _, node := range nodes {
		if err := e.enroll(ctx, node.Name); err != nil {
			return err
		}
	}
	return nil
}

func (e *enroller) enroll(ctx context.Context, name wire.NodeName) error {
	var (
		node               wire.Node
		seen               wire.Mark
		registered, logged bool
	)
	e.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		node, seen, registered = blocks.Registered(name)
		record, _ := ns.Node(name)
		logged = record.Node == node
	})
	if !registered || e.safeMode.journalFailure.Load() != nil {
		return nil
	}
	if err := e.learn(ctx, name, seen); err != nil || logged {
		return err
	}
	return logOwnEdit(ctx, e.editor, namespace.Enroll, &node)
}

// learn logs what a DataNode remembers and this history lacks.
func (e *enroller) learn(ctx context.Context, name wire.NodeName, seen wire.Mark) error {
	rolledBack := readNamespace(e.editor.namespace, func(ns *namespace.Namespace) bool { return !ns.Knows(seen) && ns.SafeMode.Rollback == nil })
	if rolledBack {
		if err := logOwnEdit(ctx, e.editor, namespace.NoteRollback, &namespace.Rollback{Node: name, Seen: seen}); err != nil {
			return err
		}
		e.events.record(wire.SeverityCrit, wire.CodeRolledBack, "", "%s has seen transaction %d, which this NameNode's history lacks: "+
			"its directory is an old copy. It stays in safe mode and deletes nothing", name, seen.TxID)
	}
	if level := e.builds.highestVolumeLevel(); level > e.editor.namespace.level() {
		if err := logOwnEdit(ctx, e.editor, namespace.RaiseLevel, &namespace.RaiseLevelRequest{Level: level, Again: true}); err != nil {
			return err
		}
		e.events.record(wire.SeverityOK, wire.CodeLevelRaised, "", "the cluster is at format level %d again, which its DataNodes have", level)
	}
	if e.editor.namespace.level() < wire.Level2 {
		return nil
	}
	return e.revocations.reapply(ctx)
}
