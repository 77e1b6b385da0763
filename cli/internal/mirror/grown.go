package mirror

import (
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// minKept is the size up to which a file is sent whole more quickly than it is compared.
const minKept = wire.MaxSmallBlock

// mayHaveGrown reports whether the target of x may be the start of its source.
func (p *planning) mayHaveGrown(x *pair) bool {
	target := &x.target
	return p.Reuse && target.Size > minKept && target.Size < x.source.Size && !target.Open && !p.Damaged[target.Path]
}

// hasOnlyGrown compares the old part. The copy does that again, as the source may change until then.
func (p *planning) hasOnlyGrown(x *pair) bool {
	source, resumable := p.Source.(transfer.Resumable)
	if !resumable {
		return false
	}
	rest, _, want, err := source.OpenAfter(p.ctx, x.source.Entry, x.target.Size)
	if err != nil {
		return false
	}
	defer rest.Close()
	got, err := p.Target.Checksum(p.ctx, x.target.Entry)
	return err == nil && got == want
}
