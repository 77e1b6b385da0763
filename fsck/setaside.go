package fsck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// SetAside yields, in order, the blocks that this cluster's history cannot account for. An error ends it.
func SetAside(ctx context.Context, cluster *client.Client) iter.Seq2[wire.LocatedBlock, error] {
	return func(yield func(wire.LocatedBlock, error) bool) {
		for request := new(wire.ListSetAsideRequest); ; {
			page, err := client.Query(ctx, cluster, wire.ListSetAside, request)
			if err != nil {
				yield(wire.LocatedBlock{}, err)
			}
			if err != nil || len(page.Blocks) == 0 {
				return
			}
			for _, block := range page.Blocks {
				if !yield(block, nil) {
					return
				}
				request.After = block.Block.ID
			}
		}
	}
}

// Holders names the nodes that have a set-aside block's replicas or fragments, and are not dead.
func Holders(block wire.LocatedBlock) []wire.NodeName {
	var keepers []wire.NodeName
	if block.Coded != nil {
		for _, f := range block.Coded.Fragments {
			keepers = append(keepers, f.Node.Name)
		}
	}
	return union(wire.Names(block.Replicas), keepers)
}

// SalvageSetAside copies a set-aside block to LostAndFound/blk_ID, and what follows a damaged
// part to blk_ID.OFFSET. It keeps the block, and any copy that it made before.
func SalvageSetAside(ctx context.Context, cluster *client.Client, block wire.LocatedBlock) (s Salvaged, err error) {
	if len(Holders(block)) == 0 {
		return s, wire.Unavailable.Errorf("only dead DataNodes hold it")
	}
	if err := cluster.MkdirAll(ctx, LostAndFound, private); err != nil {
		return s, err
	}
	name := wire.JoinPath(LostAndFound, block.Block.ID.String())
	options := client.CreateOptions{Attributes: wire.Attributes{Mode: new(wire.Mode(0o600))}, SizeHint: block.Block.Length}
	err = eachRun(cluster.Remains(ctx, []wire.LocatedBlock{block}), func(offset int64, run io.Reader) error {
		path := name
		if offset > 0 {
			path = fmt.Sprintf("%s.%d", name, offset)
		}
		stored, err := cluster.Stat(ctx, path)
		if errors.Is(err, wire.NotFound) {
			stored.Size, err = cluster.Put(ctx, path, run, options)
		}
		s = Salvaged{Path: name, Bytes: s.Bytes + stored.Size, Pieces: s.Pieces + 1}
		return err
	})
	return s, err
}

// PurgeSetAside deletes the set-aside blocks up to last from the live DataNodes, and counts them.
func PurgeSetAside(ctx context.Context, cluster *client.Client, last wire.BlockID) (purged int, err error) {
	var request wire.BlocksRequest
	flush := func() error {
		reply, err := client.QueryPatiently(ctx, cluster, wire.PurgeSetAside, &request)
		purged, request.Blocks = purged+reply.Purged, nil
		return err
	}
	for block, err := range SetAside(ctx, cluster) {
		if err == nil && len(request.Blocks) == wire.MaxPage {
			err = flush()
		}
		if err != nil {
			return purged, err
		}
		if block.Block.ID > last {
			break
		}
		request.Blocks = append(request.Blocks, block.Block.ID)
	}
	err = flush()
	return purged, err
}
