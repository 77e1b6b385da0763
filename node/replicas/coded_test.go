package replicas_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
)

// codedWorld has the usual block coded 3+2, and its copies gone.
func codedWorld(t *testing.T, nodes, racks int) *world {
	w := newWorld(t, 1, nodes, racks)
	w.policy.DeadAfter = 2 * w.policy.LateAfter
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.setCode(3, 2)
	w.run(5 * time.Second)
	w.expectAtRest(block.ID)
	return w
}

// holder is the node with one of the usual block's fragments.
func (w *world) holder(index int) wire.NodeName { return w.holders(block.ID)[index][0] }

func (w *world) fragmentID(index int) wire.BlockID { return w.codings[block.ID].Fragment(index).ID }

func (w *world) stop(indexes ...int) (names []wire.NodeName) {
	for _, index := range indexes {
		names = append(names, w.holder(index))
		w.nodes[w.holder(index)].up = false
	}
	return names
}

// expectAtRest fails the test unless the nodes in service have a block just as the rule wants it.
func (w *world) expectAtRest(id wire.BlockID) {
	w.t.Helper()
	serving := func(id wire.BlockID) []wire.NodeName {
		return slices.DeleteFunc(w.good(id), func(name wire.NodeName) bool { return !w.nodes[name].up || w.nodes[name].service != wire.InService })
	}
	info, copies := w.held[id], 0
	if !info.Coded() {
		copies = info.Replication
	}
	if holdup := w.picture.Holdup(info); info.Code != w.goal.Code || len(serving(id)) != copies || holdup != "" {
		w.t.Fatalf("%v has code %v and copies on %v, and is held up as %q", id, info.Code, serving(id), holdup)
	}
	var nodes []wire.NodeName
	inRack := map[string]int{}
	for index, fragment := range idsOf(w.codings[id]) {
		on := serving(fragment)
		if len(on) != 1 || slices.Contains(nodes, on[0]) {
			w.t.Fatalf("fragment %d of %v is on %v, and those before it on %v", index, id, on, nodes)
		}
		nodes = append(nodes, on[0])
		inRack[w.nodes[on[0]].Rack]++
	}
	if len(inRack) > 1 && slices.Max(slices.Collect(maps.Values(inRack))) > info.Code.Parity {
		w.t.Fatalf("the fragments of %v are in the racks %v", id, inRack)
	}
}

func (w *world) expectHoldup(want wire.Holdup) {
	w.t.Helper()
	if got := w.picture.Holdup(w.held[block.ID]); got != want {
		w.t.Fatalf("the block is held up as %q, want %q", got, want)
	}
}

func TestABlockStaysAsCopiesAndSaysWhy(t *testing.T) {
	for _, c := range []struct {
		want         wire.Holdup
		nodes, racks int
		arrange      func(*world)
	}{
		{wire.TooFewNodes, 4, 1, func(*world) {}},
		{wire.TooFewRacks, 8, 2, func(*world) {}},
		{wire.TooYoung, 5, 1, func(w *world) { w.due = wire.TimeOf(w.now.Add(time.Hour)) }},
		{wire.Shared, 5, 1, func(w *world) { w.shared, w.goal.Code.Parity = true, 1 }},
		{wire.BeingWritten, 5, 1, func(w *world) { w.held[block.ID] = namespace.BlockInfo{Block: block, Replication: 3, Open: true} }},
		{wire.NoRoom, 5, 1, func(w *world) {
			w.nodes["dn5"].set(wire.Replica{Block: wire.Block{ID: 99, Stamp: wire.FirstStamp, Length: capacity}, State: wire.ReplicaFinished})
		}},
		{wire.Unhealthy, 6, 1, func(w *world) { // a tail
			w.restored = true
			w.nodes["dn1"].set(wire.Replica{Block: wire.Block{ID: block.ID, Stamp: block.Stamp, Length: 200}, State: wire.ReplicaFinished})
		}},
	} {
		t.Run(string(c.want), func(t *testing.T) {
			w := newWorld(t, 1, c.nodes, c.racks)
			w.write(block, 3, "dn1", "dn2", "dn3")
			w.setCode(3, 2)
			c.arrange(w)
			w.run(10 * time.Second)
			w.expectGood("dn1", "dn2", "dn3")
			w.expectHoldup(c.want)
		})
	}
}

func TestABlockIsCodedOnceItIsOfAgeAndANodeHasJoined(t *testing.T) {
	w := newWorld(t, 1, 5, 1)
	w.due = wire.TimeOf(w.now.Add(time.Minute))
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.setCode(3, 2)
	w.run(58 * time.Second)
	w.expectHoldup(wire.TooYoung)
	w.run(5 * time.Second)
	w.expectAtRest(block.ID)

	w.setCode(4, 2) // which does not fit, so the old code stays
	w.run(10 * time.Second)
	w.expectHoldup(wire.TooFewNodes)
	w.expectGood()
	w.nodes["dn6"] = &dataNode{Node: wire.Node{Name: "dn6", Rack: "/rack1"}, up: true, disk: map[wire.BlockID]wire.Replica{}, changed: map[wire.BlockID]bool{}}
	w.order(wire.InService, "dn6")
	w.run(15 * time.Second)
	w.expectAtRest(block.ID)
}

func TestACodedBlockIsJudgedAndCountedAsAWhole(t *testing.T) {
	for _, c := range []struct {
		name                string
		late, dead, damaged []int
		want                wire.BlockCounts
	}{
		{name: "one late", late: []int{0}},
		{name: "no spare in reach", late: []int{0, 1}, want: wire.BlockCounts{UnderReplicated: 1}},
		{name: "too many late", late: []int{0, 1, 4}, want: wire.BlockCounts{Unreachable: 1}},
		{name: "two dead", dead: []int{0, 3}, want: wire.BlockCounts{UnderReplicated: 1}},
		{name: "too many dead", dead: []int{0, 1, 2}, want: wire.BlockCounts{Missing: 1}},
		{name: "one damaged", damaged: []int{2}, want: wire.BlockCounts{UnderReplicated: 1}},
		{name: "too many damaged", dead: []int{0, 1}, damaged: []int{2}, want: wire.BlockCounts{Corrupt: 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := codedWorld(t, 5, 1)
			w.policy.RepairPaused = true
			w.stop(c.dead...)
			w.run(w.policy.DeadAfter)
			w.stop(c.late...)
			for _, index := range c.damaged {
				w.damage(w.holder(index), w.fragmentID(index))
			}
			w.run(w.policy.LateAfter + time.Second)
			w.expectCounts(c.want)
			located := wire.LocatedBlock{Block: block}
			w.picture.Locate(&located, netip.Addr{})
			fragments := located.Coded.Fragments
			if sound := slices.IndexFunc(append(fragments, wire.LocatedFragment{Avoid: true}), func(f wire.LocatedFragment) bool { return f.Avoid }); len(fragments) != 5-len(c.dead) || sound != len(fragments)-len(c.late)-len(c.damaged) {
				t.Fatalf("a reader is given %+v", fragments)
			}
		})
	}
}

func TestDamageIsUntriedUntilRepairHasFailedAtIt(t *testing.T) {
	coded, copied, single := codedWorld(t, 5, 1), newWorld(t, 1, 3, 1), newWorld(t, 1, 3, 1)
	for index := range 3 {
		coded.damage(coded.holder(index), coded.fragmentID(index))
	}
	copied.write(block, 2, "dn1", "dn2")
	copied.damage("dn1", block.ID)
	copied.damage("dn2", block.ID)
	single.write(block, 1, "dn1")
	single.damage("dn1", block.ID)
	for _, w := range []*world{coded, copied, single} {
		for _, paused := range []bool{true, false} {
			w.policy.RepairPaused = paused
			w.run(2 * time.Second)
			if b := w.picture.Inspect(w.held[block.ID]); b.Fault != wire.FaultCorrupt || b.Obstacle == "" || b.Untried != (paused && w != single) {
				t.Errorf("with repair paused %v: %+v", paused, b)
			}
		}
	}
}

func TestTwoOfOneFragmentDoNotMakeUpForAnother(t *testing.T) {
	w := codedWorld(t, 5, 1)
	first, lost := w.nodes[w.holder(0)].disk[w.fragmentID(0)], w.nodes[w.holder(1)]
	lost.set(first)
	lost.set(wire.Replica{Block: wire.Block{ID: w.fragmentID(1)}})
	w.run(time.Second)
	w.expectCounts(wire.BlockCounts{UnderReplicated: 1})
	w.run(10 * time.Second) // the surplus must go first, as no other node is free
	w.expectAtRest(block.ID)
}

func TestTheBlockWithNoFragmentToSpareIsRebuiltFirstAndCodingComesLast(t *testing.T) {
	w := codedWorld(t, 5, 1)
	w.write(wire.Block{ID: 2, Stamp: wire.FirstStamp, Length: 100}, 3, "dn1", "dn2", "dn3")
	w.run(5 * time.Second)
	w.policy.RepairPaused = true
	w.write(wire.Block{ID: 3, Stamp: wire.FirstStamp, Length: 100}, 3, "dn1", "dn2", "dn3")
	w.damage(w.holder(0), w.fragmentID(0))
	for _, id := range idsOf(w.codings[2])[:2] {
		w.damage(w.good(id)[0], id)
	}
	w.run(2 * time.Second)
	w.policy.RepairPaused = false
	if tasks := w.picture.Plan(w.now); len(tasks) != 2 || tasks[0].Coding.Block.ID != 2 || tasks[1].Coding.Block.ID != 1 {
		t.Fatalf("the plan has %d tasks, and begins with %+v", len(tasks), tasks[0])
	}
}

func TestStartupCountsACodedBlockAtEnoughDistinctFragments(t *testing.T) {
	w := codedWorld(t, 5, 1)
	w.nodes[w.holder(1)].set(w.nodes[w.holder(0)].disk[w.fragmentID(0)])
	stopped := w.stop(2, 3, 4)
	w.restartNameNode()
	w.run(10 * time.Second)
	if progress, starting := w.picture.Startup(); !starting || progress != (replicas.StartupProgress{Total: 1}) {
		t.Fatalf("with two indexes start-up has got to %+v", progress)
	}
	w.nodes[stopped[2]].up = true
	w.run(time.Second)
	if _, starting := w.picture.Startup(); starting {
		t.Fatal("start-up goes on with three indexes")
	}
}

func (w *world) surveyOf(names ...wire.NodeName) *replicas.Survey {
	s := w.picture.NewSurvey(names)
	for !s.Complete {
		w.picture.Continue(s)
	}
	return s
}

func TestDrainsCopyFragmentsAndKnowWhatMayStop(t *testing.T) {
	w := codedWorld(t, 6, 1)
	three := []wire.NodeName{w.holder(0), w.holder(1), w.holder(4)}
	if s := w.surveyOf(three[:2]...); s.StrandedCoded.Count != 0 || s.CrowdedCoded.Count != 1 {
		t.Fatalf("without two nodes: %+v", s)
	}
	if s := w.surveyOf(three...); !slices.Equal(s.StrandedCoded.IDs, []wire.BlockID{block.ID}) {
		t.Fatalf("without three nodes: %+v", s)
	}
	w.order(wire.Maintenance, three[:2]...)
	w.run(5 * time.Second)
	if d := w.surveyOf(three[0]).ByNode[three[0]]; d.Blocks != 0 || len(slices.Concat(w.holders(block.ID)...)) != 5 {
		t.Fatalf("maintenance waits for %+v, with fragments on %v", d, w.holders(block.ID))
	}
	w.order(wire.InService, three[:2]...)

	w.order(wire.Decommissioning, three[0])
	if d := w.surveyOf(three[0]).ByNode[three[0]]; d.Blocks != 1 {
		t.Fatalf("the drain begins with %+v", d)
	}
	w.run(5 * time.Second)
	w.expectAtRest(block.ID)
	if d := w.surveyOf(three[0]).ByNode[three[0]]; d.Blocks != 0 || w.rebuilds != 0 {
		t.Fatalf("the drain ends with %+v, after %d rebuilds", d, w.rebuilds)
	}
	w.order(wire.Decommissioning, three[1])
	w.run(5 * time.Second)
	if d := w.surveyOf(three[1]).ByNode[three[1]]; d.Blocks != 1 || !strings.Contains(d.Obstacle, "no DataNode can take another fragment") {
		t.Fatalf("a drain with nowhere to go has %+v", d)
	}
}

func TestFragmentsMoveToTheirRacks(t *testing.T) {
	w := codedWorld(t, 6, 3)
	spare := slices.DeleteFunc(w.names(), func(name wire.NodeName) bool { return len(w.nodes[name].disk) > 0 })[0]
	moved := w.nodes[w.holder(0)]
	for index := 1; w.nodes[spare].Rack == moved.Rack; index++ {
		moved = w.nodes[w.holder(index)]
	}
	for index := range 5 { // to the other rack with two
		if rack := w.nodes[w.holder(index)].Rack; rack != moved.Rack && rack != w.nodes[spare].Rack {
			moved.Rack = rack
			break
		}
	}
	w.picture.ForceReregister(moved.Name)
	w.run(time.Second)
	w.expectHoldup(wire.Waiting)
	w.run(10 * time.Second)
	w.expectAtRest(block.ID)
}

func TestTheBalancerMovesFragments(t *testing.T) {
	w := newWorld(t, 1, 8, 1)
	w.order(wire.Maintenance, "dn6", "dn7", "dn8")
	w.setCode(3, 2)
	for id := range wire.BlockID(12) {
		w.write(wire.Block{ID: id + 1, Stamp: wire.FirstStamp, Length: 100}, 3, "dn1", "dn2", "dn3")
		w.run(2 * time.Second)
	}
	w.order(wire.InService, "dn6", "dn7", "dn8")
	goal := &wire.BalancerGoal{Threshold: 10}
	for range 5 {
		w.run(10 * time.Second)
		w.picture.StartRound(w.picture.NewBalancePlan(goal))
	}
	w.run(10 * time.Second)
	if left := w.picture.NewBalancePlan(goal).Left(); left != 0 || len(w.nodes["dn8"].disk) == 0 || w.rebuilds != 0 {
		t.Fatalf("%d bytes are left to move, dn8 has %d fragments, and %d were rebuilt", left, len(w.nodes["dn8"].disk), w.rebuilds)
	}
	for id := range w.held {
		w.expectAtRest(id)
	}
}

// withCopies counts the blocks that have a whole copy.
func (w *world) withCopies() (count int) {
	for id := range w.held {
		count += min(len(w.good(id)), 1)
	}
	return count
}

func TestAChangedCodeTakesRoomForFewBlocksAtATime(t *testing.T) {
	for name, change := range map[string]func(*world){
		"at rest":        func(*world) {},
		"during a drain": func(w *world) { w.order(wire.Decommissioning, "dn1") },
		"after a death":  func(w *world) { w.nodes["dn1"].up = false; w.run(w.policy.DeadAfter + time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 5, 1)
			w.capacity, w.policy.LateAfter, w.policy.DeadAfter = 1<<30, 3*time.Second, 6*time.Second
			w.setCode(3, 2)
			for id := range wire.BlockID(100) {
				w.write(wire.Block{ID: id + 1, Stamp: wire.FirstStamp, Length: 100}, 3, "dn3", "dn4", "dn5")
			}
			w.run(15 * time.Second)
			change(w)
			w.setCode(2, 2)
			for range 60 {
				if w.run(time.Second); w.withCopies() > 4*len(w.nodes) {
					t.Fatalf("%d blocks have copies at once", w.withCopies())
				}
			}
			for id := range w.held {
				w.expectAtRest(id)
			}
		})
	}
}

func TestABlockKeepsItsCodeWhileTheNewOneHasNoPlace(t *testing.T) {
	w := codedWorld(t, 6, 1)
	w.order(wire.Maintenance, "dn6")
	w.setCode(4, 2)
	w.run(10 * time.Second)
	w.expectGood()
	w.expectHoldup(wire.Unhealthy)
	w.order(wire.InService, "dn6")
	w.run(15 * time.Second)
	w.expectAtRest(block.ID)
}

func TestALostFragmentIsRebuiltBeforeTheCodeIsChanged(t *testing.T) {
	w := codedWorld(t, 6, 1)
	w.damage(w.holder(0), w.fragmentID(0))
	w.setCode(4, 2)
	w.run(time.Second)
	w.expectGood()
	w.expectSpread(block.ID)
}

func TestAnOutageOfARackDoesNotMakeACodeFit(t *testing.T) {
	w := newWorld(t, 1, 10, 2)
	w.policy.DeadAfter = 2 * w.policy.LateAfter
	w.write(block, 3, "dn1", "dn2", "dn3")
	w.setCode(3, 2)
	for _, n := range w.nodes {
		n.up = n.Rack == "/rack1"
	}
	w.run(w.policy.DeadAfter + 10*time.Second)
	w.expectHoldup(wire.TooFewRacks)
}

func TestFragmentsWithATailAreKeptUntilACopyHasIt(t *testing.T) {
	w := codedWorld(t, 6, 1)
	info := w.held[block.ID]
	info.Length = 80
	w.restored, w.held[block.ID] = true, info
	stopped := w.stop(0, 1, 2)
	w.policy.RepairPaused = true
	w.nodes[w.holder(3)].set(wire.Replica{Block: info.Block, State: wire.ReplicaFinished})
	w.run(w.policy.DeadAfter + time.Second)
	w.policy.RepairPaused = false
	w.run(10 * time.Second)
	if copies := w.good(block.ID); len(copies) != 3 || len(w.codings) == 0 {
		t.Fatalf("the block has copies on %v, and the codings are %v", copies, w.codings)
	}
	w.nodes[stopped[0]].up = true
	w.setCode(0, 0)
	w.run(10 * time.Second)
	if len(w.codings) > 0 || !slices.ContainsFunc(w.good(block.ID), func(name wire.NodeName) bool { return w.nodes[name].disk[block.ID].Block == block }) {
		t.Fatalf("no copy has taken the tail over from %v", w.codings)
	}
}

// forgetCoding is a restore of metadata from before the usual block was coded.
func (w *world) forgetCoding() {
	w.dropCoding(block.ID, namespace.Foreign)
	w.restartNameNode()
}

func TestFragmentsThatLostEditsMadeAreAdoptedDuringStartup(t *testing.T) {
	w := codedWorld(t, 5, 1)
	w.damage(w.holder(0), w.fragmentID(0))
	w.forgetCoding()
	w.run(10 * time.Second)
	w.expectAtRest(block.ID)
	w.expectCounts(wire.BlockCounts{})
}

func TestTooFewStraysAreNeitherAdoptedNorPurged(t *testing.T) {
	w := codedWorld(t, 5, 1)
	ids, stopped := idsOf(w.codings[block.ID]), w.stop(0, 1, 2)
	w.forgetCoding()
	w.picture.EndStartup()
	w.run(w.policy.LateAfter + 5*time.Second)
	w.expectCounts(wire.BlockCounts{Missing: 1, SetAside: 2})
	if batches := w.picture.Purge(ids); len(batches) > 0 {
		t.Fatalf("a purge would delete %+v", batches[0])
	}
	w.nodes[stopped[0]].up = true
	w.run(3 * time.Second)
	w.expectCounts(wire.BlockCounts{UnderReplicated: 1})
}

func TestAPurgeSparesFragmentsThatHaveTheStartOfALostBlock(t *testing.T) {
	w := codedWorld(t, 5, 1)
	ids := idsOf(w.codings[block.ID])
	w.forgetCoding()
	w.held[block.ID] = namespace.BlockInfo{Block: wire.Block{ID: block.ID, Stamp: block.Stamp, Length: 2 * block.Length}, Replication: 3}
	w.picture.EndStartup()
	w.run(5 * time.Second)
	w.expectCounts(wire.BlockCounts{Missing: 1, SetAside: 5})
	if batches := w.picture.Purge(ids); len(batches) > 0 {
		t.Fatalf("a purge would delete %+v", batches[0])
	}
}

func TestTheStraysOfAnUnknownBlockAreSetAsideAsThatBlock(t *testing.T) {
	w := codedWorld(t, 5, 1)
	stored := w.codings[block.ID].Stored()
	w.dropCoding(block.ID, namespace.Foreign)
	delete(w.held, block.ID)
	w.restartNameNode()
	w.run(5 * time.Second)
	w.expectCounts(wire.BlockCounts{SetAside: 1})
	listed, bytes := w.picture.SetAside(0, 10)
	if len(listed) != 1 || listed[0].Block != block || len(listed[0].Coded.Fragments) != 5 || bytes != stored {
		t.Fatalf("%d bytes are set aside, as %+v", bytes, listed)
	}
	for _, batch := range w.picture.Purge([]wire.BlockID{block.ID}) {
		w.nodes[batch.Node.Name].set(wire.Replica{Block: wire.Block{ID: batch.Replicas[0].ID}})
	}
	w.run(2 * time.Second)
	w.expectCounts(wire.BlockCounts{})
}

func TestCopiesThatTheMetadataDoesNotExpectCount(t *testing.T) {
	w := codedWorld(t, 5, 1)
	old := w.codings[block.ID]
	w.setCode(0, 0)
	w.run(10 * time.Second)
	w.expectAtRest(block.ID)
	w.setCode(3, 2)
	w.putCoding(old)
	w.restartNameNode()
	w.policy.RepairPaused = true
	w.run(2 * time.Second)
	w.expectCounts(wire.BlockCounts{})
	w.policy.RepairPaused = false
	w.run(10 * time.Second)
	w.expectAtRest(block.ID)
}

// The world fails the test at any deletion that harms a block.
func TestCodedBlocksComeToRestAfterAnyFaults(t *testing.T) {
	codes := [][2]int{{0, 0}, {3, 2}, {2, 2}, {4, 2}}
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newWorld(t, seed, 9, 1+2*int(seed%2))
			w.policy.LateAfter, w.policy.DeadAfter, w.failPercent = 3*time.Second, 6*time.Second, 4
			w.setCode(3, 2)
			for id := range wire.BlockID(4) {
				w.write(wire.Block{ID: id + 1, Stamp: wire.FirstStamp, Length: 100}, 3, w.names()[id:id+3]...)
			}
			damaged := false
			for range 40 {
				switch n := w.nodes[w.names()[w.rng.IntN(9)]]; w.rng.IntN(8) {
				case 0, 1, 2:
					n.up = !n.up
				case 3:
					code := codes[w.rng.IntN(len(codes))]
					w.setCode(code[0], code[1])
				case 4:
					w.restartNameNode()
				case 5:
					w.order([]wire.Service{wire.InService, wire.Maintenance, wire.Decommissioning}[w.rng.IntN(3)], n.Name)
				case 6:
					for _, id := range slices.Sorted(maps.Keys(n.disk)) {
						if !damaged {
							w.damage(n.Name, id)
						}
					}
					damaged = true
				default:
					for _, n := range w.nodes {
						n.up = true
					}
				}
				w.run(time.Duration(1+w.rng.IntN(5)) * time.Second)
			}
			for _, n := range w.nodes {
				n.up = true
			}
			w.order(wire.InService, w.names()...)
			w.failPercent = 0
			w.run(2 * time.Minute)
			w.expectCounts(wire.BlockCounts{})
			for id := range w.held {
				w.expectAtRest(id)
			}
		})
	}
}

// No effect tells of a directory that goes to the trash, where its blocks stay as they are.
func TestABlockThatIsDeletedWhileItWaitsLeavesItsQueue(t *testing.T) {
	for name, queue := range map[string]func(*world){
		"to be coded": func(w *world) { w.setCode(3, 2) },
		"to go back to copies": func(w *world) {
			w.policy.RepairPaused = false
			w.setCode(3, 2)
			w.run(15 * time.Second)
			w.policy.RepairPaused = true
			w.setCode(0, 0)
		},
		"to be moved": func(w *world) {
			w.together = []wire.NodeName{"dn1"}
			w.picture.ApplyEffects(namespace.Effects{Rules: true}, w.now)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 5, 1)
			w.write(block, 3, "dn3", "dn4", "dn5")
			w.policy.RepairPaused = true
			queue(w)
			if w.run(2 * time.Second); w.picture.Workload() != 1 {
				t.Fatal("the block does not wait")
			}
			w.goal, w.together, w.policy.RepairPaused = namespace.Goal{AsIs: true}, nil, false
			if w.run(2 * time.Second); w.picture.Workload() != 0 {
				t.Fatalf("the block still waits: %+v", w.picture.Counts())
			}
		})
	}
}
