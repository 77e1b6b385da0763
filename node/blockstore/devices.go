package blockstore

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"dfsctl/wire"
)

// SharedDisks gives, for each volume without a file system of its own, another volume that is on it, or else "/".
// That is what a disk that is not mounted looks like.
func (s *Store) SharedDisks() map[string]string {
	shared, volumes := map[string]string{}, s.usableVolumes()
	root, _ := s.config.FS.Stat("/") // without it, only the volumes are compared
	for _, v := range volumes {
		if v.device != 0 && v.device == deviceOf(root) {
			shared[v.dir] = "/"
		}
		for _, other := range volumes {
			if other != v && v.device != 0 && other.device == v.device {
				shared[v.dir] = other.dir
			}
		}
	}
	return shared
}

// RefuseUnmounted refuses a blank folder on the root file system, if the volumes in use all have other disks.
// To format it would fill the system's disk, and give up the volume that belongs there.
func (s *Store) RefuseUnmounted(dir string) error {
	fsys, volumes := s.config.FS, s.usableVolumes()
	root, _ := fsys.Stat("/") // without it, nothing is refused
	onRoot := func(device uint64) bool { return device != 0 && device == deviceOf(root) }
	if len(volumes) == 0 || slices.ContainsFunc(volumes, func(v *volume) bool { return onRoot(v.device) }) {
		return nil
	}
	info, err := fsys.Stat(dir)
	for above := dir; errors.Is(err, fs.ErrNotExist) && above != filepath.Dir(above); info, err = fsys.Stat(above) {
		above = filepath.Dir(above)
	}
	if !onRoot(deviceOf(info)) {
		return nil
	}
	if found, err := inspect(fsys, dir); err != nil || !found.blank() {
		return nil //nolint:nilerr // Adopt judges such a folder
	}
	return wire.Invalid.Errorf("%s is on the root file system, unlike the node's other volumes, so it was left untouched; "+
		"mount its disk or, if blocks belong there, run `dfsctl node adopt` with --root-disk", dir)
}

// deviceOf tells file systems apart. It is 0 if that is unknown.
func deviceOf(info fs.FileInfo) uint64 {
	if info != nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			return uint64(stat.Dev) //nolint:unconvert // it is narrower on macOS
		}
	}
	return 0
}
