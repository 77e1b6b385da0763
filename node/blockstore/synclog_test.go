package blockstore

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func TestSmallSyncsOutliveAPowerCutAtEveryStepWhileTheLogIsReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := disk.NewFake()
		m := &model{
			rig: rigOn(t, Config{FS: fake, Dirs: []string{"/a"}, PackBytes: 16 << 10}),
			rng: rand.New(rand.NewPCG(1, 0)), blocks: map[wire.BlockID]expectation{},
		}
		m.fake = fake
		must(t, m.RaiseLevel(wire.Level2))
		var writers []*Writer
		for id := range wire.BlockID(3) {
			w, err := m.Create(id, wire.FirstStamp, modelBlockSize, func() {})
			must(t, err)
			must(t, errors.Join(add(w, bytesOf(id, 10)), w.Sync()))
			writers = append(writers, w)
			m.blocks[id] = expectation{stamp: wire.FirstStamp, data: bytesOf(id, 10), synced: 10}
		}
		for step := range 30 {
			id := wire.BlockID(min(step, 1+step%2)) // the first writer goes idle with its bytes in the log
			written, more := m.blocks[id], m.randomBytes(1500)
			written.data = slices.Concat(written.data, more)
			synced := expectation{stamp: written.stamp, data: written.data, synced: len(written.data)}
			for _, cut := range m.cutsDuring(m.fake, func() {
				must(t, add(writers[id], more))
				must(t, writers[id].Sync())
				synctest.Wait()
			}) {
				m.check(cut, one(id, written), step%10 == 0)
			}
			m.blocks[id] = synced
			m.check(m.fake.PowerCut(nil), nil, false)
		}
	})
}

func TestWaitingWritersShareOneSync(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		must(t, r.RaiseLevel(wire.Level2))
		var writers []*Writer
		for id := range wire.BlockID(16) {
			w := r.begin(id, 10)
			must(t, w.Sync())
			must(t, add(w, []byte("more")))
			writers = append(writers, w)
		}
		var syncs atomic.Int64
		r.fake.SetHook(func(op disk.Op, _ string) error {
			if op == disk.OpSync {
				syncs.Add(1)
				time.Sleep(time.Millisecond)
			}
			return nil
		})
		var all sync.WaitGroup
		for _, w := range writers {
			all.Go(func() { must(t, w.Sync()) })
		}
		if all.Wait(); syncs.Load() > 2 {
			t.Errorf("16 writers made %d syncs", syncs.Load())
		}
	})
}

func TestTheLogAddsNothingToALaterReplicaOfTheSameBlock(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		must(t, r.RaiseLevel(wire.Level2))
		first := r.begin(1, 10)
		must(t, first.Sync())
		must(t, add(first, []byte("more")))
		must(t, first.Sync())
		first.Close()
		r.remove(1)
		must(t, r.begin(1, 10).Sync())
		r.cutPower()
		r.open()
		if found := r.Lookup(1); found.Length != 10 {
			t.Errorf("got %+v", found)
		}
	})
}

func TestDamageEarlierInAReplicaCostsNoneOfItsLoggedBytes(t *testing.T) {
	const filed, logged = 2*wire.ChunkSize + 10, 5000
	for _, damaged := range []int64{5, filed - 1} {
		bubble(t, 1, func(t *testing.T, r *rig) {
			must(t, r.RaiseLevel(wire.Level2))
			w := r.begin(1, filed)
			must(t, errors.Join(w.Sync(), add(w, bytesOf(1, filed+logged)[filed:]), w.Sync()))
			path, _ := r.where(1)
			r.cutPower()
			r.flip(path, damaged)
			r.open()
			block := blockOf(1, wire.FirstStamp, filed+logged)
			for range 2 {
				if found := r.Lookup(1); found.Block != block || found.State != wire.ReplicaCorrupt {
					t.Fatalf("got %+v, want %+v as corrupt", found, block)
				}
				r.restart()
			}
			r.wantVerdict(block, wire.ReplicaCorrupt)
			r.rot(1, damaged) // that mends it only if every other byte is there
			r.wantVerdict(block, wire.ReplicaFinished)
			r.wantBytes(block)
		})
	}
}

// A writer leads to its pipeline and that one's connections.
func TestTheLogDoesNotKeepAFinishedWriterInMemory(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		must(t, r.RaiseLevel(wire.Level2))
		w := r.begin(1, 10)
		must(t, errors.Join(w.Sync(), add(w, []byte("more")), w.Sync(), w.Finish()))
		kept := weak.Make(w)
		if runtime.GC(); kept.Value() != nil {
			t.Error("the writer is still reachable")
		}
	})
}

func TestSmallSyncsOutliveADiskThatFills(t *testing.T) {
	for room := int64(0); room < 40<<10; room += 1500 {
		bubble(t, 1, func(t *testing.T, r *rig) {
			must(t, r.RaiseLevel(wire.Level2))
			const step = 700
			data := bytesOf(1, 100*step)
			w, err := r.Create(1, wire.FirstStamp, int64(len(data)), func() {})
			must(t, err)
			must(t, errors.Join(add(w, data[:step]), w.Sync(), add(w, data[step:2*step]), w.Sync()))
			r.fake.SetCapacity(r.diskBytes() + room)
			synced := int(w.Length())
			for add(w, data[synced:synced+step]) == nil && w.Sync() == nil {
				synced += step
			}
			r.cutPower()
			r.open()
			r.wantBytes(blockOf(1, wire.FirstStamp, synced))
		})
	}
}

func TestAStartWithoutRoomKeepsTheLogForTheNextOne(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		const first, whole = 10_000, 20_000
		must(t, r.RaiseLevel(wire.Level2))
		writeInTwoSyncs := func(id wire.BlockID) {
			w := r.begin(id, first)
			must(t, errors.Join(w.Sync(), add(w, bytesOf(id, whole)[first:]), w.Sync()))
		}
		sound := r.store(1, 100)
		writeInTwoSyncs(2)
		r.cutPower()
		r.fake.SetCapacity(r.diskBytes())
		r.open()
		r.wantBytes(sound)
		r.wantState(2, wire.ReplicaCorrupt)

		r.fake.SetCapacity(1 << 40)
		pass(3)
		writeInTwoSyncs(3)
		r.cutPower()
		r.open()
		r.wantBytes(blockOf(2, wire.FirstStamp, whole))
		r.wantBytes(blockOf(3, wire.FirstStamp, whole))
	})
}

func TestAReplicaStaysWithTheLogThatHasItsLastBytes(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		const first, whole = 10_000, 20_000
		must(t, r.RaiseLevel(wire.Level2))
		w := r.begin(1, first)
		must(t, errors.Join(w.Sync(), add(w, bytesOf(1, whole)[first:]), w.Sync()))
		r.cutPower()
		r.fake.SetCapacity(r.diskBytes())
		r.open()

		r.fake.SetCapacity(1 << 40)
		pass(3)
		if found, err := r.Verify(blockOf(1, wire.FirstStamp, whole), nil); err != nil || found.State != wire.ReplicaCorrupt {
			t.Errorf("without its last bytes, it was verified as %+v, %v", found, err)
		}
		must(t, errors.Join(r.add("/b"), r.StartDrain("/a")))
		pass(int(drainPatience / tick))
		if r.drainOnce(unpaced); r.statusOf("/a").Drain == nil || !strings.Contains(r.statusOf("/a").Drain.Obstacle, "restart") {
			t.Errorf("the drain does not ask for a restart: %+v", r.statusOf("/a"))
		}
		r.restart()
		r.drainOnce(unpaced)
		r.wantDrained("/a")
		r.wantBytes(blockOf(1, wire.FirstStamp, whole))
	})
}
