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
	upgrade  = flag.Bool("upgrade", false, "start with release 0.1, mix the releases for a third of the time, and then finalize")
)

const (
	writers      = 4
	longestRound = 30 * time.Second
	// longEnough is the time of faults at level 2 that gives every kind of call its chance to succeed.
	longEnough = 90 * time.Second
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
		Seed: *seed, Connect: c.clientConfig, Guest: c.guest, Codes: codes, Tiers: tiers,
		Writers: writers, Pause: 50 * time.Millisecond, Patience: patience,
	})
	s := &saboteur{cluster: c, random: rand.New(rand.NewPCG(*seed, 0)), done: map[string]int{}}
	w.Use(c.gateway.webHDFS(ctx))
	period := min(*duration, longestRound)
	if *upgrade {
		s.stage, period = mixed, min(*duration/3, longestRound)
	} else {
		w.Use(c.useLevel2(ctx)...)
	}
	began, mostStored := time.Now(), int64(0)
	var atLevel2 time.Duration
	for time.Since(began) < *duration || atLevel2 == 0 {
		round(ctx, t, w, s, period)
		mostStored = max(mostStored, c.stored())
		calm := time.Now()
		must(t, w.Check(ctx))
		if t.Failed() {
			return
		}
		t.Logf("%v: whole again in %v, after %d faults: %+v", time.Since(began).Round(time.Second), time.Since(calm).Round(time.Second), s.count(), w.Totals())
		switch {
		case s.stage == finalized:
			atLevel2 += period
		case s.stage == finalizing:
			s.stage = finalized
			w.Use(c.useLevel2(ctx)...)
		case time.Since(began) >= *duration/3 && w.Totals().Written > 0:
			s.stage = finalizing
		case time.Since(began) >= *duration:
			t.Fatal("nothing was written while the releases were mixed")
		}
	}
	must(t, w.Finish(ctx))
	totals := w.Totals()
	if totals.Written == 0 || totals.Read == 0 || s.count() == 0 {
		t.Errorf("too little happened to prove anything: %d faults, %+v", s.count(), totals)
	}
	if unproven := w.Unproven(); atLevel2 >= longEnough && (len(unproven) > 0 || totals.Coded == 0 || totals.Paged == 0) {
		t.Errorf("nothing was checked of the calls %v, which never succeeded, or of what is 0 here: %+v", unproven, totals)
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
	defer s.finalizing.Wait()
	defer cancel()
	working.Go(func() {
		if err := w.Run(ctx, period); err != nil {
			t.Error(err)
		}
	})
	s.run(ctx, period)
	s.finalizing.Wait()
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
