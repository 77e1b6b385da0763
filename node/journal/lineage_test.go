package journal

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/wire"
)

// compact leaves n with none of the entries that it has now.
func (n *node) compact(prefix string) {
	n.SetRetention(Retention{Period: time.Hour, Txns: 1000})
	for _, suffix := range []string{"x", "y", "z"} {
		n.add(prefix+suffix, 1)
		n.mustCheckpoint()
	}
}

// forkGroup leaves nn1 stopped, with edits that nn2 and nn3 lack. With elections, it has led a term that they lead too.
func forkGroup(t *testing.T, election bool, write func(*node)) (g *group, lost []string) {
	g = startGroup(t, "nn2", "nn3")
	g.leader().RaiseLevel(wire.Level2)
	g.leader().add("shared", 1)
	g.wantEverywhere("genesis", "shared0")
	g.kill("nn3")
	old := g.disks["nn2"].PowerCut(nil)
	if election {
		g.kill("nn2")
		g.kill("nn1")
		g.start("nn1")
		g.start("nn2")
	}
	if g.leader() != g.nodes["nn1"] {
		t.Fatal("nn1 does not lead")
	}
	write(g.leader())
	lost = g.nodes["nn1"].words.all()
	g.kill("nn2")
	g.kill("nn1")
	g.disks["nn2"] = old
	g.start("nn2").RaiseLevel(wire.Level2)
	g.start("nn3")
	return g, lost
}

func TestADivergenceIsSeenInEntriesThatWereCompacted(t *testing.T) {
	few := func(prefix string) func(*node) { return func(n *node) { n.add(prefix, 3) } }
	many := func(prefix string) func(*node) { return func(n *node) { n.add(prefix, 10); n.compact(prefix) } }
	for name, test := range map[string]struct {
		sameTerm    bool
		lost, later func(*node)
	}{
		"by the leader":                {false, few("lost"), many("later")},
		"by the leader, in one term":   {true, few("lost"), many("later")},
		"by the member":                {false, many("lost"), few("later")},
		"by the member, in one term":   {true, many("lost"), few("later")},
		"by both, and of equal length": {true, many("lost"), many("later")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, lost := forkGroup(t, test.sameTerm, test.lost)
				leader := g.leader()
				test.later(leader)
				later := leader.words.all()
				for range 2 {
					newest := g.start("nn1")
					time.Sleep(10 * time.Second)
					if wantWords(t, newest.words.all(), lost); !newest.MemberStatus().Diverged {
						t.Fatal("the member does not say that it has diverged")
					}
					g.kill("nn1")
				}
				for _, name := range []wire.NodeName{"nn2", "nn3"} {
					g.kill(name)
					g.start(name)
				}
				g.wantEverywhere(later...)
			})
		})
	}
}

func TestAMemberThatOnlyLagsTakesTheImageAfterManyTerms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		g.leader().RaiseLevel(wire.Level2)
		g.leader().add("a", 1)
		g.wantEverywhere("genesis", "a0")
		g.kill("nn3")
		for range 4 {
			g.leader().compact("b")
			time.Sleep(time.Second)
			_, err := g.leader().HandOver(t.Context(), "")
			must(t, err)
		}
		want := g.leader().words.all()
		lagging := g.start("nn3")
		g.wantEverywhere(want...)
		if got, want := lagging.outline().Lineage, g.leader().outline().Lineage; lagging.installing.Load() == 0 || len(got) < 5 || !slices.Equal(got, want) {
			t.Fatalf("the member has the lineage %v, and the leader %v", got, want)
		}
	})
}

// Raft logs an empty entry in place of a change of members that comes too early.
func TestATermThatBeginsWithTwoEmptyEntriesGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startGroup(t, "nn2", "nn3")
		g.leader().RaiseLevel(wire.Level2)
		time.Sleep(time.Second)
		_, err := g.leader().HandOver(t.Context(), "")
		must(t, err)
		leader := g.leader()
		must(t, leader.withRaft(func() { err = leader.raft.Propose(nil) }))
		must(t, err)
		time.Sleep(time.Second)
		if outline := leader.outline(); !final(outline, leader.Status().Term) {
			t.Fatalf("the members would wait for ever for more than %+v", outline)
		}
		leader.add("a", 1)
		g.wantEverywhere("genesis", "a0")
	})
}

// A leader sends entries before it has stored them, so its outline may end early, or in entries that it has replaced.
func TestALeaderIsNotJudgedByWhatItHasYetToStore(t *testing.T) {
	own := wire.Lineage{{Term: 2, First: 2, Sum: 22}, {Term: 4, First: 10, Sum: 44}}
	for _, test := range []struct {
		leader wire.LeaderLog
		term   wire.Term
		want   verdict
	}{
		{wire.LeaderLog{Lineage: own, Last: 20}, 5, agrees},
		{wire.LeaderLog{Lineage: own, Last: 19}, 5, undecided},
		{wire.LeaderLog{Lineage: own, Last: 15}, 4, agrees},
		{wire.LeaderLog{Lineage: wire.Lineage{own[0], {Term: 3, First: 9, Sum: 33}}, Last: 30}, 5, undecided},
		{wire.LeaderLog{Lineage: wire.Lineage{own[0], {Term: 4, First: 10}}, Last: 10}, 4, undecided},
		{wire.LeaderLog{Lineage: wire.Lineage{own[0], own[1], {Term: 5, First: 20}}, Last: 20}, 5, lacksCommitted},
	} {
		if got := judgeLeader(own, 20, test.leader, test.term); got != test.want {
			t.Errorf("%+v: got verdict %d", test, got)
		}
	}
}
