package client

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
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
			first := *b.location()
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

// checksum reads what stored checksums do not tell of the block.
func (b *blockReader) checksum(ctx context.Context) (crc wire.CRC, err error) {
	b.release(false) // so that it holds nothing afterwards
	var offset int64
	if fragments := b.coded(); fragments != nil {
		crc, offset = fragments.checksum(ctx)
	} else if agreed, found := b.agreedChecksum(ctx); found {
		return agreed, nil
	}
	for ; offset < b.length && err == nil; offset += wire.MaxPacketBytes {
		var data *wire.Buffer
		data, err = b.fetch(ctx, offset, int(min(b.length-offset, wire.MaxPacketBytes)), sequence{})
		crc = crc.Update(data.Bytes())
		data.Release()
	}
	return crc, err
}

// agreedChecksum believes stored checksums only when two replicas agree, because they can rot as the bytes can.
func (b *blockReader) agreedChecksum(ctx context.Context) (crc wire.CRC, found bool) {
	retry := b.client.newRetrier()
	request, replicas := b.candidates()
	var answers []wire.CRC
	for i, hedgeable := 0, len(replicas); i < len(replicas); i++ {
		answered := false
		hedged, _ := b.ask(ctx, &retry, replicas[i:max(hedgeable, i+1)], request, b.firstChunk(), func(ctx context.Context, conn *rpc.Conn, request wire.BlockRequest) error {
			reply, err := rpc.Invoke(ctx, conn, wire.BlockChecksum, &request)
			crc, answered = reply.CRC, err == nil
			return err
		})
		if hedged.Release(); !answered {
			if hedged != nil { // it is asked again last, which costs less than reading the block
				replicas = append(slices.Clip(replicas), replicas[i])
			}
			continue
		}
		if slices.Contains(answers, crc) {
			return crc, true
		}
		answers = append(answers, crc)
	}
	return 0, false
}
