package replicas_test

import (
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestRepairKeepsWhatLostEditsAppended(t *testing.T) {
	short, long := wire.Block{ID: 1, Stamp: 1, Length: 10}, wire.Block{ID: 1, Stamp: 2, Length: 30}
	for seed := range uint64(20) {
		w := newWorld(t, seed, 5, 1)
		w.restored = true
		w.write(short, 3, "dn1", "dn2", "dn3")
		w.nodes[w.names()[seed%3]].set(wire.Replica{Block: long, State: wire.ReplicaFinished})
		for _, replication := range []int{1, 4} {
			w.held[short.ID] = namespace.BlockInfo{Block: short, Replication: replication}
			w.picture.Resweep()
			w.run(time.Minute)
			copies := map[wire.Block]int{}
			for _, n := range w.nodes {
				if replica, ok := n.disk[short.ID]; ok {
					copies[replica.Block]++
				}
			}
			if copies[long] != replication || len(copies) != 1 || w.picture.Counts().SetAside != 1 {
				t.Fatalf("seed %d: replication %d leaves %v, and counts %+v", seed, replication, copies, w.picture.Counts())
			}
		}
	}
}
