package namenode

import (
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// serveSnapshots answers the calls that list, compare and schedule snapshots.
func serveSnapshots(rt *router) {
	handleWalk(rt, wire.ListSnapshots, func(q request, r *wire.ListSnapshotsRequest) (wire.ListSnapshotsReply, error) {
		if r.Unique && r.After == 0 {
			awaitReclaim(q, rt.namespace)
		}
		return rt.namespace.freeze().Snapshots(q.user(), r)
	})
	handleWalk(rt, wire.ListChanges, func(q request, r *wire.ListChangesRequest) (wire.ListChangesReply, error) {
		return rt.namespace.freeze().Changes(q.user(), r)
	})
	handleGrowing(rt, wire.SetSchedule, namespace.SetSchedule, func(q request, r *wire.SetScheduleRequest) (isNew bool) {
		rt.namespace.read(func(ns *namespace.Namespace) { isNew = !r.Off && !ns.HasSchedule(q.user(), r.Path) })
		return isNew // to change or end a schedule is a way to free memory
	})
	handleWalk(rt, wire.ListSchedules, func(q request, r *wire.ListSchedulesRequest) (wire.ListSchedulesReply, error) {
		return rt.namespace.freeze().ListSchedules(q.user(), r, q.active.scheduler.complete)
	})
}

// awaitReclaim gives what has just been destroyed a moment to let go of its blocks, so that they count for the snapshots that are left with them.
func awaitReclaim(q request, store *namespaceStore) {
	const patience = time.Second
	for range patience / tickInterval {
		if !readNamespace(store, (*namespace.Namespace).ReclaimDue) || q.active.editor.safeMode.check(freeing) != nil || !wait.Sleep(q.ctx, tickInterval) {
			return
		}
	}
}
