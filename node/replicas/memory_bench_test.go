package replicas_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// BenchmarkMemory reports a NameNode's live bytes for each full block, as three copies and under each code.
// Each block is a file of its own, whose entry counts too. The replicas lie on 120 nodes at random.
func BenchmarkMemory(b *testing.B) {
	const blocks = 200_000
	for _, code := range []wire.ErasureCode{{}, {Data: 3, Parity: 2}, {Data: 6, Parity: 3}, {Data: 10, Parity: 4}} {
		b.Run("code="+code.String(), func(b *testing.B) {
			var inNamespace, inAll float64
			for b.Loop() {
				before := liveBytes()
				log := storeFullBlocks(b, blocks, code)
				inNamespace = liveBytes() - before
				picture := reportAll(log, code)
				inAll = liveBytes() - before
				if counts := picture.Counts(); counts.Missing+counts.UnderReplicated+counts.Excess+counts.Garbage+counts.SetAside > 0 {
					b.Fatalf("the blocks are %+v", counts)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(inAll/blocks, "B/block")
			b.ReportMetric(inNamespace/blocks, "namespace-B/block")
			b.ReportMetric((inAll-inNamespace)/blocks, "map-B/block")
		})
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func memoryNodes() (names []wire.NodeName) {
	for i := range 120 {
		names = append(names, wire.NodeName(fmt.Sprint("dn", i)))
	}
	return names
}

// storeFullBlocks writes files, and then codes them as the active would.
func storeFullBlocks(b *testing.B, blocks int, code wire.ErasureCode) *editLog {
	now, names := wire.TimeOf(time.Unix(1.8e9, 0)), memoryNodes()
	log := &editLog{b: b, now: now, ns: namespace.New(wire.NewestLevel, wire.DefaultPolicy(), wire.TokenKey{ID: 1, Secret: []byte("secret")}, now)}
	ns := log.ns
	apply(log, namespace.Activate, &wire.Empty{})
	for _, name := range names {
		apply(log, namespace.Enroll, &wire.Node{Name: name})
	}
	call := wire.CallID{Session: 1}
	apply(log, namespace.OpenSession, &namespace.OpenSessionRequest{Session: call.Session})
	next := func() wire.CallID { call.Seq++; call.Acked = call.Seq - 1; return call }
	for dir := range blocks / 1000 {
		ids := apply(log, namespace.Reserve, &wire.ReserveRequest{CallID: next(), Count: 1000}).Range
		for id := ids.First; id < ids.End(); id++ {
			block := &wire.StoredBlock{Block: wire.Block{ID: id, Stamp: wire.FirstStamp, Length: ns.Policy().BlockSize}, Nodes: names[:3]}
			apply(log, namespace.Create, &wire.CreateRequest{CallID: next(), Path: fmt.Sprintf("/%d/part-%05d", dir, id-ids.First), Block: block})
		}
		ns.TakeEffects()
	}
	if code.IsZero() {
		return log
	}
	for block := range ns.Freeze().Blocks(0) {
		ids := apply(log, namespace.ReserveFragments, &namespace.ReserveFragmentsRequest{Block: block.Block, Code: code}).Range
		apply(log, namespace.CodeBlock, &wire.Coding{Code: code, Block: block.Block, First: ids.First, CRCs: make([]wire.CRC, ids.Count)})
		ns.TakeEffects()
	}
	for request := range ns.Freeze().Misweighed(0) {
		apply(log, namespace.Reweigh, &request)
	}
	return log
}

// reportAll returns the picture of a NameNode that has heard every DataNode's full report.
func reportAll(log *editLog, code wire.ErasureCode) *replicas.Map {
	now, names, rng := log.now.Std(), memoryNodes(), rand.New(rand.NewPCG(1, 2))
	pieces := max(code.Fragments(), 3)
	reports, perRack := make([][]wire.Replica, len(names)), len(names)/pieces
	for block := range log.ns.Blocks(0) {
		coding, coded := log.ns.Coding(block.ID)
		for rack := range pieces {
			replica, i := wire.Replica{Block: block.Block, State: wire.ReplicaFinished}, rack*perRack+rng.IntN(perRack)
			if coded {
				replica.Block = coding.Fragment(rack)
			}
			reports[i] = append(reports[i], replica)
		}
	}
	picture := replicas.New(log.ns, func(wire.Severity, wire.Code, string) {}, rng, now)
	picture.ApplyEffects(namespace.Effects{Nodes: names}, now)
	for i, name := range names {
		reportWhole(log.b, picture, wire.Node{Name: name, Rack: fmt.Sprint("/rack", i/perRack)}, reports[i], now)
	}
	picture.EndStartup()
	for picture.Tick(now); picture.Sweep(); {
	}
	return picture
}

func reportWhole(b *testing.B, picture *replicas.Map, node wire.Node, report []wire.Replica, now time.Time) {
	beat := &wire.HeartbeatRequest{Seq: 1, Complete: true}
	beat.Registration = picture.Register(node, netip.Addr{}, wire.Mark{}, now)
	if err := picture.Heartbeat(node.Name, beat, now); err != nil {
		b.Fatal(err)
	}
	for some := range slices.Chunk(report, 2048) {
		if err := picture.Report(node.Name, beat, some); err != nil {
			b.Fatal(err)
		}
	}
	picture.EndHeartbeat(node.Name, beat)
}
