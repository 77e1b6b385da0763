package datanode

import (
	"context"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
	"dfsctl/wire/rpc"
)

const (
	// stripePiece is how much of each shard is worked on at a time.
	stripePiece = 256 << 10
	// stripesAhead is how many stripes of one block are being read.
	stripesAhead = 2
)

// stripeMemory is the most that work on a coded block holds: the stripes on their way in and out, and the block's checksums.
func stripeMemory(c wire.Coding) int64 {
	stripe := min(c.ShardLength(), stripePiece) * int64(c.Code.Fragments())
	return min((stripesAhead+2)*stripe+c.Stored()/wire.ChunkSize*wire.ChecksumSize*int64(c.Code.Parity+1), copyMemory)
}

// admitCoding checks an order to work on fragments.
func (n *node) admitCoding(ctx context.Context, order wire.Order) error {
	settings, err := n.settings.await(ctx)
	if err != nil {
		return err
	}
	if err := settings.Level.Require(wire.Level2, "erasure coding"); err != nil {
		return err
	}
	return n.fence.admit(order)
}

func (n *node) encodeBlock(ctx context.Context, call *rpc.Call, request *wire.EncodeBlockRequest) (reply wire.EncodeBlockReply, err error) {
	c, block := request.Coding, wire.BlockRequest{Block: request.Coding.Block, Token: request.ReadToken}
	if err := n.admitCoding(ctx, request.Order); err != nil {
		return reply, err
	}
	if err := checkEncodeRequest(request); err != nil {
		return reply, err
	}
	if _, err := n.admitRead(ctx, call, &block); err != nil {
		return reply, err
	}
	n.load.Add(1)
	defer n.load.Add(-1)
	if err := n.encodingMemory.Acquire(ctx, stripeMemory(c)); err != nil {
		return reply, err
	}
	defer n.encodingMemory.Release(stripeMemory(c))

	holders := request.Sources
	if n.store.Lookup(c.Block.ID).Covers(c.Block) {
		holders = append([]wire.Node{{Name: n.name}}, holders...)
	}
	encoder := erasure.NewEncoder(c)
	tasks, ctx := errgroup.WithContext(ctx)
	outboxes := make([]chan piece, len(request.Targets))
	for i, target := range request.Targets {
		outboxes[i] = make(chan piece, 1)
		tasks.Go(func() error { return n.sendFragment(ctx, target, c.Fragment(i), request.WriteToken, outboxes[i]) })
	}
	tasks.Go(func() error { return n.cut(ctx, n.sourcesOf(block, holders), encoder, outboxes) })
	if err := tasks.Wait(); err != nil {
		return reply, err
	}
	return wire.EncodeBlockReply{CRCs: encoder.Coding().CRCs}, nil
}

func checkEncodeRequest(request *wire.EncodeBlockRequest) error {
	if err := erasure.CheckLayout(request.Coding); err != nil {
		return err
	}
	code, distinct := request.Coding.Code, len(slices.Compact(slices.Sorted(slices.Values(wire.Names(request.Targets)))))
	if len(request.Targets) != code.Fragments() || distinct != code.Fragments() || len(request.Sources) > wire.MaxReplication {
		return wire.Invalid.Errorf("code %v takes %d different targets, and at most %d sources", code, code.Fragments(), wire.MaxReplication)
	}
	return nil
}

// cut reads a block, and puts each fragment's bytes in its outbox.
func (n *node) cut(ctx context.Context, from *sources, encoder *erasure.Encoder, outboxes []chan piece) error {
	c := encoder.Coding()
	post := func(index int, p piece) error {
		select {
		case outboxes[index] <- p:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	read := func(ctx context.Context, offset, length int64) ([]erasure.Stripe, error) {
		stripe, err := from.stripe(ctx, c, offset, int(length))
		return []erasure.Stripe{stripe}, err
	}
	offset := int64(0)
	err := pull(ctx, c.ShardLength(), stripePiece, stripesAhead, read, func(stripe erasure.Stripe) error {
		length := len(stripe[0].B)
		if err := n.repairs.pace(ctx, length*c.Code.Data); err != nil {
			return err
		}
		sums, err := encoder.Add(stripe)
		for i := 0; i < len(stripe) && err == nil; i++ {
			err = post(i, piece{offset, stripe.Take(i), sums[i]})
		}
		offset += int64(length)
		return err
	})
	for i := 0; i < len(outboxes) && err == nil; i++ {
		err = inPieces(offset, encoder.Trailer(i), func(p piece) error { return post(i, p) })
	}
	return err
}

// inPieces passes on data, which lies at offset in a replica. use releases each piece.
func inPieces(offset int64, data []byte, use func(piece) error) error {
	for part := range slices.Chunk(data, copyPiece) {
		p := piece{offset, wire.BufferOf(part), wire.Checksums(nil).Append(offset, part)}
		if err := use(p); err != nil {
			return err
		}
		offset += int64(len(part))
	}
	return nil
}

// stripe reads the same range of each data shard from a block's copies.
func (s *sources) stripe(ctx context.Context, c wire.Coding, offset int64, length int) (erasure.Stripe, error) {
	stripe := erasure.NewStripe(c.Code)
	for i := range c.Code.Data {
		var pieces []piece
		if start, size := erasure.InBlock(c, i, offset, length); size > 0 {
			var err error
			if pieces, err = s.assemble(ctx, start, int64(size)); err != nil {
				stripe.Release()
				return nil, err
			}
		}
		stripe[i] = padded(pieces, length)
	}
	return stripe, nil
}

// padded takes over pieces, and returns their bytes with zeros up to length.
func padded(pieces []piece, length int) *wire.Buffer {
	if len(pieces) == 1 && len(pieces[0].data.B) == length {
		return pieces[0].data
	}
	whole := wire.NewBuffer(length)
	rest := whole.B
	for _, p := range pieces {
		rest = rest[copy(rest, p.data.B):]
		p.Release()
	}
	clear(rest)
	return whole
}

// sendFragment stores what comes from outbox on target. It returns once the whole fragment is synced there.
func (n *node) sendFragment(ctx context.Context, target wire.Node, fragment wire.Block, token wire.Token, outbox <-chan piece) error {
	request := wire.PipelineRequest{Block: fragment.ID, Stamp: fragment.Stamp, Token: token, Size: fragment.Length}
	pipeline, err := n.pool.OpenPipeline(ctx, []wire.Node{target}, request)
	if err != nil {
		return err
	}
	halves, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, pipeline.Close)
	defer pipeline.Close()
	halves.Go(func() error {
		for {
			if _, err := pipeline.ReceiveAck(); err == io.EOF { //nolint:errorlint // it is returned bare
				return nil
			} else if err != nil {
				return err
			}
		}
	})
	halves.Go(func() (err error) {
		keepAlive := time.NewTicker(rpc.PipelineKeepAlive) // a low bandwidth can keep the next piece waiting
		defer keepAlive.Stop()
		for sent := int64(0); sent < fragment.Length && err == nil; {
			p := piece{offset: sent}
			select {
			case p = <-outbox:
			case <-keepAlive.C:
			case <-ctx.Done():
				return ctx.Err()
			}
			sent += int64(len(p.data.Bytes()))
			err = pipeline.Send(&wire.Packet{Offset: p.offset, Checksums: p.sums, Last: sent == fragment.Length}, p.data.Bytes())
			p.Release()
		}
		return err
	})
	return halves.Wait()
}
