package client

import (
	"context"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
)

// Blocks returns how many blocks the file had when it was opened.
func (r *Reader) Blocks() int { return len(r.blocks) }

// ChecksumFirst is Client.Checksum for the first length bytes of the file, as it was when opened.
func (r *Reader) ChecksumFirst(length int64) (wire.CRC, error) {
	if length < 0 || length > r.status.Size {
		return 0, wire.Invalid.Errorf("it has %d bytes, not %d", r.status.Size, length).At(r.path)
	}
	var blocks []wire.LocatedBlock
	for _, b := range r.blocks {
		if b.start < length {
			b.mu.Lock()
			first := *b.located
			b.mu.Unlock()
			first.Block.Length = min(b.length, length-b.start)
			blocks = append(blocks, first)
		}
	}
	return r.client.checksumOf(r.ctx, r.path, blocks)
}

func (c *Client) checksumOf(ctx context.Context, path string, blocks []wire.LocatedBlock) (whole wire.CRC, err error) {
	parts := make([]wire.CRC, len(blocks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(checksumsAtOnce)
	for i := range blocks {
		group.Go(func() (err error) {
			parts[i], err = newBlockReader(c, path, &blocks[i]).checksum(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, at(path, err)
	}
	for i, part := range parts {
		whole = whole.Concat(part, blocks[i].Block.Length)
	}
	return whole, nil
}
