package workload

import (
	"context"
	"time"

	"dfsctl/wire"
)

// list records a listing of one page as one call. Each page of a longer one shows another moment, so all that is
// promised is that the names rise, and that each entry, or its absence, was true at some time during the listing.
func (a *actor) list(ctx context.Context, in *arena, v view) *call {
	whole := &call{verb: list, view: v, client: a.number, guest: a.guest, from: time.Since(a.began), start: a.clock.Add(1)}
	entries, err := a.readListing(ctx, in.path(v), &whole.seen)
	whole.err, whole.end, whole.to = err, a.clock.Add(1), time.Since(a.began)
	if err != nil || a.listPage == 0 || entries < a.listPage {
		a.record(in, whole)
		return whole
	}
	for n := range name(names) {
		part := *whole
		part.verb, part.name = listed, n
		a.record(in, &part)
	}
	if entries > a.listPage {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.totals.Paged++
	}
	return whole
}

func (a *actor) readListing(ctx context.Context, dir string, seen *[names]sight) (entries int, err error) {
	var least name
	for status, err := range a.client.List(ctx, dir) {
		if err != nil {
			return 0, err
		}
		n := name(status.Name[0] - 'a')
		if n < least || n >= names || n.String() != status.Name {
			return 0, wire.Invalid.Errorf("the listing has %q, which is stray, repeated or out of order", status.Name)
		}
		seen[n], least, entries = sightOf(status), n+1, entries+1
	}
	return entries, nil
}
