package client

import (
	"context"

	"dfsctl/wire"
)

// AddToGroup puts users in a group, at once and whatever their certificates and tokens say.
// Like the next three it is for administrators. The changes need format level 2.
func (c *Client) AddToGroup(ctx context.Context, group string, users ...string) error {
	return c.changeGroup(ctx, wire.GroupAdd, group, users)
}

// RemoveFromGroup takes users out of a group until they are added again, even if their certificates or tokens name it.
func (c *Client) RemoveFromGroup(ctx context.Context, group string, users ...string) error {
	return c.changeGroup(ctx, wire.GroupRemove, group, users)
}

// ForgetInGroup drops the additions and removals of users, so that their certificates and tokens decide again.
func (c *Client) ForgetInGroup(ctx context.Context, group string, users ...string) error {
	return c.changeGroup(ctx, wire.GroupForget, group, users)
}

func (c *Client) changeGroup(ctx context.Context, action wire.GroupAction, group string, users []string) error {
	if err := c.RequireLevel2(ctx, "changing a group"); err != nil {
		return err
	}
	_, err := Change(ctx, c, wire.ChangeGroup, &wire.ChangeGroupRequest{Group: group, Users: users, Action: action})
	return err
}

// Memberships returns all the additions and removals that the cluster keeps.
func (c *Client) Memberships(ctx context.Context) (wire.Memberships, error) {
	if level, err := c.Level(ctx); err != nil || level == wire.Level1 {
		return nil, err
	}
	return collect(paged(func(after wire.Membership) (page []wire.Membership, next wire.Membership, err error) {
		reply, err := Query(ctx, c, wire.ListMemberships, &wire.ListMembershipsRequest{After: after})
		if page = reply.Memberships; len(page) > 0 {
			next = page[len(page)-1]
		}
		return page, next, err
	}))
}

// Groups returns the groups that the caller is in now: those of its certificate, as the cluster has changed them.
func (c *Client) Groups(ctx context.Context) ([]string, error) {
	if level, err := c.Level(ctx); err != nil || level == wire.Level1 {
		return c.config.Credentials.Identity.Groups, err
	}
	reply, err := Query(ctx, c, wire.GetGroups, &wire.Empty{})
	return reply.Groups, err
}
