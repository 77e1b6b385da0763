package client

import (
	"context"
	"errors"
	"slices"

	"dfsctl/wire"
)

// sameContentByStatus tells whether two entries have the same content, if their statuses are enough to know.
// Any two directories have.
func sameContentByStatus(a, b wire.FileStatus) (same, known bool) {
	if a.ID == 0 || b.ID == 0 || a.Dir != b.Dir || a.Size != b.Size || a.Target != b.Target {
		return false, true
	}
	same = a.Size == 0 || a.IsLink() || a.ID == b.ID && a.Version == b.Version && a.ModTime == b.ModTime
	return same, same
}

// blockLikeness is how much of their blocks two files share. A file that was restored from a snapshot has
// a new ID, and only its blocks show what it is.
type blockLikeness int

const (
	unknownBlocks blockLikeness = iota // the caller may not read one of them, or it has gone
	otherBlocks
	sameFirstBlock
	sameBlocks
)

func (c *Client) compareBlocks(ctx context.Context, a, b string) (blockLikeness, error) {
	var lists [2][]blockAt
	for i, path := range []string{a, b} {
		var err error
		if lists[i], err = c.blocksOf(ctx, path); errors.Is(err, wire.Denied) || errors.Is(err, wire.NotFound) {
			return unknownBlocks, nil
		} else if err != nil {
			return unknownBlocks, err
		}
	}
	switch {
	case slices.Equal(lists[0], lists[1]):
		return sameBlocks, nil
	case len(lists[0]) > 0 && len(lists[1]) > 0 && lists[0][0].id == lists[1][0].id:
		return sameFirstBlock, nil
	}
	return otherBlocks, nil
}

type blockAt struct {
	id  wire.BlockID
	end int64
}

func (c *Client) blocksOf(ctx context.Context, path string) ([]blockAt, error) {
	return collect(paged(func(offset int64) (page []blockAt, next int64, err error) {
		reply, err := queryAt(ctx, c, path, wire.Locate, &wire.LocateRequest{Path: path, Offset: offset})
		for _, b := range reply.Blocks {
			next = b.Offset + b.Block.Length
			page = append(page, blockAt{b.Block.ID, next})
		}
		if next >= reply.Status.Size {
			next = 0
		}
		return page, next, err
	}))
}
