package blockstore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	// drainName is an empty file that says that the volume is to be emptied. It stays once that is done.
	drainName = "DRAIN"
	// drainPatience is how long a drain may stand still before its obstacle is told. Writers need a moment to leave.
	drainPatience = 5 * time.Second
	// drainStep is how much is paced at once, so that a slow drain too has a rate, and can be cancelled.
	drainStep = 32 << 10
	// paceWindow is how far back the rate of a drain is measured, at the least.
	paceWindow = 15 * time.Second
	// An unreadable replica is tried again after as long as the drain has stood still, within these bounds.
	minRetryDelay, maxRetryDelay = time.Minute, time.Hour
)

var (
	errDrained       = wire.Unavailable.Errorf("the volume was drained")
	errStillArriving = errors.New("writes that began before the drain have not ended")
	errCancelled     = errors.New("the drain was cancelled")
)

// drain is the progress of a volume that is being emptied.
type drain struct {
	mu sync.Mutex
	// latest is when bytes were last copied. The rate counts from older, which newer replaces after each paceWindow.
	older, newer, latest copiedBy
	obstacle             string
	// movedAt is when a pass last left less on the volume. Only Drain uses it.
	movedAt time.Time
	// retryAt has the corrupt replicas that could not be copied, whose bad sectors are left in peace until then. Only Drain uses it.
	retryAt map[entry]time.Time
	// corrupt counts the replicas that have moved with their damage.
	corrupt atomic.Int64
}

type copiedBy struct {
	at    time.Time
	bytes int64
}

func newDrain() *drain {
	start := copiedBy{at: time.Now()}
	return &drain{older: start, newer: start, latest: start, movedAt: start.at, retryAt: map[entry]time.Time{}}
}

func (d *drain) count(bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest = copiedBy{time.Now(), d.latest.bytes + int64(bytes)}
	if d.latest.at.Sub(d.newer.at) >= paceWindow {
		d.older, d.newer = d.newer, d.latest
	}
}

func (d *drain) holdUp(obstacle string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.obstacle = obstacle
}

func (d *drain) status(v *volume) *wire.Drain {
	d.mu.Lock()
	defer d.mu.Unlock()
	status := &wire.Drain{Blocks: v.replicas.Load(), Bytes: v.held(), Obstacle: d.obstacle}
	if copied, span := d.latest.bytes-d.older.bytes, time.Since(d.older.at); d.obstacle == "" && copied > 0 && span > 0 {
		status.Rate = max(int64(float64(copied)/span.Seconds()), 1)
		status.SecondsLeft = status.Bytes/status.Rate + 1
	}
	return status
}

// caveat is what the operator should know of a drain that is done, if anything.
func (d *drain) caveat() string {
	if count := d.corrupt.Load(); count > 0 {
		return fmt.Sprintf("the drain moved %s without mending the damage; run `dfsctl fsck /` to see whether repair has a sound copy",
			english.Plural(int(count), "corrupt replica", ""))
	}
	return ""
}

func (v *volume) draining() bool { return v.drain.Load() != nil }

// held is the bytes that a drain has to move.
func (v *volume) held() int64 { return v.used.Load() + v.metadata.Load() }

func (v *volume) loadDrain() error {
	_, err := v.fs.Stat(v.path(currentDir, drainName))
	if err == nil {
		v.drain.Store(newDrain())
	}
	return ignoreMissing(err)
}

// setDraining durably starts or ends a drain.
func (v *volume) setDraining(on bool) error {
	path := v.path(currentDir, drainName)
	switch {
	case on == v.draining():
		return nil
	case on:
		// A full disk is the one most worth draining.
		if err := v.packs.ballast.spendOn(func() error { return disk.WriteFile(v.fs, path, nil) }); err != nil {
			return err
		}
	default:
		if err := v.remove(path); err != nil {
			return err
		}
		v.drain.Store(nil)
	}
	return v.loadDrain()
}

// openVolumes are those that take new replicas.
func (s *Store) openVolumes() []*volume {
	return slices.DeleteFunc(s.usableVolumes(), (*volume).draining)
}

func (s *Store) volumeNamed(dir string) (*volume, error) {
	if v := s.volumeIn(dir); v != nil {
		return v, nil
	}
	var dirs []string
	for _, v := range *s.volumes.Load() {
		dirs = append(dirs, v.dir)
	}
	return nil, wire.NotFound.Errorf("%q is not one of this node's volumes %q", dir, dirs)
}

// StartDrain durably orders the volume in dir to be emptied, which Drain carries out. The cluster must be at level 2.
func (s *Store) StartDrain(dir string) error {
	return s.changeVolumes(func() error {
		v, err := s.volumeNamed(dir)
		switch {
		case err != nil:
			return err
		case v.drained(), v.usable() && v.draining():
			return nil
		case !v.usable():
			return wire.Invalid.Errorf("%s is %s, so nothing can be read from it; repair copies its blocks from other nodes", dir, v.status().State)
		}
		if err := s.checkRoomBeside(v); err != nil {
			return err
		}
		return v.run(func() error {
			if err := v.raiseLevel(wire.Level2); err != nil {
				return err
			}
			return v.setDraining(true)
		})
	})
}

func (s *Store) checkRoomBeside(leaving *volume) error {
	var needed, room int64
	others := 0
	for _, v := range s.usableVolumes() {
		if v == leaving || v.draining() {
			needed += v.held()
		} else {
			room, others = room+v.room(), others+1
		}
	}
	const instead = "adopt another volume first, or decommission the whole node"
	switch {
	case others == 0:
		return wire.Invalid.Errorf("%s is the node's last volume that takes blocks; %s", leaving.dir, instead)
	case needed > room:
		return wire.NoSpace.Errorf("%s would have to move, and the node's other volumes have room for %s; %s",
			humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(room)), instead)
	}
	return nil
}

// CancelDrain has a volume take new replicas again, also one whose drain is done. What has moved stays where it is.
func (s *Store) CancelDrain(dir string) error {
	return s.changeVolumes(func() error {
		v, err := s.volumeNamed(dir)
		switch {
		case err != nil:
			return err
		case v.drained():
			return s.resume(v)
		}
		return v.run(func() error { return v.setDraining(false) })
	})
}

// resume formats nothing, because the disk may have been taken out by now.
func (s *Store) resume(drained *volume) error {
	if found, err := inspect(s.config.FS, drained.dir); err != nil || found != drained.identity {
		return wire.NotFound.Errorf("the drained volume is no longer in %s; mount its disk again, or run `dfsctl node adopt` for a new one", drained.dir)
	}
	return s.adopt(drained.dir)
}

func (v *volume) drained() bool { return errors.Is(v.fs.down(), errDrained) }

// Drain goes once over each volume that is draining, and closes one that has become empty. vacate must move
// the copy of the metadata off a volume. Drain reports whether it got on, and leaves the obstacles in Volumes.
func (s *Store) Drain(pace Pacer, vacate func(MetadataVolume) error) (progressed bool) {
	for _, v := range s.usableVolumes() {
		d := v.drain.Load()
		if d == nil {
			continue
		}
		before := v.held() + v.replicas.Load()
		err := cmp.Or(s.moveAllFrom(v, d, pace), vacate(MetadataVolume{v}))
		if err == nil {
			err = s.changeVolumes(func() error { return s.closeIfEmpty(v) })
		}
		if err == nil || v.held()+v.replicas.Load() < before {
			progressed, d.movedAt = true, time.Now()
			d.holdUp("")
		} else if time.Since(d.movedAt) >= drainPatience {
			d.holdUp(err.Error())
		}
	}
	return progressed
}

// moveAllFrom says why some replicas stay, if any do.
func (s *Store) moveAllFrom(v *volume, d *drain, pace Pacer) error {
	m := s.newMover(func(bytes int) error {
		for ; bytes > 0; bytes -= drainStep {
			if v.drain.Load() != d {
				return errCancelled
			}
			if err := pace(min(bytes, drainStep)); err != nil {
				return err
			}
			d.count(min(bytes, drainStep))
		}
		return nil
	}, func(int64) { d.holdUp("") })
	var writing, unplaced, unreplayed int
	var unreadable []wire.BlockID
	for e := range s.index.all(0) {
		if e.volume != v {
			continue
		}
		switch to := s.targetFor(e); {
		case e.awaitsReplay():
			unreplayed++
		case time.Now().Before(d.retryAt[e]):
			unreadable = append(unreadable, e.ID)
		case e.writing(), e.corrupt() && s.writerOf(e) != nil:
			writing++
		case to == nil:
			unplaced++
		default:
			if err := m.move(e, to); err != nil {
				return err
			}
			switch {
			case !e.corrupt():
			case s.index.get(e.ID) == e:
				d.retryAt[e] = time.Now().Add(min(max(time.Since(d.movedAt), minRetryDelay), maxRetryDelay))
				unreadable = append(unreadable, e.ID)
			case s.arrivedCorrupt(e, to):
				d.corrupt.Add(1)
			}
		}
	}
	switch err := m.flush(); {
	case err != nil:
		return err
	case unplaced > 0:
		return fmt.Errorf("the node's other volumes have no room for %s", english.Plural(unplaced, "replica", ""))
	case unreplayed > 0:
		return fmt.Errorf("the disk was too full to write back the last bytes of %s from the sync log; restart the node once it has room",
			english.Plural(unreplayed, "replica", ""))
	case len(unreadable) > 0:
		return fmt.Errorf("%s too damaged to be copied, and will stay until repair has made a sound copy; keep repair running and the node in service. "+
			"`dfsctl fsck --block-id %v` names a file. If its block is lost, salvage it with `dfsctl fsck --move`, and remove it from the trash and any snapshots",
			english.Plural(len(unreadable), "replica is", "replicas are"), unreadable[0])
	case writing > 0:
		return fmt.Errorf("%s being written; `dfsctl lease ls` names the writers", english.Plural(writing, "replica is", "replicas are"))
	}
	return nil
}

// arrivedCorrupt verifies a corrupt replica after its move, which clears the mark if the old disk had only failed to read it.
func (s *Store) arrivedCorrupt(e entry, to *volume) bool {
	_ = to.run(func() error { // the verdict is in the index
		_, err := s.Verify(e.Block, nil)
		return err
	})
	now := s.index.get(e.ID)
	return now.volume == to && now.corrupt()
}

// targetFor chooses as for a new replica. It returns nil if no volume has room.
func (s *Store) targetFor(e entry) *volume {
	volumes := slices.DeleteFunc(s.openVolumes(), func(v *volume) bool { return v == e.volume || v.room() < max(e.Length, 1) })
	if len(volumes) == 0 {
		return nil
	}
	return volumes[choosePrompt(e.ID, volumes, e.Length)]
}

// closeIfEmpty ends a drain. The other volumes first get the node's records, and stop listing v, so that it is never missed.
func (s *Store) closeIfEmpty(v *volume) error {
	others := s.openVolumes()
	switch {
	case !v.draining():
		return errCancelled
	case len(others) == 0:
		return errors.New("no other volume of the node is in use")
	case v.replicas.Load()+v.reserved.Load()+v.metadata.Load() > 0:
		return errStillArriving
	}
	if err := onEach(others, s.storeRecords); err != nil {
		return err
	}
	s.known.drop(func(id wire.VolumeID, _ string) bool { return id == v.identity.Volume })
	err := s.RememberVolumes()
	if err == nil { // its own list would grow old, and bring back volumes that are drained later
		err = v.run(func() error { return v.remove(v.path(currentDir, knownName)) })
	}
	if err == nil && !s.index.stopIfEmpty(v, errDrained) {
		err = errStillArriving
	}
	if err != nil {
		s.known.put(v.identity.Volume, v.dir)
		return err
	}
	<-v.released
	v.log.Info("the volume is drained, and can be removed")
	return nil
}
