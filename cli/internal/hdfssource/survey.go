package hdfssource

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"dfsctl/wire"
)

// summaryTimeout is long because the NameNode counts a whole tree to tell its quota.
const summaryTimeout = 10 * time.Minute

// LeftBehind is what a directory has in HDFS and its copy does not get.
type LeftBehind struct {
	// NameQuota and SpaceQuota are 0 if they are not set.
	NameQuota, SpaceQuota int64
	Snapshots             []string
}

// Survey finds what would be left behind of dir.
func (s *Source) Survey(ctx context.Context, dir string) (left LeftBehind, err error) {
	if _, _, frozen := wire.CutSnapshot(dir); frozen {
		return left, nil
	}
	err = s.pool.do(ctx, func(c *connection) (err error) {
		if left.Snapshots, err = c.snapshots(dir); err != nil {
			return err
		}
		defer c.nameNode.silence.Store(c.nameNode.silence.Swap(int64(max(summaryTimeout, c.timeout))))
		summary, err := c.client.GetContentSummary(dir)
		if err != nil {
			return err
		}
		if names := int64(summary.NameQuota()); names > 0 && names != math.MaxInt64 { // which the root has
			left.NameQuota = names
		}
		left.SpaceQuota = max(summary.SpaceQuota(), 0)
		return nil
	})
	return left, err
}

func (c *connection) snapshots(dir string) ([]string, error) {
	list, err := c.client.Open(wire.JoinPath(dir, wire.SnapshotDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return list.Readdirnames(0)
}
