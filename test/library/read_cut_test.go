package library

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/erasure"
	"dfsctl/wire/rpc"
)

// startCut returns a coded file that ends inside its last data shard, while the trash keeps the longer version.
func startCut(t *testing.T, size int) *codedFile {
	left := size - 99_999
	f := startCoded(t, threePlusTwo, size)
	f.convert(threePlusTwo)
	f.pauseRepair()
	_, err := f.TruncateWith(f.ctx, codedPath, int64(left), client.TruncateOptions{})
	check(t, err)
	f.data = f.data[:left]
	return f
}

func TestACutBlockReadsTheSameWhileFragmentsFail(t *testing.T) {
	f := startCut(t, 4*mib) // smaller fragments would be packed, where flip does not find them
	f.readEveryWay()
	f.flip(2, 100)
	f.readEveryWay()
	f.holder(0).Stop()
	f.readEveryWay()
}

func TestTheReaderOfACutBlockLearnsNothingOfWhatWasCutOff(t *testing.T) {
	f := startCut(t, 600_000)
	block, coding := f.blocks(codedPath)[0], f.coded.Coding
	if !block.Coded.Cut() || len(block.Coded.Coding.CRCs) > 0 {
		t.Fatalf("the reader is given the fragments' token or CRCs: %+v", block.Coded)
	}
	if _, err := f.CheckParity(f.ctx, block); !errors.Is(err, wire.Denied) {
		t.Errorf("the check of parity gives %v", err)
	}
	f.put("/other", []byte("x"))
	other := f.blocks("/other")[0]
	pool := newPool(t, f.cluster.Credentials(wire.Identity{Name: "admin", Role: wire.RoleAdmin}))
	for _, fragment := range block.Coded.Fragments {
		conn, err := pool.Conn(f.ctx, fragment.Node.Endpoint())
		check(t, err)
		own := coding.Fragment(fragment.Index)
		plain := wire.ReadBlockRequest{BlockRequest: wire.BlockRequest{Block: own, Token: block.Token}, Length: wire.ChunkSize}
		if _, _, err := conn.ReadBlock(f.ctx, &plain); !errors.Is(err, wire.BadToken) {
			t.Errorf("a read of fragment %d gives %v", fragment.Index, err)
		}
		request := wire.ReadCutRequest{Index: 2, Fragment: own.ID, Fragments: block.Coded.Fragments}
		request.Block, request.Token, request.Length = block.Block, block.Token, int(coding.ShardLength())
		_, shard, err := rpc.Exchange(f.ctx, conn, wire.ReadCut, &request, nil)
		check(t, err)
		start, _ := erasure.InBlock(coding, request.Index, 0, request.Length)
		if want := slices.Concat(f.data[start:], make([]byte, request.Length))[:request.Length]; !bytes.Equal(shard.B, want) {
			t.Errorf("the holder of fragment %d gives other bytes than the file's end and zeros", fragment.Index)
		}
		for what, refused := range map[string]struct {
			kind   wire.Kind
			change func(*wire.ReadCutRequest)
		}{
			"the coded length": {wire.BadToken, func(r *wire.ReadCutRequest) { r.Block.Length = coding.Block.Length }},
			"parity":           {wire.Invalid, func(r *wire.ReadCutRequest) { r.Index = coding.Code.Data }},
			"the descriptor":   {wire.Invalid, func(r *wire.ReadCutRequest) { r.Offset = wire.ChunkSize }},
		} {
			changed := request
			refused.change(&changed)
			if _, _, err := rpc.Exchange(f.ctx, conn, wire.ReadCut, &changed, nil); !errors.Is(err, refused.kind) {
				t.Errorf("asking for %s gives %v", what, err)
			}
		}
		request.Block, request.Token = other.Block, other.Token
		if _, _, err := rpc.Exchange(f.ctx, conn, wire.ReadCut, &request, nil); !errors.Is(err, wire.NotFound) {
			t.Errorf("another block's token gives %v", err)
		}
	}
}

func TestADamagedDescriptorCostsTheRemainsOfACutBlockNothing(t *testing.T) {
	f := startCut(t, 4*mib)
	const lost, spared = 10 * wire.ChunkSize, 20 * wire.ChunkSize
	f.flip(0, f.coded.Coding.ShardLength())
	for _, index := range []int{0, 3, 4} {
		f.flip(index, lost)
	}
	for _, index := range []int{1, 3, 4} { // which leaves too few to rebuild that chunk of fragment 0
		f.flip(index, spared)
	}
	shard := int(f.coded.Coding.ShardLength())
	remains := f.Remains(f.ctx, f.blocks(codedPath))
	for _, span := range [][2]int{{0, lost}, {lost + wire.ChunkSize, shard + spared}, {shard + spared + wire.ChunkSize, len(f.data)}} {
		offset, err := remains.Next()
		check(t, err)
		run, err := io.ReadAll(remains)
		if check(t, err); offset != int64(span[0]) {
			t.Fatalf("a run of the remains starts at %d, want %d", offset, span[0])
		}
		sameBytes(t, "remains", run, f.data[span[0]:span[1]])
	}
}
