package blockstore

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func (r *rig) storeMany(count wire.BlockID, n int) {
	for id := range count {
		r.store(id, n)
	}
}

func TestConcurrentPutsShareASync(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		r.store(100, 1)
		var writes, syncs atomic.Int32
		wake := make(chan struct{})
		r.fake.SetHook(func(op disk.Op, path string) error {
			if op == disk.OpWrite && strings.Contains(path, packPrefix) {
				writes.Add(1)
			} else if op == disk.OpSync {
				syncs.Add(1)
				<-wake
			}
			return nil
		})
		var puts sync.WaitGroup
		for id := range wire.BlockID(32) {
			puts.Go(func() { r.store(id, 4096) })
		}
		synctest.Wait()
		if acknowledged := r.List(0, 100); len(acknowledged) != 1 {
			t.Errorf("%v show before their sync", acknowledged)
		}
		close(wake)
		if puts.Wait(); writes.Load() > 2 || syncs.Load() > 2 {
			t.Errorf("32 puts took %d writes and %d syncs", writes.Load(), syncs.Load())
		}
	})
}

func TestPutAgain(t *testing.T) {
	r := newRig(t, 1)
	block, size := r.store(1, small), r.Volumes()[0].Used
	r.store(1, small)
	other := bytesOf(2, small)
	wantKind(t, r.Put(1, other, sumsOf(0, other)), wire.Exists)
	r.rot(1, 0)
	r.store(1, small)
	r.wantBytes(block)
	if r.restart(); r.Volumes()[0].Used != size {
		t.Errorf("got %+v, want %d used", r.Volumes(), size)
	}
}

func TestDamagedHeaderLosesOnlyItsRecord(t *testing.T) {
	r := newRig(t, 1)
	r.storeMany(3, 100)
	r.remove(1)
	path, _ := r.where(0)
	image, err := disk.ReadFile(r.fake, path)
	must(t, err)
	must(t, r.Put(3, image, sumsOf(0, image))) // a user's copy of this very pack
	after := r.store(4, small)
	r.remove(0)
	r.flip(path, int64(r.index.get(3).offset)+5)
	r.wantVerdict(blockOf(3, 1, len(image)), wire.ReplicaCorrupt)
	r.restart()
	if got := r.List(0, 10); len(got) != 2 || got[0].ID != 2 {
		t.Errorf("got %+v, want blocks 2 and 4", got)
	}
	r.wantBytes(after)
}

func TestStartReadsIndexesAndRebuildsThem(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		r.storeMany(100, small)
		pass(1)
		first, _ := r.where(0)
		reads := func() (n int32) {
			var count atomic.Int32
			r.fake.SetHook(func(op disk.Op, path string) error {
				if op == disk.OpRead && path == first {
					count.Add(1)
				}
				return nil
			})
			r.restart()
			return count.Load()
		}
		for _, spoil := range []func(){
			func() {}, func() { r.flip(first+indexSuffix, 20) }, func() { must(t, r.fake.Remove(first+indexSuffix)) },
		} {
			spoil()
			r.restart()
			pass(1)
			if n := reads(); n > 0 || len(r.List(0, 200)) != 100 {
				t.Fatalf("the start read a sealed pack %d times, and found %d replicas", n, len(r.List(0, 200)))
			}
		}
		r.remove(1) // its tombstone comes after the index
		r.cutPower()
		r.open()
		r.wantState(1, wire.ReplicaGone)
		r.wantBytes(blockOf(2, 1, small))
	})
}

func TestCompactionReturnsSpaceOnAFullDisk(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		r.config.Reserve = 1
		r.restart()
		r.fake.SetCapacity(3 << 20)
		var count wire.BlockID
		for ; r.tryPut(count, small) == nil; count++ {
			pass(1)
		}
		wantKind(t, r.tryPut(count, small), wire.NoSpace)
		r.fake.SetCapacity(r.diskBytes())
		r.rot(1, 0)
		for id := wire.BlockID(0); id < count; id += 4 {
			r.remove(id)
		}
		pass(2)
		r.wantVolumes(wire.VolumeOK)
		for id := range count / 8 {
			r.store(1000+id, small)
		}
		r.cutPower()
		r.open()
		r.wantVerdict(blockOf(1, 1, small), wire.ReplicaCorrupt)
		for id := wire.BlockID(2); id < count; id++ {
			if id%4 == 0 {
				r.wantState(id, wire.ReplicaGone)
			} else {
				r.wantBytes(blockOf(id, 1, small))
			}
		}
		must(t, r.Delete(r.List(0, wire.MaxPage)))
		if pass(2); r.diskBytes() > 2048 {
			t.Errorf("an empty volume takes %d bytes", r.diskBytes())
		}
	})
}

func TestCompactionLeavesWhatItCannotRead(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		r.storeMany(10, small)
		path, _ := r.where(9)
		r.remove(0, 1, 2, 3, 4, 5, 6, 7, 8)
		r.failOn(disk.OpRead, path, syscall.EIO)
		pass(3)
		r.fake.SetHook(nil)
		r.wantState(9, wire.ReplicaCorrupt)
		r.wantBytes(blockOf(9, 1, small))
		r.remove(9)
		pass(1)
		if _, err := r.fake.Stat(path); !errors.Is(err, syscall.ENOENT) {
			t.Errorf("the empty pack is still there: %v", err)
		}
	})
}

func TestMoreFilesThanHandles(t *testing.T) {
	r := newRig(t, 1)
	for id := range wire.BlockID(maxHandles + 20) {
		must(t, r.begin(id, 100).Finish())
		r.wantBytes(blockOf(id, 1, 100))
		r.wantBytes(blockOf(id/2, 1, 100))
	}
	if open := len(r.usableVolumes()[0].handles.open); open != r.usableVolumes()[0].handles.most {
		t.Errorf("%d handles are open", open)
	}
}

func TestADiskFullOfTheLargestPackedReplicasGivesItsSpaceBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const capacity = 24 << 20
		fake := disk.NewFake()
		fake.SetCapacity(capacity)
		r := rigOn(t, Config{FS: fake, Dirs: []string{"/a"}, Reserve: 1, PackBytes: 4 << 20})
		r.fake = fake
		must(t, r.RaiseLevel(wire.Level2))
		var kept []wire.Block
		var doomed []wire.BlockID
		for id := wire.BlockID(0); r.tryPut(id, wire.MaxPackedBlock) == nil; id++ {
			if id%4 == 1 {
				doomed = append(doomed, id)
			} else {
				kept = append(kept, blockOf(id, wire.FirstStamp, wire.MaxPackedBlock))
			}
		}
		full := r.diskBytes()
		fake.SetCapacity(full)
		r.remove(doomed...)
		pass(3)
		if freed := full - r.diskBytes(); len(doomed) < 4 || freed < 2<<20 {
			t.Errorf("deleting %d replicas freed %d bytes", len(doomed), freed)
		}
		must(t, r.tryPut(100, wire.MaxPackedBlock))
		r.cutPower()
		r.open()
		for _, block := range kept {
			r.wantBytes(block)
		}
	})
}
