package blockstore

import (
	"dfsctl/node/disk"
	"dfsctl/wire"
)

// MetadataVolume lends a volume to the keeper of the node's copy of the metadata.
type MetadataVolume struct{ v *volume }

// MetadataVolumes returns the volumes in use whose synced format level allows a copy. It never waits on a disk.
func (s *Store) MetadataVolumes() (volumes []MetadataVolume) {
	for _, v := range s.usableVolumes() {
		if wire.Level(v.level.Load()) >= wire.Level2 {
			volumes = append(volumes, MetadataVolume{v})
		}
	}
	return volumes
}

// Dir is the volume's folder.
func (m MetadataVolume) Dir() string { return m.v.dir }

// FS retires the volume when a change fails. Use it within Run.
func (m MetadataVolume) FS() disk.FS { return m.v.fs }

// Run waits for work, but no longer than the volume lasts.
func (m MetadataVolume) Run(work func() error) error { return m.v.run(work) }

// Available is the room for more.
func (m MetadataVolume) Available() int64 { return m.v.available() }

// Draining reports whether the volume is being emptied.
func (m MetadataVolume) Draining() bool { return m.v.draining() }

// Count says how many of the volume's bytes the copies take. What they gave up is room at once, or more would be given up.
func (m MetadataVolume) Count(bytes int64) { m.v.free.Add(m.v.metadata.Swap(bytes) - bytes) }
