package blockstore

import (
	"errors"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// Level returns the highest format level that a volume has.
func (s *Store) Level() wire.Level {
	level := wire.Level1
	for _, v := range s.usableVolumes() {
		level = max(level, wire.Level(v.level.Load()))
	}
	return level
}

// RaiseLevel syncs the level in each volume that lacks it, so that an older release refuses the volume
// untouched. Nothing may be written to a volume in a format of a level that it does not have yet.
func (s *Store) RaiseLevel(level wire.Level) error {
	var failures []error
	for _, v := range s.usableVolumes() {
		if v.level.Load() >= uint32(level) {
			continue
		}
		failures = append(failures, v.run(func() error { return v.raiseLevel(level) }))
	}
	return errors.Join(failures...)
}

func (v *volume) raiseLevel(level wire.Level) error {
	return v.fs.withGate(v.rewrites, func() error {
		if v.level.Load() >= uint32(level) {
			return nil
		}
		err := disk.RaiseFormat(v.fs, v.path(currentDir), level)
		if err == nil {
			v.level.Store(uint32(level))
		}
		return err
	})
}

func (v *volume) packLimit() int64 { return wire.Level(v.level.Load()).PackLimit() }
