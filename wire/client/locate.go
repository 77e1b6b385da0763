package client

import (
	"context"

	"dfsctl/wire"
)

const (
	// maxLocateRestarts is how often Locations starts again because the file has changed under it.
	maxLocateRestarts = 10
	checksumsAtOnce   = 16
)

// Locations describes a file and all its blocks, each with its replicas nearest first.
func (c *Client) Locations(ctx context.Context, path string) (wire.FileStatus, []wire.LocatedBlock, error) {
	var whole wire.LocateReply
	for restarts := 0; restarts <= maxLocateRestarts; {
		request := &wire.LocateRequest{Path: path}
		last := len(whole.Blocks) - 1
		if last >= 0 {
			request.Offset = whole.Blocks[last].Offset
		}
		page, err := queryAt(ctx, c, path, wire.Locate, request)
		switch {
		case err != nil:
			return wire.FileStatus{}, nil, err
		case last < 0:
			whole = page
		case continues(&page, &whole):
			whole = wire.LocateReply{Status: page.Status, Blocks: append(whole.Blocks[:last], page.Blocks...)}
		default:
			whole = wire.LocateReply{}
			restarts++
			continue
		}
		if n := len(whole.Blocks); n == 0 || whole.Blocks[n-1].Offset+whole.Blocks[n-1].Block.Length >= whole.Status.Size {
			return namedAs(whole.Status, path, request.Path), whole.Blocks, nil
		}
	}
	return wire.FileStatus{}, nil, wire.Unavailable.Errorf("it keeps being replaced while its blocks are listed").At(path)
}

// continues reports whether page starts with the last block that is held, in the same file.
func continues(page, held *wire.LocateReply) bool {
	last := held.Blocks[len(held.Blocks)-1]
	return page.Status.ID == held.Status.ID && len(page.Blocks) > 0 &&
		page.Blocks[0].Block.ID == last.Block.ID && page.Blocks[0].Offset == last.Offset
}

// Checksum returns the CRC32C of a file's whole content. It moves no content where two replicas agree on it.
func (c *Client) Checksum(ctx context.Context, path string) (wire.CRC, error) {
	_, blocks, err := c.Locations(ctx, path)
	if err != nil {
		return 0, err
	}
	return c.checksumOf(ctx, path, blocks)
}
