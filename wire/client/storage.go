package client

import (
	"context"
	"iter"

	"dfsctl/wire"
)

const storageRules = "a storage rule"

// SetStorage gives dir the fields that rule has, and leaves its others. The code and the tier apply to the files that
// are there already too. A code replaces any number of copies, however few failures it survives, unless MaxCopies is set.
func (c *Client) SetStorage(ctx context.Context, dir string, rule wire.StorageRule) error {
	return c.setStorage(ctx, &wire.SetStorageRequest{Path: dir, Rule: rule})
}

// ClearStorage has dir inherit some fields again.
func (c *Client) ClearStorage(ctx context.Context, dir string, fields wire.StorageFields) error {
	return c.setStorage(ctx, &wire.SetStorageRequest{Path: dir, Clear: fields})
}

func (c *Client) setStorage(ctx context.Context, request *wire.SetStorageRequest) error {
	err := c.RequireLevel2(ctx, storageRules)
	if err == nil {
		_, err = changeAt(ctx, c, wire.SetStorage, request, request.Path)
	}
	return err
}

// Storage returns the rules at and above path.
func (c *Client) Storage(ctx context.Context, path string) (wire.StorageReply, error) {
	if err := c.RequireLevel2(ctx, storageRules); err != nil {
		return wire.StorageReply{}, err
	}
	return queryAt(ctx, c, path, wire.GetStorage, &wire.PathRequest{Path: path})
}

// DefaultReplication returns the cluster's, as this client last heard it.
func (c *Client) DefaultReplication(ctx context.Context) (replication int, err error) {
	err = c.inSession(ctx, func(s *session) error {
		replication = s.policy.Load().Replication
		return nil
	})
	return replication, err
}

// StorageRules yields those of path and of the directories below it. An error ends it.
func (c *Client) StorageRules(ctx context.Context, path string) iter.Seq2[wire.DirectoryRule, error] {
	return paged(func(after wire.FileID) ([]wire.DirectoryRule, wire.FileID, error) {
		if err := c.RequireLevel2(ctx, storageRules); err != nil {
			return nil, 0, err
		}
		reply, err := queryAt(ctx, c, path, wire.ListStorage, &wire.ListStorageRequest{Path: path, After: after})
		return reply.Rules, reply.Next, err
	})
}

// SurveyStorage compares the blocks at and below path with their rules. It tells progress, which may be nil, how many files each page had.
func (c *Client) SurveyStorage(ctx context.Context, path string, progress func(files int64)) (sum wire.StorageSurvey, err error) {
	if err := c.RequireLevel2(ctx, storageRules); err != nil {
		return sum, err
	}
	for cursor := []byte(nil); ; {
		page, err := queryAt(ctx, c, path, wire.SurveyStorage, &wire.SurveyStorageRequest{Path: path, Cursor: cursor})
		if sum.Add(page.StorageSurvey); progress != nil {
			progress(page.Files)
		}
		if cursor = page.Cursor; err != nil || len(cursor) == 0 {
			return sum, err
		}
	}
}
