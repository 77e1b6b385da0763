package blockstore

import (
	"cmp"
	"path/filepath"
	"slices"

	"dfsctl/wire"
)

func sameDir(a, b string) bool { return filepath.Clean(a) == filepath.Clean(b) }

// volumeIn returns the volume whose folder is dir, in use or not, or nil.
func (s *Store) volumeIn(dir string) *volume {
	for _, v := range *s.volumes.Load() {
		if sameDir(v.dir, dir) {
			return v
		}
	}
	return nil
}

// changeVolumes runs a change of the volumes, one at a time.
func (s *Store) changeVolumes(change func() error) error {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.closed {
		return errClosed
	}
	return change()
}

// Relist takes the folders that the node's settings name by now, and returns the new ones, which wait for Adopt.
// It lets go of a volume that is not among them only if that is out of use.
func (s *Store) Relist(dirs []string) (added []string, err error) {
	err = s.changeVolumes(func() error {
		s.listed = dirs
		volumes := slices.DeleteFunc(slices.Clone(*s.volumes.Load()), func(v *volume) bool { return !v.usable() && !s.lists(v.dir) })
		s.volumes.Store(&volumes)
		for _, v := range volumes {
			v.unlisted.Store(!s.lists(v.dir))
		}
		added = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return s.volumeIn(dir) != nil })
		return nil
	})
	return added, err
}

func (s *Store) lists(dir string) bool {
	return slices.ContainsFunc(s.listed, func(listed string) bool { return sameDir(listed, dir) })
}

// Adopt starts to use dir, which the settings name. It formats a blank folder, loads a volume of this node, and refuses any other.
func (s *Store) Adopt(dir string) error {
	return s.changeVolumes(func() error { return s.adopt(filepath.Clean(dir)) })
}

func (s *Store) adopt(dir string) error {
	old := s.volumeIn(dir)
	switch {
	case old != nil && old.usable():
		return wire.Exists.Errorf("%s is a volume in use already", dir)
	case !s.lists(dir):
		return wire.NotFound.Errorf("%q is not one of this node's volumes %q; add it to volumes in the node's settings file first", dir, s.listed)
	case old != nil:
		<-old.released
	}
	v := s.newVolume(dir)
	var entries []entry
	var formatted bool
	err := v.run(func() (err error) {
		if formatted, err = s.claimLate(v); err == nil {
			entries, err = s.loadLate(v)
		}
		return err
	})
	if err != nil {
		v.stop(errClosed)
		<-v.released
		return err
	}
	if formatted {
		s.known.drop(func(_ wire.VolumeID, was string) bool { return was == dir }) // this one replaces it
	}
	s.known.put(v.identity.Volume, dir)
	s.serve(v)
	err = v.run(func() error { return s.admitAll(entries) })
	volumes := slices.Clone(*s.volumes.Load())
	if old != nil {
		volumes[slices.Index(volumes, old)] = v
	} else {
		volumes = append(volumes, v)
	}
	s.volumes.Store(&volumes)
	return cmp.Or(v.fs.fatal(err), v.run(func() error { return s.storeRecords(v) }))
}

// claimLate checks a folder while the store runs, formats it if it is blank, and locks it.
func (s *Store) claimLate(v *volume) (formatted bool, err error) {
	found, err := inspect(v.fs, v.dir)
	if err := cmp.Or(err, s.config.Owner.refuseForeign(v.dir, found), refuseNested(v.fs, v.dir)); err != nil {
		return false, err
	}
	for _, other := range s.usableVolumes() {
		if other.identity.Volume == found.Volume {
			return false, errSameVolume(other.dir, v.dir)
		}
	}
	if err := Format(v.fs, v.dir, s.config.Owner); err != nil {
		return false, err
	}
	if err := s.identify(v); err != nil {
		return false, err
	}
	v.lock, err = lockFolder(v.fs, v.dir)
	return found.blank(), err
}

func (s *Store) loadLate(v *volume) ([]entry, error) {
	entries, err := v.load()
	if err != nil {
		return nil, err
	}
	s.raiseSeen(v.seen.atStart)
	if len(entries) == 0 { // to adopt a drained volume is to want it back
		err = v.setDraining(false)
	}
	return entries, cmp.Or(err, s.loadRevocations(v))
}

// admitAll publishes the replicas of a volume that has returned. Where a block has got another meanwhile, the better one stays.
func (s *Store) admitAll(entries []entry) error {
	for _, e := range entries {
		err := s.locked(e.ID, func(present entry) error {
			if !present.exists() {
				return s.publish(e)
			}
			if s.writerOf(present) != nil {
				if e.Stamp <= present.Stamp {
					e.volume.discardReplaced(e)
				}
				return nil
			}
			ranked := rank([]entry{present, e})
			switch len(ranked) {
			case 0:
				return nil
			case 1:
				return s.publish(ranked[0])
			}
			return s.replace(ranked[1], ranked[0])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storeRecords gives v the newest of what every volume keeps for the node as a whole.
func (s *Store) storeRecords(v *volume) error {
	if err := v.storeSeen(s.Seen()); err != nil || s.revocations.Load() == nil {
		return err
	}
	return s.storeRevocations(v)
}
