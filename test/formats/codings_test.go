package formats

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

var storyCode = wire.ErasureCode{Data: 2, Parity: 1}

// tellOfCodings leaves blocks that are coded, were coded and are being coded, and one with fragments from lost edits.
func (a *author) tellOfCodings(dir string) {
	reserve := func(name string) (*wire.StoredBlock, wire.BlockID) {
		b := a.put(dir+name, a.finished(3*wire.ChunkSize+10))
		return b, log(a, namespace.ReserveFragments, namespace.ReserveFragmentsRequest{Block: b.Block, Code: storyCode}).Range.First
	}
	log(a, namespace.CodeBlock, a.encode(reserve("/coded")))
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
}

func (a *author) encode(b *wire.StoredBlock, first wire.BlockID) wire.Coding {
	return wire.Coding{Code: storyCode, Block: b.Block, First: first, CRCs: []wire.CRC{1, 2, 3}}
}
