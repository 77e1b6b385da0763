package blockstore

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func bothSizes(t *testing.T, test func(t *testing.T, r *rig, n int)) {
	for name, n := range map[string]int{"packed": small, "file": large} {
		t.Run(name, func(t *testing.T) { bubble(t, 1, func(t *testing.T, r *rig) { test(t, r, n) }) })
	}
}

func TestReadsOfAnyRange(t *testing.T) {
	for _, n := range []int{small, 2 * wire.ChunkSize, large, 9<<20 + 5} {
		r, rng, data := newRig(t, 1), rand.New(rand.NewPCG(1, 2)), bytesOf(1, n)
		r.store(1, n)
		for range 50 {
			want := blockOf(1, 1, n-rng.IntN(2)*rng.IntN(n))
			offset := rng.Int64N(want.Length) / wire.ChunkSize * wire.ChunkSize
			length := min(want.Length-offset, rng.Int64N(wire.MaxPacketBytes))
			got, err := get(r.Store, want, offset, length)
			must(t, err)
			sums, err := r.Checksums(want)
			must(t, err)
			if !bytes.Equal(got, data[offset:][:length]) || !bytes.Equal(sums, sumsOf(0, data[:want.Length])) {
				t.Fatalf("%d bytes at %d of %+v are wrong", length, offset, want)
			}
		}
		if found, _ := r.Verify(blockOf(1, 1, n/2), nil); found.CRC != wire.CRCOf(data[:n/2]) {
			t.Errorf("the CRC of half of %d bytes is wrong", n)
		}
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	bothSizes(t, func(t *testing.T, r *rig, n int) {
		block := r.store(1, n)
		read := func(want wire.Block, offset, n int64) error {
			_, err := get(r.Store, want, offset, n)
			return err
		}
		reopen := func(want wire.Block, stamp wire.Stamp, size int64) error {
			_, err := r.Reopen(t.Context(), want, stamp, size, nil)
			return err
		}
		wantKind(t, read(block, 1, 1), wire.Invalid)
		wantKind(t, read(block, 0, block.Length+1), wire.Invalid)
		wantKind(t, read(blockOf(2, 1, 1), 0, 1), wire.NotFound)
		wantKind(t, read(blockOf(1, 2, n), 0, 1), wire.Stale)
		wantKind(t, read(blockOf(1, 1, n+1), 0, 1), wire.Stale)
		wantKind(t, reopen(block, 1, 1<<20), wire.Stale)
		wantKind(t, reopen(blockOf(1, 1, n+1), 2, 1<<20), wire.Stale)
		wantKind(t, reopen(blockOf(2, 1, 1), 2, 1<<20), wire.NotFound)
		wantKind(t, reopen(block, 2, 5), wire.Invalid)
		wantKind(t, r.tryPut(1, 5), wire.Exists)
		wantKind(t, r.tryPut(1, 2*large), wire.Exists)
		wantKind(t, r.tryPut(2, wire.MaxPackedBlock+1), wire.Invalid)
		wantKind(t, r.Put(2, []byte("x"), nil), wire.Invalid)
		wantKind(t, r.tryCopy(blockOf(1, 2, n), []byte("short")), wire.Invalid)
		_, err := r.Create(1, 2, 5, nil)
		wantKind(t, err, wire.Exists)
		w := r.begin(2, 5)
		wantKind(t, w.Write(4, []byte("x"), sumsOf(4, []byte("x"))), wire.Invalid)
		wantKind(t, add(w, make([]byte, 6)), wire.Invalid)
		wantKind(t, r.tryCopy(blockOf(2, 2, 1), []byte("x")), wire.Busy)
		must(t, r.Delete([]wire.Replica{
			r.Lookup(2), {Block: block, State: wire.ReplicaCorrupt},
			{Block: blockOf(1, 2, n), State: wire.ReplicaFinished}, {Block: blockOf(1, 1, n-1), State: wire.ReplicaFinished},
		}))
		must(t, w.Finish())
		r.wantBytes(block)
		r.wantBytes(blockOf(2, 1, 5))
	})
}

func TestReopenStopsOnlyAnOlderWriter(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		stopped := make(chan struct{}, 9)
		old, err := r.Create(1, 5, 2*large, func() { stopped <- struct{}{} })
		must(t, err)
		must(t, add(old, bytesOf(1, large)))
		want := blockOf(1, 1, small)
		_, err = r.Reopen(t.Context(), want, 4, large, nil)
		if wantKind(t, err, wire.Stale); len(stopped) > 0 {
			t.Fatal("an older recovery stopped the writer")
		}
		impatient, cancel := context.WithTimeout(t.Context(), tick)
		defer cancel()
		_, err = r.Reopen(impatient, want, 6, large, nil)
		wantKind(t, err, wire.Busy)
		<-stopped
		go func() {
			<-stopped
			old.Close()
		}()
		w, err := r.Reopen(t.Context(), want, 6, large, nil)
		must(t, err)
		if got := r.Lookup(1); got != (wire.Replica{Block: blockOf(1, 6, small), State: wire.ReplicaWriting}) || add(old, []byte{1}) == nil {
			t.Fatalf("got %+v, or the old writer can still write", got)
		}
		must(t, w.Finish())
	})
}

func TestCopyKeepsABetterReplica(t *testing.T) {
	bothSizes(t, func(t *testing.T, r *rig, n int) {
		block := blockOf(1, 3, n)
		must(t, r.tryCopy(block, bytesOf(1, n)))
		must(t, r.tryCopy(blockOf(1, 2, n-1), bytesOf(1, n-1)))
		wantKind(t, r.tryCopy(blockOf(1, 2, n+1), bytesOf(1, n+1)), wire.Stale)
		r.wantBytes(block)
		r.rot(1, 0) // not noticed yet
		must(t, r.tryCopy(block, bytesOf(1, n)))
		r.wantBytes(block)
		r.restart()
		r.wantState(1, wire.ReplicaFinished)
	})
}

func TestFlippedByteMakesOnlyItsChunkUnreadable(t *testing.T) {
	bothSizes(t, func(t *testing.T, r *rig, n int) {
		before, block, after := r.store(1, n), r.store(2, n), r.store(3, n)
		r.wantBytes(block)
		r.rot(2, wire.ChunkSize+100)
		_, err := get(r.Store, block, 0, block.Length)
		wantKind(t, err, wire.Corrupt)
		// No stored checksum covers these, so the store itself must notice.
		_, err = r.Checksums(blockOf(2, 1, wire.ChunkSize+200))
		wantKind(t, err, wire.Corrupt)
		r.cutPower()
		r.open()
		r.wantState(2, wire.ReplicaCorrupt)
		_, err = r.Read(block, wire.ChunkSize, make([]byte, 200), nil)
		wantKind(t, err, wire.Corrupt)
		_, err = r.Reopen(t.Context(), blockOf(2, 1, 5), 2, 1<<20, nil)
		wantKind(t, err, wire.Corrupt)
		r.wantBytes(blockOf(2, 1, wire.ChunkSize))
		r.wantBytes(before)
		r.wantBytes(after)
		r.rot(2, wire.ChunkSize+100)
		r.wantVerdict(block, wire.ReplicaFinished)
		r.restart()
		r.wantState(2, wire.ReplicaFinished)
	})
}

func TestReopenDoesNotBlessDamage(t *testing.T) {
	bothSizes(t, func(t *testing.T, r *rig, n int) {
		r.store(1, n)
		r.rot(1, int64(n-20))
		_, err := r.Reopen(t.Context(), blockOf(1, 1, n-10), 2, 1<<20, nil)
		wantKind(t, err, wire.Corrupt)
		r.wantState(1, wire.ReplicaCorrupt)
	})
}

func TestDamagedFilesAreCorruptAndKept(t *testing.T) {
	truncate := func(size int64) func(*rig) {
		return func(r *rig) {
			path, _ := r.where(1)
			r.edit(path, func(f disk.File) error { return f.Truncate(size) })
		}
	}
	for name, spoil := range map[string]func(*rig){
		"no meta":         func(r *rig) { must(r.t, r.fake.Remove(r.metaOf(1))) },
		"empty meta":      func(r *rig) { r.edit(r.metaOf(1), func(f disk.File) error { return f.Truncate(0) }) },
		"a byte short":    truncate(large - 1),
		"no last chunk":   truncate(large / wire.ChunkSize * wire.ChunkSize),
		"a byte too many": truncate(large + 1),
	} {
		for way, notice := range map[string]func(*rig){"restart": (*rig).restart, "sweep": func(r *rig) { r.Sweep(t.Context()) }} {
			t.Run(name+" by "+way, func(t *testing.T) {
				r := newRig(t, 1)
				block := r.store(1, large)
				spoil(r)
				notice(r)
				r.wantState(1, wire.ReplicaCorrupt)
				r.wantVerdict(block, wire.ReplicaCorrupt)
				must(t, r.tryCopy(block, bytesOf(1, large)))
				r.restart()
				r.wantState(1, wire.ReplicaFinished)
				r.wantBytes(block)
			})
		}
	}
}

func TestVerifyTrustsNoCache(t *testing.T) {
	for _, offset := range []int64{slotBytes + 10, metaHeaderBytes, metaSize(large) - 1} {
		r := newRig(t, 1)
		block := r.store(1, large)
		r.wantBytes(block)
		r.flip(r.metaOf(1), offset)
		r.wantVerdict(block, wire.ReplicaCorrupt)
	}
}

func TestVerifyIsPaced(t *testing.T) {
	r := newRig(t, 1)
	block, paced := r.store(1, 3<<20), 0
	_, err := r.Verify(block, func(n int) error {
		if paced += n; paced > 1<<20 {
			return context.Canceled
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || paced != 2<<20 {
		t.Errorf("got %v after %d bytes", err, paced)
	}
}

func TestUnreadableReplicaSparesItsVolume(t *testing.T) {
	bothSizes(t, func(t *testing.T, r *rig, n int) {
		block := r.store(1, n)
		path, _ := r.where(1)
		r.failOn(disk.OpRead, path, syscall.EIO)
		r.wantVerdict(block, wire.ReplicaCorrupt)
		r.wantVolumes(wire.VolumeOK)
	})
}

func TestVanishedFilesAreNoticed(t *testing.T) {
	bothSizes(t, func(t *testing.T, r *rig, n int) {
		for id := range wire.BlockID(2) {
			r.wantBytes(r.store(id, n))
		}
		for id := range wire.BlockID(2) {
			path, _ := r.where(id)
			must(t, ignoreMissing(r.fake.Remove(path)))
		}
		r.wantVerdict(blockOf(0, 1, n), wire.ReplicaGone)
		r.Sweep(t.Context())
		r.wantState(1, wire.ReplicaGone)
		block := r.store(1, n)
		pass(1)
		r.restart()
		r.wantBytes(block)
	})
}

func TestRecoveryTellsRotFromATornTail(t *testing.T) {
	for _, c := range []struct {
		rotAt int64
		want  wire.Replica
	}{
		{0, wire.Replica{Block: blockOf(1, 1, small), State: wire.ReplicaCorrupt}},
		{small - 1, wire.Replica{Block: blockOf(1, 1, small), State: wire.ReplicaCorrupt}},
		{small, wire.Replica{Block: blockOf(1, 1, small), State: wire.ReplicaFinished}},
		{2*small - 1, wire.Replica{Block: blockOf(1, 1, 4*wire.ChunkSize), State: wire.ReplicaFinished}},
	} {
		r := newRig(t, 1)
		w := r.begin(1, small)
		must(t, errors.Join(w.Sync(), add(w, bytesOf(1, 2*small)[small:])))
		r.rot(1, c.rotAt)
		if r.restart(); r.Lookup(1) != c.want {
			t.Errorf("with a flip at %d got %+v, want %+v", c.rotAt, r.Lookup(1), c.want)
		}
	}
}

func TestDamageEndsAWriter(t *testing.T) {
	r := newRig(t, 1)
	w := r.begin(1, small)
	r.rot(1, 0)
	r.wantVerdict(blockOf(1, 1, small), wire.ReplicaCorrupt)
	wantKind(t, add(w, []byte{1}), wire.Corrupt)
	wantKind(t, w.Finish(), wire.Corrupt)
	r.wantState(1, wire.ReplicaCorrupt)
}

func TestEveryChangeIsTold(t *testing.T) {
	r := newRig(t, 1)
	var told []wire.ReplicaState
	r.config.Changed = func(id wire.BlockID) { told = append(told, r.Lookup(id).State) }
	r.restart()
	w, err := r.Reopen(t.Context(), r.store(1, small), 2, large, nil)
	must(t, err)
	w.Close()
	r.rot(1, 0)
	r.wantVerdict(blockOf(1, 2, small), wire.ReplicaCorrupt)
	r.remove(1)
	want := []wire.ReplicaState{wire.ReplicaFinished, wire.ReplicaWriting, wire.ReplicaFinished, wire.ReplicaCorrupt, wire.ReplicaGone}
	if !slices.Equal(told, want) {
		t.Errorf("told %v, want %v", told, want)
	}
}

func TestListGoesInPages(t *testing.T) {
	r := newRig(t, 2)
	const count = 1300
	for _, i := range rand.Perm(count) {
		r.store(wire.BlockID(i)*1000, 1)
	}
	var next wire.BlockID
	for page := r.List(0, 600); len(page) > 0; page = r.List(page[len(page)-1].ID+1, 600) {
		for i, replica := range page {
			if replica.ID != next*1000 || i >= 600 {
				t.Fatalf("row %d of a page is %+v, want %v", i, replica, next*1000)
			}
			next++
		}
	}
	if next != count {
		t.Errorf("listed %d of %d", next, count)
	}
}

// Readers and a scanner race appends, cuts, replacements, deletions and compaction.
func TestRacesRaiseNoFalseAlarm(t *testing.T) {
	r := newRig(t, 2)
	const blocks, size = 4, 2 * large
	var alarms atomic.Int32
	r.config.Changed = func(id wire.BlockID) {
		if r.Lookup(id).State == wire.ReplicaCorrupt {
			alarms.Add(1)
		}
	}
	r.restart()
	ctx, stop := context.WithCancel(t.Context())
	var writers, watchers sync.WaitGroup
	for id := range wire.BlockID(blocks) {
		data := bytesOf(id, size)
		writers.Go(func() {
			for round := range 40 {
				if err := churn(ctx, r, id, data, round); err != nil {
					t.Error(err)
					return
				}
			}
		})
		watchers.Go(func() {
			for ctx.Err() == nil {
				want := r.Lookup(id).Block
				got, err := get(r.Store, want, 0, want.Length)
				if err == nil && !bytes.Equal(got, data[:len(got)]) || err != nil && !errors.Is(err, wire.NotFound) && !errors.Is(err, wire.Stale) {
					t.Errorf("reading %+v gave wrong bytes or %v", want, err)
				}
				if found, err := r.Verify(want, nil); err != nil || found.Covers(want) && found.CRC != wire.CRCOf(data[:want.Length]) {
					t.Errorf("verifying %+v gave %+v, %v", want, found, err)
				}
				runtime.Gosched()
			}
		})
	}
	watchers.Go(func() {
		for ctx.Err() == nil {
			r.Sweep(ctx)
			for _, v := range r.usableVolumes() {
				r.tidy(v)
			}
		}
	})
	writers.Wait()
	stop()
	watchers.Wait()
	if r.restart(); alarms.Load() > 0 || len(r.List(0, blocks)) > 0 {
		t.Errorf("%d false alarms, and %v left", alarms.Load(), r.List(0, blocks))
	}
}

// churn takes a block through its whole life.
func churn(ctx context.Context, r *rig, id wire.BlockID, data []byte, round int) error {
	if err := r.tryPut(id, 50_000); err != nil {
		return err
	}
	for stamp := wire.Stamp(2); stamp < 4; stamp++ {
		w, err := r.Reopen(ctx, blockOf(id, 1, small), stamp, large, func() {})
		if err != nil {
			return err
		}
		for range 20 {
			err = errors.Join(err, add(w, data[w.Length():][:700]))
		}
		if err := errors.Join(err, w.Finish()); err != nil {
			return err
		}
	}
	n := []int{small, len(data)}[round%2]
	if err := r.tryCopy(blockOf(id, 4, n), data[:n]); err != nil {
		return err
	}
	return r.Delete([]wire.Replica{r.Lookup(id)})
}

func TestTornSlotSpoilsNoSyncedByte(t *testing.T) {
	r := newRig(t, 1)
	w := r.begin(7, 100)
	must(t, errors.Join(w.Sync(), add(w, bytesOf(7, 200)[100:]), w.Sync()))
	r.flip(r.metaOf(7), w.files.synced.offset()+10)
	r.flip(r.metaOf(7), sumOffset(0))
	r.restart()
	r.wantVerdict(blockOf(7, 1, 100), wire.ReplicaFinished)
	r.wantBytes(blockOf(7, 1, 100))
}
