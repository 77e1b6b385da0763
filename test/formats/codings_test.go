package formats

import (
	"slices"
	"testing"

	"dfsctl/node/blockstore"
	"dfsctl/node/namespace"
	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

var storyCode = wire.ErasureCode{Data: 2, Parity: 1}

// tellOfCodings leaves blocks that are coded, were coded and are being coded, and one with fragments from lost edits.
func (a *author) tellOfCodings(dir string) {
	reserve := func(name string) (*wire.StoredBlock, wire.BlockID) {
		b := a.put(dir+name, a.finished(3*wire.ChunkSize+10))
		return b, log(a, namespace.ReserveFragments, namespace.ReserveFragmentsRequest{Block: b.Block, Code: storyCode}).Range.First
	}
	coded := a.encode(reserve("/coded"))
	log(a, namespace.CodeBlock, coded)
	must(a.t, a.store.Delete([]wire.Replica{a.store.Lookup(coded.Block.ID)}))
	log(a, namespace.Truncate, wire.TruncateRequest{Path: dir + "/coded", Length: 2 * wire.ChunkSize, SkipTrash: true})
	a.extend(dir+"/coded", nil, 20)

	decoded := a.encode(reserve("/decoded"))
	log(a, namespace.CodeBlock, decoded)
	log(a, namespace.DecodeBlock, namespace.DecodeBlockRequest{Block: decoded.Block.ID, First: decoded.First})
	_, released := reserve("/released")
	log(a, namespace.ReleaseFragments, namespace.ReleaseFragmentsRequest{Firsts: []wire.BlockID{released}})
	reserve("/reserved")

	inherited, err := a.ns.Locate(&admin, &wire.LocateRequest{Path: "/upgraded/packed"}, 1)
	must(a.t, err)
	neverIssued := a.ns.Mark().Floor - 100
	log(a, namespace.AdoptCoding, a.encode(&wire.StoredBlock{Block: inherited.Blocks[0].Block}, neverIssued))

	for _, request := range slices.Collect(a.ns.Misweighed(a.ns.Forgiven)) {
		log(a, namespace.Reweigh, request)
	}
}

// readBlock takes a coded block from its data fragments.
func readBlock(t *testing.T, ns *namespace.Namespace, store *blockstore.Store, b wire.Block) (content []byte) {
	pieces := []wire.Block{b}
	if c, coded := ns.Coding(b.ID); coded {
		pieces = nil
		for i := range c.Code.Data {
			pieces = append(pieces, wire.Block{ID: c.Fragment(i).ID, Stamp: wire.FragmentStamp, Length: c.ShardLength()})
		}
	}
	for _, piece := range pieces {
		data := make([]byte, piece.Length)
		_, err := store.Read(piece, 0, data, nil)
		must(t, err)
		content = append(content, data...)
	}
	return content[:b.Length]
}

// encode stores a block's fragments.
func (a *author) encode(b *wire.StoredBlock, first wire.BlockID) wire.Coding {
	c := wire.Coding{Code: storyCode, Block: b.Block, First: first}
	data, _ := bytesOf(b, 0)
	stripe, encoder := erasure.NewStripe(c.Code), erasure.NewEncoder(c)
	defer stripe.Release()
	for i := range c.Code.Data {
		stripe[i] = wire.NewBuffer(int(c.ShardLength()))
		clear(stripe[i].B)
		data = data[copy(stripe[i].B, data):]
	}
	_, err := encoder.Add(stripe)
	must(a.t, err)
	for i, shard := range stripe {
		fragment, content := c.Fragment(i), slices.Concat(shard.B, encoder.Trailer(i))
		w, err := a.store.Create(fragment.ID, fragment.Stamp, fragment.Length, func() {})
		must(a.t, err)
		must(a.t, w.Write(0, content, wire.Checksums{}.Append(0, content)))
		must(a.t, w.Finish())
	}
	return encoder.Coding()
}
