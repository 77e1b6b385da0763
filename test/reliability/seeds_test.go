//go:debug tlsmlkem=0

// Package reliability runs whole clusters in one process, on a fake clock, under seeded faults.
// docs/internals/reliability.md says how to use it.
package reliability

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/test/reliability/faults"
	"dfsctl/test/reliability/workload"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var (
	first = flag.Uint64("first", 1, "the first seed")
	seeds = flag.Uint64("seeds", enoughSeeds, "how many seeds to run")
	logs  = flag.Bool("logs", false, "print the nodes' logs with a failure")
)

const (
	writers = 3
	// enoughSeeds give every kind of call its chance to succeed.
	enoughSeeds = 26
	// stuckAfter is real time. Fake time stands still while a goroutine spins or waits for a mutex.
	stuckAfter = 2 * time.Minute
)

// tally counts what the seeds have done.
type tally struct {
	seeds, faults, calls, inDoubt, written, coded, paged int64
	// unproven are the kinds of call that have succeeded in no seed.
	unproven []string
}

func (all *tally) add(plan faults.Plan, work *workload.Workload) {
	done, unproven := work.Totals(), work.Unproven()
	if all.seeds > 0 {
		unproven = slices.DeleteFunc(unproven, func(verb string) bool { return !slices.Contains(all.unproven, verb) })
	}
	*all = tally{all.seeds + 1, all.faults + int64(plan.Events()), all.calls + done.Calls, all.inDoubt + done.InDoubt, all.written + done.Written, all.coded + done.Coded, all.paged + done.Paged, unproven}
}

func TestSeeds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // it costs less, and makes one run more like the next
	if testing.Short() {
		*seeds = min(*seeds, 3)
	}
	var failed []uint64
	var all tally
	for seed := *first; seed < *first+*seeds; seed++ {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { runInBubble(t, seed, &all) }) {
			failed = append(failed, seed)
		}
	}
	t.Logf("%+v", all)
	if all.seeds >= enoughSeeds && len(all.unproven) > 0 {
		t.Errorf("these calls never succeeded, so nothing was checked of them: %v", all.unproven)
	}
	if all.seeds >= enoughSeeds && (all.coded == 0 || all.paged == 0) {
		t.Errorf("%d blocks were coded, and %d listings had a second page", all.coded, all.paged)
	}
	if len(failed) > 0 {
		t.Errorf("%d of %d seeds failed: %v", len(failed), *seeds, failed)
	}
}

// runInBubble also checks that every goroutine ends: synctest panics if one is left.
func runInBubble(t *testing.T, seed uint64, all *tally) {
	repeat := fmt.Sprintf("repeat with: go test ./test/reliability -run TestSeeds -first %d -seeds 1 -count 20 -failfast -logs", seed)
	defer time.AfterFunc(stuckAfter, func() {
		debug.SetTraceback("all")
		panic("the run is stuck; " + repeat)
	}).Stop()
	defer func() {
		if leak := recover(); leak != nil {
			var stacks bytes.Buffer
			_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
			t.Errorf("%v\n%s", leak, &stacks)
		}
		if t.Failed() {
			t.Log(repeat)
		}
	}()
	synctest.Test(t, func(t *testing.T) { run(t, seed, all) })
}

func run(t *testing.T, seed uint64, all *tally) {
	time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // block IDs follow the date, and a bubble begins too early
	var log bytes.Buffer
	t.Cleanup(func() {
		if t.Failed() && *logs {
			t.Logf("the nodes' logs:\n%s", &log)
		}
	})
	plan := faults.NewPlan(seed)
	plan.Cluster.Log = slog.New(slog.NewTextHandler(&log, nil))
	c := cluster.Start(t, plan.Cluster)
	work, clients := newWorkload(c, plan, seed)
	scheduler := faults.New(plan, c, clients)

	var striking sync.WaitGroup
	striking.Go(func() { scheduler.Run(t.Context()) })
	err := work.Run(t.Context(), plan.Period)
	striking.Wait()
	if err = cmp.Or(err, work.Check(t.Context())); err == nil && seed%4 == 0 { // it costs as much as Check, and adds less
		err = work.Finish(t.Context())
	}
	all.add(plan, work)
	for _, err := range []error{err, scheduler.Check(t.Context())} {
		if err != nil {
			t.Error(err)
		}
	}

	c.Close()
	time.Sleep(time.Minute) // what was given up may take its timeout to end
	if open := plan.Cluster.Memory.Connections(); open > 0 {
		t.Errorf("%d connections were never closed", open)
	}
	if t.Failed() || testing.Verbose() {
		t.Logf("%+v\nthe faults: %v", work.Totals(), scheduler)
	}
}

// newWorkload also returns the names by which the network knows its clients.
func newWorkload(c *cluster.Cluster, plan faults.Plan, seed uint64) (*workload.Workload, []wire.NodeName) {
	var names []wire.NodeName
	for number := range writers + 1 {
		names = append(names, wire.NodeName(fmt.Sprint("user", number)))
	}
	nameNodes, credentials := c.NameNodeAddresses(), c.Credentials(wire.Identity{Name: "admin", Role: wire.RoleAdmin})
	return workload.New(workload.Config{
		Seed: seed, Guest: c.Credentials(workload.Guest), Writers: writers, Codes: plan.Codes, Tiers: append(slices.Clone(plan.Cluster.Tiers), wire.DefaultTier),
		Pause: plan.Period / 45, LargeEvery: 40, Patience: 3 * time.Minute,
		Connect: func(number int) client.Config {
			return client.Config{NameNodes: nameNodes, Credentials: credentials, Timeout: plan.Timeout, Dial: plan.Cluster.Memory.Dialer(names[number])}
		},
	}), names
}
