// Package blockstore keeps a DataNode's replicas on its volumes: large ones in a file each, and
// small ones in shared packs. docs/internals/formats.md has the formats and the order of writes.
package blockstore

import (
	"errors"
	"log/slog"
	"maps"
	"math/bits"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// Config describes a store.
type Config struct {
	FS    disk.FS
	Dirs  []string
	Owner Owner
	// Capacity is the most that replicas may take of each volume. Zero means the disk's size.
	Capacity int64
	// Reserve is what stays free on each volume's disk. Zero means 1%, and at most 10 GiB.
	Reserve int64
	// Changed is called after a replica was created, reopened, finished, found corrupt or lost.
	// It must not block. It may call Lookup.
	Changed func(wire.BlockID)
	Log     *slog.Logger
	// PackBytes is the size at which a pack is full. Zero means 16 MiB.
	PackBytes int64
}

// Store holds a node's replicas. It is safe for concurrent use.
type Store struct {
	config Config
	index  index
	locks  locks
	// volumes starts with one for each of config.Dirs. A change replaces the slice.
	volumes     atomic.Pointer[[]*volume]
	seen        atomic.Pointer[Seen]
	revocations atomic.Pointer[revocations]
	known       knownVolumes
	writers     sync.Map // wire.BlockID to *Writer

	// lifecycle orders Close and the changes of the volumes.
	lifecycle sync.Mutex
	listed    []string // the folders that the settings name
	closed    bool
}

// Close releases the volumes. Close every Writer and Copy first.
func (s *Store) Close() error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	s.closed = true
	volumes := *s.volumes.Load()
	for _, v := range volumes {
		v.stop(errClosed)
	}
	for _, v := range volumes {
		<-v.released
	}
	return nil
}

// Volumes describes each volume. It never waits on a disk.
func (s *Store) Volumes() []wire.VolumeStatus {
	var statuses []wire.VolumeStatus
	for _, v := range *s.volumes.Load() {
		statuses = append(statuses, v.status())
	}
	for _, dir := range slices.Sorted(maps.Values(s.missingVolumes())) {
		reason := "it is no longer among the node's volumes"
		if slices.ContainsFunc(s.usableVolumes(), func(v *volume) bool { return filepath.Clean(v.dir) == dir }) {
			reason = "the disk that was here before the present one; adopt it in another folder, or run `dfsctl node forget NAME DIR`"
		}
		statuses = append(statuses, wire.VolumeStatus{Dir: dir, State: wire.VolumeMissing, Reason: reason})
	}
	return statuses
}

func (s *Store) usableVolumes() []*volume {
	return slices.DeleteFunc(slices.Clone(*s.volumes.Load()), func(v *volume) bool { return !v.usable() })
}

// Lookup returns the replica of a block, which is wire.ReplicaGone if there is none. It never waits on a disk.
func (s *Store) Lookup(id wire.BlockID) wire.Replica { return s.index.get(id).Replica }

// List returns at most limit replicas whose IDs are from or above, in order. It never waits on a disk.
func (s *Store) List(from wire.BlockID, limit int) []wire.Replica {
	var replicas []wire.Replica
	for e := range s.index.all(from) {
		if len(replicas) >= limit {
			break
		}
		if e.volume.usable() {
			replicas = append(replicas, e.Replica)
		}
	}
	return replicas
}

// locked runs work on a block's entry under its lock.
func (s *Store) locked(id wire.BlockID, work func(entry) error) error {
	if err := s.locks.lock(id); err != nil {
		return err
	}
	defer s.locks.unlock(id)
	return work(s.index.get(id))
}

func (s *Store) publish(e entry) error {
	if err := s.index.set(e); err != nil {
		return err
	}
	s.config.Changed(e.ID)
	return nil
}

func (s *Store) unpublish(e entry) {
	s.index.remove(e.volume, e.ID)
	s.config.Changed(e.ID)
}

// forgetVolume reports the replicas of a failed volume as gone.
func (s *Store) forgetVolume(v *volume) {
	for e := range s.index.all(0) {
		if e.volume == v {
			s.unpublish(e)
		}
	}
}

// place offers start room for the first size bytes of a new replica, which may grow to most. If that volume
// turns out full or failed, it offers another. The room is start's to release, unless it fails.
func (s *Store) place(id wire.BlockID, size, most int64, start func(*reservation) error) error {
	volumes := s.openVolumes()
	var err error
	for len(volumes) > 0 {
		i := choosePrompt(id, volumes, most)
		v := volumes[i]
		volumes = slices.Delete(volumes, i, i+1)
		if v.outOfInodes() {
			err = wire.NoSpace.Errorf("the volume %s has run out of inodes; delete files, or add a disk", v.dir)
			continue
		}
		reserved, fits := v.reserve(size)
		if !fits {
			err = wire.NoSpace.Errorf("no volume has room for %d more bytes; delete files, or add a disk", size)
			continue
		}
		if err = start(reserved); err == nil {
			return nil
		}
		reserved.release()
		if errors.Is(err, wire.NoSpace) || !v.usable() {
			continue
		}
		if v.probe(); v.usable() {
			return err
		}
	}
	if err == nil {
		return wire.Unavailable.Errorf("this DataNode has no usable volume; see `dfsctl node show`")
	}
	return err
}

// choose spreads blocks over volumes in proportion to their room, so that they fill up together
// and yet a new disk does not take every write. It prefers those that have size bytes.
func choose(id wire.BlockID, volumes []*volume, size int64) int {
	const goldenRatio = 0x9e3779b97f4a7c15
	if !slices.ContainsFunc(volumes, func(v *volume) bool { return v.available() >= size }) {
		size = 0
	}
	weight := func(v *volume) uint64 {
		if available := v.available(); available >= size {
			return uint64(available)
		}
		return 0
	}
	var total uint64
	for _, v := range volumes {
		total += weight(v)
	}
	point, _ := bits.Mul64(uint64(id)*goldenRatio, total)
	for i, v := range volumes {
		w := weight(v)
		if point < w {
			return i
		}
		point -= w
	}
	return 0
}
