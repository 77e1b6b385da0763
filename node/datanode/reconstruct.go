package datanode

import (
	"context"

	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/erasure"
	"dfsctl/wire/rpc"
)

func (n *node) reconstruct(ctx context.Context, call *rpc.Call, request *wire.ReconstructRequest) (none wire.Empty, err error) {
	c, block := request.From.Coding, request.Block
	if err := n.admitCoding(ctx, request.Order); err != nil {
		return none, err
	}
	if err := checkReconstructRequest(request); err != nil {
		return none, err
	}
	if _, err := n.admitRead(ctx, call, &wire.BlockRequest{Block: c.Fragment(c.Code.Data), Token: request.From.Token}); err != nil {
		return none, err
	}
	return none, n.receive(ctx, block, n.repairs, stripeMemory(c), func(replica *blockstore.Copy) error {
		from := n.fragmentsOf(&request.From)
		if block.ID == c.Block.ID {
			return from.rebuildBlock(ctx, block.Length, replica)
		}
		return from.rebuildFragment(ctx, int(block.ID-c.First), replica)
	})
}

func checkReconstructRequest(request *wire.ReconstructRequest) error {
	c, block := request.From.Coding, request.Block
	if err := erasure.Check(c); err != nil {
		return err
	}
	isFragment := c.IDs().Contains(block.ID) && block == c.Fragment(int(block.ID-c.First))
	if !isFragment && (block.Length < 0 || !c.Block.Covers(block)) {
		return wire.Invalid.Errorf("%v with stamp %d and %d bytes is no part of the coding of %v", block.ID, block.Stamp, block.Length, c.Block.ID)
	}
	return checkIndexes(c.Code, request.From.Fragments)
}

func checkIndexes(code wire.ErasureCode, fragments []wire.LocatedFragment) error {
	if len(fragments) > code.Fragments()*wire.MaxReplication {
		return wire.Invalid.Errorf("%d places are too many for the fragments of code %v", len(fragments), code)
	}
	for _, f := range fragments {
		if f.Index < 0 || f.Index >= code.Fragments() {
			return wire.Invalid.Errorf("code %v has no fragment %d", code, f.Index)
		}
	}
	return nil
}

// fragmentSources are the nodes from which one coded block is rebuilt.
type fragmentSources struct {
	coding   wire.Coding
	throttle *copyThrottle
	byIndex  []*sources
	// order has the indexes that some node holds, best first.
	order []int
	// trusted are those that are read by themselves where they are all that is wanted.
	trusted map[int]bool
}

func (n *node) fragmentsOf(coded *wire.CodedBlock) *fragmentSources {
	f := &fragmentSources{coding: coded.Coding, throttle: n.repairs, byIndex: make([]*sources, coded.Coding.Code.Fragments()), trusted: map[int]bool{}}
	for _, located := range coded.Fragments {
		i := located.Index
		if f.byIndex[i] == nil {
			f.byIndex[i] = n.sourcesOf(wire.BlockRequest{Block: f.coding.Fragment(i), Token: coded.Token}, nil)
			f.order, f.trusted[i] = append(f.order, i), !located.Avoid
		}
		f.byIndex[i].nodes = append(f.byIndex[i].nodes, located.Node)
	}
	return f
}

// pull passes on every stripe in order, with at least the data shards from first up to end.
func (f *fragmentSources) pull(ctx context.Context, first, end int, use func(erasure.Stripe) error) error {
	c := f.coding
	read := func(ctx context.Context, offset, length int64) (erasure.Stripe, error) {
		fetch := func(ctx context.Context, index int) (*wire.Buffer, error) {
			p, err := f.byIndex[index].fetch(ctx, offset, length)
			if err == nil {
				err = f.throttle.pace(ctx, int(length))
			}
			return p.data, err
		}
		if end == first+1 && f.trusted[first] {
			if shard, err := fetch(ctx, first); err == nil {
				stripe := erasure.NewStripe(c.Code)
				stripe[first] = shard
				return stripe, nil
			}
		}
		stripe, err := erasure.Gather(ctx, c, f.order, 0, fetch)
		if err != nil {
			return nil, err
		}
		return stripe, stripe.Rebuild(c.Code, first, end)
	}
	return pull(ctx, c.ShardLength(), stripePiece, stripesAhead, func(ctx context.Context, offset, length int64) ([]erasure.Stripe, error) {
		return inHalves(ctx, offset, length, read)
	}, use)
}

// rebuildFragment codes the block again and keeps one fragment, so that every shard's CRC vouches for it.
func (f *fragmentSources) rebuildFragment(ctx context.Context, index int, replica *blockstore.Copy) error {
	encoder := erasure.NewEncoder(f.coding)
	err := f.pull(ctx, 0, f.coding.Code.Data, func(stripe erasure.Stripe) error {
		sums, err := encoder.Add(stripe)
		if err != nil {
			return err
		}
		return replica.Write(replica.Length(), stripe[index].B, sums[index])
	})
	if err != nil {
		return err
	}
	for i, crc := range encoder.Coding().CRCs {
		if err := erasure.CheckCRC(f.coding, i, crc); err != nil {
			return err
		}
	}
	return writeOn(replica, encoder.Trailer(index))
}

// rebuildBlock writes the block's first length bytes. It reads the last of their shards to its end, for the sake of its CRC.
func (f *fragmentSources) rebuildBlock(ctx context.Context, length int64, replica *blockstore.Copy) error {
	for index := 0; replica.Length() < length; index++ {
		var crc wire.CRC
		err := f.pull(ctx, index, index+1, func(stripe erasure.Stripe) error {
			shard := stripe[index].B
			crc = crc.Update(shard)
			return writeOn(replica, shard[:min(int64(len(shard)), length-replica.Length())])
		})
		if err != nil {
			return err
		}
		if err := erasure.CheckCRC(f.coding, index, crc); err != nil {
			return err
		}
	}
	return nil
}

func writeOn(replica *blockstore.Copy, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return replica.Write(replica.Length(), data, wire.Checksums(nil).Append(replica.Length(), data))
}
