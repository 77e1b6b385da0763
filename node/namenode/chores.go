package namenode

import (
	"context"
	"sync"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// doChores logs the edits that time makes due.
func (o *office) doChores(ctx context.Context) {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	watchers.Go(func() { o.watchDrains(ctx) })
	watchers.Go(func() { o.watchBalancer(ctx) })
	watchers.Go(func() { o.watchRacks(ctx) })
	every(ctx, 2*tickInterval, func() {
		for _, chore := range []func(context.Context) (bool, error){o.expireSessions, o.expireTrash, o.reclaim, o.endMaintenance, o.rotateKeys, o.gather} {
			for more := true; more; {
				var err error
				if more, err = chore(ctx); err != nil {
					o.log.Debug("a chore failed", "error", err) // only the loss of the journal fails one, which is reported
					return
				}
			}
		}
	})
}

func (o *office) expireSessions(ctx context.Context) (more bool, err error) {
	o.mu.RLock()
	lapsed := o.lapsedSessions()
	if o.permit(adding) != nil {
		lapsed = nil
	}
	o.mu.RUnlock()
	for _, id := range lapsed {
		held := reading(o.nameNode, func() bool { return o.ns.HoldsAnything(id) })
		if _, err := logEdit(ctx, o, namespace.CloseSession, o.self, &wire.SessionRequest{Session: id}); err != nil {
			return false, err
		}
		if held {
			o.record(wire.SeverityOK, "SESSION_EXPIRED", "", "the writer with session %d has gone silent; its files are closed and its uploads dropped", id)
		}
	}
	return false, nil
}

func (o *office) expireTrash(ctx context.Context) (more bool, err error) {
	if !reading(o.nameNode, func() bool { return o.permit(adding) == nil && o.ns.TrashDue(wire.TimeOf(o.date())) }) {
		return false, nil
	}
	_, err = logEdit(ctx, o, namespace.ExpireTrash, o.self, &wire.Empty{})
	return true, err
}

func (o *office) reclaim(ctx context.Context) (more bool, err error) {
	if !reading(o.nameNode, func() bool { return o.permit(freeing) == nil && o.ns.ReclaimDue() }) {
		return false, nil
	}
	_, err = logEdit(ctx, o, namespace.Reclaim, o.self, &namespace.ReclaimRequest{Entries: 1024})
	return true, err
}
