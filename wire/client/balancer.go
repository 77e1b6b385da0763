package client

import (
	"context"
	"errors"
	"slices"

	"dfsctl/wire"
)

// Balancer describes the latest run.
func (c *Client) Balancer(ctx context.Context) (wire.BalancerStatus, error) {
	return Query(ctx, c, wire.GetBalancer, &wire.Empty{})
}

// PlanBalancer works out what a run would do, and moves nothing.
func (c *Client) PlanBalancer(ctx context.Context, goal wire.BalancerGoal) (wire.BalancerPlan, error) {
	return QueryPatiently(ctx, c, wire.PlanBalancer, &goal)
}

// StartBalancer starts a run or, if one is running or paused, joins it. A run that is joined keeps its own goal.
func (c *Client) StartBalancer(ctx context.Context, goal wire.BalancerGoal) (status wire.BalancerStatus, joined bool, err error) {
	before, err := c.Balancer(ctx)
	if err != nil {
		return status, false, err
	}
	status, err = Change(ctx, c, wire.StartBalancer, &wire.StartBalancerRequest{Goal: goal})
	return status, status.ID == before.ID || !SameGoal(status.Goal, goal), err
}

// SameGoal reports whether two goals ask the same, in whatever order they name their nodes.
func SameGoal(a, b wire.BalancerGoal) bool {
	same := func(a, b []wire.NodeName) bool { return slices.Equal(distinct(a), distinct(b)) }
	return a.Threshold == b.Threshold && a.VolumesOnly == b.VolumesOnly && a.VolumeBandwidth == b.VolumeBandwidth &&
		same(a.Include, b.Include) && same(a.Exclude, b.Exclude) && same(a.Source, b.Source)
}

func distinct(names []wire.NodeName) []wire.NodeName {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// SteerBalancer makes the current run running, paused or stopped. Only stopping is allowed without one.
func (c *Client) SteerBalancer(ctx context.Context, state wire.BalancerState) (wire.BalancerStatus, error) {
	return Change(ctx, c, wire.SteerBalancer, &wire.SteerBalancerRequest{State: state})
}

// SetBalancerBandwidth bounds the bytes a second that each DataNode takes in, also for moves under way. 0 is no bound.
func (c *Client) SetBalancerBandwidth(ctx context.Context, perSecond int64) error {
	return c.UpdatePolicy(ctx, func(policy *wire.Policy) error {
		policy.BalancerBandwidth = perSecond
		return policy.Check()
	})
}

// UpdatePolicy applies edit to the cluster's policy, keeping what others change meanwhile. edit may be called again.
func (c *Client) UpdatePolicy(ctx context.Context, edit func(*wire.Policy) error) error {
	for {
		current, version, err := c.Policy(ctx)
		if err != nil {
			return err
		}
		wanted := current
		if err := edit(&wanted); err != nil || wanted == current {
			return err
		}
		// Stale means that another change went through, so the loop as a whole makes progress.
		if err := c.SetPolicy(ctx, wanted, version); !errors.Is(err, wire.Stale) {
			return err
		}
	}
}

// Placement returns the rule in force at path.
func (c *Client) Placement(ctx context.Context, path string) (wire.PlacementReply, error) {
	return Query(ctx, c, wire.GetPlacement, &wire.PathRequest{Path: path})
}

// SetPlacement gives a directory a rule. An empty policy is the cluster's; without together too, the rule is removed.
func (c *Client) SetPlacement(ctx context.Context, dir string, policy wire.Placement, together bool) error {
	_, err := Change(ctx, c, wire.SetPlacement, &wire.SetPlacementRequest{Path: dir, Policy: policy, Together: together})
	return err
}
