package blockstore

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func TestSmallSyncsOutliveAPowerCutAtEveryStepWhileTheLogIsReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := disk.NewFake()
		m := &model{
			rig: rigOn(t, Config{FS: fake, Dirs: []string{"/a"}, packBytes: 16 << 10}),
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
