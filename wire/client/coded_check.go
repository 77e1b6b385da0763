package client

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// checksum returns the CRC of as much of the block's start as the logged CRCs and the writer's checksums tell.
// They tell nothing of a block that has lost too many fragments, which must not pass for sound.
func (r *codedReader) checksum(ctx context.Context) (crc wire.CRC, length int64) {
	order := r.order()
	if len(order) < r.coding.Code.Data || !r.holds(r.block.length) || r.cut.Load() {
		return 0, 0
	}
	crc, length = erasure.PrefixCRC(r.coding, r.block.length)
	if rest := (r.block.length - length) / wire.ChunkSize * wire.ChunkSize; rest > 0 {
		if sums, err := r.sources(r.newRoundup(), order).WritersChecksums(ctx, length, rest); err == nil {
			return crc.Concat(sums.Whole(rest), rest), length + rest
		}
	}
	return crc, length
}

// CheckParity reads all the fragments that a block from Locations has, and codes the block again. It returns the indexes of
// those that are damaged, or differ from the result or from their logged CRCs. It fails if a node does not serve its
// fragment, or too few are left. A block without fragments has none that is wrong.
func (c *Client) CheckParity(ctx context.Context, block wire.LocatedBlock) (wrong []int, err error) {
	if block.Coded == nil {
		return nil, nil
	}
	if block.Coded.Cut() {
		return nil, wire.Denied.Errorf("the fragments of %v hold bytes that were cut off the file, so only `dfsctl fsck --verify` can check them", block.Block.ID)
	}
	b := newBlockReader(c, "", &block)
	defer b.release(false)
	r := b.coded()
	if r == nil {
		return nil, erasure.Check(block.Coded.Coding)
	}
	coding := r.coding
	check := parityCheck{reader: r, encoder: erasure.NewEncoder(coding), complete: true}
	for _, index := range slices.Sorted(slices.Values(r.order())) {
		check.held = append(check.held, &checkedFragment{index: index})
	}
	if len(check.held) < coding.Code.Data {
		return nil, wire.Unavailable.Errorf("%v has %d fragments on live DataNodes, and needs %d", coding.Block.ID, len(check.held), coding.Code.Data)
	}
	for offset := int64(0); offset < coding.ShardLength(); offset += stripeLength {
		if err := check.addStripe(ctx, span{offset, int(min(stripeLength, coding.ShardLength()-offset))}); err != nil {
			return nil, err
		}
	}
	if err := check.addTrailers(ctx); err != nil {
		return nil, err
	}
	again := check.encoder.Coding().CRCs
	dataIsRight := check.complete && slices.Equal(again[:coding.Code.Data], coding.CRCs[:coding.Code.Data])
	for _, f := range check.held {
		if f.damaged || f.crc != coding.CRCs[f.index] || dataIsRight && f.differs {
			wrong = append(wrong, f.index)
		}
	}
	if len(wrong) == 0 && !slices.Equal(again, coding.CRCs) {
		return nil, wire.Corrupt.Errorf("the fragments of %v do not give the bytes that were coded", coding.Block.ID)
	}
	return wrong, nil
}

type parityCheck struct {
	reader  *codedReader
	encoder *erasure.Encoder
	held    []*checkedFragment
	// complete means that every stripe so far had enough sound shards to be coded again.
	complete bool
}

type checkedFragment struct {
	index int
	crc   wire.CRC
	// damaged means that it fails its own checksums, and differs that it is not what coding the data again gives.
	damaged, differs bool
}

// note takes the outcome of reading a fragment, and returns an error if the check cannot go on.
func (p *parityCheck) note(f *checkedFragment, err error) error {
	if err != nil && !errors.Is(err, wire.Corrupt) {
		return wire.KindOf(err).Errorf("fragment %d of %v could not be read: %v", f.index, p.reader.coding.Block.ID, err)
	}
	f.damaged = f.damaged || err != nil
	return nil
}

func (p *parityCheck) addStripe(ctx context.Context, s span) error {
	code, try := p.reader.coding.Code, p.reader.newRoundup()
	stripe, stored := erasure.NewStripe(code), erasure.NewStripe(code)
	defer stripe.Release()
	defer stored.Release()
	var fetches errgroup.Group
	for _, f := range p.held {
		fetches.Go(func() (err error) {
			stripe[f.index], err = p.reader.fetch(ctx, try, f.index, s, false)
			f.crc = f.crc.Update(stripe[f.index].Bytes())
			return p.note(f, err)
		})
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	if p.complete = p.complete && stripe.Rebuild(code, 0, code.Data) == nil; !p.complete {
		return nil
	}
	for i := code.Data; i < len(stripe); i++ {
		stored[i] = stripe.Take(i)
	}
	_, err := p.encoder.Add(stripe)
	for _, f := range p.held {
		f.differs = f.differs || stored[f.index] != nil && !bytes.Equal(stored[f.index].B, stripe[f.index].Bytes())
	}
	return err
}

func (p *parityCheck) addTrailers(ctx context.Context) error {
	coding := p.reader.coding
	for _, f := range p.held {
		want := p.encoder.Trailer(f.index)
		copy(want[len(want)-wire.DescriptorSize:], erasure.Descriptor(coding, f.index))
		trailer, err := p.reader.sources(p.reader.newRoundup(), nil).Bytes(ctx, f.index, coding.ShardLength(), int64(len(want)))
		if err := p.note(f, err); err != nil {
			return err
		}
		f.differs = f.differs || !bytes.Equal(trailer, want)
	}
	return nil
}
