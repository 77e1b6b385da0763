package replicas_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

func (w *world) survey(names ...wire.NodeName) *replicas.Survey {
	s := w.picture.NewSurvey(names)
	for !s.Complete {
		w.picture.Continue(s)
	}
	return s
}

func TestADrainCopiesFromTheNodeAndDeletesNothingThere(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	w.write(block, 1, "dn1")
	w.run(time.Second)
	w.order(wire.Decommissioning, "dn1")
	if s := w.survey("dn1"); s.ByNode["dn1"].Blocks != 1 || s.Stranded.Count != 1 || s.Need != block.Length || !s.ByNode["dn1"].Unconfirmed {
		t.Fatalf("%+v, %+v", s, s.ByNode["dn1"])
	}
	w.run(time.Minute)
	w.expectGood("dn1", "dn2")
	if d := *w.survey("dn1").ByNode["dn1"]; d != (replicas.Dependence{}) {
		t.Fatalf("%+v", d)
	}
	w.order(wire.InService, "dn1")
	if w.run(5 * time.Second); len(w.good(block.ID)) != 1 {
		t.Fatalf("after recommissioning the block is on %v", w.good(block.ID))
	}
}

func TestASurveySeesABlockThatWasOnlyJustWritten(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	w.write(block, 1, "dn1")
	if s := w.survey("dn1"); s.Stranded.Count != 1 {
		t.Fatalf("%+v", s)
	}
}

func TestADrainThatCannotEndSaysWhy(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.order(wire.Decommissioning, "dn1")
	w.run(time.Minute)
	if s := w.survey("dn1"); s.Crowded.Count != 1 || !strings.Contains(s.ByNode["dn1"].Obstacle, "no DataNode can take") {
		t.Fatalf("%+v, %+v", s, s.ByNode["dn1"])
	}
	w.expectCounts(wire.BlockCounts{})
}

func TestADecommissionedNodeHidesNoShortfall(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.order(wire.Decommissioned, "dn1")
	w.run(time.Minute)
	w.expectCounts(wire.BlockCounts{UnderReplicated: 1})
}

func TestMaintenanceCopiesOnlyWhatWouldHaveNoLiveReplica(t *testing.T) {
	w := newWorld(t, 1, 4, 2)
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.write(wire.Block{ID: 2, Stamp: 1, Length: 1}, 1, "dn1")
	w.order(wire.Maintenance, "dn1", "dn3")
	w.run(5 * time.Second)
	w.nodes["dn1"].up, w.nodes["dn3"].up = false, false
	w.run(time.Hour)
	w.expectGood("dn1", "dn2", "dn3")
	if w.expectCounts(wire.BlockCounts{}); len(w.good(2)) != 2 {
		t.Fatalf("the lone block is on %v", w.good(2))
	}
	w.order(wire.InService, "dn1", "dn3")
	w.run(5 * time.Second)
	w.expectGood("dn1", "dn2", "dn3", "dn4")
}

func TestRepairBringsBlocksToTheirRule(t *testing.T) {
	w := newWorld(t, 1, 6, 3)
	w.write(block, 3, "dn1", "dn2", "dn4")
	w.policy.Placement = wire.PlacementSpread
	w.picture.ApplyEffects(namespace.Effects{Rules: true}, w.now)
	w.run(10 * time.Second)
	if good := w.good(block.ID); len(good) != 3 || !slices.Contains(good, "dn2") || !slices.Contains(good, "dn3") && !slices.Contains(good, "dn6") {
		t.Fatalf("the spread block is on %v", good)
	}
	w.policy.Placement, w.together = wire.PlacementDefault, []wire.NodeName{"dn5", "dn3", "dn6"}
	w.picture.ApplyEffects(namespace.Effects{Rules: true}, w.now)
	w.run(20 * time.Second)
	w.expectGood("dn3", "dn5", "dn6")
	w.expectCounts(wire.BlockCounts{})
}

func TestBalancingEvensOutNodesThroughFailuresAndLosesNoRack(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(t, seed, 5, 2)
		for id := range wire.BlockID(100) {
			w.write(wire.Block{ID: id + 1, Stamp: 1, Length: 600}, 3, "dn1", "dn2", "dn3")
		}
		w.failPercent = 5
		w.run(time.Second)
		goal := &wire.BalancerGoal{Threshold: 5}
		for rounds := 0; w.picture.NewBalancePlan(goal).Left() > 0; rounds++ {
			if w.picture.StartRound(w.picture.NewBalancePlan(goal)); rounds == 10 {
				t.Fatalf("seed %d: not balanced after %d rounds", seed, rounds)
			}
			for w.run(time.Second); !w.picture.Round().Over; {
				w.run(time.Second)
			}
			w.run(time.Minute)
		}
		w.expectCounts(wire.BlockCounts{})
		for _, n := range w.nodes {
			if share := 100 * float64(n.used()) / capacity; math.Abs(share-36) > goal.Threshold {
				t.Fatalf("seed %d: %s is at %v%%", seed, n.Name, share)
			}
		}
	}
}

func TestADrainWaitsForSetAsideBlocksThatNoOtherNodeHas(t *testing.T) {
	w := newWorld(t, 1, 2, 1)
	aside := wire.Replica{Block: block, State: wire.ReplicaFinished}
	w.nodes["dn1"].set(aside)
	w.order(wire.Decommissioning, "dn1")
	w.run(time.Minute)
	if d := w.survey("dn1").ByNode["dn1"]; d.Blocks != 1 || !strings.Contains(d.Obstacle, "--set-aside") {
		t.Fatalf("%+v", d)
	}
	w.nodes["dn2"].set(aside)
	w.run(time.Minute)
	if d := *w.survey("dn1").ByNode["dn1"]; d != (replicas.Dependence{}) {
		t.Fatalf("%+v", d)
	}
}

func TestAnUnheardNodeIsNeededWhileABlockHasOnlyDamagedReplicas(t *testing.T) {
	w := newWorld(t, 1, 3, 1)
	w.write(block, 2, "dn1", "dn2")
	w.nodes["dn1"].up = false
	w.damage("dn2", block.ID)
	w.restartNameNode()
	w.order(wire.Decommissioning, "dn1")
	w.run(time.Hour)
	w.expectCounts(wire.BlockCounts{Corrupt: 1})
	if d := w.survey("dn1").ByNode["dn1"]; !d.Unconfirmed || d.Obstacle == "" {
		t.Fatalf("the node with the only sound replica may go: %+v", d)
	}
}
