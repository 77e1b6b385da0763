package blockstore

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

func unpaced(int) error { return nil }

func (r *rig) drainOnce(pace Pacer) { r.Drain(pace, func(MetadataVolume) error { return nil }) }

func (r *rig) statusOf(dir string) wire.VolumeStatus { return r.volumeIn(dir).status() }

func (r *rig) wantDrained(dir string) {
	r.t.Helper()
	if got := r.statusOf(dir); got.State != wire.VolumeDrained {
		r.t.Fatalf("%s is %s, with %+v", dir, got.State, got.Drain)
	}
}

// add lists a folder in the settings, and adopts it.
func (r *rig) add(dir string) error {
	r.t.Helper()
	r.config.Dirs = append(slices.Clone(r.config.Dirs), dir)
	_, err := r.Relist(r.config.Dirs)
	must(r.t, err)
	return r.Adopt(dir)
}

func TestADrainSurvivesACrashOrPowerCutAtEveryStep(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		var blocks []wire.Block
		for id, size := range []int{0, small, small, large, 20 * wire.ChunkSize} {
			blocks = append(blocks, r.store(wire.BlockID(id), size))
		}
		must(t, r.begin(5, small).Finish()) // small, but in files
		r.store(6, small)
		r.remove(6)
		blocks = append(blocks, blockOf(5, wire.FirstStamp, small))
		seen := Seen{wire.Mark{Floor: 5, TxID: 9}, wire.Order{Cluster: "c1", Term: 2}}
		must(t, r.Remember(seen))
		must(t, r.KeepRevocations(seen.Mark, []byte("record")))
		must(t, r.add("/b"))
		must(t, r.RememberVolumes())
		must(t, r.StartDrain("/a"))

		var mu sync.Mutex
		var cuts []*disk.Fake
		rng := rand.New(rand.NewPCG(1, 3))
		r.fake.SetHook(func(op disk.Op, _ string) error {
			mu.Lock()
			defer mu.Unlock()
			if op.Changes() {
				cuts = append(cuts, r.fake.Crash(), r.fake.PowerCut(nil), r.fake.PowerCut(rng))
			}
			return nil
		})
		r.drainOnce(unpaced)
		r.fake.SetHook(nil)
		r.wantDrained("/a")
		for _, remains := range append(cuts, r.fake.PowerCut(nil)) {
			after := &rig{t: t, fake: remains, config: r.config}
			after.config.FS = remains
			after.open()
			after.drainOnce(unpaced)
			after.wantDrained("/a")
			after.cutPower()
			after.config.Dirs = []string{"/b"}
			after.open()
			for _, block := range blocks {
				after.wantBytes(block)
			}
			if len(after.List(0, 100)) != len(blocks) || len(after.Volumes()) != 1 || after.Seen() != seen || string(after.Revocations()) != "record" {
				t.Fatalf("the other volume alone has %v, %+v, %v and %q", after.List(0, 100), after.Volumes(), after.Seen(), after.Revocations())
			}
			must(t, after.Close())
		}
		if len(cuts) < 90 {
			t.Fatalf("only %d cuts were tried", len(cuts))
		}
	})
}

func TestWhatHappensToAReplicaDuringItsMoveCounts(t *testing.T) {
	for _, size := range []int{small, large} {
		grown := blockOf(1, 2, size+100)
		for name, c := range map[string]struct {
			meanwhile func(*rig)
			want      wire.Block
		}{
			"read":   {func(r *rig) { r.wantBytes(blockOf(1, 1, size)) }, blockOf(1, 1, size)},
			"delete": {func(r *rig) { r.remove(1) }, wire.Block{ID: 1}},
			"copy":   {func(r *rig) { must(r.t, r.tryCopy(grown, bytesOf(1, size+100))) }, grown},
			"cut": {func(r *rig) {
				w, err := r.Reopen(r.t.Context(), blockOf(1, 1, 50), 2, 1<<20, func() {})
				must(r.t, err)
				must(r.t, w.Finish())
			}, blockOf(1, 2, 50)},
			"append": {func(r *rig) {
				w, err := r.Reopen(r.t.Context(), blockOf(1, 1, size), 2, 1<<20, func() {})
				must(r.t, err)
				must(r.t, errors.Join(add(w, bytesOf(1, size+100)[size:]), w.Finish()))
			}, grown},
		} {
			t.Run(name, func(t *testing.T) {
				bubble(t, 1, func(t *testing.T, r *rig) {
					r.store(1, size)
					must(t, errors.Join(r.add("/b"), r.StartDrain("/a")))
					once := sync.OnceFunc(func() { c.meanwhile(r) })
					r.drainOnce(func(int) error { once(); return nil })
					r.drainOnce(unpaced)
					r.wantDrained("/a")
					r.cutPower()
					r.open()
					if got := r.Lookup(1); got.Block != c.want {
						t.Fatalf("got %+v, want %+v", got, c.want)
					} else if c.want.Length > 0 {
						r.wantBytes(c.want)
					}
				})
			})
		}
	}
}

func TestTheOldReplicaStaysUnlessTheNewOneIsSound(t *testing.T) {
	for _, size := range []int{small, large} {
		for name, spoil := range map[string]func(*rig){
			"the sync fails":   func(r *rig) { r.failOn(disk.OpSync, "/b", syscall.EIO) },
			"the disk is full": func(r *rig) { r.failOn(disk.OpWrite, "/b", syscall.ENOSPC) },
			"the disk garbles": func(r *rig) {
				r.fake.SetHook(func(op disk.Op, path string) error {
					if op == disk.OpSync && strings.HasPrefix(path, "/b/") && r.fake.Files()[path] >= small {
						return r.fake.Rot(path, 8*small/2)
					}
					return nil
				})
			},
		} {
			t.Run(name, func(t *testing.T) {
				bubble(t, 1, func(t *testing.T, r *rig) {
					block := r.store(1, size)
					must(t, errors.Join(r.add("/b"), r.StartDrain("/a")))
					pass(int(drainPatience / tick))
					spoil(r)
					r.drainOnce(unpaced)
					if a := r.statusOf("/a"); a.Used != block.Length || a.Drain.Obstacle == "" {
						t.Fatalf("got %+v, %+v", a, a.Drain)
					}
					r.wantVerdict(block, wire.ReplicaFinished)
					r.cutPower()
					r.open()
					r.wantBytes(block)
				})
			})
		}
	}
}

func TestADrainWaitsForWritersAndKeepsWhatItCannotRead(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		wantObstacle := func(text string) {
			t.Helper()
			pass(int(drainPatience / tick))
			r.drainOnce(unpaced)
			if a := r.statusOf("/a"); a.Drain == nil || !strings.Contains(a.Drain.Obstacle, text) || a.Available != 0 {
				t.Fatalf("got %+v, %+v; want %q", a, a.Drain, text)
			}
		}
		w := r.begin(1, large)
		r.store(3, large)
		path, _ := r.where(3)
		must(t, disk.WriteFile(r.fake, path, bytesOf(3, large/2)))
		must(t, errors.Join(r.add("/b"), r.StartDrain("/a")))
		r.drainOnce(unpaced)
		wantObstacle("1 replica is too damaged to be copied")
		wantObstacle("fsck --block-id blk_3`")
		r.remove(3)
		wantObstacle("1 replica is being written")
		if !w.Draining() {
			t.Error("the writer is not asked to leave")
		}
		must(t, errors.Join(add(w, bytesOf(1, large+5)[large:]), w.Finish()))
		r.drainOnce(unpaced)
		r.wantDrained("/a")
		r.wantBytes(blockOf(1, 1, large+5))
	})
}

func TestADrainMovesCorruptReplicasAsTheyAre(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		blocks := []wire.Block{r.store(1, small), r.store(2, large)}
		for _, b := range blocks {
			r.rot(b.ID, 5)
		}
		must(t, errors.Join(r.add("/b"), r.StartDrain("/a")))
		r.drainOnce(unpaced) // which finds the damage

		var mu sync.Mutex
		var cuts []*disk.Fake
		rng := rand.New(rand.NewPCG(1, 3))
		r.fake.SetHook(func(op disk.Op, _ string) error {
			mu.Lock()
			defer mu.Unlock()
			if op.Changes() {
				cuts = append(cuts, r.fake.PowerCut(rng))
			}
			return nil
		})
		r.drainOnce(unpaced)
		r.fake.SetHook(nil)
		r.wantDrained("/a")
		if got := r.statusOf("/a").Reason; !strings.Contains(got, "2 corrupt replicas") {
			t.Errorf("the drain ended with %q", got)
		}
		for _, remains := range append(cuts, r.fake.PowerCut(nil)) {
			after := &rig{t: t, fake: remains, config: r.config}
			after.config.FS = remains
			after.open()
			after.drainOnce(unpaced)
			after.wantDrained("/a")
			for _, b := range blocks {
				after.wantState(b.ID, wire.ReplicaCorrupt)
				after.wantVerdict(b, wire.ReplicaCorrupt)
				after.rot(b.ID, 5) // that mends it only if every other byte and checksum has come along
				after.wantVerdict(b, wire.ReplicaFinished)
				after.wantBytes(b)
			}
			must(t, after.Close())
		}
	})
}

func TestADrainTriesAgainWhatWasUnreadableForAMoment(t *testing.T) {
	for _, size := range []int{small, large} {
		bubble(t, 1, func(t *testing.T, r *rig) {
			block := r.store(1, size)
			must(t, errors.Join(r.add("/b"), r.StartDrain("/a")))
			path, _ := r.where(1)
			r.failOn(disk.OpRead, path, syscall.EIO)
			r.drainOnce(unpaced) // which marks it as corrupt
			r.drainOnce(unpaced) // which cannot move it as it is
			r.fake.SetHook(nil)
			if r.drainOnce(unpaced); r.statusOf("/a").Used != block.Length {
				t.Fatal("the bad sectors were read again at once")
			}
			pass(int(time.Minute / tick))
			r.drainOnce(unpaced)
			r.wantDrained("/a")
			if got := r.statusOf("/a").Reason; got != "" {
				t.Errorf("the drain ended with %q", got)
			}
			r.restart()
			r.wantState(1, wire.ReplicaFinished)
			r.wantBytes(block)
		})
	}
}

func TestADrainIsRefusedOrCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rigOn(t, Config{FS: disk.NewFake(), Dirs: []string{"/a"}, Capacity: 3 * large})
		first, second := r.store(1, large), r.store(2, large)
		wantKind(t, r.StartDrain("/a"), wire.Invalid)
		wantKind(t, r.StartDrain("/nowhere"), wire.NotFound)
		must(t, r.add("/b"))
		must(t, r.StartDrain("/a/"))
		wantKind(t, r.StartDrain("/b"), wire.Invalid)
		r.store(3, large)
		r.store(4, large)
		r.drainOnce(unpaced)
		pass(int(drainPatience / tick))
		r.drainOnce(unpaced)
		if a := r.statusOf("/a"); !strings.Contains(a.Drain.Obstacle, "no room for 1 replica") {
			t.Fatalf("got %+v", a.Drain)
		}
		must(t, r.CancelDrain("/a"))
		r.restart()
		if a := r.statusOf("/a"); a.Drain != nil || a.Available == 0 {
			t.Fatalf("the cancelled drain is back: %+v", a)
		}
		wantKind(t, r.StartDrain("/a"), wire.NoSpace)

		r.remove(3, 4)
		must(t, r.StartDrain("/a"))
		r.drainOnce(unpaced)
		r.wantDrained("/a")
		must(t, r.config.FS.Rename("/a", "/pulled"))
		wantKind(t, r.CancelDrain("/a"), wire.NotFound)
		must(t, r.config.FS.Rename("/pulled", "/a"))
		must(t, r.CancelDrain("/a"))
		r.restart()
		r.drainOnce(unpaced)
		r.wantVolumes(wire.VolumeOK, wire.VolumeOK)
		r.wantBytes(first)
		r.wantBytes(second)
	})
}

func TestADrainedVolumeIsNeverMissed(t *testing.T) {
	bubble(t, 2, func(t *testing.T, r *rig) {
		must(t, errors.Join(r.add("/c"), r.RaiseLevel(wire.Level2), r.RememberVolumes()))
		for _, dir := range []string{"/a", "/b"} {
			must(t, r.StartDrain(dir))
			r.drainOnce(unpaced)
			r.wantDrained(dir)
		}
		// /a is still listed, and once knew of /b. A volume in use stays although it is left out.
		_, err := r.Relist([]string{"/a"})
		if got := r.Volumes(); err != nil || len(got) != 2 || got[0].State != wire.VolumeDrained || got[1].State != wire.VolumeOK {
			t.Fatalf("got %+v, %v", got, err)
		}
		r.config.Dirs = []string{"/a", "/c"}
		r.restart()
		if got := r.Volumes(); len(got) != 2 {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestASlipInAdoptingChangesNothing(t *testing.T) {
	bubble(t, 1, func(t *testing.T, r *rig) {
		block := r.store(1, large)
		version, err := disk.ReadFile(r.fake, "/a/current/VERSION")
		must(t, errors.Join(err,
			Format(r.fake, "/other-node", Owner{Cluster: "c1", Node: "dn2"}), Format(r.fake, "/other-cluster", Owner{Cluster: "c2", Node: "dn1"}),
			disk.MkdirAll(r.fake, "/home"), disk.WriteFile(r.fake, "/home/notes", []byte("mine")),
			disk.MkdirAll(r.fake, "/twice/current"), disk.WriteFile(r.fake, "/twice/current/VERSION", version)))
		before := tree(t, r.fake, "/")
		wantKind(t, r.Adopt("/unlisted"), wire.NotFound)
		for _, dir := range []string{"/other-node", "/other-cluster", "/home", "/twice", "/a/tmp", "/a/new"} {
			wantKind(t, r.add(dir), wire.Incompatible)
		}
		if !maps.Equal(before, tree(t, r.fake, "/")) || len(r.Volumes()) != 1 {
			t.Fatalf("something changed: %+v", r.Volumes())
		}
		r.wantBytes(block)
	})
}

func TestADiskThatAnotherHasDisplacedIsToldApart(t *testing.T) {
	bubble(t, 2, func(t *testing.T, r *rig) {
		must(t, errors.Join(r.RaiseLevel(wire.Level2), r.RememberVolumes(), r.add("/c"), r.RememberVolumes(), r.Close()))
		must(t, errors.Join(r.fake.Rename("/b", "/shelf"), r.fake.Rename("/c", "/b")))
		r.config.Dirs = []string{"/a", "/b"}
		r.open()
		r.wantVolumes(wire.VolumeOK, wire.VolumeOK, wire.VolumeMissing)
		if missing := r.Volumes()[2]; missing.Dir != "/b" || !strings.Contains(missing.Reason, "before the present one") {
			t.Errorf("the displaced disk is shown as %+v", missing)
		}
		must(t, r.ForgetVolume("/b"))
		r.wantVolumes(wire.VolumeOK, wire.VolumeOK)
	})
}

func TestAVolumeReturnsWithoutARestart(t *testing.T) {
	bubble(t, 2, func(t *testing.T, r *rig) {
		must(t, errors.Join(r.RaiseLevel(wire.Level2), r.RememberVolumes()))
		away := r.spread()["/b"]
		r.config.Dirs = []string{"/a"}
		r.restart()
		r.wantVolumes(wire.VolumeOK, wire.VolumeMissing)
		newer, rotten := blockOf(away[0].ID, 2, 500), away[1]
		must(t, errors.Join(r.tryCopy(newer, bytesOf(newer.ID, 500)), r.tryCopy(rotten, bytesOf(rotten.ID, int(rotten.Length)))))
		r.rot(rotten.ID, 0)
		must(t, r.add("/b"))
		r.wantVolumes(wire.VolumeOK, wire.VolumeOK)
		for _, block := range append(away[1:], newer) {
			r.wantBytes(block)
			r.remove(block.ID)
		}
		r.restart()
		r.wantState(newer.ID, wire.ReplicaGone)
		r.wantState(rotten.ID, wire.ReplicaGone)
	})
}

func TestEvenFillsANewVolumeOrSaysWhyNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rigOn(t, Config{FS: disk.NewFake(), Dirs: []string{"/a"}, Capacity: 10 * large})
		var blocks []wire.Block
		for id := range wire.BlockID(20) {
			blocks = append(blocks, r.store(id, []int{small, small, small, large}[id%4]))
		}
		must(t, r.add("/b"))
		var moved, paced int64
		must(t, r.Even(5, func(bytes int) error { paced += int64(bytes); return nil }, func(bytes int64) { moved += bytes }))
		a, b := r.statusOf("/a"), r.statusOf("/b")
		if gap := a.Used - b.Used; gap > a.Capacity/10 || gap < 0 || moved != b.Used || paced != moved {
			t.Fatalf("%d bytes moved and %d were paced, which left %d and %d", moved, paced, a.Used, b.Used)
		}
		for _, block := range blocks {
			r.wantBytes(block)
		}
		var err error
		for range blocks {
			err = r.Even(0.001, unpaced, func(int64) {})
		}
		if err == nil || !strings.Contains(err.Error(), "too large for the threshold") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestADrainPacksWhatTheNewVolumeWouldPack(t *testing.T) {
	for _, level := range []wire.Level{wire.Level1, wire.Level2} {
		bubble(t, 1, func(t *testing.T, r *rig) {
			must(t, r.tryPut(1, large))
			must(t, errors.Join(r.add("/b"), r.RaiseLevel(level), r.tryPut(2, wire.MaxPackedBlock), r.StartDrain("/a")))
			r.drainOnce(unpaced)
			r.restart()
			for _, block := range []wire.Block{blockOf(1, wire.FirstStamp, large), blockOf(2, wire.FirstStamp, wire.MaxPackedBlock)} {
				r.wantBytes(block)
				if e := r.index.get(block.ID); e.volume.dir != "/b" || e.packed() != (level == wire.Level2) {
					t.Errorf("at level %d, %v is on %s, packed: %t", level, block.ID, e.volume.dir, e.packed())
				}
			}
		})
	}
}
