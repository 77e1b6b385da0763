package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// cut is what a power cut left, and how many words had been applied before it.
type cut struct {
	disk         *disk.Fake
	step         string
	acknowledged int
}

// cutEverywhere runs work, and cuts the power before each of its steps and after the last:
// once keeping nothing unsynced, and then with a number of random shares.
func cutEverywhere(fake *disk.Fake, shares int, acknowledged func() int, work func()) (cuts []cut) {
	var mu sync.Mutex
	take := func(op disk.Op, path string) error {
		if !op.Changes() {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		count := acknowledged()
		cuts = append(cuts, cut{fake.PowerCut(nil), fmt.Sprint(op, " ", path), count})
		for range shares {
			seed := uint64(len(cuts))
			cuts = append(cuts, cut{fake.PowerCut(rand.New(rand.NewPCG(seed, 0))), fmt.Sprint(op, " ", path, ", seed ", seed), count})
		}
		return nil
	}
	fake.SetHook(take)
	work()
	fake.SetHook(nil)
	_ = take("the end", "")
	return cuts
}

// restart checks that the cut holds a beginning of history with all that was acknowledged, and that it can be written to.
func (c cut) restart(t *testing.T, history []string) {
	t.Helper()
	n, err := open(t, c.disk, "nn1")
	if err != nil {
		t.Fatalf("cut at %s: %v", c.step, err)
	}
	if err := n.Status().CheckpointError; err != nil {
		t.Fatalf("cut at %s: %v", c.step, err)
	}
	got := n.lead().words.all()
	if len(got) < c.acknowledged || len(got) > len(history) || !slices.Equal(got, history[:len(got)]) {
		t.Fatalf("cut at %s: acknowledged %d of %.8q, got %.8q", c.step, c.acknowledged, history, got)
	}
	must(t, n.try(history[0]))
	n.stop()
}

func TestPowerCutDuringFormat(t *testing.T) {
	fake, done := disk.NewFake(), 0
	for _, c := range cutEverywhere(fake, 6, func() int { return done }, func() { must(t, formatOn(fake)); done = 1 }) {
		if err := formatOn(c.disk); c.acknowledged == 1 && err == nil || err != nil && !errors.Is(err, wire.Exists) {
			t.Fatalf("cut at %s: a second format gave %v", c.step, err)
		}
		wantWords(t, start(t, c.disk).stop(), []string{"genesis"})
	}
}

// cutsOfABusyLife covers appends of several sectors, rolls, checkpoints and trims, apart and at once.
func cutsOfABusyLife(t *testing.T, shares int) (cuts []cut, history []string) {
	fake := formatted(t)
	n, err := open(t, fake, "nn1")
	must(t, err)
	n.edits.segmentBytes = 4 << 10
	n.SetRetention(Retention{Period: time.Hour, Txns: 1000, Retain: 2})
	cuts = cutEverywhere(fake, shares, func() int { return len(n.words.all()) }, func() {
		n.lead()
		for round := range 4 {
			var proposers sync.WaitGroup
			for i := range 3 {
				proposers.Go(func() { n.add(strings.Repeat(fmt.Sprint(round, "-", i), 1+100*i), 5) })
			}
			if round%2 == 0 {
				proposers.Wait()
			}
			n.mustCheckpoint()
			proposers.Wait()
		}
		history = n.stop()
	})
	if slices.ContainsFunc(files(t, fake), func(name string) bool { return strings.HasPrefix(name, fmt.Sprintf("edits_%019d", 2)) }) {
		t.Fatalf("nothing was trimmed: %q", files(t, fake))
	}
	return cuts, history
}

func TestPowerCutAtEveryStep(t *testing.T) {
	cuts, history := cutsOfABusyLife(t, 5)
	for _, c := range cuts {
		c.restart(t, history)
	}
}

func TestPowerCutDuringRecovery(t *testing.T) {
	cuts, history := cutsOfABusyLife(t, 1)
	for i := 1; i < len(cuts); i += 6 {
		first, acknowledged := cuts[i], cuts[i].acknowledged
		recovery := func() { acknowledged = len(start(t, first.disk).stop()) }
		for _, second := range cutEverywhere(first.disk, 1, func() int { return acknowledged }, recovery) {
			second.step = first.step + ", and then at " + second.step
			second.restart(t, history)
		}
	}
}

// A killed process leaves its last write in the kernel's cache, where the next one finds it.
func TestPowerCutAfterAKill(t *testing.T) {
	fake := formatted(t)
	n := start(t, fake)
	n.add("a", 1)
	history := append(n.stop(), strings.Repeat("unsynced", 200))
	segment, state := n.edits.active, n.edits.state
	unsynced := record{state, segment.last + 1, []*pb.Entry{{Term: &state.term, Data: []byte(history[2])}}}
	file, err := fake.OpenFile(n.dir.path(segment.name()), os.O_RDWR)
	must(t, err)
	_, err = file.WriteAt(unsynced.appendTo(nil, segment.header.Marker), segment.size)
	must(t, err)
	for _, c := range cutEverywhere(fake, 12, func() int { return 2 }, func() { wantWords(t, start(t, fake).stop(), history) }) {
		c.restart(t, history)
	}
}
