package client

import (
	"context"

	"dfsctl/wire"
)

// Events returns the events after one, oldest first, and with an error those that it got. The NameNode bounds their number.
func (c *Client) Events(ctx context.Context, after wire.EventID) (events []wire.Event, err error) {
	for {
		page, err := Query(ctx, c, wire.ListEvents, &wire.ListEventsRequest{After: after})
		if err != nil || len(page.Events) == 0 {
			return events, err
		}
		events, after = append(events, page.Events...), page.Events[len(page.Events)-1].ID
	}
}

// Listing is one page of a directory.
type Listing struct {
	wire.ListReply
	Entries []wire.FileStatus
}

// ListPage is List for those who keep their own place.
func (c *Client) ListPage(ctx context.Context, request wire.ListRequest) (page Listing, err error) {
	l := &lister{client: c, request: request}
	if err := l.fetch(ctx); err != nil {
		return page, at(request.Path, err)
	}
	page.ListReply, l.reply.More = l.reply, false
	err = l.run(ctx, func(entry wire.FileStatus, _ error) bool {
		page.Entries = append(page.Entries, entry)
		return true
	})
	return page, at(request.Path, err)
}
