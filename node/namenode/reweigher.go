package namenode

import (
	"context"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// reweigher keeps the stored bytes of files, and so all totals and quotas, in step with the coding of their blocks.
type reweigher struct {
	*housekeeper
	// settled is the namespace's ReweighAfter at the last search that found nothing.
	settled wire.TxID
	next    time.Time
}

// restPerSearch is how many times as long as a search took the next one waits, since each reads every file.
const restPerSearch = 4

func (r *reweigher) run(ctx context.Context) { every(ctx, tickInterval, func() { r.search(ctx) }) }

func (r *reweigher) search(ctx context.Context) {
	var after wire.TxID
	var inherited wire.BlockID
	began := r.clock.now()
	if began.Before(r.next) || !readNamespace(r.namespace, func(ns *namespace.Namespace) bool {
		after, inherited = ns.ReweighAfter, ns.Forgiven
		return after != r.settled && r.safeMode.permit(ns, freeing) == nil
	}) {
		return
	}
	found := false
	var searching time.Duration
	for request := range r.namespace.freeze().Misweighed(inherited) {
		searching += r.clock.now().Sub(began)
		if len(request.Files) > 0 {
			if found = true; logOwnEdit(ctx, r.editor, namespace.Reweigh, &request) != nil {
				break // only the loss of the journal fails it, which is reported
			}
		}
		if began = r.clock.now(); ctx.Err() != nil {
			return
		}
	}
	if r.next = r.clock.now().Add(restPerSearch * searching); !found {
		r.settled = after
	}
}
