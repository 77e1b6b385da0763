package client

import (
	"context"
	"errors"
	"io"

	"dfsctl/wire"
)

// Remains reads what is left of damaged blocks, as runs of consecutive bytes. It takes each chunk from
// any replica that has it sound, and passes over one only when every replica says that it is damaged.
// Of a coded block it rebuilds what it can, and passes over the shards that too few fragments are left to rebuild.
type Remains struct {
	client *Client
	ctx    context.Context
	blocks []wire.LocatedBlock // the first is being read
	reader *blockReader

	// offset is where the next fetch starts in the block, and stride how much it asks for.
	offset int64
	stride int
	held   *wire.Buffer
	unread []byte
	// position is the place of unread in the file, and runEnd where the current run has got to.
	position, runEnd int64
}

// Remains reads some of a file's blocks, given in order, or a block that is set aside.
func (c *Client) Remains(ctx context.Context, blocks []wire.LocatedBlock) *Remains {
	return &Remains{client: c, ctx: ctx, blocks: blocks, stride: wire.MaxPacketBytes, runEnd: -1}
}

// Next drops the rest of the current run, and returns the offset of the next, or io.EOF.
func (r *Remains) Next() (offset int64, err error) {
	if _, err := io.Copy(io.Discard, r); err != nil {
		return 0, err
	}
	if err := r.fill(); err != nil {
		return 0, err
	}
	r.runEnd = r.position
	return r.position, nil
}

// Read reads the current run.
func (r *Remains) Read(p []byte) (int, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	if r.position != r.runEnd {
		return 0, io.EOF
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	r.position += int64(n)
	r.runEnd = r.position
	return n, nil
}

// fill fetches the next sound bytes, unless some are unread.
func (r *Remains) fill() error {
	for len(r.unread) == 0 {
		r.held.Release()
		if r.held = nil; len(r.blocks) == 0 {
			return io.EOF
		}
		block := &r.blocks[0]
		if r.offset >= block.Block.Length {
			r.blocks, r.reader, r.offset = r.blocks[1:], nil, 0
			continue
		}
		if r.reader == nil {
			r.reader = newBlockReader(r.client, "", block)
			r.reader.release(false) // so that it holds nothing, since nobody closes it
		}
		end := r.reader.reach(r.offset, sequence{})
		if fragments := r.reader.onlyCoded(); fragments != nil && fragments.lacks(r.offset) {
			r.offset = end
			continue
		}
		data, err := r.reader.fetch(r.ctx, r.offset, int(min(int64(r.stride), end-r.offset)), sequence{})
		if err != nil && !errors.Is(err, wire.Corrupt) {
			data.Release()
			return err
		}
		r.held, r.unread, r.position = data, data.Bytes(), block.Offset+r.offset
		r.offset += int64(len(r.unread))
		r.stride = min(2*r.stride, wire.MaxPacketBytes)
		if err != nil { // damage often goes on, and a large fetch would be halved all the way down again
			r.offset, r.stride = r.offset+wire.ChunkSize, wire.ChunkSize
		}
	}
	return nil
}
