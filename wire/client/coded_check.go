package client

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// checksum returns the CRC of as much of the block's start as the logged CRCs and the writer's checksums tell.
// They tell nothing of a block that has lost too many fragments, which must not pass for sound.
func (r *codedReader) checksum(ctx context.Context) (crc wire.CRC, length int64) {
	order := r.order()
	if len(order) < r.coding.Code.Data {
		return 0, 0
	}
	crc, length = erasure.PrefixCRC(r.coding, r.block.length)
	if rest := (r.block.length - length) / wire.ChunkSize * wire.ChunkSize; rest > 0 {
		if sums, err := r.writersChecksums(ctx, &roundup{retry: r.block.client.newRetrier()}, order, length, rest); err == nil {
			return crc.Concat(sums.Whole(rest), rest), length + rest
		}
	}
	return crc, length
}

// CheckParity reads all the fragments that a block from Locations has, and codes the block again. It returns the indexes of
// those that are damaged, or differ from the result or from their logged CRCs. It fails if a node does not serve its
// fragment, or too few are sound. A block without fragments has none that is wrong.
func (c *Client) CheckParity(ctx context.Context, block wire.LocatedBlock) (wrong []int, err error) {
	if block.Coded == nil {
		return nil, nil
	}
	b := newBlockReader(c, "", &block)
	defer b.release(false)
	r := b.coded()
	if r == nil {
		return nil, erasure.Check(block.Coded.Coding)
	}
	coding, held := r.coding, r.order()
	check := parityCheck{r, held, make([]wire.CRC, len(r.fragments)), make([]bool, len(r.fragments))}
	encoder := erasure.NewEncoder(coding)
	for offset := int64(0); offset < coding.ShardLength(); offset += stripeLength {
		if err := check.addStripe(ctx, encoder, span{offset, int(min(stripeLength, coding.ShardLength()-offset))}); err != nil {
			return nil, err
		}
	}
	again, dataIsRight := encoder.Coding().CRCs, true // if it is not, what was coded from it proves nothing
	for i := range coding.Code.Data {
		dataIsRight = dataIsRight && again[i] == coding.CRCs[i]
	}
	for _, i := range held {
		want := encoder.Trailer(i)
		copy(want[len(want)-wire.DescriptorSize:], erasure.Descriptor(coding, i))
		trailer, err := r.fetchBytes(ctx, &roundup{retry: c.newRetrier()}, i, coding.ShardLength(), int64(len(want)))
		if err != nil && !errors.Is(err, wire.Corrupt) {
			return nil, err
		}
		check.damaged[i] = check.damaged[i] || err != nil || check.crcs[i] != coding.CRCs[i] ||
			dataIsRight && (again[i] != coding.CRCs[i] || !bytes.Equal(trailer, want))
	}
	for i, damaged := range check.damaged {
		if damaged {
			wrong = append(wrong, i)
		}
	}
	if len(wrong) == 0 && !dataIsRight {
		return nil, wire.Corrupt.Errorf("the fragments of %v do not give the bytes that were coded", coding.Block.ID)
	}
	return wrong, nil
}

// parityCheck has what has been read of the fragments that are held, by index.
type parityCheck struct {
	reader  *codedReader
	held    []int
	crcs    []wire.CRC
	damaged []bool
}

func (p *parityCheck) addStripe(ctx context.Context, encoder *erasure.Encoder, s span) error {
	code, try := p.reader.coding.Code, &roundup{retry: p.reader.block.client.newRetrier()}
	stripe, failures := erasure.NewStripe(code), make([]error, code.Fragments())
	defer stripe.Release()
	var fetches sync.WaitGroup
	for _, i := range p.held {
		fetches.Go(func() {
			stripe[i], failures[i] = p.reader.fetch(ctx, try, i, s, false)
			p.crcs[i] = p.crcs[i].Update(stripe[i].Bytes())
		})
	}
	fetches.Wait()
	sound := 0
	for _, i := range p.held {
		switch err := failures[i]; {
		case err == nil:
			sound++
		case errors.Is(err, wire.Corrupt):
			p.damaged[i] = true
		default:
			return wire.KindOf(err).Errorf("fragment %d of %v could not be read: %v", i, p.reader.coding.Block.ID, err)
		}
	}
	if sound < code.Data {
		return wire.Unavailable.Errorf("only %d fragments of %v are sound at byte %d, and it takes %d to check its parity", sound, p.reader.coding.Block.ID, s.offset, code.Data)
	}
	if err := stripe.Rebuild(code, 0, code.Data); err != nil {
		return err
	}
	_, err := encoder.Add(stripe)
	return err
}
