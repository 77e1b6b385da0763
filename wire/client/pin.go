package client

import (
	"context"

	"dfsctl/wire"
)

// Pin keeps the bytes that r reads until r or its client is closed, even if the file is deleted, replaced or
// truncated. It fails as Changed if the file has changed since it was opened. It needs format level 2.
func (r *Reader) Pin() error {
	if r.closed.Load() {
		return at(r.path, errFileClosed)
	} else if r.unpin != nil {
		return nil
	}
	c := r.client
	return at(r.path, c.inSession(r.ctx, func(s *session) error {
		reply, err := change(r.ctx, s, wire.Pin, &wire.PinRequest{Path: r.path, If: r.status.Unchanged()}, invisible)
		if wire.KindOf(err) == wire.NoAnswer || wire.KindOf(err) == wire.Unavailable {
			s.retire() // it may have a pin that nobody knows of, which ends with it
		}
		if err != nil {
			return err
		}
		s.hold() // it cannot fail while inSession holds the session too
		r.unpin = func() {
			defer s.release()
			ctx, cancel := context.WithTimeout(c.open, closeTimeout)
			defer cancel()
			if _, err := change(ctx, s, wire.Unpin, &wire.UnpinRequest{Pin: reply.Pin}, invisible); err != nil {
				s.retire()
			}
		}
		return nil
	}))
}
