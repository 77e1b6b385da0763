package blockstore

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	knownName  = "VOLUMES"
	knownMagic = "dvl\x01"
)

// knownVolumes are the volumes that the node has had, with the folder in which each last was. Every
// volume lists them all, so that one which is left out of the settings is missed.
type knownVolumes struct {
	mu   sync.Mutex
	dirs map[wire.VolumeID]string
}

func (k *knownVolumes) put(id wire.VolumeID, dir string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.dirs == nil {
		k.dirs = map[wire.VolumeID]string{}
	}
	k.dirs[id] = filepath.Clean(dir)
}

func (k *knownVolumes) all() map[wire.VolumeID]string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.dirs)
}

func (k *knownVolumes) drop(unwanted func(wire.VolumeID, string) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.dirs, unwanted)
}

func (k *knownVolumes) encode() []byte {
	dirs, data := k.all(), []byte(knownMagic)
	for _, id := range slices.Sorted(maps.Keys(dirs)) {
		data = wire.AppendBytes(wire.AppendBytes(data, id), dirs[id])
	}
	return seal(data, 0)
}

// loadKnown passes over a damaged list, which RememberVolumes will replace.
func (s *Store) loadKnown(v *volume) error {
	data, err := disk.ReadFile(v.fs, v.path(currentDir, knownName))
	body, ok := unseal(data, knownMagic, len(data)-sealBytes, 0)
	if !ok {
		if !errors.Is(err, fs.ErrNotExist) {
			v.log.Warn("cannot read the list of this node's volumes", "error", err)
		}
		return nil
	}
	v.known.Store(&data)
	for u := (wire.Unpacker{Rest: body}); len(u.Rest) > 0; {
		s.known.put(wire.VolumeID(u.Bytes()), string(u.Bytes()))
	}
	return nil
}

// missingVolumes are those that no folder in the settings accounts for. A folder that is out of use stands for its volume.
func (s *Store) missingVolumes() map[wire.VolumeID]string {
	missing := s.known.all()
	for _, v := range *s.volumes.Load() {
		if v.usable() {
			delete(missing, v.identity.Volume)
		} else if !v.drained() {
			maps.DeleteFunc(missing, func(_ wire.VolumeID, dir string) bool { return dir == filepath.Clean(v.dir) })
		}
	}
	return missing
}

// RememberVolumes brings the list up to date on each volume that has format level 2.
func (s *Store) RememberVolumes() error {
	var failures []error
	for _, v := range s.usableVolumes() {
		if stored := v.known.Load(); v.level.Load() < uint32(wire.Level2) || stored != nil && bytes.Equal(*stored, s.known.encode()) {
			continue
		}
		failures = append(failures, v.run(func() error {
			return v.fs.withGate(v.rewrites, func() error {
				data := s.known.encode()
				err := disk.WriteFile(v.fs, v.path(currentDir, knownName), data)
				if err == nil {
					v.known.Store(&data)
				}
				return err
			})
		}))
	}
	return errors.Join(failures...)
}

// ForgetVolume gives up the missing volume that was last in dir.
func (s *Store) ForgetVolume(dir string) error {
	missing := s.missingVolumes()
	maps.DeleteFunc(missing, func(_ wire.VolumeID, was string) bool { return was != filepath.Clean(dir) })
	if len(missing) == 0 {
		return wire.NotFound.Errorf("no missing volume was in %q; take a failed volume out of the settings before you forget it", dir)
	}
	s.known.drop(func(id wire.VolumeID, _ string) bool { return missing[id] != "" })
	return s.RememberVolumes()
}
