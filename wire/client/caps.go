package client

import (
	"context"
	"time"

	"dfsctl/wire"
)

// SetCap changes a user's cap at once, and returns it as it now is. It needs format level 2.
func (c *Client) SetCap(ctx context.Context, request wire.SetCapRequest) (wire.Cap, error) {
	return Change(ctx, c, wire.SetCap, &request)
}

// LiftCap removes both bounds of a user's cap.
func (c *Client) LiftCap(ctx context.Context, user string) error {
	_, err := c.SetCap(ctx, wire.SetCapRequest{User: user, Calls: new(int64(0)), Bandwidth: new(int64(0))})
	return err
}

// Caps returns all caps to an administrator, and else the caller's own.
func (c *Client) Caps(ctx context.Context) (wire.Caps, error) {
	if level, err := c.Level(ctx); err != nil || level < wire.Level2 {
		return nil, err
	}
	reply, err := Query(ctx, c, wire.ListCaps, &wire.Empty{})
	return reply.Caps, err
}

// extend starts the timeout again. To wait for one's turn under a cap is progress.
func (retry *retrier) extend() { retry.deadline = time.Now().Add(retry.client.config.Timeout) }

// repeatWhileCapped follows an attempt at a DataNode that ended in err. The node has done the waiting.
func (c *Client) repeatWhileCapped(ctx context.Context, err error, call func(context.Context) error) error {
	for wire.KindOf(err) == wire.Capped {
		attempt, cancel := context.WithTimeout(ctx, c.config.Timeout)
		err = call(attempt)
		cancel()
	}
	return err
}
