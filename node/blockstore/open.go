package blockstore

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"sync"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// Open locks and loads the volumes. It never formats. If a folder is foreign, newer (wire.Incompatible)
// or locked (wire.Busy) it fails with nothing changed. Blank and unreadable folders show in Volumes,
// and Open succeeds even if no volume is usable.
func Open(config Config) (*Store, error) {
	if config.Changed == nil {
		config.Changed = func(wire.BlockID) {}
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.PackBytes = cmp.Or(config.PackBytes, defaultPackBytes)
	s := &Store{config: config, listed: config.Dirs, locks: locks{held: map[wire.BlockID]chan struct{}{}}}
	s.seen.Store(&Seen{})
	volumes := make([]*volume, len(config.Dirs))
	for i, dir := range config.Dirs {
		volumes[i] = s.newVolume(dir)
	}
	s.volumes.Store(&volumes)
	if err := s.claim(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.load()
	_ = s.step(s.loadRevocations) // it never fails
	_ = s.step(s.loadKnown)       // nor does this
	for _, v := range s.usableVolumes() {
		s.known.put(v.identity.Volume, v.dir)
		s.serve(v)
	}
	return s, nil
}

func (s *Store) newVolume(dir string) *volume {
	return s.index.addVolume(func(number uint16) *volume { return newVolume(&s.config, dir, number, s.forgetVolume) })
}

// step takes every usable volume through one step of opening. A refusal stops the store; any other
// error retires only its volume.
func (s *Store) step(work func(*volume) error) error {
	var pieces []func() error
	for _, v := range s.usableVolumes() {
		pieces = append(pieces, func() error {
			err := v.run(func() error { return work(v) })
			if errors.Is(err, wire.Incompatible) || errors.Is(err, wire.Busy) {
				return err
			}
			_ = v.fs.fatal(err) // shown in the volume's status
			return nil
		})
	}
	return concurrently(pieces...)
}

// claim checks every folder before it locks any.
func (s *Store) claim() error {
	if err := s.step(s.identify); err != nil {
		return err
	}
	dirs := map[wire.VolumeID]string{}
	for _, v := range s.usableVolumes() {
		if other, twice := dirs[v.identity.Volume]; twice {
			return errSameVolume(other, v.dir)
		}
		dirs[v.identity.Volume] = v.dir
	}
	return s.step(func(v *volume) (err error) {
		v.lock, err = lockFolder(v.fs, v.dir)
		return err
	})
}

// identify reads a folder's VERSION, and stops the volume if the folder is blank.
func (s *Store) identify(v *volume) (err error) {
	if v.identity, err = inspect(v.fs, v.dir); err != nil {
		return err
	}
	if v.identity.blank() {
		v.stop(errBlank)
	}
	level, err := disk.ReadFormat(v.fs, v.path(currentDir))
	v.level.Store(uint32(level))
	info, _ := v.fs.Stat(v.dir) // it serves only for a warning
	v.device = deviceOf(info)
	return cmp.Or(s.config.Owner.refuseForeign(v.dir, v.identity), err)
}

func errSameVolume(a, b string) error {
	return wire.Incompatible.Errorf("%s and %s are the same volume, or copies of one; take one of them out of volumes", a, b)
}

func (s *Store) load() {
	var found sync.Map // *volume to []entry
	_ = s.step(func(v *volume) error {
		entries, err := v.load()
		found.Store(v, entries)
		return v.fs.fatal(err) // never a refusal
	})
	duplicates := map[wire.BlockID][]entry{}
	for _, v := range s.usableVolumes() {
		s.raiseSeen(v.seen.atStart)
		entries, _ := found.Load(v)
		for _, e := range entries.([]entry) {
			if s.index.get(e.ID).exists() {
				duplicates[e.ID] = append(duplicates[e.ID], e)
			} else if s.index.set(e) != nil {
				break
			}
		}
	}
	s.resolveDuplicates(duplicates)
}

// load finishes what a crash left undone, and returns the volume's replicas.
func (v *volume) load() ([]entry, error) {
	for _, dir := range []string{writingDir, copyingDir, packsDir} {
		if err := v.fs.Mkdir(v.path(dir)); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	if err := v.fs.SyncDir(v.dir); err != nil {
		return nil, err
	}
	if err := cmp.Or(v.loadSeen(), v.loadDrain()); err != nil {
		return nil, err
	}
	files, err := v.loadFiles()
	if err != nil {
		return nil, err
	}
	packed, err := v.packs.load()
	if err != nil {
		return nil, err
	}
	return append(packed, files...), v.measure()
}

func (s *Store) serve(v *volume) {
	v.spawn(v.packs.commitLoop)
	v.everyTick(v.probe)
	v.everyTick(v.retest)
	v.everyTick(func() { s.tidy(v) })
}

// resolveDuplicates keeps one replica of each block that has several: a crash came between the new one and
// the removal of the old, or a volume has returned after its replicas were made again.
func (s *Store) resolveDuplicates(duplicates map[wire.BlockID][]entry) {
	if len(duplicates) > 0 {
		s.config.Log.Info("choosing among replicas that are stored twice", "blocks", len(duplicates))
	}
	losers := map[*volume][]entry{}
	for id, others := range duplicates {
		ranked := rank(append(others, s.index.get(id)))
		if len(ranked) > 0 && s.index.set(ranked[0]) == nil {
			for _, e := range ranked[1:] {
				losers[e.volume] = append(losers[e.volume], e)
			}
		}
	}
	for v, entries := range losers {
		_ = v.run(func() error { // a failed volume says so itself
			v.discardReplaced(entries...)
			return nil
		})
	}
}

// rank puts the best replica first. It reads as few as it can, but the winner is either verified
// or the only one with the newest stamp.
func rank(duplicates []entry) []entry {
	duplicates = slices.DeleteFunc(duplicates, func(e entry) bool { return !e.exists() || !e.volume.usable() })
	verified := map[entry]bool{}
	for len(duplicates) > 1 {
		slices.SortStableFunc(duplicates, compareDuplicates)
		best := duplicates[0]
		if best.corrupt() || verified[best] || !best.packed() && best.Stamp > duplicates[1].Stamp {
			break
		}
		switch err := best.volume.run(func() error { return verifyAll(best) }); {
		case err == nil:
			verified[best] = true
		case isDamage(err):
			duplicates[0].State = wire.ReplicaCorrupt
		default:
			best.volume.fs.retire(err)
			duplicates = duplicates[1:]
		}
	}
	return duplicates
}

func compareDuplicates(a, b entry) int {
	last := func(bad bool) int {
		if bad {
			return 1
		}
		return 0
	}
	return cmp.Or(
		last(a.packed() && a.corrupt())-last(b.packed() && b.corrupt()), // it may be a torn write
		cmp.Compare(b.Stamp, a.Stamp),
		last(a.corrupt())-last(b.corrupt()),
		cmp.Compare(b.Length, a.Length),
		cmp.Compare(a.pack, b.pack), cmp.Compare(a.offset, b.offset), // the earlier one is complete
	)
}
