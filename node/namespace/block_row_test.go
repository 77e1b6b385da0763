package namespace

import (
	"testing"

	"dfsctl/wire"
)

// A block that seemed to have longer fragments would be kept as copies for ever.
func TestABlockOfCopiesGainsNoCodedLengthWhenItIsCut(t *testing.T) {
	ns := New(wire.NewestLevel, wire.DefaultPolicy(), wire.TokenKey{ID: 1, Secret: []byte("secret")}, 0)
	b := BlockInfo{Block: wire.Block{ID: 7, Stamp: wire.FirstStamp, Length: 6000}, Replication: 3, cut: true}
	b.holders[byFile] = 1
	ns.putBlock(b, BlockInfo{})
	ns.updateBlock(b.ID, func(b *BlockInfo) { b.Length = 4000 })
	if got, _ := ns.Block(b.ID); got.Length != 4000 || got.CodedLength != 0 {
		t.Errorf("it has %d bytes, and its fragments %d", got.Length, got.CodedLength)
	}
}
