//go:build linux

// Package processes holds the real program to the workload's checks, while its nodes are killed, frozen,
// cut off and damaged. docs/internals/reliability.md says how to run it for longer.
package processes

import (
	"context"
	"flag"
	"math/rand/v2"
	"os/signal"
	"sync"
	"syscall"
	"testing"
	"time"

	"dfsctl/test/reliability/workload"
)

var (
	seed     = flag.Uint64("seed", 1, "fixes the workload and the faults")
	duration = flag.Duration("duration", 15*time.Second, "how long to go on starting rounds")
)

const (
	writers      = 4
	longestRound = 30 * time.Second
	// longEnough gives every kind of call its chance to succeed.
	longEnough = 2 * time.Minute
	// patience is how long the cluster may take to recover. TCP alone can need half a minute after a partition.
	patience = 2 * time.Minute
)

func TestNothingIsLost(t *testing.T) {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	t.Cleanup(stop)
	if deadline, ok := t.Deadline(); ok && time.Until(deadline) < *duration+patience {
		t.Fatalf("-duration %v needs a longer -timeout, such as 0: the test stops by itself", *duration)
	}
	c := startCluster(ctx, t)
	w := workload.New(workload.Config{
		Seed: *seed, Connect: c.clientConfig, Guest: c.guest, Protocols: c.protocols, Codes: codes, Tiers: tiers,
		Writers: writers, Pause: 50 * time.Millisecond, Patience: patience,
	})
	s := &saboteur{cluster: c, random: rand.New(rand.NewPCG(*seed, 0)), done: map[string]int{}}
	began, mostStored := time.Now(), int64(0)
	for time.Since(began) < *duration {
		round(ctx, t, w, s, min(*duration, longestRound))
		mostStored = max(mostStored, c.stored())
		calm := time.Now()
		must(t, w.Check(ctx))
		if t.Failed() {
			return
		}
		t.Logf("%v: whole again in %v, after %d faults: %+v", time.Since(began).Round(time.Second), time.Since(calm).Round(time.Second), s.count(), w.Totals())
	}
	must(t, w.Finish(ctx))
	if totals := w.Totals(); totals.Written == 0 || totals.Read == 0 || s.count() == 0 {
		t.Errorf("too little happened to prove anything: %d faults, %+v", s.count(), totals)
	}
	if unproven := w.Unproven(); *duration >= longEnough && (len(unproven) > 0 || w.Totals().Coded == 0) {
		t.Errorf("%d blocks were coded, and these calls never succeeded, so nothing was checked of them: %v", w.Totals().Coded, unproven)
	}
	c.killAll()
	t.Logf("seed %d: %d faults in %v: %v", *seed, s.count(), time.Since(began).Round(time.Second), s.done)
	t.Logf("used %v of CPU, and at most %d MiB of disk", cpuTime(t).Round(time.Second), mostStored>>20)
}

func round(ctx context.Context, t *testing.T, w *workload.Workload, s *saboteur, period time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	start(s.proxies...)
	defer kill(s.proxies...) // so that what they have begun and not finished must be cleared away
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()
	working.Go(func() {
		if err := w.Run(ctx, period); err != nil {
			t.Error(err)
		}
	})
	s.run(ctx, period)
	working.Wait()
}

// cpuTime is that of this process and of the children that have ended.
func cpuTime(t *testing.T) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(t, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
