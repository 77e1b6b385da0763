package client

import (
	"context"
	"slices"

	"dfsctl/wire"
)

// UnconfirmedError means that a change was made, but the status could not be read afterwards.
type UnconfirmedError struct{ Err error }

func (e *UnconfirmedError) Error() string { return e.Err.Error() }
func (e *UnconfirmedError) Unwrap() error { return e.Err }

// EnterSafeMode makes the cluster read-only until LeaveSafeMode, and returns all reasons for safe mode.
func (c *Client) EnterSafeMode(ctx context.Context) ([]wire.SafeModeReason, error) {
	return c.setSafeMode(ctx, wire.SetSafeModeRequest{On: true})
}

// NeedForce returns the reasons for safe mode that only force can lift: all but an operator's order.
func NeedForce(reasons []wire.SafeModeReason) []wire.SafeModeReason {
	return slices.DeleteFunc(slices.Clone(reasons), func(r wire.SafeModeReason) bool { return r.Code == wire.SafeModeOperator })
}

// LeaveSafeMode ends safe mode, and returns the reasons that remain, such as a full disk. The caller
// passes the reasons that the user has seen and agreed to lift, so that force is never used unasked.
func (c *Client) LeaveSafeMode(ctx context.Context, agreed []wire.SafeModeReason) (remaining []wire.SafeModeReason, err error) {
	return c.setSafeMode(ctx, wire.SetSafeModeRequest{Force: len(NeedForce(agreed)) > 0})
}

func (c *Client) setSafeMode(ctx context.Context, request wire.SetSafeModeRequest) ([]wire.SafeModeReason, error) {
	if _, err := Change(ctx, c, wire.SetSafeMode, &request); err != nil {
		return nil, err
	}
	status, err := c.Status(ctx)
	if err != nil {
		return nil, &UnconfirmedError{err}
	}
	return status.SafeMode, nil
}
