package datanode

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/erasure"
)

// codingCluster has a block on its last two nodes, and codes it 3+2 onto the first five.
type codingCluster struct {
	*cluster
	data   []byte
	coding wire.Coding
}

func newCodingCluster(t *testing.T, size int, adjust ...func(*wire.Policy)) *codingCluster {
	c := &codingCluster{cluster: newCluster(t, 0, adjust...), data: content(size)}
	c.nameNode.change(func() { c.nameNode.settings.Level = wire.Level2 })
	for range 7 {
		c.start(c.addNode())
	}
	c.coding = wire.Coding{Code: wire.ErasureCode{Data: 3, Parity: 2}, Block: c.write(1, c.data, c.nodes[5:]...), First: 100}
	return c
}

func (c *codingCluster) fragmentsToken(write wire.Stamp) wire.Token {
	return c.nameNode.keys.Sign(wire.Grant{
		User: "nn1", Blocks: c.coding.IDs(), Write: write, Length: wire.MaxBlockSize, Expires: wire.TimeOf(time.Now().Add(time.Hour)),
	})
}

func (c *codingCluster) encodeRequest() wire.EncodeBlockRequest {
	return wire.EncodeBlockRequest{
		Order: term(5), Coding: c.coding, Sources: targets(c.nodes[5:]...), Targets: targets(c.nodes[:5]...),
		ReadToken: c.token("nn1", 1, 0), WriteToken: c.fragmentsToken(wire.FragmentStamp),
	}
}

func (c *codingCluster) encode(on *testNode) error {
	reply, err := call(c.orders, on, wire.EncodeBlock, c.encodeRequest())
	c.coding.CRCs = reply.CRCs
	return err
}

func (c *codingCluster) reconstructRequest(block wire.Block, from ...int) wire.ReconstructRequest {
	request := wire.ReconstructRequest{Order: term(5), Block: block, From: wire.CodedBlock{Coding: c.coding, Token: c.fragmentsToken(0)}}
	for _, index := range from {
		request.From.Fragments = append(request.From.Fragments, wire.LocatedFragment{Index: index, Node: c.nodes[index].Node})
	}
	return request
}

func (c *codingCluster) reconstruct(on *testNode, block wire.Block, from ...int) error {
	_, err := call(c.orders, on, wire.Reconstruct, c.reconstructRequest(block, from...))
	return err
}

// fragment is what a fragment must hold, worked out in one stripe.
func (c *codingCluster) fragment(index int) []byte {
	stripe, shard := erasure.NewStripe(c.coding.Code), int(c.coding.ShardLength())
	whole := append(slices.Clone(c.data), make([]byte, c.coding.Code.Data*shard-len(c.data))...)
	for i := range c.coding.Code.Data {
		stripe[i] = &wire.Buffer{B: whole[i*shard:][:shard]}
	}
	encoder := erasure.NewEncoder(c.coding)
	must(encoder.Add(stripe))
	return slices.Concat(stripe[index].B, encoder.Trailer(index))
}

func (c *codingCluster) wantFragments() {
	c.t.Helper()
	for i, n := range c.nodes[:5] {
		c.wantContent(c.coding.Fragment(i), c.fragment(i), n)
		c.wantReported(c.coding.Fragment(i), wire.ReplicaFinished, n)
	}
}

func (c *codingCluster) wantNone(block wire.Block, on *testNode) {
	c.t.Helper()
	block.Length = 1
	_, err := c.read(on, block)
	wantKind(c.t, err, wire.NotFound)
}

// largeBlock has shards that are too large for a pack, and ends inside a chunk.
const largeBlock = 3<<20 + 100_001

func TestFragmentsAreDurableAndDescribeThemselves(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	for _, size := range []int{1, 3 * wire.ChunkSize, 4*wire.ChunkSize + 7, largeBlock} {
		c := newCodingCluster(t, size)
		check(t, c.encode(c.nodes[size%7]))
		for _, n := range c.nodes[:5] {
			c.powerCut(n)
		}
		c.wantFragments()
		for i, n := range c.nodes {
			reply := must(call(c.orders, n, wire.DescribeFragments, wire.DescribeFragmentsRequest{Order: term(5), IDs: []wire.BlockID{1, 100, 101, 102, 103, 104}}))
			if want := []wire.Coding{c.coding}; i < 5 && !reflect.DeepEqual(reply.Codings, want) || i >= 5 && len(reply.Codings) > 0 {
				t.Fatalf("%s describes %+v, and the coding is %+v", n.Name, reply.Codings, c.coding)
			}
		}
	}
}

func TestEncodingTakesEachChunkFromACopyThatHasItSound(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	c := newCodingCluster(t, largeBlock)
	c.nodes[5].flip(1, 10)
	c.nodes[6].flip(1, 10+wire.ChunkSize)
	check(t, c.encode(c.nodes[5]))
	c.wantFragments()

	c.coding.First = 200
	c.nodes[5].flip(1, largeBlock-1)
	c.nodes[6].flip(1, largeBlock-1)
	wantKind(t, c.encode(c.nodes[5]), wire.Corrupt)
	for i, n := range c.nodes[:5] {
		c.wantNone(c.coding.Fragment(i), n)
	}
}

func TestEncodingFailsIfATargetCannotSync(t *testing.T) {
	c := newCodingCluster(t, largeBlock)
	c.nodes[4].disk.SetHook(func(op disk.Op, path string) error {
		if op == disk.OpSync && strings.Contains(path, "blk_104") {
			return errors.New("the disk is broken")
		}
		return nil
	})
	if err := c.encode(c.nodes[0]); err == nil || !strings.Contains(err.Error(), "dn5") {
		t.Fatalf("got %v, want an error that names dn5", err)
	}
}

func TestReconstructionGivesEveryFragmentAndTheBlock(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector")
	}
	c := newCodingCluster(t, largeBlock)
	check(t, c.encode(c.nodes[0]))
	for index := range 5 {
		check(t, c.reconstruct(c.nodes[6], c.coding.Fragment(index), (index+1)%5, (index+2)%5, (index+3)%5))
		c.wantContent(c.coding.Fragment(index), c.fragment(index), c.nodes[6])
	}
	for i, length := range []int{largeBlock, int(c.coding.ShardLength()), 5000, 2<<20 + 1} {
		block := blockOf(1, wire.FirstStamp, c.data[:length])
		check(t, c.reconstruct(c.nodes[i], block, 1, 3, 4))
		c.powerCut(c.nodes[i])
		c.wantContent(block, c.data[:length], c.nodes[i])
		c.wantReported(block, wire.ReplicaFinished, c.nodes[i])
	}
	wantKind(t, c.reconstruct(c.nodes[5], c.coding.Fragment(0), 1, 2), wire.Unavailable)
}

func TestReconstructionGetsAroundDamageAndASourceThatFailsHalfway(t *testing.T) {
	c := newCodingCluster(t, largeBlock)
	check(t, c.encode(c.nodes[0]))
	for i := range 4 { // only one fragment is sound in all of the first stripe
		c.nodes[i].flip(c.coding.Fragment(i).ID, int64(i)*wire.ChunkSize)
	}
	check(t, c.reconstruct(c.nodes[0], c.coding.Fragment(0), 1, 2, 3, 4))
	c.wantContent(c.coding.Fragment(0), c.fragment(0), c.nodes[0])

	c = newCodingCluster(t, largeBlock)
	check(t, c.encode(c.nodes[0]))
	var reads atomic.Int64
	c.nodes[1].disk.SetHook(func(op disk.Op, path string) error {
		if op == disk.OpRead && strings.HasSuffix(path, "blk_101") && reads.Add(1) > 2 {
			return errors.New("the disk is broken")
		}
		return nil
	})
	check(t, c.reconstruct(c.nodes[5], c.coding.Fragment(0), 1, 2, 3, 4))
	c.wantContent(c.coding.Fragment(0), c.fragment(0), c.nodes[5])
	if reads.Load() <= 2 {
		t.Fatal("the source never failed")
	}
}

func TestWhatDiffersFromTheLoggedCRCsIsNotStored(t *testing.T) {
	c := newCodingCluster(t, 100_000)
	check(t, c.encode(c.nodes[0]))
	c.coding.CRCs[0]++
	for _, block := range []wire.Block{c.coding.Fragment(0), c.coding.Fragment(4), c.coding.Block} {
		wantKind(t, c.reconstruct(c.nodes[1], block, 1, 2, 3), wire.Corrupt)
		c.wantNone(block, c.nodes[1])
	}
}

func TestABlockIsRebuiltAroundAFragmentThatIsToBeAvoided(t *testing.T) {
	c := newCodingCluster(t, 100_000)
	check(t, c.encode(c.nodes[0]))
	right := c.coding
	c.data[0]++
	c.coding.Block = c.write(2, c.data, c.nodes[5:]...)
	c.data[0]--
	wrong := c.encodeRequest() // gives dn2 a fragment 0 that passes its own checksums
	wrong.ReadToken, wrong.Targets = c.token("nn1", 2, 0), targets(c.nodes[1:6]...)
	must(call(c.orders, c.nodes[5], wire.EncodeBlock, wrong))

	c.coding = right
	request := c.reconstructRequest(right.Block, 1, 2, 3)
	request.From.Fragments = append(request.From.Fragments, wire.LocatedFragment{Index: 0, Node: c.nodes[1].Node, Avoid: true})
	must(call(c.orders, c.nodes[4], wire.Reconstruct, request))
	c.wantContent(right.Block, c.data, c.nodes[4])
}

func TestOrdersForFragmentsAreChecked(t *testing.T) {
	c := newCodingCluster(t, 100_000)
	n := c.nodes[0]
	check(t, c.encode(n))
	for kind, spoilers := range map[wire.Kind][]func(*wire.EncodeBlockRequest){
		wire.Invalid: {
			func(r *wire.EncodeBlockRequest) { r.Coding.Code.Data = 0 },
			func(r *wire.EncodeBlockRequest) { r.Coding.Block.Length = 0 },
			func(r *wire.EncodeBlockRequest) { r.Targets = r.Targets[1:] },
			func(r *wire.EncodeBlockRequest) { r.Targets[1] = r.Targets[0] },
		},
		wire.BadToken: {
			func(r *wire.EncodeBlockRequest) { r.ReadToken = c.token("nn1", 2, 0) },
			func(r *wire.EncodeBlockRequest) { r.WriteToken = c.fragmentsToken(wire.FirstStamp + 1) },
		},
	} {
		for _, spoil := range spoilers {
			request := c.encodeRequest()
			spoil(&request)
			_, err := call(c.orders, n, wire.EncodeBlock, request)
			wantKind(t, err, kind)
		}
	}
	for _, spoil := range []func(*wire.ReconstructRequest){
		func(r *wire.ReconstructRequest) { r.Block.Length++ },
		func(r *wire.ReconstructRequest) { r.Block.ID = 105 },
		func(r *wire.ReconstructRequest) { r.From.Coding.CRCs = nil },
		func(r *wire.ReconstructRequest) { r.From.Fragments[0].Index = 5 },
	} {
		request := c.reconstructRequest(c.coding.Fragment(1), 2, 3, 4)
		spoil(&request)
		_, err := call(c.orders, n, wire.Reconstruct, request)
		wantKind(t, err, wire.Invalid)
	}

	newer := term(5)
	newer.Term++
	must(call(c.orders, n, wire.DescribeFragments, wire.DescribeFragmentsRequest{Order: newer}))
	wantKind(t, c.reconstruct(n, c.coding.Fragment(1), 2, 3, 4), wire.Stale)
	wantKind(t, c.encode(n), wire.Stale)
	_, err := call(c.orders, n, wire.DescribeFragments, wire.DescribeFragmentsRequest{Order: term(5)})
	wantKind(t, err, wire.Stale)

	old := newCluster(t, 1)
	_, err = call(old.orders, old.nodes[0], wire.DescribeFragments, wire.DescribeFragmentsRequest{Order: term(5)})
	wantKind(t, err, wire.Incompatible)
}

func TestAUserCannotMakeOrReopenAFragment(t *testing.T) {
	c := newCodingCluster(t, 100_000)
	check(t, c.encode(c.nodes[0]))
	fragment, to := c.coding.Fragment(0), targets(c.nodes[0])
	_, err := c.user.OpenPipeline(t.Context(), to, c.request(2, wire.FragmentStamp, nil))
	wantKind(t, err, wire.Denied)
	_, err = c.user.OpenPipeline(t.Context(), to, c.request(fragment.ID, 1<<60, &wire.Block{ID: fragment.ID}))
	wantKind(t, err, wire.Stale)
	_, err = call(c.user, c.nodes[1], wire.CopyReplica, wire.CopyReplicaRequest{
		BlockRequest: wire.BlockRequest{Block: fragment, Token: c.token("alice", fragment.ID, 1<<60)}, Sources: to,
	})
	wantKind(t, err, wire.BadToken)
	c.wantFragments()
}

func TestCodingKeepsToTheBandwidthOfRepair(t *testing.T) {
	c := newCodingCluster(t, 300_000, func(p *wire.Policy) { p.RepairBandwidth = 1_000_000 })
	for what, work := range []func() error{
		func() error { return c.encode(c.nodes[0]) },
		func() error { return c.reconstruct(c.nodes[5], c.coding.Fragment(0), 1, 2, 3) },
	} {
		began := time.Now()
		check(t, work())
		if took := time.Since(began); took < 150*time.Millisecond { // a tenth of a second's worth passes at once
			t.Errorf("step %d read 300 kB in %v", what, took)
		}
	}
}
