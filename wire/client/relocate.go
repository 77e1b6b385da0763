package client

import (
	"context"

	"dfsctl/wire"
)

// relocate gets the block's present replicas and a fresh token.
func (b *blockReader) relocate(ctx context.Context, token wire.Token) error {
	located, err := Query(ctx, b.client, wire.Relocate, &wire.RelocateRequest{Token: token})
	if wire.KindOf(err) == wire.BadToken && b.path != "" {
		located, err = b.locateByPath(ctx, err)
	}
	if wire.KindOf(err) == wire.NotFound {
		return wire.NotFound.Errorf("it was deleted or truncated while it was being read")
	} else if err != nil {
		return err
	}
	b.update(located)
	return nil
}

// update takes the block's present places.
func (b *blockReader) update(located wire.LocatedBlock) {
	b.mu.Lock()
	// A replica that a later append left behind still has the bytes that we are after.
	located.Block.Stamp = b.located.Block.Stamp
	// Answers may come out of order, and a length that rose again would let a cut block's zeros pass for its bytes.
	located.Block.Length = min(located.Block.Length, b.located.Block.Length)
	b.located = &located
	fragments := b.fragments
	if fragments != nil && located.Coded != nil && located.Coded.Coding.First == fragments.coding.First {
		fragments.update(&located)
		fragments = nil
	} else {
		b.fragments = nil
	}
	b.mu.Unlock()
	if fragments != nil {
		fragments.close()
	}
}

// locateByPath serves a reader whose token's key is gone, as all are when an authority retires.
// It returns refusal unless the path still leads to the block.
func (b *blockReader) locateByPath(ctx context.Context, refusal error) (wire.LocatedBlock, error) {
	request, _ := b.candidates()
	page, err := queryAt(ctx, b.client, b.path, wire.Locate, &wire.LocateRequest{Path: b.path, Offset: b.start})
	switch {
	case err != nil && wire.KindOf(err) != wire.NotFound:
		return wire.LocatedBlock{}, err
	case len(page.Blocks) == 0 || page.Blocks[0].Block.ID != request.Block.ID:
		return wire.LocatedBlock{}, refusal
	}
	return page.Blocks[0], nil
}
