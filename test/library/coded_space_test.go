package library

import (
	"fmt"
	"io"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestTotalsFollowCodingCuttingAndGoingBackToCopies(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 4, Policy: func(p *wire.Policy) { p.CodeMinSize = 1 }})
	const size, cut = 400_000, 50_000
	code, data := wire.ErasureCode{Data: 2, Parity: 2}, random(size)
	coded := func(length int64) int64 { return wire.Coding{Code: code, Block: wire.Block{Length: length}}.Stored() }
	await := func(stored, trash int64) {
		t.Helper()
		c.Await(fmt.Sprintf("%d bytes are stored, and %d in the trash", stored, trash), func() bool {
			s, err := u.Summarize(u.ctx, "/d")
			return err == nil && s.Stored == stored && s.Trash == trash
		})
		for entry, err := range u.List(u.ctx, "/d") {
			if check(t, err); entry.Stored() != stored {
				t.Errorf("the listing has %+v, want %d bytes stored", entry, stored)
			}
		}
	}
	setCode := func(code wire.ErasureCode) {
		check(t, u.SetStorage(u.ctx, "/d", wire.StorageRule{Storage: wire.Storage{Code: code}, Fields: wire.StorageCode}))
	}

	u.put("/d/f", data)
	before := u.stat("/d/f")
	setCode(code)
	await(coded(size), 0)
	if after := u.stat("/d/f"); after.WithoutCoding() != before {
		t.Errorf("coding made %+v of %+v", after, before)
	}

	check(t, u.Truncate(u.ctx, "/d/f", cut))
	await(coded(size), coded(size))
	_, err := u.EmptyTrash(u.ctx, "", 0)
	check(t, err)
	await(coded(cut), 0)

	check(t, u.SetGuard(u.ctx, wire.SetGuardRequest{Path: "/d", Space: new(coded(cut))}))
	setCode(wire.ErasureCode{})
	await(3*cut, 0)
	u.wantContent("/d/f", data[:cut])
}

func TestWhatWasCutOffForGoodLeavesTheFragments(t *testing.T) {
	const size, left = 100_000, 99_000
	code := wire.ErasureCode{Data: 2, Parity: 1}
	f := startCoded(t, code, size)
	f.convert(code)
	_, err := f.TruncateWith(f.ctx, codedPath, left, client.TruncateOptions{SkipTrash: true})
	check(t, err)
	f.cluster.Await("the block to be coded at its new length", func() bool {
		coded := f.blocks(codedPath)[0].Coded
		return coded != nil && coded.Coding.Block.Length == left
	})
	f.wantContent(codedPath, f.data[:left])
	longer := f.blocks(codedPath)[0]
	longer.Block.Length = size
	if got, _ := io.ReadAll(f.OpenBlock(f.ctx, longer)); len(got) > left {
		t.Errorf("a reader of the shortened file gets %d bytes", len(got))
	}
}
