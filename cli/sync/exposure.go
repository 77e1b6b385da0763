package sync

import (
	"fmt"
	"path"

	"dfsctl/wire"
)

const (
	othersSearch, groupSearches wire.Mode = 0o001, 0o010
	othersAccess, groupAccess   wire.Mode = 0o007, 0o070
)

// exposure says how a first copy from an HDFS would lay open what only a directory above SOURCE keeps private, if it would.
func (s *run) exposure() (string, error) {
	if s.from.hadoop == nil || s.to.cluster == nil || s.old != nil && (!s.old.Dir || s.old.Children > 0) {
		return "", nil
	}
	for dir := s.to.path; dir != path.Dir(dir); {
		dir = path.Dir(dir)
		if status, err := s.to.lookAt(dir); err == nil && status.Mode&othersSearch == 0 {
			return "", nil
		}
	}
	for dir := s.from.path; dir != path.Dir(dir); {
		if dir = path.Dir(dir); path.Base(dir) == wire.SnapshotDir { // which has no mode of its own
			continue
		}
		above, err := s.from.hadoop.Stat(s.Ctx, dir)
		if err != nil {
			return "", err
		}
		if shields(&above.FileStatus, &s.top.FileStatus) {
			return fmt.Sprintf("open %s to more people, since %s is closed to others and no directory above %s is (make one, or copy from there)",
				s.from.typed, s.from.show(dir), s.to.typed), nil
		}
	}
	return "", nil
}

// shields reports whether dir may keep out somebody whom inner lets in.
func shields(dir, inner *wire.FileStatus) bool {
	sameGroup := dir.Group == inner.Group && dir.Mode&groupSearches != 0 && !dir.HasACL && !inner.HasACL
	return dir.Mode&othersSearch == 0 && (inner.Mode&othersAccess != 0 || inner.Mode&groupAccess != 0 && !sameGroup)
}
