package namenode

import (
	"context"
	"log/slog"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// housekeepingTask logs an edit if time has made one due, and reports whether more may be.
type housekeepingTask func(context.Context) (more bool, err error)

// keepHouse runs the tasks, one after another, until ctx ends.
func keepHouse(ctx context.Context, log *slog.Logger, tasks ...housekeepingTask) {
	every(ctx, 2*tickInterval, func() {
		for _, task := range tasks {
			for more := true; more; {
				var err error
				if more, err = task(ctx); err != nil {
					log.Debug("housekeeping failed", "error", err) // only the loss of the journal fails it, which is reported
					return
				}
			}
		}
	})
}

// housekeeper has the tasks that need nothing but the namespace.
type housekeeper struct {
	editor    *editor
	namespace *namespaceStore
	safeMode  *safeMode
	clock     *clock

	// The trash's clock has counted the time up to trashCounted, as long as it was last set at the date trashClockMoved.
	trashCounted    time.Time
	trashClockMoved wire.Time
}

func (h *housekeeper) expireTrash(ctx context.Context) (more bool, err error) {
	var request namespace.ExpireTrashRequest
	now := h.clock.now()
	due := readNamespace(h.namespace, func(ns *namespace.Namespace) (due bool) {
		if moved := ns.TrashClockMoved(); moved != h.trashClockMoved || h.trashCounted.IsZero() {
			h.trashClockMoved, h.trashCounted = moved, now
		}
		request, due = ns.TrashDue(wire.TimeOf(h.clock.date()), now.Sub(h.trashCounted))
		return due && h.safeMode.permit(ns, adding) == nil
	})
	if !due {
		return false, nil
	}
	err = logOwnEdit(ctx, h.editor, namespace.ExpireTrash, &request)
	h.trashClockMoved, h.trashCounted = readNamespace(h.namespace, (*namespace.Namespace).TrashClockMoved), now
	return true, err
}

func (h *housekeeper) reclaim(ctx context.Context) (more bool, err error) {
	due := readNamespace(h.namespace, func(ns *namespace.Namespace) bool { return h.safeMode.permit(ns, freeing) == nil && ns.ReclaimDue() })
	if !due {
		return false, nil
	}
	return true, logOwnEdit(ctx, h.editor, namespace.Reclaim, &namespace.ReclaimRequest{Entries: 1024})
}

func (h *housekeeper) rotateKeys(ctx context.Context) (more bool, err error) {
	var newest wire.TokenKey
	due := readNamespace(h.namespace, func(ns *namespace.Namespace) bool {
		newest = ns.Settings.Keys.Newest()
		// A key from the future was made by a wrong clock, and must not stay for good.
		return h.clock.date().Sub(newest.Made.Std()).Abs() >= ns.Policy().TokenKeyPeriod && h.safeMode.permit(ns, steering) == nil
	})
	if !due {
		return false, nil
	}
	key := wire.NewTokenKey(newest.ID + 1)
	key.Made = wire.TimeOf(h.clock.date())
	return false, logOwnEdit(ctx, h.editor, namespace.RotateKeys, &key)
}

// multipartExpiry returns the task that looks for abandoned uploads once a minute.
func (h *housekeeper) multipartExpiry() housekeepingTask {
	looked := h.clock.now()
	return func(ctx context.Context) (more bool, err error) {
		now := h.clock.now()
		if now.Sub(looked) < time.Minute || readNamespace(h.namespace, func(ns *namespace.Namespace) error { return h.safeMode.permit(ns, adding) }) != nil {
			return false, nil
		}
		due := h.namespace.freeze().AbandonedMultiparts(wire.TimeOf(h.clock.date()))
		if len(due.IDs) == 0 {
			looked = now
			return false, nil
		}
		return true, logOwnEdit(ctx, h.editor, namespace.ExpireMultiparts, &due)
	}
}
