package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func TestDeposedLeaderServesNothingAndItsEntryIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		old := g.leader()
		old.add("a", 1)
		const readers = 8
		reads, term := make(chan error, readers), old.Status().Term
		readAll := func() {
			for range readers {
				go func() { reads <- old.Barrier(t.Context(), term) }()
			}
		}
		readAll()
		for range readers {
			must(t, <-reads)
		}

		g.sever("nn1", "nn2", "nn3")
		readAll()
		wantError(t, old.try("uncommitted"), wire.NoAnswer, "")
		for range readers {
			wantError(t, <-reads, wire.NotActive, "")
		}
		old.mustCheckpoint() // rolls with an uncommitted entry
		g.leader("nn1").add("b", 1)

		g.heal()
		g.wantEverywhere("genesis", "a0", "b0")
		g.kill("nn1")
		g.start("nn1")
		g.wantEverywhere("genesis", "a0", "b0")
	})
}

// The clock of a bubble counts only the waits, so these are the timers' share of a failover.
func TestTimersLetTheLeadMoveQuickly(t *testing.T) {
	for name, c := range map[string]struct {
		lose      func(*group)
		most      time.Duration
		wantFence bool
	}{
		"killed":  {func(g *group) { g.kill("nn1") }, 300 * time.Millisecond, true},
		"frozen":  {func(g *group) { g.sever("nn1", "nn2", "jn1") }, 2 * time.Second, true},
		"stopped": {func(g *group) { g.nodes["nn1"].stop() }, tickInterval / 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := startGroup(t, "jn1", "nn2")
				began := time.Now()
				c.lose(g)
				successor := g.leader("nn1")
				if took := time.Since(began); took > c.most {
					t.Errorf("it took %v", took)
				}
				if old, failed := successor.Predecessor(); failed != c.wantFence || failed && old.Name != "nn1" {
					t.Errorf("the predecessor is %+v", old)
				}
			})
		})
	}
}

func TestFollowerThatCannotHearTheLeaderDisturbsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		leader := g.leader()
		term := leader.Status().Term
		g.sever("nn2", "nn1")
		time.Sleep(20 * time.Second)
		g.heal()
		leader.add("a", 1)
		g.wantEverywhere("genesis", "a0")
		if status := leader.Status(); !status.Leading || status.Term != term {
			t.Fatalf("it led in term %d, and now has %+v", term, status)
		}
	})
}

func TestSlowSyncsCauseNoElection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		leader := g.leader()
		term := leader.Status().Term
		for _, fake := range g.disks {
			defer slowSyncs(fake, 4*time.Second)()
		}
		leader.add("a", 5)
		if now := leader.Status().Term; now != term {
			t.Fatalf("the term went from %d to %d", term, now)
		}
	})
}

func TestJournalNodeAloneHoldsTheNewestEdits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "jn1")
		leader, journalNode := g.leader(), g.nodes["jn1"]
		leader.SetRetention(Retention{Period: time.Hour, Txns: 1000})
		g.kill("nn2")
		for _, prefix := range []string{"a", "b", "c"} { // so that nn2 needs an image, which jn1 has only fetched
			leader.add(prefix, 1)
			txid := leader.mustCheckpoint()
			g.await("the image to be fetched", func() bool { return journalNode.Status().Checkpoint == txid })
		}
		leader.add("d", 1)
		g.kill("nn1")
		g.start("nn2")
		g.leader().add("e", 1)
		g.wantEverywhere("genesis", "a0", "b0", "c0", "d0", "e0")
		if g.nodes["nn2"].installing.Load() == 0 {
			t.Error("jn1 never trimmed its log")
		}
	})
}

func TestLeaderWritesItsImageAgainWhenAMemberFindsItDamaged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		leader := g.leader()
		leader.SetRetention(Retention{Period: time.Hour, Txns: 1000})
		g.kill("nn3")
		for _, prefix := range []string{"a", "b", "c"} {
			leader.add(prefix, 1)
			leader.mustCheckpoint()
		}
		flip(t, g.disks["nn1"], imageName(leader.Status().Checkpoint), headerPrefix)
		g.start("nn3")
		g.wantEverywhere("genesis", "a0", "b0", "c0")
	})
}

// atEveryStep collects what a power cut would leave of the disk before each change, until stop is called.
func atEveryStep(fake *disk.Fake) (stop func() []*disk.Fake) {
	var mu sync.Mutex
	var remains []*disk.Fake
	rng := rand.New(rand.NewPCG(1, 2))
	fake.SetHook(func(op disk.Op, _ string) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Changes() {
			remains = append(remains, fake.PowerCut(nil), fake.PowerCut(rng))
		}
		return nil
	})
	return func() []*disk.Fake {
		fake.SetHook(nil)
		mu.Lock()
		defer mu.Unlock()
		return remains
	}
}

func TestImageReplacesAConflictingLogWhereverThePowerFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		g.sever("nn1", "nn2", "nn3")
		var uncommitted sync.WaitGroup
		for range 10 { // past the image that it will get
			uncommitted.Go(func() { _ = g.nodes["nn1"].try("uncommitted") })
		}
		uncommitted.Wait()
		leader := g.leader("nn1")
		leader.SetRetention(Retention{Period: time.Hour, Txns: 1000})
		want := []string{"genesis"}
		for _, word := range []string{"a", "b", "c"} {
			must(t, leader.try(word))
			leader.mustCheckpoint()
			want = append(want, word)
		}
		stop := atEveryStep(g.disks["nn1"])
		g.heal()
		g.wantEverywhere(want...)
		remains := stop()
		if g.nodes["nn1"].installing.Load() == 0 {
			t.Fatal("no image was installed")
		}
		for _, fake := range remains {
			g.kill("nn1")
			// A new leader does not hold nn1 to what it has acknowledged since.
			time.Sleep(time.Second)
			_, err := g.leader().HandOver(t.Context(), "")
			must(t, err)
			g.disks["nn1"] = fake
			g.start("nn1")
			g.wantEverywhere(want...)
			if names := files(t, fake); slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, receivedSuffix) }) {
				t.Fatalf("left behind: %q", names)
			}
		}
	})
}

func TestJoiningSurvivesAPowerCutAtEveryStepAndHappensOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t)
		wantError(t, g.join("nn2", disk.NewFake()), wire.NotFound, "ha add nn2")
		must(t, g.leader().Invite(t.Context(), "nn2"))
		fake := disk.NewFake()
		stop := atEveryStep(fake)
		var unclaimed int // how many steps came before the claim
		must(t, g.join("nn2", fake))
		remains := append(stop(), fake)
		for _, fake := range remains {
			_, noNonce := fake.Stat(testCurrent + disk.AsideSuffix + "/" + nonceFile)
			_, blank := fake.Stat(testCurrent)
			if err := g.join("nn2", fake); noNonce != nil && blank != nil {
				wantError(t, err, wire.Exists, "ha replace nn2")
				unclaimed++
			} else {
				must(t, err)
			}
		}
		if unclaimed == 0 || unclaimed > len(remains)/2 {
			t.Fatalf("%d of %d steps came before the nonce", unclaimed, len(remains))
		}
		g.disks["nn2"] = remains[len(remains)/2]
		g.start("nn2")
		g.await("the promotion", func() bool { return !g.leader().Alone() })
		g.leader().add("a", 1)
		g.wantEverywhere("genesis", "a0")
		wantError(t, g.join("nn2", remains[0]), wire.Exists, "ha replace nn2")
	})
}

func TestShrinkingToOneSurvivesARestartAndStopsTheRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "jn1")
		leader := g.leader()
		g.kill("nn2")
		wantError(t, leader.Remove(t.Context(), "jn1"), wire.Busy, "no quorum")
		must(t, leader.Remove(t.Context(), "nn2"))
		wantError(t, leader.Remove(t.Context(), "nn1"), wire.Busy, "last NameNode")
		wantError(t, g.start("nn2").wait(), wire.Incompatible, "nn2 was removed")
		must(t, leader.Remove(t.Context(), "jn1"))
		remains := g.disks["nn1"].PowerCut(nil)
		wantError(t, g.nodes["jn1"].wait(), wire.Incompatible, "jn1 was removed")
		g.kill("nn1")
		g.disks["nn1"] = remains
		g.start("nn1")
		g.leader().add("a", 1)
	})
}

func TestShrinkingToOneReleasesWaitingReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "jn1")
		leader, results := g.leader(), make(chan error, 3)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		leader.machineMu.Lock() // so that the removal is committed, and not yet applied
		go func() { results <- leader.Remove(ctx, "jn1") }()
		time.Sleep(100 * time.Millisecond)
		g.sever("nn1", "jn1")
		for range 2 { // one asks, and the other waits for the next round
			go func() { results <- leader.Barrier(ctx, leader.role.Load().term) }()
			synctest.Wait()
		}
		leader.machineMu.Unlock()
		for range cap(results) {
			must(t, <-results)
		}
	})
}

func TestOldCopyOfADirectoryStopsInsteadOfPanicking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		old := g.disks["nn3"].PowerCut(nil)
		g.leader().add("a", 1)
		g.wantEverywhere("genesis", "a0")
		g.kill("nn3")
		g.disks["nn3"] = old
		wantError(t, g.start("nn3").wait(), wire.Corrupt, "ha replace nn3")
	})
}

func TestCopyFromBeforeTheGroupGrewStopsThoughNoLeaderRemembersIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t)
		old := g.disks["nn1"].PowerCut(nil)
		g.grow("nn2", "nn3")
		g.kill("nn1")
		g.leader().add("a", 1)
		g.disks["nn1"] = old
		n := g.start("nn1")
		g.await("it to stop", func() bool { return n.alive.Err() != nil })
		wantError(t, n.wait(), wire.Corrupt, "ha replace nn1")
		if !LeftBehind(n.wait()) {
			t.Error("it may go on serving reads")
		}
		g.leader().add("b", 1)
	})
}

func TestOnlyAMemberUnderItsOwnNameIsHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2")
		leader, genuine := g.leader(), g.nodes["nn2"].greeting(1)
		greet := func(name wire.NodeName, role wire.Role, alter func(*wire.Greeting)) error {
			pool := rpc.NewPool(g.credentials(name, role), g.dialer("caller"))
			defer pool.Close()
			link, err := pool.NewStream(t.Context(), leader.self.Endpoint())
			must(t, err)
			defer link.Close()
			greeting, reply := genuine, wire.GreetingReply{}
			alter(&greeting)
			must(t, link.Send(&greeting, nil))
			if _, err = link.Receive(&reply); reply.Error != nil {
				return reply.Error
			}
			return err
		}
		same := func(*wire.Greeting) {}
		must(t, greet("nn2", wire.RoleNameNode, same))
		wantError(t, greet("nn2", wire.RoleAdmin, same), wire.Denied, "")
		wantError(t, greet("nn2", wire.RoleDataNode, same), wire.Denied, "")
		wantError(t, greet("nn2", wire.RoleJournalNode, same), wire.Denied, "")
		wantError(t, greet("nn3", wire.RoleNameNode, same), wire.Denied, "")
		wantError(t, greet("nn2", wire.RoleNameNode, func(g *wire.Greeting) { g.Cluster = "c2" }), wire.Incompatible, "c2")
		wantError(t, greet("nn2", wire.RoleNameNode, func(g *wire.Greeting) { g.Group = "other" }), wire.Incompatible, "restore")
	})
}

func TestMemberThatWasAwayFollowsALeaderThatJoinedMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		g.kill("nn3")
		must(t, g.leader().Invite(t.Context(), "nn4"))
		must(t, g.join("nn4", disk.NewFake()))
		g.start("nn4")
		time.Sleep(2 * time.Second)
		_, err := g.leader().HandOver(t.Context(), "nn4")
		must(t, err)
		g.leader("nn1").add("a", 1)
		g.start("nn3")
		g.wantEverywhere("genesis", "a0")
	})
}

func TestImagesAreWrittenByTheCheckpointNodeThenAStandbyThenTheActive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "jn1", "cn1")
		leader := g.leader()
		for _, n := range g.nodes {
			if n.self.Role != wire.RoleJournalNode {
				// An image says who wrote it by what it retains.
				n.SetRetention(Retention{Period: time.Hour, Txns: 10, Retain: int64(n.self.ID)})
			}
		}
		for _, writer := range []wire.NodeName{"cn1", "nn2", "nn1"} {
			before := leader.Status().Checkpoint
			leader.add("a", 10)
			time.Sleep(time.Second)
			for name, n := range g.nodes {
				if image := n.checkpoints.Load().image; image.TxID <= before || image.Retain != int64(g.nodes[writer].self.ID) {
					t.Fatalf("%s has the image %+v, and should have a new one by %s", name, image, writer)
				}
			}
			g.kill(writer)
			time.Sleep(time.Second)
		}
	})
}

func TestNoAcknowledgedEntryIsLostToRandomFaults(t *testing.T) {
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			names := []wire.NodeName{"nn1", "nn2", "nn3"}
			g, rng := startGroup(t, names[1:]...), rand.New(rand.NewPCG(seed, 0))
			var acknowledged []string
			for step := range 60 {
				victim := names[rng.IntN(len(names))]
				switch rng.IntN(4) {
				case 0:
					g.sever(victim, names[rng.IntN(len(names))])
				case 1:
					g.unplug(victim)
					remains := g.disks[victim].PowerCut(rng)
					g.kill(victim)
					g.disks[victim] = remains
					g.start(victim)
				default:
					g.heal()
				}
				time.Sleep(time.Duration(rng.IntN(1500)) * time.Millisecond)
				for _, name := range names {
					n, word := g.nodes[name], string(name)+strings.Repeat("+", step)
					n.SetRetention(Retention{Period: time.Hour, Txns: 3})
					ctx, cancel := context.WithTimeout(t.Context(), time.Second)
					if _, err := n.Propose(ctx, n.Status().Term, []byte(word)); err == nil {
						acknowledged = append(acknowledged, word)
					}
					cancel()
				}
			}
			g.heal()
			time.Sleep(10 * time.Second)
			all := g.leader().words.all()
			g.wantEverywhere(all...)
			if len(acknowledged) < 20 {
				t.Errorf("seed %d: only %d entries were acknowledged", seed, len(acknowledged))
			}
			wantWords(t, slices.DeleteFunc(slices.Clone(all), func(word string) bool { return !slices.Contains(acknowledged, word) }), acknowledged)
		})
	}
}

func TestElectionOutlastsAVoterWhoseDiskIsSlow(t *testing.T) {
	for _, slow := range []wire.NodeName{"nn2", "jn1"} {
		for _, delay := range []time.Duration{700 * time.Millisecond, 1500 * time.Millisecond, 4 * time.Second} {
			t.Run(fmt.Sprint(slow, " ", delay), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					g := startGroup(t, "nn2", "jn1")
					defer slowSyncs(g.disks[slow], delay)()
					g.kill("nn1")
					g.leader().add("a", 1)
				})
			})
		}
	}
}

func slowSyncs(fake *disk.Fake, delay time.Duration) (stop func()) {
	fake.SetHook(func(op disk.Op, _ string) error {
		if op == disk.OpSync {
			time.Sleep(delay)
		}
		return nil
	})
	return func() { fake.SetHook(nil) }
}

func TestALeaderReadsNothingOlderThanAFollowerMayHaveShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		leader, added, read := g.leader(), make(chan error, 1), make(chan error, 1)
		before := leader.Status().Applied
		leader.machineMu.Lock()
		go func() { added <- leader.try("a") }()
		must(t, g.nodes["nn2"].AwaitApplied(t.Context(), before+1))
		go func() { read <- leader.Barrier(t.Context(), leader.Status().Term) }()
		time.Sleep(100 * time.Millisecond)
		early := len(read) > 0
		leader.machineMu.Unlock()
		must(t, errors.Join(<-added, <-read))
		if early {
			t.Error("the leader would have read before it had applied what a follower has")
		}
	})
}

func TestAFollowerGetsAReadIndexOnlyFromALeaderThatAMajorityFollows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3", "jn1", "jn2")
		leader := g.leader()
		leader.Confirm(leader.Status().Term)
		leader.add("a", 1)
		var request wire.ReadIndexRequest
		g.await("nn2 to follow", func() (following bool) {
			_, request, following = g.nodes["nn2"].Following()
			return following
		})
		if index, err := leader.ReadIndex(t.Context(), "nn2", &request); err != nil || index != leader.Status().Applied {
			t.Errorf("got %d, %v, want %d", index, err, leader.Status().Applied)
		}
		_, err := leader.ReadIndex(t.Context(), "nn3", &request)
		wantError(t, err, wire.NotActive, "")
		g.sever("nn1", "nn3", "jn1", "jn2")
		_, err = leader.ReadIndex(t.Context(), "nn2", &request)
		wantError(t, err, wire.NotActive, "")
	})
}

func TestJoiningAsksAgainIfOthersHaveOutdatedItsImage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t)
		leader, outdated := g.leader(), false
		must(t, leader.Invite(t.Context(), "nn2"))
		before := leader.Status().Checkpoint
		g.disks["nn1"].SetHook(func(op disk.Op, path string) error {
			if now := leader.Status().Checkpoint; !outdated && now > before && op == disk.OpOpen && strings.HasSuffix(path, imageName(now)) {
				outdated = true
				return fs.ErrNotExist
			}
			return nil
		})
		if must(t, g.join("nn2", disk.NewFake())); !outdated {
			t.Error("the image was never missing")
		}
	})
}
