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
	whole, err := c.locate(ctx, wire.LocateRequest{Path: path})
	return whole.Status, whole.Blocks, err
}

// locate joins the pages of all the blocks that a request asks for.
func (c *Client) locate(ctx context.Context, asked wire.LocateRequest) (whole wire.LocateReply, err error) {
	path := asked.Path
	for restarts := 0; restarts <= maxLocateRestarts; {
		request := asked
		last := len(whole.Blocks) - 1
		if last >= 0 {
			request.Offset = whole.Blocks[last].Offset
			if start, length := wire.Span(asked.Offset, asked.Length, whole.Status.Size); asked.Length > 0 {
				request.Length = start + length - request.Offset
			}
		}
		page, err := queryAt(ctx, c, path, wire.Locate, &request)
		switch {
		case err != nil:
			return wire.LocateReply{}, err
		case last < 0:
			whole = page
		case continues(&page, &whole):
			page.Blocks = append(whole.Blocks[:last], page.Blocks...)
			whole = page
		default:
			whole = wire.LocateReply{}
			restarts++
			continue
		}
		start, length := wire.Span(asked.Offset, asked.Length, whole.Status.Size)
		if n := len(whole.Blocks); n == 0 || whole.Blocks[n-1].Offset+whole.Blocks[n-1].Block.Length >= start+length {
			whole.Status = namedAs(whole.Status, path, request.Path)
			return whole, nil
		}
	}
	return wire.LocateReply{}, wire.Unavailable.Errorf("it keeps being replaced while its blocks are listed").At(path)
}

// continues reports whether page starts with the last block that is held, in the same file.
func continues(page, held *wire.LocateReply) bool {
	last := held.Blocks[len(held.Blocks)-1]
	return page.Status.ID == held.Status.ID && len(page.Blocks) > 0 && (held.Object == nil || page.Object != nil && page.Object.ETag == held.Object.ETag) &&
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
