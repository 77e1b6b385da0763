package replicas_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// BenchmarkRestart takes in the full reports of a million blocks, which lie on 120 nodes at random, and then sweeps them.
func BenchmarkRestart(b *testing.B) {
	const blocks, nodes = 1_000_000, 120
	now := time.Unix(1.8e9, 0)
	ns := namespace.New(wire.NewestLevel, wire.DefaultPolicy(), wire.TokenKey{ID: 1, Secret: []byte("secret")}, wire.TimeOf(now))
	log := editLog{b, ns, wire.TimeOf(now), 0}
	apply(&log, namespace.Activate, &wire.Empty{})
	names, reports := make([]wire.NodeName, nodes), make([][]wire.Replica, nodes)
	for i := range names {
		names[i] = wire.NodeName(fmt.Sprint("dn", i))
		apply(&log, namespace.Enroll, &wire.Node{Name: names[i]})
	}
	call := wire.CallID{Session: 1}
	apply(&log, namespace.OpenSession, &namespace.OpenSessionRequest{Session: call.Session})
	next := func() wire.CallID { call.Seq++; call.Acked = call.Seq - 1; return call }
	for range blocks / 1000 {
		ids := apply(&log, namespace.Reserve, &wire.ReserveRequest{CallID: next(), Count: 1000}).Range
		for id := ids.First; id < ids.End(); id++ {
			block := wire.Block{ID: id, Stamp: wire.FirstStamp, Length: 4096}
			apply(&log, namespace.Create, &wire.CreateRequest{CallID: next(), Path: fmt.Sprint("/", uint64(id)), Block: &wire.StoredBlock{Block: block, Nodes: names[:3]}})
			for third := range 3 {
				i := third*nodes/3 + rand.N(nodes/3)
				reports[i] = append(reports[i], wire.Replica{Block: block, State: wire.ReplicaFinished})
			}
		}
		ns.TakeEffects()
	}
	var reporting, sweeping time.Duration
	for b.Loop() {
		picture := replicas.New(ns, func(wire.Severity, wire.Code, string) {}, rand.New(rand.NewPCG(1, 2)), now)
		picture.ApplyEffects(namespace.Effects{Nodes: names}, now)
		began := time.Now()
		for i, name := range names {
			reportWhole(b, picture, wire.Node{Name: name, Rack: fmt.Sprint("/rack", i/40)}, reports[i], now)
		}
		reporting += time.Since(began)
		if !picture.StartupDone(now) {
			b.Fatal("start-up goes on")
		}
		picture.EndStartup()
		picture.Tick(now)
		for began = time.Now(); picture.Sweep(); {
		}
		sweeping += time.Since(began)
	}
	b.ReportMetric(float64(reporting)/float64(3*blocks*b.N), "ns/replica")
	b.ReportMetric(float64(sweeping)/float64(blocks*b.N), "ns/block-swept")
}

type editLog struct {
	b    *testing.B
	ns   *namespace.Namespace
	now  wire.Time
	txid wire.TxID
}

func apply[R any](log *editLog, edit namespace.Edit[R], request *R) namespace.Outcome {
	data, err := edit.Encode(log.now, &wire.Identity{Name: "nn1", Role: wire.RoleAdmin}, request)
	if err != nil {
		log.b.Fatal(err)
	}
	log.txid++
	outcome, err := log.ns.Apply(log.txid, data)
	if err != nil || outcome.Error != nil {
		log.b.Fatal(err, outcome.Error)
	}
	return outcome
}
