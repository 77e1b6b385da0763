package client

import (
	"context"
	"iter"
	"time"

	"dfsctl/wire"
)

// SetSchedule has the NameNode take a snapshot of dir every so often, and remove the oldest of those that it took
// once there are more than keep. To lower keep removes snapshots at once.
func (c *Client) SetSchedule(ctx context.Context, dir string, every time.Duration, keep int64) error {
	return c.setSchedule(ctx, &wire.SetScheduleRequest{Path: dir, Every: every, Keep: keep})
}

// EndSchedule ends the schedule of dir, if it has one, and leaves its snapshots.
func (c *Client) EndSchedule(ctx context.Context, dir string) error {
	return c.setSchedule(ctx, &wire.SetScheduleRequest{Path: dir, Off: true})
}

func (c *Client) setSchedule(ctx context.Context, request *wire.SetScheduleRequest) error {
	err := c.RequireLevel2(ctx, "a snapshot schedule")
	if err == nil {
		_, err = changeAt(ctx, c, wire.SetSchedule, request, request.Path)
	}
	return err
}

// Schedules yields those of path and of the directories below it. An error ends it.
func (c *Client) Schedules(ctx context.Context, path string) iter.Seq2[wire.Schedule, error] {
	return paged(func(after wire.FileID) ([]wire.Schedule, wire.FileID, error) {
		if err := c.RequireLevel2(ctx, "a snapshot schedule"); err != nil {
			return nil, 0, err
		}
		reply, err := queryAt(ctx, c, path, wire.ListSchedules, &wire.ListSchedulesRequest{Path: path, After: after})
		return reply.Schedules, reply.Next, err
	})
}
