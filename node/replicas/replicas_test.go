package replicas_test

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/wire"
)

func TestACommitCountsUntilItsNodesShouldHaveReported(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	w.write(block, 3, "dn1", "dn2", "dn3")
	if len(w.locate()) != 3 {
		t.Fatalf("a reader is sent to %v", w.locate())
	}
	w.expectCounts(wire.BlockCounts{})

	w.policy.RepairPaused = true
	delete(w.nodes["dn3"].disk, 1) // the writer lied
	clear(w.nodes["dn3"].changed)
	w.run(time.Minute)
	w.expectCounts(wire.BlockCounts{UnderReplicated: 1})
	w.policy.RepairPaused = false
	w.run(5 * time.Second)
	w.expectGood("dn1", "dn2", "dn3")
}

func TestAReportFromBeforeAnAppendDoesNotMakeReplicasStale(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	w.write(wire.Block{ID: 1, Stamp: 5, Length: 200}, 2, "dn1", "dn2")
	for _, n := range w.nodes {
		n.set(wire.Replica{Block: block, State: wire.ReplicaFinished})
		w.heartbeat(n)
	}
	w.expectCounts(wire.BlockCounts{})
	if len(w.locate()) != 2 {
		t.Fatalf("a reader is sent to %v", w.locate())
	}
}

func TestAReportFromBeforeARereadDoesNotHideDamage(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	w.nodes["dn1"].set(wire.Replica{Block: wire.Block{ID: block.ID, Stamp: block.Stamp}, State: wire.ReplicaWriting})
	w.heartbeat(w.nodes["dn1"])
	w.write(block, 1, "dn1")
	w.picture.Checked("dn1", wire.Replica{Block: block, State: wire.ReplicaCorrupt})
	w.expectCounts(wire.BlockCounts{Corrupt: 1})
	w.heartbeat(w.nodes["dn1"])
	w.expectCounts(wire.BlockCounts{Corrupt: 1})
	w.damage("dn1", block.ID)
	w.run(time.Minute)
	w.expectCounts(wire.BlockCounts{Corrupt: 1})
}

func TestAReportFromBeforeARereadDoesNotHideALoss(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	w.write(block, 1, "dn1")
	gone := wire.Replica{Block: wire.Block{ID: block.ID}}
	w.picture.Checked("dn1", gone)
	w.heartbeat(w.nodes["dn1"])
	w.expectCounts(wire.BlockCounts{Missing: 1})
	w.nodes["dn1"].set(gone)
	w.run(time.Minute)
	w.expectCounts(wire.BlockCounts{Missing: 1})
}

func TestLateNodesAreAvoidedAndDeadOnesReplaced(t *testing.T) {
	w := newWorld(t, 1, 4, 2)
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.run(time.Second)
	w.nodes["dn2"].up = false
	w.run(time.Minute)
	w.expectGood("dn1", "dn2", "dn3")
	targets, err := w.picture.Allocate(&wire.AllocateRequest{Replication: 4}, 0, netip.Addr{}, 2)
	if order := w.locate(); order[2] != "dn2" || err != nil || len(targets) != 3 || slices.Contains(wire.Names(targets), "dn2") {
		t.Fatalf("readers get %v, and writers %v (%v)", order, targets, err)
	}
	w.run(10 * time.Minute)
	w.expectGood("dn1", "dn2", "dn3", "dn4")
	w.nodes["dn2"].up = true
	w.run(5 * time.Second)
	if w.expectCounts(wire.BlockCounts{}); len(w.good(1)) != 3 {
		t.Fatalf("the surplus stayed: %v", w.good(1))
	}
}

func TestTheLastReachableCopyDoesNotWaitForDeath(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	w.write(block, 2, "dn1", "dn2")
	w.run(time.Second)
	w.nodes["dn1"].up = false
	w.run(35 * time.Second)
	w.expectGood("dn1", "dn2", "dn3")
}

func TestDamageIsMendedInPlaceAndLastRemainsStay(t *testing.T) {
	w := newWorld(t, 1, 3, 2)
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.damage("dn2", 1)
	w.run(5 * time.Second)
	w.expectGood("dn1", "dn2", "dn3")
	for _, name := range w.names() {
		w.damage(name, 1)
	}
	w.run(time.Hour)
	if w.expectCounts(wire.BlockCounts{Corrupt: 1}); len(w.locate()) != 3 {
		t.Fatalf("the remains are on %v", w.locate())
	}
}

func TestANewRackGetsACopyBeforeAnyIsDropped(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	w.write(block, 2, "dn1", "dn2")
	w.run(time.Second)
	w.nodes["dn3"].Rack, w.nodes["dn3"].beat.Registration = "/rack2", 0
	w.run(10 * time.Second)
	if w.expectCounts(wire.BlockCounts{}); len(w.good(1)) != 2 || w.good(1)[1] != "dn3" {
		t.Fatalf("the block is on %v", w.good(1))
	}
}

func TestAnImpossibleRepairSaysWhy(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	w.write(block, 3, "dn1", "dn2")
	w.run(time.Second)
	if checked := w.picture.Inspect(w.held[1]); checked.Fault != wire.FaultUnder || !strings.Contains(checked.Obstacle, "no DataNode can take") {
		t.Fatalf("%+v", checked)
	}
	if _, err := w.picture.Allocate(&wire.AllocateRequest{Replication: 3, Size: 1 << 39}, 0, netip.Addr{}, 2); !errors.Is(err, wire.NoSpace) {
		t.Fatalf("a full cluster gives %v", err)
	}
	_, err := w.picture.Allocate(&wire.AllocateRequest{Replication: 3, Avoid: []wire.NodeName{"dn2"}}, 0, netip.Addr{}, 2)
	if !errors.Is(err, wire.Unavailable) || !strings.Contains(err.Error(), "failed this writer") {
		t.Fatalf("one usable node gives %v", err)
	}
}

func TestOnlyGarbageIsCollected(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	w.write(block, 2, "dn1", "dn2")
	w.fates[2] = namespace.Pending
	for id := wire.BlockID(2); id <= 3; id++ {
		w.nodes["dn1"].set(wire.Replica{Block: wire.Block{ID: id, Stamp: 1, Length: 1}, State: wire.ReplicaFinished})
	}
	w.run(time.Second)
	w.nodes["dn2"].up = false
	w.release(1)
	w.run(time.Hour)
	w.expectCounts(wire.BlockCounts{SetAside: 1})
	w.fates[2], w.nodes["dn2"].up = namespace.Garbage, true
	w.picture.ApplyEffects(namespace.Effects{Closed: []wire.BlockRange{{First: 2, Count: 1}}}, w.now)
	w.run(5 * time.Second)
	if _, kept := w.nodes["dn1"].disk[3]; !kept || len(w.nodes["dn1"].disk) != 1 || len(w.nodes["dn2"].disk) != 0 {
		t.Fatalf("left are %v and %v", w.nodes["dn1"].disk, w.nodes["dn2"].disk)
	}
}

func TestStartupWaitsForBlocksAndCopiesNothingEarly(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	for id := range wire.BlockID(10_000) { // several pages of a sweep
		w.write(wire.Block{ID: 10 + id, Stamp: 1, Length: 1}, 2, "dn1", "dn2")
	}
	w.nodes["dn1"].up, w.nodes["dn2"].up = false, false
	w.restartNameNode()
	w.run(5 * time.Second)
	if progress, starting := w.picture.Startup(); !starting || progress.Reported != 0 || progress.Total != 10_000 {
		t.Fatalf("start-up is %v at %+v", starting, progress)
	}
	w.nodes["dn1"].up = true
	w.run(5 * time.Second)
	if _, starting := w.picture.Startup(); starting || len(w.nodes["dn3"].disk) > 0 {
		t.Fatalf("start-up is %v, and %d blocks were copied", starting, len(w.nodes["dn3"].disk))
	}
	w.expectCounts(wire.BlockCounts{UnderReplicated: 10_000})
}

func TestNoSurplusGoesWhileAForcedStartIsStillCountingItsLosses(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	w.write(block, 1, "dn1", "dn2")
	for id := range wire.BlockID(10_000) { // they come after the first page of a sweep
		w.write(wire.Block{ID: 10 + id, Stamp: 1, Length: 1}, 1, w.names()[2*(id/5_000)])
	}
	w.nodes["dn3"].up = false
	w.restartNameNode()
	w.run(w.policy.LateAfter)
	w.picture.EndStartup()
	w.picture.Sweep()
	if counts, tasks := w.picture.Counts(), w.picture.Plan(w.now); counts.Excess != 1 || len(tasks) > 0 {
		t.Fatalf("%d tasks were planned at %+v", len(tasks), counts)
	}
}

func TestAFullReportDropsWhatItOmits(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	w.write(block, 1, "dn1")
	w.run(time.Second)
	clear(w.nodes["dn1"].disk)
	w.nodes["dn1"].beat.Registration = 0
	w.run(time.Second)
	if w.expectCounts(wire.BlockCounts{Missing: 1}); w.picture.Nodes(w.now)[0].Blocks != 0 {
		t.Fatalf("%+v", w.picture.Nodes(w.now)[0])
	}
}

// The world fails the test at any deletion that leaves a block short.
func TestRandomFaultsNeverCostACopyAndAllHealsAfterwards(t *testing.T) {
	for seed := range uint64(25) {
		w := newWorld(t, seed, 5, 2)
		w.policy.DeadAfter, w.failPercent = time.Minute, 15
		for step := range wire.BlockID(150) {
			name, id := w.names()[w.rng.IntN(5)], 1+wire.BlockID(w.rng.IntN(int(step)+1))
			old, held := w.held[id]
			switch good := w.good(id); w.rng.IntN(8) {
			case 0:
				w.nodes[name].up = !w.nodes[name].up
			case 1:
				if held && len(good) > 1 {
					w.damage(good[0], id)
				}
			case 2:
				if held { // an append that one holder misses
					w.write(wire.Block{ID: id, Stamp: old.Stamp + 1, Length: old.Length + 1}, 1+w.rng.IntN(4), good[min(1, len(good)-1):]...)
				}
			case 3:
				if held {
					w.release(id)
				}
			case 4:
				w.restartNameNode()
			default:
				w.write(wire.Block{ID: step + 1, Stamp: 1, Length: 100}, 1+w.rng.IntN(4), name)
			}
			w.run(time.Duration(w.rng.IntN(20)) * time.Second)
		}
		w.failPercent = 0
		for _, n := range w.nodes {
			n.up = true
		}
		w.run(3 * time.Minute)
		w.expectCounts(wire.BlockCounts{})
		wanted, stored := 0, 0
		for id, b := range w.held {
			racks := map[string]bool{}
			for _, name := range w.good(id) {
				racks[w.nodes[name].Rack] = true
			}
			if wanted += b.Replication; len(w.good(id)) != b.Replication || len(racks) != min(2, b.Replication) {
				t.Fatalf("seed %d: %+v is on %v", seed, b, w.good(id))
			}
		}
		for _, n := range w.nodes {
			stored += len(n.disk)
		}
		if stored != wanted {
			t.Fatalf("seed %d: %d replicas are stored, want %d", seed, stored, wanted)
		}
	}
}
