package blockstore

import (
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func (r *rig) wantVolumes(states ...wire.VolumeState) {
	r.t.Helper()
	for i, v := range r.Volumes() {
		if v.State != states[i] || (v.Capacity > 0) != (v.State == wire.VolumeOK) || (v.Reason == "") != (v.State == wire.VolumeOK) {
			r.t.Fatalf("got %+v, want it %s", v, states[i])
		}
	}
}

// spread stores replicas on both volumes, and returns them by folder.
func (r *rig) spread() map[string][]wire.Block {
	blocks := map[string][]wire.Block{}
	for id := range wire.BlockID(12) {
		block := r.store(id, []int{small, small, large}[id%3])
		dir := r.index.get(id).volume.dir
		blocks[dir] = append(blocks[dir], block)
	}
	if len(blocks["/a"]) < 3 || len(blocks["/b"]) < 3 {
		r.t.Fatalf("not spread: %v", blocks)
	}
	return blocks
}

func TestFoldersAreRefusedUntouched(t *testing.T) {
	const version = "/b/current/VERSION"
	rewrite := func(from, to string) func(*rig) {
		return func(r *rig) {
			text, err := disk.ReadFile(r.fake, version)
			must(r.t, err)
			must(r.t, disk.WriteFile(r.fake, version, []byte(strings.Replace(string(text), from, to, 1))))
		}
	}
	for name, c := range map[string]struct {
		spoil func(*rig)
		kind  wire.Kind
		step  string
	}{
		"another cluster": {rewrite("'c1'", "'c2'"), wire.Incompatible, "restore"},
		"another node":    {rewrite("'dn1'", "'dn2'"), wire.Incompatible, "under that name"},
		"newer":           {rewrite("format = 1", "format = 99"), wire.Incompatible, "newer dfsctl"},
		"no VERSION":      {func(r *rig) { must(r.t, r.fake.Remove(version)) }, wire.Incompatible, "restore"},
		"listed twice":    {func(r *rig) { r.config.Dirs = []string{"/b", "/b/"} }, wire.Incompatible, "take one"},
		"locked": {func(r *rig) {
			_, err := r.fake.Lock("/b/in_use.lock")
			must(r.t, err)
		}, wire.Busy, "stop that DataNode"},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, 2, func(t *testing.T, r *rig) {
				r.spread()
				r.begin(20, small) // a start would finish it
				must(t, r.Close())
				c.spoil(r)
				before := tree(t, r.fake, "/")
				_, err := Open(r.config)
				wantKind(t, err, c.kind)
				if !strings.Contains(err.Error(), "/b") || !strings.Contains(err.Error(), c.step) {
					t.Errorf("%q lacks the folder or the next step", err)
				}
				_ = Format(r.fake, "/b", owner)
				if !maps.Equal(before, tree(t, r.fake, "/")) {
					t.Error("the folders were changed")
				}
			})
		})
	}
}

func TestBlankFolderWaitsToBeAdopted(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		seen := Seen{wire.Mark{Floor: 5, TxID: 9}, wire.Order{Cluster: "c1", Term: 2}}
		must(t, r.Remember(seen))
		must(t, disk.MkdirAll(r.fake, "/b/lost+found"))
		r.config.Dirs = []string{"/a", "/b"}
		r.restart()
		r.wantVolumes(wire.VolumeOK, wire.VolumeBlank)
		if found, err := Inspect(r.fake, "/b"); err != nil || found != (Owner{}) || len(tree(t, r.fake, "/b")) > 0 {
			t.Fatalf("the blank folder is %v, %v", found, err)
		}
		wantKind(t, r.Adopt("/a"), wire.Exists)
		wantKind(t, r.Adopt("/c"), wire.NotFound)
		must(t, r.Adopt("/b/"))
		r.wantVolumes(wire.VolumeOK, wire.VolumeOK)
		blocks := r.spread()
		r.cutPower()
		r.config.Dirs = []string{"/b"}
		r.open()
		r.wantBytes(blocks["/b"][0])
		if found, _ := Inspect(r.fake, "/b"); found != owner || r.Seen() != seen {
			t.Errorf("the adopted volume has %v and %v", found, r.Seen())
		}
	})
}

func TestFormatSurvivesPowerCuts(t *testing.T) {
	fake := disk.NewFake()
	m := &model{rng: rand.New(rand.NewPCG(1, 1))}
	for _, cut := range m.cutsDuring(fake, func() { must(t, Format(fake, "/data/a", owner)) }) {
		rigOn(t, Config{FS: cut, Dirs: []string{"/data/a"}}).wantVolumes(wire.VolumeOK)
	}
}

func TestOneVolumeFailsAlone(t *testing.T) {
	// provoke writes until one try lands on the failing volume. Each must succeed on the other.
	provoke := func(r *rig) {
		for id := range wire.BlockID(8) {
			r.wantBytes(r.store(100+id, small))
		}
	}
	for name, fail := range map[string]func(*rig){
		"write":    func(r *rig) { r.failOn(disk.OpWrite, "/b", syscall.EIO); provoke(r) },
		"fsync":    func(r *rig) { r.failOn(disk.OpSync, "/b", syscall.ENOSPC); provoke(r) },
		"unmount":  func(r *rig) { must(r.t, r.fake.Rename("/b", "/elsewhere")) },
		"at start": func(r *rig) { r.failOn(disk.OpReadDir, "/b", syscall.EIO); r.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, 2, func(t *testing.T, r *rig) {
				var changed sync.Map
				blocks := r.spread()
				r.config.Changed = func(id wire.BlockID) { changed.Store(id, true) }
				r.restart()
				fail(r)
				pass(1)
				r.fake.SetHook(nil)
				pass(2)
				r.wantVolumes(wire.VolumeOK, wire.VolumeFailed)
				for _, block := range blocks["/b"] {
					r.wantState(block.ID, wire.ReplicaGone)
					if _, told := changed.Load(block.ID); !told && name != "at start" {
						t.Errorf("nobody was told of %v", block.ID)
					}
					must(t, r.tryCopy(block, bytesOf(block.ID, int(block.Length))))
				}
				for _, block := range slices.Concat(blocks["/a"], blocks["/b"]) {
					r.wantBytes(block)
				}
				if name == "unmount" {
					must(t, r.fake.Rename("/elsewhere", "/b"))
				}
				r.restart() // the volume returns, with replicas that were made again
				r.wantVolumes(wire.VolumeOK, wire.VolumeOK)
				r.wantBytes(blocks["/b"][0])
				for _, replica := range r.List(0, 100) {
					r.remove(replica.ID)
				}
				r.restart()
				if left := r.List(0, 100); len(left) > 0 {
					t.Errorf("%v came back", left)
				}
			})
		})
	}
}

func TestTheSoundOfTwoReplicasIsKept(t *testing.T) {
	for _, n := range []int{small, large} {
		for _, rotten := range []string{"/a", "/b"} {
			bubble(t, 2, func(t *testing.T, r *rig) {
				for _, dir := range []string{"/a", "/b"} {
					r.config.Dirs = []string{dir}
					r.restart()
					if r.store(1, n); dir == rotten {
						r.rot(1, 5)
					}
				}
				r.config.Dirs = []string{"/a", "/b"}
				r.restart()
				r.wantBytes(blockOf(1, 1, n))
			})
		}
	}
}

func TestFailedSyncIsNeverRetried(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		w := r.begin(1, large)
		r.failOn(disk.OpSync, "/a", syscall.EIO)
		first := w.Sync()
		r.fake.SetHook(nil)
		if first == nil || w.Sync() == nil || w.Finish() == nil {
			t.Error("a sync succeeded")
		}
		r.wantVolumes(wire.VolumeFailed)
		wantKind(t, r.tryPut(2, small), wire.Unavailable)
	})
}

func TestHungVolumeIsRetired(t *testing.T) {
	for _, atStart := range []bool{false, true} {
		bubble(t, 2, func(t *testing.T, r *rig) {
			blocks := r.spread()
			wake := make(chan struct{})
			defer close(wake)
			if atStart {
				must(t, r.Close())
			}
			r.fake.SetHook(func(_ disk.Op, path string) error {
				if strings.HasPrefix(path, "/b") {
					<-wake
				}
				return nil
			})
			if atStart {
				r.open()
			}
			puts := make(chan error)
			for id := range wire.BlockID(8) {
				go func() { puts <- r.tryPut(100+id, small) }()
			}
			if pass(hungTicks - 1); !atStart {
				r.wantVolumes(wire.VolumeOK, wire.VolumeOK)
			}
			r.wantBytes(blocks["/a"][0])
			pass(3)
			r.wantVolumes(wire.VolumeOK, wire.VolumeFailed)
			r.wantState(blocks["/b"][0].ID, wire.ReplicaGone)
			for range 8 {
				must(t, <-puts)
			}
			must(t, r.Close())
		})
	}
}

func TestRunningOutOfDescriptorsBlamesNoDisk(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		block := r.store(1, large)
		r.fake.SetHook(func(op disk.Op, _ string) error {
			if op == disk.OpOpen || op == disk.OpCreate {
				return syscall.EMFILE
			}
			return nil
		})
		if _, err := r.Verify(block, nil); err == nil || r.tryPut(2, small) == nil {
			t.Error("no error")
		}
		pass(2)
		r.fake.SetHook(nil)
		r.wantVolumes(wire.VolumeOK)
		r.wantState(1, wire.ReplicaFinished)
	})
}

func TestCapacityCountsOpenWriters(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		r.config.Capacity = 3 * large
		r.restart()
		want := func(used, available int64) {
			t.Helper()
			if v := r.Volumes()[0]; v.Capacity != 3*large || v.Used != used || v.Available != available {
				t.Fatalf("got %+v, want %d used and %d available", v, used, available)
			}
		}
		w := r.begin(1, large)
		want(large, large)
		_, err := r.Create(2, 1, large+1, nil)
		wantKind(t, err, wire.NoSpace)
		must(t, w.Finish())
		r.store(2, small)
		want(large+small, 2*large-small)
		r.restart()
		want(large+small, 2*large-small)
		r.remove(1, 2)
		want(0, 3*large)
	})
}

func TestReserveStaysFree(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		r.fake.SetCapacity(100 << 20)
		pass(1)
		if got, want := r.Volumes()[0].Available, 99<<20-r.diskBytes(); got != want {
			t.Errorf("%d bytes are available, want %d", got, want)
		}
	})
}

func TestFullDiskEndsAWriterAndNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		fill func(*rig)
		left int
	}{
		"short write":     {func(r *rig) { r.fake.SetCapacity(r.diskBytes() + 100) }, large + small},
		"no write at all": {func(r *rig) { r.failOn(disk.OpWrite, "/a", syscall.ENOSPC) }, large},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, 1, func(t *testing.T, r *rig) {
				data := bytesOf(1, 2*large)
				w := r.begin(1, large)
				must(t, w.Sync())
				must(t, add(w, data[large:][:small]))
				c.fill(r)
				wantKind(t, add(w, data[large+small:]), wire.NoSpace)
				w.Close()
				r.wantVolumes(wire.VolumeOK)
				block := blockOf(1, 1, c.left)
				r.wantVerdict(block, wire.ReplicaFinished)
				r.wantBytes(block)
				r.fake.SetHook(nil)
				r.fake.SetCapacity(1 << 30)
				pass(1)
				w, err := r.Reopen(t.Context(), block, 2, 2*large, nil)
				must(t, err)
				must(t, errors.Join(add(w, data[c.left:]), w.Finish()))
				r.cutPower()
				r.open()
				r.wantBytes(blockOf(1, 2, 2*large))
			})
		})
	}
}

func TestNewestSeenWins(t *testing.T) {
	bubble(t, 2, func(t *testing.T, r *rig) {
		at := func(epoch uint64, txid wire.TxID) Seen {
			return Seen{wire.Mark{Floor: 7, TxID: txid}, wire.Order{Cluster: "c1", Epoch: epoch, Term: 3}}
		}
		want := func(seen Seen) {
			t.Helper()
			r.cutPower()
			if r.open(); r.Seen() != seen {
				t.Fatalf("got %+v, want %+v", r.Seen(), seen)
			}
		}
		must(t, r.Remember(at(0, 50)))
		must(t, r.Remember(at(0, 40)))
		want(at(0, 50))
		r.fake.SetCapacity(r.diskBytes())
		r.failOn(disk.OpSync, "/a", syscall.EIO)
		must(t, r.Remember(at(1, 10)))
		want(at(1, 10))
		r.flip("/b/current/SEEN", seenSlotBytes+10) // as if torn
		want(at(0, 50))
	})
}

func TestOnARealDisk(t *testing.T) {
	r := rigOn(t, Config{FS: disk.OS{}, Dirs: []string{t.TempDir()}})
	_, err := Open(r.config)
	wantKind(t, err, wire.Busy)
	packed, block := r.store(1, small), r.store(2, large)
	r.begin(3, large)
	for _, want := range []wire.Block{packed, blockOf(2, 1, large-1), blockOf(3, 1, large)} {
		if file, _, err := r.OpenDirect(want); file != nil || err != nil {
			t.Errorf("%+v gave %v, %v", want, file, err)
		}
	}
	r.restart()
	r.wantBytes(blockOf(3, 1, large))
	file, sums, err := r.OpenDirect(block)
	must(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	must(t, errors.Join(err, sums.Verify(0, data)))
	if _, err := file.Write([]byte{1}); err == nil || len(data) != large {
		t.Errorf("the file is writable, or has %d bytes", len(data))
	}
}

// The NameNode tells a volume without inodes from a full one by the room that it reports.
func TestAVolumeWithoutInodesStillReportsItsRoom(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		r.fake.SetInodes(1)
		pass(hungTicks)
		wantKind(t, r.RaiseLevel(wire.Level2), wire.NoSpace)
		if v := r.Volumes()[0]; v.Available == 0 || !wire.OutOfInodes(v.Inodes, v.InodesUsed) {
			t.Errorf("the volume is %+v", v)
		}
	})
}
