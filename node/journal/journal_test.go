package journal

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func TestLoneMemberLeadsAtOnceAndOnlyInItsTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, began := formatted(t), time.Now()
		n := start(t, fake)
		n.add("a", 3)
		old := n.Status().Term
		want := n.stop()
		wantError(t, n.Barrier(t.Context(), old), wire.NotActive, "")
		wantError(t, n.try("late"), wire.NotActive, "")

		n = start(t, fake)
		if waited := time.Since(began); waited != 0 || n.Cluster() != "c1" {
			t.Fatalf("waited %v to lead %q", waited, n.Cluster())
		}
		must(t, n.Barrier(t.Context(), n.Status().Term))
		wantError(t, n.Barrier(t.Context(), old), wire.NotActive, "")
		_, err := n.Propose(t.Context(), old, []byte("stale"))
		wantError(t, err, wire.NotActive, "")
		wantError(t, n.try(""), wire.Invalid, "")
		wantError(t, n.try(strings.Repeat("x", MaxEntryBytes+1)), wire.Invalid, "")
		wantWords(t, n.stop(), want)
	})
}

func TestProposalsDuringASyncShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := formatted(t)
		n := start(t, fake)
		gate := make(chan struct{})
		fake.SetHook(func(op disk.Op, _ string) error {
			if op == disk.OpSync {
				<-gate
			}
			return nil
		})
		var answered atomic.Int32
		expect := func(want int32) {
			t.Helper()
			if synctest.Wait(); answered.Load() != want {
				t.Errorf("%d answered, want %d", answered.Load(), want)
			}
		}
		for i := range 64 {
			go func() { n.add(fmt.Sprint(i, "-"), 1); answered.Add(1) }()
			expect(0)
		}
		gate <- struct{}{}
		expect(1) // while the second sync is held up
		gate <- struct{}{}
		expect(64)
		close(gate)
	})
}

func TestProposalThatTimesOutMayStillBeApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := formatted(t)
		n := start(t, fake)
		gate := make(chan struct{})
		fake.SetHook(func(disk.Op, string) error { <-gate; return nil })
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := n.Propose(ctx, n.Status().Term, []byte("slow"))
		close(gate)
		wantError(t, err, wire.NoAnswer, "")
		n.add("a", 1)
		wantWords(t, n.stop(), []string{"genesis", "slow", "a0"})
	})
}

func TestLongLogIsReplayedFromDisk(t *testing.T) {
	fake := formatted(t)
	n, err := open(t, fake, "nn1")
	must(t, err)
	n.edits.segmentBytes = 1 << 20
	n.lead()
	must(t, n.try(strings.Repeat("L", MaxEntryBytes)))
	var proposers sync.WaitGroup
	for i := range 8 {
		proposers.Go(func() { n.add(strings.Repeat(fmt.Sprint(i), 1000), 600) })
	}
	proposers.Wait()
	want := n.stop()
	if held := len(n.edits.recent.entries); held > maxRecentBytes/1000 || len(files(t, fake)) < 7 {
		t.Fatalf("%d entries in memory, and the files %q", held, files(t, fake))
	}
	wantWords(t, start(t, fake).stop(), want)
}

func TestFailedWriteOrSyncStopsTheJournal(t *testing.T) {
	for _, op := range []disk.Op{disk.OpWrite, disk.OpSync} {
		fake := formatted(t)
		n := start(t, fake)
		n.add("a", 2)
		var failed atomic.Bool
		fake.SetHook(func(o disk.Op, path string) error {
			if failed.Load() {
				t.Errorf("%s %s after the failure", o, path)
			} else if o == op && !failed.Swap(true) {
				return syscall.EIO
			}
			return nil
		})
		if err := n.try("lost"); err == nil {
			t.Fatalf("acknowledged although %s failed", op)
		}
		wantError(t, n.wait(), syscall.EIO, "check the disk")
		wantError(t, n.try("later"), wire.NotActive, "")
		fake.SetHook(nil)
		wantWords(t, start(t, fake).stop(), []string{"genesis", "a0", "a1"})
	}
}

func TestEditsFitOnADiskTooFullToPreallocate(t *testing.T) {
	fake := formatted(t)
	fake.SetCapacity(8 << 10)
	n := start(t, fake)
	n.add("a", 20)
	wantWords(t, n.stop(), start(t, fake).stop())
}

func TestEntryThatIsNotUnderstoodStopsTheJournal(t *testing.T) {
	fake := formatted(t)
	n := start(t, fake)
	wantError(t, n.try(poison), wire.NoAnswer, "")
	wantError(t, n.wait(), errPoison, "transactions 3 to 3")
	n, err := open(t, fake, "nn1")
	must(t, err)
	wantError(t, n.Run(t.Context()), errPoison, "")
}

func TestTwoImagesAndTheRetainedEditsAreKept(t *testing.T) {
	fake := formatted(t)
	n := start(t, fake)
	n.SetRetention(Retention{Period: time.Hour, Txns: 1000, Retain: 5})
	for range 4 {
		n.add("a", 10)
		n.mustCheckpoint()
	}
	if again := n.mustCheckpoint(); again != 42 {
		t.Fatalf("checkpoint at %d", again)
	}
	want := n.stop()
	if got := files(t, fake); !slices.Equal(got, []string{"VERSION", finished(23, 32), finished(33, 42), inProgress(43), imageName(32), imageName(42)}) {
		t.Fatalf("files: %q", got)
	}
	wantWords(t, start(t, fake).stop(), want)
}

func TestCheckpointsFollowTheRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, formatted(t))
		after := func(wait time.Duration, want wire.TxID) {
			t.Helper()
			if time.Sleep(wait); n.Status().Checkpoint != want {
				t.Fatalf("status %+v, want a checkpoint at %d", n.Status(), want)
			}
		}
		n.add("a", 10)
		after(2*time.Minute, 1)
		n.SetRetention(Retention{Period: time.Minute, Txns: 5})
		after(time.Second, 12)
		n.add("b", 4)
		after(time.Second, 12)
		n.add("c", 1)
		after(time.Second, 17)
		n.add("d", 1)
		after(50*time.Second, 17)
		after(10*time.Second, 18)
	})
}

func TestFailedCheckpointIsShownAndRetried(t *testing.T) {
	for _, op := range []disk.Op{disk.OpCreate, disk.OpWrite, disk.OpRead, disk.OpSync, disk.OpRename} {
		synctest.Test(t, func(t *testing.T) {
			fake := formatted(t)
			n := start(t, fake)
			n.SetRetention(Retention{Period: time.Hour, Txns: 1000})
			before := files(t, fake)
			failOn(fake, op, "fsimage", syscall.ENOSPC)
			_, err := n.Checkpoint(t.Context())
			wantError(t, err, syscall.ENOSPC, "")
			n.add("a", 1)
			time.Sleep(5 * time.Second)
			wantError(t, n.Status().CheckpointError, syscall.ENOSPC, "")
			wantWords(t, files(t, fake), before)
			fake.SetHook(nil)
			time.Sleep(maxRetryDelay)
			if status := n.Status(); status.CheckpointError != nil || status.Checkpoint != 3 {
				t.Fatalf("after %s works again: %+v", op, status)
			}
		})
	}
}

func TestImageThatReadsBackWrongGetsNoName(t *testing.T) {
	fake := formatted(t)
	n := start(t, fake)
	var spoilt atomic.Bool
	fake.SetHook(func(op disk.Op, path string) error {
		if op == disk.OpRead && !spoilt.Swap(true) {
			name := imageName(2) + disk.AsideSuffix
			flip(t, fake, name, len(read(t, fake, name))-10)
		}
		return nil
	})
	_, err := n.Checkpoint(t.Context())
	wantError(t, err, wire.Corrupt, "checksum")
	wantWords(t, files(t, fake), []string{"VERSION", inProgress(2), imageName(1)})
}

func TestFailedRollStopsTheJournal(t *testing.T) {
	fake := formatted(t)
	n := start(t, fake)
	n.add("a", 1)
	failOn(fake, disk.OpRename, finished(2, 3), syscall.EIO)
	_, err := n.Checkpoint(t.Context())
	wantError(t, err, syscall.EIO, "")
	wantError(t, n.wait(), syscall.EIO, "")
	fake.SetHook(nil)
	wantWords(t, start(t, fake).stop(), n.words.all())
	wantWords(t, files(t, fake), []string{"VERSION", finished(2, 3), inProgress(4), imageName(1), imageName(3)})
}

type discard struct{}

func (discard) Apply([]Entry, []struct{}) error    { return nil }
func (discard) Freeze() io.WriterTo                { return strings.NewReader("") }
func (discard) Restore(wire.TxID, io.Reader) error { return nil }

func BenchmarkGroupCommit(b *testing.B) {
	for _, proposers := range []int{1, 64} {
		b.Run(fmt.Sprint(proposers, "-proposers"), func(b *testing.B) {
			config := Config{Disk: disk.OS{}, Dir: b.TempDir(), Credentials: unproven("nn1")}
			must(b, Format(config.Disk, config.Dir, "c1", wire.Member{Name: "nn1"}, discard{}.Freeze()))
			j, err := Open(config, discard{})
			must(b, err)
			ctx, cancel := context.WithCancel(b.Context())
			var running, proposing sync.WaitGroup
			defer running.Wait()
			defer cancel()
			running.Go(func() {
				if err := j.Run(ctx); err != nil {
					b.Error(err)
				}
			})
			for !j.Status().Leading {
				<-j.Changed()
			}
			term, data, before := j.Status().Term, make([]byte, 100), cpuTime(b)
			var begun atomic.Int64
			b.ReportAllocs()
			b.ResetTimer()
			for range proposers {
				proposing.Go(func() {
					for begun.Add(1) <= int64(b.N) {
						if _, err := j.Propose(ctx, term, data); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			proposing.Wait()
			b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
		})
	}
}

func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
